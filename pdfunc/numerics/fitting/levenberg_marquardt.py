"""The compiled loop behind `least_squares.solve`."""

from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.compiler.simd import broadcast, load, multiply_add, store, total
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR
from pdfunc.numerics.fitting.products import row_products, scale_columns
from pdfunc.numerics.fitting.whitening import WhitenedTape, run_whitened

_LEAST_DAMPING = 1e-13  # relative to a unit diagonal: just enough to factorise a singular matrix
_DAMPING_AFTER_A_MISS = 1e-4
_ROUNDING = 1e-15


class Solutions(NamedTuple):
    parameters: Array
    chi2: Array
    """At the minimum, over the training rows."""
    converged: Array
    evaluations: Array

    def keep_better(self, chosen: Array, again: "Solutions", margin: float) -> None:
        """Take over each fit of `again` that converged, and is lower by `margin` or the first."""
        is_lower = again.chi2 < self.chi2[chosen] - margin
        better = again.converged & (is_lower | ~self.converged[chosen])
        for kept, new in zip(self, again, strict=True):
            kept[chosen[better]] = new[better]


class Settings(NamedTuple):
    lower: Array
    upper: Array
    tolerance: float
    damping: float
    max_evaluations: int
    held: int
    early_stopping: bool
    mixing: Array
    """From `conditioning.mixing`, or empty."""


class Scratch(NamedTuple):
    normal: Array
    """The lower triangle of the products of residuals (row 0) and derivatives, at the point."""
    trial_normal: Array
    factor: Array
    vectors: Array
    shared_rows: Array
    shared_values: Array
    goal: Array
    """Row 0 is the target of the fit in hand, and row 1 its training mask."""
    pivots: Array
    """For each fit, the least share of a derivative's square that the others do not explain."""


@kernel
def solve_all(
    system: WhitenedTape,
    targets: Array,
    noise: Array,
    starts: Array,
    training: Array,
    settings: Settings,
    scratch: Scratch,
    result: Solutions,
) -> None:
    shared_start = len(starts) == 1 and len(training) == 0
    point, trial, step = scratch.vectors[0], scratch.vectors[1], scratch.vectors[2]
    scale, free = scratch.vectors[3], scratch.vectors[4]
    size = len(point)
    for fit in range(len(result.chi2)):
        _set_goal(targets, noise, training, fit, scratch.goal)
        normal, trial_normal = scratch.normal, scratch.trial_normal
        kept = result.parameters[fit]
        for p in range(size):
            trial[p] = kept[p] = starts[min(fit, len(starts) - 1), p]
            scale[p] = 0.0
        chi2 = best_validation = np.inf
        damping, growth, promised = max(settings.damping, _LEAST_DAMPING), 2.0, 0.0
        converged, evaluations = False, 0
        while evaluations < settings.max_evaluations:
            rows, values = system.rows, system.rows
            if evaluations == 0 and shared_start:
                rows, values = scratch.shared_rows, scratch.shared_values
                if fit == 0:
                    _evaluate(system, trial, settings.mixing)
                    _copy(system.rows, rows)
                    _copy(system.rows, values)
            else:
                _evaluate(system, trial, settings.mixing)
            validation = _subtract(values, scratch.goal, len(training) > 0, rows)
            row_products(rows, len(rows), rows, trial_normal, np.True_)
            evaluations += 1

            trace = validation
            for p in range(size + 1):
                trace += trial_normal[p, p]
            is_finite = trace < np.inf
            accepted = is_finite and trial_normal[0, 0] < chi2
            if accepted:
                if evaluations > 1:  # Nielsen's rule, allowed to fall faster
                    gain = (chi2 - trial_normal[0, 0]) / promised
                    damping = max(damping * max(0.1, 1 - (2 * gain - 1) ** 3), _LEAST_DAMPING)
                normal, trial_normal = trial_normal, normal
                chi2, growth = normal[0, 0], 2.0
                keep = validation <= best_validation or not settings.early_stopping
                best_validation = min(validation, best_validation)
                for p in range(size):
                    point[p] = trial[p]
                    scale[p] = max(0.5 * scale[p], normal[p + 1, p + 1])
                    if keep:
                        kept[p] = trial[p]
            elif evaluations == 1:
                break
            else:
                damping, growth = max(damping * growth, _DAMPING_AFTER_A_MISS), growth * 2

            promised = _propose(normal, damping, settings, scratch, point, scale, free, step)
            while not promised >= 0 and damping < 1e100:
                damping *= 10
                promised = _propose(normal, damping, settings, scratch, point, scale, free, step)
            for p in range(len(settings.mixing) - 1, 0, -1):
                for earlier in range(p):
                    step[earlier] -= settings.mixing[p, earlier] * step[p]
            for p in range(size):
                trial[p] = min(max(point[p] + step[p], settings.lower[p]), settings.upper[p])
            if promised > settings.tolerance:
                continue
            # Damping alone can make a step small, so judge by the undamped one.
            remaining = promised
            if damping > _LEAST_DAMPING:
                remaining = _propose(
                    normal, _LEAST_DAMPING, settings, scratch, point, scale, free, step
                )
            if 0 <= remaining <= settings.tolerance:
                converged = True
                if damping <= _LEAST_DAMPING and len(training) == 0 and evaluations > 1:
                    chi2 -= promised  # undamped steps have worked, so the last needs no check
                    for p in range(size):
                        kept[p] = trial[p]
                break
            if not accepted and not promised > _ROUNDING * chi2:
                converged = is_finite  # no step goes downhill: a minimum, or the model's edge
                break
        result.chi2[fit], result.converged[fit] = chi2, converged
        result.evaluations[fit] = evaluations
        inverse_pivot = 1.0
        for p in range(size):
            inverse_pivot = max(inverse_pivot, scratch.factor[p, p] * normal[p + 1, p + 1])
        scratch.pivots[fit] = 1 / inverse_pivot


