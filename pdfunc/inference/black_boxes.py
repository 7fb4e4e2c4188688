"""Whether functions that pdfunc cannot look into are good enough at the best fit."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.curvature import curvature, small_lengths
from pdfunc.inference.objective import Objective
from pdfunc.model.theories.python.probing import NOISE_PLACES, scatter

_MOST_JITTER = 0.02  # of chi2, which moves a minimum by a seventh of its error
_SLOPE_ACCURACY = 0.02
_LENGTHS = (1, 1 / 10, 10, 1 / 100, 100)  # times those of `small_lengths`


def black_box_flags(objective: Objective, best: Array) -> tuple[str, ...]:
    program = objective.program
    if not program.black_boxes:
        return ()
    names = ", ".join(dict.fromkeys(each.name for each in program.black_boxes))
    with np.errstate(all="ignore"):
        steps = curvature(objective, best).determined
        if not steps.size or not np.isfinite(steps).all():
            return ()  # nothing is determined, which has a flag of its own
        steps = steps * small_lengths(objective, best, steps)[:, None]
        if (jitter := _jitter(objective, best, steps[0])) > _MOST_JITTER:
            return (f"the noise of {names} moves chi2 by {jitter:.2g}; make it more precise",)
        if not _slopes_hold(objective, best, steps):
            return (
                f"the derivatives of {names} do not describe it at the best fit; make it smooth "
                "and more precise, or correct its Jacobian",
            )
    return ()


def _jitter(objective: Objective, best: Array, step: Array) -> float:
    """A residual near 1 that scatters by s moves chi2 by 2 s."""
    lower, upper = objective.parameters.lower, objective.parameters.upper
    line = max(
        (np.clip(best + each, lower, upper) - best for each in (step, -step)), key=np.linalg.norm
    )
    return 2 * float(
        np.linalg.norm(scatter(objective.residuals(best + np.outer(NOISE_PLACES, line))))
    )


def _slopes_hold(objective: Objective, best: Array, steps: Array) -> bool:
    """Along each eigendirection, since an error that looks small may swamp a poorly known one.

    A secant may be too short for the noise or too long for the bend, so any length may agree.
    """
    lower, upper = objective.parameters.lower, objective.parameters.upper
    jacobian = objective.jacobians(best[None])[0]
    for length in _LENGTHS:
        ends = np.clip([best + length * steps, best - length * steps], lower, upper)
        expected = (ends[0] - ends[1]) @ jacobian
        misses = objective.residuals(ends[0]) - objective.residuals(ends[1]) - expected
        holds = np.linalg.norm(misses, axis=1) <= _SLOPE_ACCURACY * np.linalg.norm(expected, axis=1)
        if not len(steps := steps[~holds]):
            return True
    return False
