"""The compiled loop behind `least_squares.solve`."""

from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel, kernel_part
from pdfunc.numerics.compiler.references import by_reference
from pdfunc.numerics.fitting.products import row_products
from pdfunc.numerics.fitting.steps import ROUNDING, move, propose
from pdfunc.numerics.fitting.valleys import bend_step, even_out_damping, learn_bends
from pdfunc.numerics.fitting.whitening import WhitenedTape, run_whitened
from pdfunc.numerics.fitting.workspace import (
    Scratch,
    Settings,
    copy_rows,
    mix_derivatives,
    set_goal,
    subtract,
)

_LEAST_DAMPING = 1e-13  # relative to a unit diagonal: just enough to factorise a singular matrix
_DAMPING_AFTER_A_MISS, _DAMPING_IN_A_VALLEY = 1e-4, 1e-10
_MANY_PARAMETERS = 8  # from which values alone cost far less than derivatives
_PLAIN_STEPS, _PLAIN_STEPS_OF_FEW = 6, 30
_STALL = 20  # steps in a valley that must together gain the tolerance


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
    system, settings, scratch = by_reference(system), by_reference(settings), by_reference(scratch)
    shared_start, validates = len(starts) == 1 and len(training) == 0, len(training) > 0
    point, trial, scale, size = scratch.point, scratch.trial, scratch.scale, len(scratch.point)
    patience = _PLAIN_STEPS if size >= _MANY_PARAMETERS else _PLAIN_STEPS_OF_FEW
    converged: bool | np.bool
    has_rows: bool | np.bool
    in_valley: bool | np.bool
    is_bent: bool | np.bool
    for fit in range(len(result.chi2)):
        set_goal(targets, noise, training, fit, scratch.goal)
        normal, trial_normal = scratch.normal, scratch.trial_normal
        kept = result.parameters[fit]
        for p in range(size):
            trial[p] = kept[p] = starts[min(fit, len(starts) - 1), p]
            scale[p] = scratch.sizes[p] = 0.0
        chi2 = best_validation = milestone = np.inf
        damping, growth, promised = max(settings.damping, _LEAST_DAMPING), 2.0, 0.0
        converged = has_rows = in_valley = is_bent = np.False_
        evaluations = valley_steps = 0
        met_edge = False
        while evaluations < settings.max_evaluations:
            evaluations += 1
            rows, values, validation = system.rows, system.rows, 0.0
            accepted = is_finite = np.True_
            if in_valley:
                found = bend_step(system, normal, promised, validates, settings, scratch)
                accepted, is_finite = found < chi2, found < np.inf
            if accepted:
                is_shared = evaluations == 1 and shared_start
                if fit == 0 or not is_shared:
                    run_whitened(system, trial, np.True_)
                    mix_derivatives(rows, settings.mixing)
                if is_shared:
                    rows, values = scratch.shared_rows, scratch.shared_values
                    if fit == 0:
                        copy_rows(system.rows, rows)
                        copy_rows(system.rows, values)
                trace = validation = subtract(values, scratch.goal, validates, rows, len(rows))
                row_products(rows, len(rows), rows, trial_normal, np.True_)
                for p in range(size + 1):
                    trace += trial_normal[p, p]
                is_finite = trace < np.inf
                accepted = is_finite and trial_normal[0, 0] < chi2

            if accepted:
                if evaluations > 1:  # Nielsen's rule, allowed to fall faster
                    gain = (chi2 - trial_normal[0, 0]) / promised
                    damping = max(damping * max(0.1, 1 - (2 * gain - 1) ** 3), _LEAST_DAMPING)
                if in_valley:
                    is_bent = learn_bends(rows, normal, trial_normal, scratch)
                    valley_steps += 1
                if size >= _MANY_PARAMETERS or evaluations >= patience:
                    copy_rows(rows, scratch.point_rows)
                    has_rows = np.True_
                normal, trial_normal = trial_normal, normal
                chi2, growth = normal[0, 0], 2.0
                keep = validation <= best_validation or not settings.early_stopping
                best_validation = min(validation, best_validation)
                for p in range(size):
                    point[p] = trial[p]
                    scale[p] = max(0.5 * scale[p], normal[p + 1, p + 1])
                    scratch.sizes[p] = max(scratch.sizes[p], abs(point[p]))
                    if keep:
                        kept[p] = trial[p]
                if in_valley and valley_steps % _STALL == 0:
                    if milestone - chi2 <= settings.tolerance:
                        converged = not met_edge  # a level valley, unless the model ends there
                        break
                    milestone, met_edge = chi2, False
            elif evaluations == 1:
                break
            else:
                met_edge = met_edge or not is_finite
                least = _DAMPING_IN_A_VALLEY if in_valley else _DAMPING_AFTER_A_MISS
                damping, growth = max(damping * growth, least), growth * 2
            if has_rows and not in_valley and (evaluations >= patience or not accepted):
                in_valley, milestone = np.True_, chi2
                scratch.bends.fill(0.0)

            promised = _step(normal, damping, in_valley, is_bent, settings, scratch)
            while not promised >= 0 and damping < 1e100:
                damping, is_bent = damping if is_bent else 10 * damping, np.False_
                promised = _step(normal, damping, in_valley, is_bent, settings, scratch)
            move(point, scratch.step, 1.0, settings, trial)
            if promised > settings.tolerance:
                continue
            # Damping alone can make a step small, so judge by the undamped one.
            remaining, is_plain = promised, damping <= _LEAST_DAMPING and not is_bent
            if not is_plain:
                remaining = _step(normal, _LEAST_DAMPING, np.False_, np.False_, settings, scratch)
            converged = 0 <= remaining <= settings.tolerance
            if converged:
                if is_plain and not validates and evaluations > 1:
                    chi2 -= promised  # undamped steps have worked, so the last needs no check
                    for p in range(size):
                        kept[p] = trial[p]
                break
            if not accepted and not promised > ROUNDING * chi2:
                converged = is_finite  # no step goes downhill: a minimum, or the model's edge
                break
            if in_valley:
                _step(normal, damping, in_valley, is_bent, settings, scratch)
        result.chi2[fit], result.converged[fit] = chi2, converged
        result.evaluations[fit] = evaluations
        inverse_pivot = 1.0
        for p in range(size):
            inverse_pivot = max(inverse_pivot, scratch.factor[p, p] * normal[p + 1, p + 1])
        scratch.pivots[fit] = 1 / inverse_pivot


@kernel_part
def _step(
    normal: Array,
    damping: float,
    in_valley: bool,
    is_bent: bool,
    settings: Settings,
    scratch: Scratch,
) -> float:
    """As `propose`. With `is_bent`, the model of chi2 includes the residuals' own curvature."""
    for p in range(len(scratch.scale)):
        scratch.damping[p] = damping * scratch.scale[p]
    if in_valley:
        even_out_damping(damping - _LEAST_DAMPING, scratch)
    if is_bent:
        for i in range(len(normal)):
            for j in range(i + 1):
                scratch.bent_normal[i, j] = normal[i, j] + scratch.bends[i, j]
    return propose(scratch.bent_normal if is_bent else normal, settings, scratch)
