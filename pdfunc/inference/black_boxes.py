"""Whether functions that pdfunc cannot look into are good enough at the best fit."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.curvature import curvature, small_lengths
from pdfunc.inference.objective import Objective

_MOST_JITTER = 0.02  # of chi2, which moves a minimum by a seventh of its error
_SLOPE_ACCURACY = 0.02
_LENGTHS = (1, 1 / 10, 10, 1 / 100, 100)  # times those of `small_lengths`


def black_box_flags(objective: Objective, best: Array) -> tuple[str, ...]:
    program = objective.program
    if not program.black_boxes:
        return ()
    names = ", ".join(dict.fromkeys(each.name for each in program.black_boxes))
    with np.errstate(all="ignore"):
        sizes = program(best[None])[0] / objective.whitener.errors
        if (jitter := 2 * program.noise * np.linalg.norm(sizes)) > _MOST_JITTER:
            return (f"the noise of {names} moves chi2 by {jitter:.2g}; make it more precise",)
        if not _slopes_hold(objective, best):
            return (
                f"the derivatives of {names} do not describe it at the best fit; make it smooth "
                "and more precise, or correct its Jacobian",
            )
    return ()


def _slopes_hold(objective: Objective, best: Array) -> bool:
    """Along each eigendirection, since an error that looks small may swamp a poorly known one.

    A secant may be too short for the noise or too long for the bend, so any length may agree.
    """
    steps = curvature(objective, best).determined
    if not steps.size or not np.isfinite(steps).all():
        return True  # `curvature` has a flag of its own
    jacobian, parameters = objective.jacobians(best[None])[0], objective.parameters
    steps = steps * small_lengths(objective, best, steps)[:, None]
    for length in _LENGTHS:
        ends = np.clip(
            [best + length * steps, best - length * steps], parameters.lower, parameters.upper
        )
        expected = (ends[0] - ends[1]) @ jacobian
        misses = objective.residuals(ends[0]) - objective.residuals(ends[1]) - expected
        holds = np.linalg.norm(misses, axis=1) <= _SLOPE_ACCURACY * np.linalg.norm(expected, axis=1)
        if not len(steps := steps[~holds]):
            return True
    return False
