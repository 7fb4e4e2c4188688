"""The interpreter of tapes. It is generic, so numba compiles it once for all models."""

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.compiler.simd import call_address
from pdfunc.numerics.compiler.tape import CLEAR, DENSE, LOOP, Tape
from pdfunc.numerics.fitting.products import add_product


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
            add_product(work, target, target + count, work, source, step[6], entries, rows)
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
