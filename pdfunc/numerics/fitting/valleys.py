"""What a fit adds once plain steps serve it badly, as they do in a long curved valley.

A step is bent to follow the valley, its model of chi2 learns the curvature that Gauss-Newton
leaves out, and a parameter that the data hardly feel is damped like the others.
"""

import math

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel_part
from pdfunc.numerics.fitting.products import row_products
from pdfunc.numerics.fitting.steps import move, solve_again
from pdfunc.numerics.fitting.whitening import WhitenedTape, run_whitened
from pdfunc.numerics.fitting.workspace import Scratch, Settings, subtract

_GOOD_GAIN = 0.75  # the share of a promised fall in chi2 from which a step is left straight
_PROBE = 0.1  # the share of a step at which its second derivative is taken


@kernel_part
def even_out_damping(damping: float, scratch: Scratch) -> None:
    """Damp each parameter's relative change at least as much as the average one's.

    With Marquardt's scales alone, one with a small derivative leaps until all others are frozen.
    """
    logs, count = 0.0, 0
    for p in range(len(scratch.scale)):
        relative = scratch.scale[p] * scratch.sizes[p] ** 2
        if relative > 0:
            logs, count = logs + math.log(relative), count + 1
    typical = math.exp(logs / max(count, 1))
    for p in range(len(scratch.scale)):
        square = scratch.sizes[p] ** 2
        if square > 0:
            scratch.damping[p] += damping * max(typical / square - scratch.scale[p], 0)


@kernel_part
def bend_step(
    system: WhitenedTape,
    normal: Array,
    promised: float,
    validates: bool,
    settings: Settings,
    scratch: Scratch,
) -> float:
    """chi2 at the trial, found without derivatives.

    If the step disappoints, half its geodesic acceleration is added (Transtrum and Sethna,
    arXiv:1201.5885, Sec. 3), and the better of the two stays in `trial` and `step`.
    """
    straight = _chi2(system, scratch.trial, validates, scratch)
    if normal[0, 0] - straight >= _GOOD_GAIN * promised:
        return straight
    step, bent, other = scratch.step, scratch.spare, scratch.other_trial
    move(scratch.point, step, _PROBE, settings, other)
    if not _chi2(system, other, validates, scratch) < np.inf:
        return straight
    row_products(system.rows, np.intp(1), scratch.point_rows, scratch.products, np.False_)
    for i in range(len(step)):
        beyond = scratch.products[0, i + 1] - normal[i + 1, 0] - _PROBE * _row(normal, i, step)
        bent[i] = -beyond / _PROBE**2
    solve_again(scratch.factor, bent)
    for i in range(len(step)):
        bent[i] += step[i]
    move(scratch.point, bent, 1.0, settings, other)
    curved = _chi2(system, other, validates, scratch)
    if not curved < straight:
        return straight
    for i in range(len(step)):
        step[i], scratch.trial[i] = bent[i], other[i]
    return curved


@kernel_part
def learn_bends(rows: Array, old: Array, new: Array, scratch: Scratch) -> bool:
    """Update `bends` by a step's change of the derivatives; say whether they would have helped.

    This is the sized secant update of Dennis, Gay and Welsch (ACM Trans. Math. Softw. 7 (1981)
    348). `rows` and the products `new` are at the step's end.
    """
    step, bends, rest, metric = scratch.step, scratch.bends, scratch.spare, scratch.other_trial
    row_products(rows, np.intp(1), scratch.point_rows, scratch.products, np.False_)
    known = seen = length = 0.0
    missed = new[0, 0] - old[0, 0]  # becomes what Gauss-Newton's model did not foresee
    for i in range(len(step)):
        rest[i] = new[i + 1, 0] - scratch.products[0, i + 1]
        metric[i] = _row(old, i, step) + scratch.damping[i] * step[i]
        missed -= step[i] * (2 * old[i + 1, 0] + metric[i] - scratch.damping[i] * step[i])
        known += step[i] * _row(bends, i, step)
        seen, length = seen + step[i] * rest[i], length + step[i] * metric[i]
    if not length > 0:
        return False
    kept = min(1.0, abs(seen / known)) if known else 0.0
    for i in range(len(step)):
        rest[i] -= kept * _row(bends, i, step)
    twice = (seen - kept * known) / length
    for i in range(len(step)):
        for j in range(i + 1):
            added = rest[i] * metric[j] + metric[i] * (rest[j] - twice * metric[j])
            bends[i + 1, j + 1] = kept * bends[i + 1, j + 1] + added / length
    return bool(abs(missed - known) < abs(missed))


@kernel_part
def _chi2(system: WhitenedTape, point: Array, validates: bool, scratch: Scratch) -> float:
    """Infinite where the model is not finite. The residuals are left in `system.rows[0]`."""
    run_whitened(system, point, np.False_)
    subtract(system.rows, scratch.goal, validates, system.rows, np.intp(1))
    row_products(system.rows, np.intp(1), system.rows[:1], scratch.products, np.False_)
    return float(scratch.products[0, 0]) if scratch.products[0, 0] < np.inf else np.inf


@kernel_part
def _row(normal: Array, i: int, vector: Array) -> float:
    """One entry of the symmetric matrix times `vector`."""
    found = 0.0
    for j in range(len(vector)):
        found += normal[max(i, j) + 1, min(i, j) + 1] * vector[j]
    return found