@kernel
def _evaluate(system: WhitenedTape, point: Array, mixing: Array) -> None:
    run_whitened(system, point, np.True_)
    rows = system.rows
    for p in range(len(mixing)):
        for earlier in range(p):
            share = broadcast(-mixing[p, earlier])
            for k in range(0, rows.shape[1], DOUBLES_PER_VECTOR):
                rest = multiply_add(share, load(rows, 1 + earlier, k), load(rows, 1 + p, k))
                store(rows, 1 + p, k, rest)


@kernel
def _copy(source: Array, out: Array) -> None:
    for row in range(len(out)):
        for k in range(0, out.shape[1], DOUBLES_PER_VECTOR):
            store(out, row, k, load(source, row, k))


@kernel
def _set_goal(targets: Array, noise: Array, training: Array, fit: int, goal: Array) -> None:
    target, own_noise = targets[min(fit, len(targets) - 1)], noise[min(fit, len(noise) - 1)]
    for i in range(len(target)):
        goal[0, i] = target[i]
    for i in range(len(own_noise)):
        goal[0, i] += own_noise[i]
    for i in range(training.shape[1]):
        goal[1, i] = training[fit, i]


@kernel
def _subtract(values: Array, goal: Array, validates: bool, rows: Array) -> float:
    """Put the residuals in rows[0], blank the validation columns and return their chi2."""
    validation = broadcast(0.0)
    for block in range(rows.shape[1] // DOUBLES_PER_VECTOR):
        k = block * DOUBLES_PER_VECTOR
        residual = load(values, 0, k) - load(goal, 0, k)
        store(rows, 0, k, residual)
        if validates:
            held_out = residual - residual * load(goal, 1, k)
            validation = multiply_add(held_out, held_out, validation)
    if validates:
        scale_columns(rows, len(rows), goal, np.intp(1), rows)
    return float(total(validation))


@kernel
def _propose(
    normal: Array,
    damping: float,
    settings: Settings,
    scratch: Scratch,
    point: Array,
    scale: Array,
    free: Array,
    step: Array,
) -> float:
    """Fill `step`, within the bounds, and return the fall in chi2 that it promises.

    A parameter whose step crosses a bound stops there, and the rest are solved again. The
    result is negative if more damping is needed.
    """
    size, lower, upper = len(point), settings.lower, settings.upper
    for p in range(size):
        slope = normal[p + 1, 0]
        held = (point[p] <= lower[p] and slope >= 0) or (point[p] >= upper[p] and slope <= 0)
        free[p], step[p] = 0.0 if held or scale[p] == 0 or p == settings.held else 1.0, 0.0
    crossed = True
    while crossed:
        if not _solve_free(normal, damping, scale, free, scratch.factor, step):
            return -1.0
        first, share = -1, 1.0
        for p in range(size):
            room = (upper[p] if step[p] > 0 else lower[p]) - point[p]
            if free[p] and abs(room) < share * abs(step[p]):
                first, share = p, room / step[p]
        crossed = first >= 0
        if crossed:
            # A hair too far, so that clipping lands exactly on the bound.
            free[first], step[first] = 0.0, step[first] * share * (1 + _ROUNDING)
    promised = 0.0
    for i in range(size):
        pull = normal[i + 1, 0] + 0.5 * normal[i + 1, i + 1] * step[i]
        for j in range(i):
            pull += normal[i + 1, j + 1] * step[j]
        promised -= 2 * pull * step[i]
    return promised


@kernel
def _solve_free(
    normal: Array, damping: float, scale: Array, free: Array, factor: Array, step: Array
) -> bool:
    """Solve the damped normal equations for the free steps, given the others, by L D L^T.

    `factor` holds L below its diagonal, 1/D on it, L D above it and the forward solution last.
    """
    size = len(step)
    forward = factor[size]
    for i in range(size):
        diagonal, right = normal[i + 1, i + 1] + damping * scale[i], -normal[i + 1, 0]
        for j in range(size):
            if not free[j]:
                right -= normal[max(i, j) + 1, min(i, j) + 1] * step[j]
        for j in range(i):
            entry = normal[i + 1, j + 1]
            for k in range(j):
                entry -= factor[k, i] * factor[j, k]
            ratio = entry * factor[j, j]
            factor[j, i], factor[i, j] = entry, ratio
            diagonal -= ratio * entry
            right -= ratio * forward[j]
        if free[i] and not diagonal > 0:
            return False
        factor[i, i], forward[i] = 1 / diagonal if free[i] else 0.0, right
    for i in range(size - 1, -1, -1):
        if free[i]:
            step[i] = forward[i] * factor[i, i]
            for j in range(i):
                forward[j] -= factor[j, i] * step[i]
    return True
