"""What local workers are sent."""

from functools import partial

import numpy as np
import psutil

from pdfunc.run.executors.worker import parcel_file, read_parcel, run_task
from pdfunc.run.tasks import Task


def test_large_arrays_are_mapped_once_and_stay_each_workers_own():
    large = np.random.default_rng(0).random((2000, 2000), np.float32)
    given = {"large": large, "transposed": large[:301].T, "small": np.arange(3.0)}
    tasks = [Task(str(number), 1, partial(dict, given)) for number in range(3)]
    with parcel_file(tasks) as path:
        assert path.stat().st_size < 1.2 * large.nbytes
        parcel = read_parcel(path)
        assert len(parcel.content) < 1000
        found = run_task(2, parcel)
        assert str(path) in {each.path for each in psutil.Process().memory_maps()}
        for name, array in given.items():
            np.testing.assert_array_equal(found[name], array)
        before = path.read_bytes()
        found["large"][:] = 0
        assert path.read_bytes() == before
