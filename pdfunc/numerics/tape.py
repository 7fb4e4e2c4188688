"""The interpreter of compiled graphs. It is generic, so numba compiles it once for all models.

Row 0 of `work` holds values and row 1 + p their derivatives by parameter p. The graph's output
fills the first columns. A derivative that is zero by construction is never written.
"""

from typing import NamedTuple

from pdfunc.arrays import Array
from pdfunc.numerics.jit import kernel
from pdfunc.numerics.products import add_product
from pdfunc.numerics.simd import LANES, call_address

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


@kernel
def run(tape: Tape, parameters: Array, derivatives: bool) -> None:
    steps, work = tape.steps[int(derivatives)], tape.work
    for index in range(len(steps)):
        step = steps[index]
        kind, count, integers = step[0], step[1], tape.integers[step[2] :]
        if kind == LOOP:
            call_address(step[8], parameters, tape.constants, work, integers, count)
            continue
        rows, target, source = integers[: step[3]], step[4], step[5]
        entries = tape.constants[step[7] :]
        if kind == DENSE:
            width = (count + LANES - 1) // LANES * LANES
            matrix = entries[: step[6] * width].reshape((step[6], width))
            add_product(work, target, target + count, work, source, matrix, rows)
            continue
        starts, columns = integers[len(rows) :], integers[len(rows) + count + 1 :]
        for row in rows:
            out, given = work[row, target:], work[row, source:]
            if kind == CLEAR:
                for i in range(count):
                    out[i] = 0.0
                continue
            for i in range(count):
                value = out[i]
                for k in range(starts[i], starts[i + 1]):
                    value += entries[k] * given[columns[k]]
                out[i] = value


@kernel
def run_each(tape: Tape, members: Array, out: Array) -> None:
    """out[member] = the first rows of `work`: the values, then as many derivatives as fit."""
    for member in range(len(members)):
        run(tape, members[member], out.shape[1] > 1)
        for row in range(out.shape[1]):
            source, target = tape.work[row], out[member, row]
            for i in range(len(target)):
                target[i] = source[i]
