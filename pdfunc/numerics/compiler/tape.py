"""A compiled graph, as steps that act on a workspace.

Row 0 of `work` holds values and row 1 + p their derivatives by parameter p. The graph's output
fills the first columns. A derivative that is zero by construction is never written.
"""

from typing import NamedTuple

from pdfunc.arrays import Array

LOOP, CLEAR, DENSE, SPARSE = range(4)


class Step(NamedTuple):
    """A row of `Tape.steps`. Offsets point into the tape's `integers` or `constants`."""

    kind: int
    length: int
    """Entries written."""
    integers: int
    """LOOP: its places. Otherwise the rows of `work` to act on, then a sparse matrix's indices."""
    rows: int = 0
    target: int = 0
    source: int = 0
    source_count: int = 0
    matrix: int = 0
    address: int = 0


class Tape(NamedTuple):
    steps: Array
    """[with derivatives or not, step, field of Step]"""
    integers: Array
    constants: Array
    work: Array
