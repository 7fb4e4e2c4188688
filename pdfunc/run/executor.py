"""Run tasks in this process or on local workers."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import as_completed

from threadpoolctl import threadpool_limits

from pdfunc.run.tasks import Result, Task

_WORKER_START_SECONDS = 1.5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _on_one_thread(compute: Callable[[], Result]) -> Result:
    """Threaded BLAS would tie the last digits to the number of cores."""
    with threadpool_limits(1):
        return compute()


def execute(
    tasks: Sequence[Task], workers: int | None, scheduler: str | None
) -> Generator[tuple[Task, Result], None, None]:
    """Yield each task with its result, in any order.

    By default all cores are used, unless the work is over before workers could start.
    """
    if workers is None and sum(task.seconds for task in tasks) < 2 * _WORKER_START_SECONDS:
        workers = 1
    if workers == 1 or len(tasks) <= 1:
        yield from ((task, _on_one_thread(task.compute)) for task in tasks)
        return
    import loky

    pool = loky.ProcessPoolExecutor(min(workers or loky.cpu_count(), len(tasks)), env=_ONE_THREAD)
    try:
        longest_first = sorted(tasks, key=lambda task: -task.seconds)
        futures = {pool.submit(_on_one_thread, task.compute): task for task in longest_first}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        pool.shutdown(kill_workers=True)
