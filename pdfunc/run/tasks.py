"""A unit of work, and the plain form that its result takes on the wire and on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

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
