"""A unit of work, and the plain form that its result takes on the wire and on disk."""

import sys
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

from pdfunc.arrays import Array

RESULTS_REVISION = 3
"""Raise it when a task of the same name would give other numbers, or other arrays."""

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
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return compute()


@lru_cache(maxsize=1)
def _thread_pools(_modules_imported: int) -> ThreadpoolController:
    """Finding the libraries is slow, and only an import brings a new one."""
    return ThreadpoolController()
