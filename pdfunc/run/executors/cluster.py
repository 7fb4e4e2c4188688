"""Run tasks on a Dask cluster. Results come back over the wire: workers need no shared disk."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from pdfunc.errors import InputError, Stopped
from pdfunc.run.executors.worker import Parcel, run_task
from pdfunc.run.tasks import Results, Scheduler, Task

_CONNECT_SECONDS = 10


def connect(address: Scheduler) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; in a clone of pdfunc, run: pip install ".[cluster]"'
        ) from None
    cure = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
    if not str(address).strip():
        raise InputError(f"the scheduler's address is empty; {cure}")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); {cure}") from None


def run_on_cluster(tasks: Sequence[Task], client: Any, say: Callable[[str], None]) -> Results:
    """The scheduler itself gives the tasks of a dead worker to the others."""
    from distributed import KilledWorker, as_completed
    from distributed.comm import CommClosedError

    threads = client.nthreads().values()
    if not threads:
        say("The cluster has no workers yet. Waiting for them.")
    elif max(threads) > 1:
        say("A worker runs one task at a time: start one for each core, with --nthreads 1.")
    tasks = sorted(tasks, key=lambda task: -task.seconds)
    parcel = Parcel.of(tasks)
    try:
        with warnings.catch_warnings():
            # Scattered data would die with its worker; the scheduler can send a task again.
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = client.submit(Parcel, *vars(parcel).values(), key=f"parcel-{parcel.token}")
        keys = [f"pdfunc-{parcel.token}-{index}" for index in range(len(tasks))]
        by_key = dict(zip(keys, tasks, strict=True))
        finished = as_completed(
            client.map(run_task, range(len(tasks)), key=keys, parcel=sent), loop=client.loop
        )
        for future in finished:
            yield by_key[future.key], future.result()
            future.release()
    except KilledWorker:
        raise Stopped("workers kept dying on one task, perhaps for lack of memory") from None
    except (CancelledError, CommClosedError):
        raise Stopped("the connection to the scheduler was lost") from None
