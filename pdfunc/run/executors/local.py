"""Run tasks in this process, on local workers or on a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import closing, contextmanager
from functools import partial

from pdfunc import limits
from pdfunc.errors import InputError, NotPortable, Stopped, whole_number
from pdfunc.run.executors.worker import parcel_file, run_task, start_local_worker
from pdfunc.run.signals import children_deaf_to_ctrl_c
from pdfunc.run.tasks import Executor, Results, Scheduler, Task, on_one_thread

_WORKER_START_SECONDS = 1.5
_POOLS = 3  # a worker that dies this often will die again
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def open_executor(
    workers: int | None, scheduler: Scheduler | None, say: Callable[[str], None]
) -> Iterator[Executor]:
    """Bad options and a scheduler that does not answer are found here, before any work."""
    if scheduler is None:
        if workers is not None:
            workers = whole_number("workers", workers, limits.WORKERS)
        yield partial(_run_here, workers=workers, say=say)
        return
    if workers is not None:
        raise InputError("a scheduler brings its own workers; leave out --workers")
    from pdfunc.run.executors.cluster import connect, run_on_cluster

    with connect(scheduler) as client:
        yield partial(run_on_cluster, client=client, say=say)


def _run_here(tasks: Sequence[Task], workers: int | None, say: Callable[[str], None]) -> Results:
    """By default all cores are used, unless the work is over before workers could start."""
    if workers is None:
        is_short = sum(task.seconds for task in tasks) < 2 * _WORKER_START_SECONDS
        workers = 1 if is_short else _usable_cores()
    if workers == 1 or len(tasks) <= 1:
        yield from ((task, on_one_thread(task.compute)) for task in tasks)
        return
    pending = {task.name: task for task in tasks}
    for pools_left in reversed(range(_POOLS)):
        try:
            with closing(_run_in_pool([*pending.values()], workers)) as results:
                for task, result in results:
                    yield pending.pop(task.name), result
            return
        except NotPortable as error:
            say(f"{error}. It runs in this process.")
            yield from _run_here(tasks, 1, say)
            return
        except BrokenExecutor:
            if pools_left:
                say("A worker died. Starting the workers again.")
    raise Stopped(f"workers died {_POOLS} times, perhaps for lack of memory; try fewer --workers")


def _usable_cores() -> int:
    import loky

    return int(loky.cpu_count())


def _run_in_pool(tasks: Sequence[Task], workers: int) -> Results:
    import loky

    tasks = sorted(tasks, key=lambda task: -task.seconds)
    with parcel_file(tasks) as parcel:
        pool = loky.ProcessPoolExecutor(
            min(workers, len(tasks)),
            initializer=start_local_worker,
            initargs=(parcel, os.getpid()),
            env=_ONE_THREAD,
        )
        try:
            with children_deaf_to_ctrl_c():
                futures = {pool.submit(run_task, index): task for index, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        finally:
            pool.shutdown(kill_workers=True)
