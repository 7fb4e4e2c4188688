"""The Hessian method (Sec. II.4): a pair of members along each eigendirection."""

from dataclasses import replace
from typing import Literal

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.methods.base import Method
from pdfunc.methods.tolerances import Rays, Tolerance, lengths, posterior_tolerances
from pdfunc.model.curvature import curvature
from pdfunc.model.experiment import Experiment
from pdfunc.model.problem import Problem

_RIVAL_CHI2 = 2.0  # a minimum this near the best holds a quarter of the posterior or more
_MISSED_VARIANCE = 0.75  # what such a minimum adds from 2 standard deviations away
_WIDEST_TAILS, _FLATTEST_PEAK = 1.5, 2.0  # ratios of widths


class Hessian(Method):
    tolerance: Tolerance = 1.0
    curvature: Literal["exact", "gauss_newton"] = "exact"

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.likelihood.is_gaussian:
            return
        kind = self.likelihood.kind
        if self.curvature == "gauss_newton":
            raise InputError(
                f"gauss_newton is the curvature of a Gaussian likelihood, and not of {kind}; "
                "use exact",
                ("curvature",),
            )
        if self.tolerance == "dynamic":
            raise InputError(
                f"dynamic needs each data set's chi2 to follow the chi2 distribution, which {kind} "
                "denies; choose one of the two remedies",
                ("tolerance",),
            )

    def seconds(self, problem: Problem) -> float:
        return 1e-3 + 100 * len(problem.parameters) * problem.evaluation_seconds

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        objective, best = experiment.objective, experiment.minima.best
        shape = curvature(objective, best, exact=self.curvature == "exact")
        count = len(experiment.problem.parameters)
        rays = Rays(experiment, _without_nuisances(shape.steps, count))
        posterior = posterior_tolerances(rays)
        tolerances = lengths(self.tolerance, rays, posterior)
        pairs = rays.ensemble(tolerances.values)
        taken = tolerances.values / np.asarray(pairs.scale)[:, None]
        problems = [*shape.problems, *_best_fit_problems(experiment), *tolerances.problems]
        if not shape.problems:
            problems += _other_minima(rays, any_mass=not self.likelihood.is_gaussian)
            if not self.likelihood.is_gaussian and not _is_near_gaussian(rays, posterior):
                problems.append(
                    f"the {self.likelihood.kind} posterior is far from Gaussian; use a sampler"
                )
            if np.isnan(taken).any():
                problems.append("chi2 never reaches the tolerance along some eigendirection")
        directions = {
            "direction": np.arange(1, count + 1).repeat(2),
            "sign": [1, -1] * count,
            "eigenvalue": (np.square(rays.steps[:, :count]).sum(axis=1) ** -1).repeat(2),
            "tolerance": tolerances.values.ravel(),
            "step": taken.ravel(),
            "delta_chi2": rays.delta_chi2(taken).ravel(),
            "posterior_tolerance": posterior.repeat(2),
        }
        return replace(
            pairs,
            problems=tuple(problems),
            summary={"posterior_tolerances": posterior.tolist()},
            tables={"eigendirections": directions | tolerances.columns},
        )


def _without_nuisances(steps: Array, count: int) -> Array:
    """The eigendirections of the first `count` parameters, the others following at their best."""
    if len(steps) == count or np.isnan(steps).any():
        return steps[:count]
    rotation = np.linalg.svd(steps[:, :count], full_matrices=False)[0]
    return np.asarray(rotation.T @ steps)[::-1]


def _best_fit_problems(experiment: Experiment) -> list[str]:
    minima, parameters = experiment.minima, experiment.objective.parameters
    problems = []
    if not minima.converged[0]:
        problems.append("the best fit did not converge")
    if (on_bound := parameters.on_bound(minima.best)).any():
        problems.append(f"the best fit is on a bound of {parameters.named(on_bound)}")
    return problems


def _other_minima(rays: Rays, *, any_mass: bool) -> list[str]:
    """Name the parameters whose variance would nearly double if another minimum were counted.

    A heavy-tailed likelihood has a minimum for each side of a dispute, and there `any_mass`
    counts even a light, distant one.
    """
    minima = rays.experiment.minima
    excess = minima.chi2 - minima.chi2[0]
    is_rival = minima.converged & (excess < (np.inf if any_mass else _RIVAL_CHI2))
    is_rival &= ~minima.is_mirror
    odds = np.exp(-excess[is_rival, None] / 2)
    distances = (minima.parameters[is_rival] - minima.best)[:, : len(rays.steps)]
    variances = np.square(rays.steps[:, : len(rays.steps)]).sum(axis=0)
    is_missed = odds / (1 + odds) ** 2 * distances**2 > _MISSED_VARIANCE * variances
    if not is_missed.any():
        return []
    return [
        f"another minimum, close in chi2, has very different "
        f"{rays.experiment.problem.parameters.named(is_missed.any(axis=0))}, "
        "and the band leaves it out"
    ]


def _is_near_gaussian(rays: Rays, posterior: Array) -> bool:
    """Not if the tails outweigh the peak, or two merging modes have flattened it."""
    experiment = rays.experiment
    slopes = rays.steps @ experiment.objective.jacobians(experiment.minima.best[None])[0]
    return bool(posterior.max() < _WIDEST_TAILS and np.linalg.norm(slopes, 2) < _FLATTEST_PEAK)
