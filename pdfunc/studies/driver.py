"""Carry a study out: run the tasks that the store lacks, then reduce."""

from contextlib import closing

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from threadpoolctl import threadpool_limits

from pdfunc.run.executor import execute
from pdfunc.run.store import Store
from pdfunc.studies.base import Study


def carry_out(
    study: Study, store: Store, workers: int | None, scheduler: str | None, progress: bool
) -> None:
    bar = Progress(
        study.facts["kind"],
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        disable=not progress,
    )
    with threadpool_limits(1), bar:
        line = bar.add_task("", total=None)
        tasks = study.plan()
        pending = [task for task in tasks if not store.has_arrays(task.name)]
        total = sum(task.seconds for task in tasks)
        bar.update(line, total=total, completed=total - sum(task.seconds for task in pending))
        with closing(execute(pending, workers, scheduler)) as results:
            for task, result in results:
                store.write_arrays(task.name, result)
                bar.advance(line, task.seconds)
        study.finish(store)
        bar.update(line, completed=total)
