"""The Hessian method (Sec. II.4): a pair of members along each eigendirection."""

from typing import Literal

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.methods.base import Method
from pdfunc.methods.tolerances import Rays, Tolerance, lengths, posterior_tolerances
from pdfunc.model.curvature import curvature
from pdfunc.model.experiment import Experiment
from pdfunc.model.problem import Problem

_SMALLEST_STEP = 1e-4  # of the tolerance: at a bound, Eq. 23 becomes a derivative
_RIVAL_CHI2 = 2.0  # a minimum this near the best holds a quarter of the posterior or more


class Hessian(Method):
    tolerance: Tolerance = 1.0
    curvature: Literal["exact", "gauss_newton"] = "exact"

    def seconds(self, problem: Problem) -> float:
        return 1e-3 + 100 * len(problem.parameters) * problem.evaluation_seconds

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        objective, best = experiment.objective, experiment.minima.best
        shape = curvature(objective, best, exact=self.curvature == "exact")
        rays = Rays(experiment, shape.steps)
        posterior = posterior_tolerances(rays)
        tolerances = lengths(self.tolerance, rays, posterior)
        shrink = _shrink_to_fit(rays, tolerances.values)
        taken = tolerances.values * shrink[:, None]
        problems = [*shape.problems, *_best_fit_problems(experiment, shape.steps)]
        if not shape.problems and np.isnan(taken).any():
            problems.append("chi2 never reaches the tolerance along some eigendirection")
        directions = {
            "direction": np.arange(1, len(best) + 1).repeat(2),
            "sign": [1, -1] * len(best),
            "eigenvalue": (np.square(shape.steps).sum(axis=1) ** -1).repeat(2),
            "tolerance": tolerances.values.ravel(),
            "step": taken.ravel(),
            "delta_chi2": rays.delta_chi2(taken).ravel(),
            "posterior_tolerance": posterior.repeat(2),
        }
        return Ensemble(
            "eigenvectors",
            np.vstack([best, *rays.points(taken)]),
            objective.parameters.names,
            scale=1 / shrink,
            problems=tuple(problems),
            summary={"posterior_tolerances": posterior.tolist()},
            tables={"eigendirections": directions | tolerances.columns},
        )


def _shrink_to_fit(rays: Rays, tolerances: Array) -> Array:
    """xi_k / T_k of Eq. 23: below 1 where a full step leaves the range or the model's domain."""
    with np.errstate(invalid="ignore", divide="ignore"):
        fits = (rays.room() / tolerances).min(axis=1)
    shrink = np.where(fits < 1, np.maximum(fits / 2, _SMALLEST_STEP), 1.0)
    for _ in range(8):
        is_outside = np.isinf(rays.delta_chi2(tolerances * shrink[:, None])).any(axis=1)
        if not is_outside.any():
            break
        shrink[is_outside] /= 4
    return shrink


def _best_fit_problems(experiment: Experiment, steps: Array) -> list[str]:
    minima, parameters = experiment.minima, experiment.objective.parameters
    problems = []
    if not minima.converged[0]:
        problems.append("the best fit did not converge")
    if (on_bound := parameters.on_bound(minima.best)).any():
        problems.append(f"the best fit is on a bound of {parameters.named(on_bound)}")
    if len(rivals := minima.rivals(_RIVAL_CHI2)):
        outside = np.abs(rivals - minima.best).max(axis=0) > 2 * np.linalg.norm(steps, axis=0)
        if outside.any():
            problems.append(
                f"another minimum, within {_RIVAL_CHI2:g} in chi2, has very different "
                f"{parameters.named(outside)}, and the band leaves it out"
            )
    return problems
