"""A unit of work, and the plain form that its result takes on the wire and on disk."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from pdfunc.arrays import Array

Result: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Task:
    """Pure: running it twice, anywhere, gives the same numbers."""

    name: str
    """Its result's path in the run directory, without suffix. Another task has another name."""
    seconds: float
    """A rough cost."""
    compute: Callable[[], Result]
    """Picklable, and needs no file."""


Results: TypeAlias = Generator[tuple[Task, Result], None, None]
Executor: TypeAlias = Callable[[Sequence[Task]], Results]
"""Yields each task with its result, in any order."""
Scheduler: TypeAlias = str | Any
"""The address of a Dask scheduler, or a Dask cluster object, which brings its certificates."""


def on_one_thread(compute: Callable[[], Result]) -> Result:
    """Threaded BLAS would tie the last digits to the number of cores."""
    with threadpool_limits(1):
        return compute()
