"""The HERA fit with an empty cache and then again, as whole processes on all cores."""

import tempfile

from benchmarks.bench_commands import PDFUNC, run_process
from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS

ALL_CORES = True


def measure():
    with tempfile.TemporaryDirectory() as folder:
        command = [*PDFUNC, "fit", CONFIGS / "hera.yaml", "--out", folder]
        first, later = (run_process(command, PDFUNC_CACHE=f"{folder}/cache")[0] for _ in range(2))
    yield Ratio("A first HERA fit", "a later one", first, later, 1 / 5.5)
