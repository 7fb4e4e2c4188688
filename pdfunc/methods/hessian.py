"""The Hessian method (Sec. II.4): a pair of members along each eigendirection."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.curvature import curvature
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.judgement import Claim
from pdfunc.methods.base import Method
from pdfunc.methods.tolerances import Rays, Tolerance, inflation, lengths, posterior_tolerances
from pdfunc.model.problem import Problem

_WIDEST_TAILS, _FLATTEST_PEAK = 1.5, 2.0  # ratios of widths


class Hessian(Method):
    tolerance: Tolerance = 1.0
    step: Literal["small", "full"] = "small"
    """Eq. 23, a small step scaled up, or Eq. 24."""
    curvature: Literal["exact", "gauss_newton"] = "exact"

    revision: ClassVar[int] = 2

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.tolerance != 1 and problem.model.form.published:
            raise InputError(
                "would widen the set's own errors too, which hold its tolerance already; give "
                "that as model.tolerance",
                ("tolerance",),
            )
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

    def claim(self, problem: Problem) -> Claim:
        return Claim(inflation(self.tolerance), True, self.other_modes_cure)

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        objective, best = experiment.objective, experiment.minima.best
        is_linear = experiment.is_linear
        shape = curvature(objective, best, exact=self.curvature == "exact" and not is_linear)
        count = len(experiment.problem.parameters)
        rays = Rays(experiment, _without_nuisances(shape.steps, count), self.step == "small")
        posterior = np.ones(len(rays.steps)) if is_linear else posterior_tolerances(rays)
        tolerances = lengths(self.tolerance, rays, posterior)
        pairs = rays.ensemble(tolerances.values)
        taken = tolerances.values / np.asarray(pairs.scale)[:, None]
        reached = np.minimum(tolerances.values, rays.room()) if rays.is_small else taken
        flags = [*shape.flags, *tolerances.flags]
        if not experiment.minima.converged[0]:
            flags.append("the best fit did not converge")
        if not shape.flags:
            if not self.likelihood.is_gaussian and not _is_near_gaussian(rays, posterior):
                flags.append(
                    f"the {self.likelihood.kind} posterior is far from Gaussian; use a sampler"
                )
            if np.isnan(taken).any():
                flags.append("chi2 never reaches the tolerance along some eigendirection")
        directions = {
            "direction": np.arange(1, count + 1).repeat(2),
            "sign": [1, -1] * count,
            "eigenvalue": (np.square(rays.steps[:, :count]).sum(axis=1) ** -1).repeat(2),
            "tolerance": tolerances.values.ravel(),
            "step": taken.ravel(),
            "delta_chi2": rays.delta_chi2(reached).ravel(),
            "posterior_tolerance": posterior.repeat(2),
        }
        return replace(
            pairs,
            flags=tuple(flags),
            summary={"posterior_tolerances": posterior.tolist()},
            tables={"eigendirections": directions | tolerances.columns},
        )


def _without_nuisances(steps: Array, count: int) -> Array:
    """The eigendirections of the first `count` parameters, the others following at their best."""
    if len(steps) == count or np.isnan(steps).any():
        return steps[:count]
    rotation = np.linalg.svd(steps[:, :count], full_matrices=False)[0]
    return np.asarray(rotation.T @ steps)[::-1]


def _is_near_gaussian(rays: Rays, posterior: Array) -> bool:
    """Not if the tails outweigh the peak, or two merging modes have flattened it."""
    experiment = rays.experiment
    slopes = rays.steps @ experiment.objective.jacobians(experiment.minima.best[None])[0]
    return bool(posterior.max() < _WIDEST_TAILS and np.linalg.norm(slopes, 2) < _FLATTEST_PEAK)
