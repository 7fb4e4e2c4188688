"""Each data set's uncorrelated errors are scaled by the s >= 1 that maximises the evidence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.breakdown import Breakdown, orthonormal_basis
from pdfunc.inference.experiment import Experiment
from pdfunc.likelihoods.base import Likelihood
from pdfunc.likelihoods.rescaling import (
    partisan_scales,
    require_own_errors,
    rescaled,
    set_numbers,
)
from pdfunc.model.problem import Problem

_LINEARISATIONS, _ITERATIONS = 20, 2000
_SETTLED, _CONVERGED = 1e-3, 1e-6  # relative changes of a scale, between fits and within one
_TIED, _RIVAL = 1e-3, 2.0  # differences in -2 ln(evidence)
_SAME_SCALES, _FAR = 0.05, 4.0  # relative; and a squared distance in standard deviations
_NO_FREEDOM = 1e-6


class _Maximum(NamedTuple):
    cost: float
    """-2 ln(evidence), plus a constant."""
    scales: Array
    fit: Experiment
    is_settled: bool


class EmpiricalBayes(Likelihood):
    """The scales are then held fixed, so the likelihood is Gaussian and serves every method.

    By Laplace's approximation, -2 ln(evidence) = chi2 + 2 sum(n ln s) + ln det(curvature).
    """

    def check(self, problem: Problem) -> None:
        require_own_errors(problem, self.kind)

    def components(self, experiment: Experiment) -> list[Experiment]:
        starts = partisan_scales(len(experiment.problem.data.dataset_names))
        ends, _ = _Linearised(experiment).ascend(starts)
        distinct = [
            scales
            for index, scales in enumerate(ends)
            if not np.isclose(ends[:index], scales, rtol=_SAME_SCALES).all(axis=1).any()
        ]
        maxima = [_settle(experiment, scales) for scales in distinct]
        lowest = min(maximum.cost for maximum in maxima)
        # A tie goes to the first start, which favours no data set.
        best = next(maximum for maximum in maxima if not maximum.cost > lowest + _TIED)
        flags = [] if best.is_settled else ["the error scales did not converge"]
        if any(_is_rival(other, best, is_first=best is maxima[0]) for other in maxima):
            flags.append(
                "the evidence is nearly as high with the blame on another data set, and the "
                "band leaves that out; use the disjoint likelihood"
            )
        return [replace(best.fit, flags=(*experiment.flags, *flags))]

    def combine(
        self, experiment: Experiment, components: list[Experiment], results: list[Ensemble]
    ) -> Ensemble:
        (result,), names = results, experiment.problem.data.dataset_names
        ratios = components[0].covariance.errors / experiment.covariance.errors
        scales = ratios[np.unique(set_numbers(experiment), return_index=True)[1]]
        return replace(
            result,
            summary=result.summary | {"scales": dict(zip(names, scales.tolist(), strict=True))},
            tables=result.tables | {"scales": {"dataset": names, "scale": scales}},
        )


def _settle(experiment: Experiment, scales: Array) -> _Maximum:
    """Fit, maximise the evidence of the model linearised there, and repeat."""
    fit = experiment if np.all(scales == 1) else rescaled(experiment, scales)
    for _ in range(_LINEARISATIONS):
        linearised = _Linearised(replace(experiment, minima=fit.minima))
        (better,), (cost,) = linearised.ascend(scales[None])
        is_settled = np.allclose(better, scales, rtol=_SETTLED, atol=0)
        if is_settled:
            break
        scales, fit = better, rescaled(experiment, better, *fit.minima.parameters)
    return _Maximum(cost, scales, fit, is_settled)


def _is_rival(other: _Maximum, best: _Maximum, *, is_first: bool) -> bool:
    """A ridge of equal evidence, as for two single measurements, has the even-handed answer."""
    excess = other.cost - best.cost
    if not excess < _RIVAL or (is_first and excess < _TIED):
        return False
    point = best.fit.minima.best
    moves = (other.fit.minima.best - point) @ best.fit.objective.jacobians(point[None])[0]
    return bool(moves @ moves > _FAR)


class _Linearised:
    """The evidence with the model linear about the best fit, as one small matrix for each set."""

    def __init__(self, experiment: Experiment) -> None:
        breakdown, best = Breakdown(experiment), experiment.minima.best
        basis, self.log_volume = orthonormal_basis(breakdown.design(best))
        columns = np.column_stack([breakdown.terms(best[None])[0], basis])
        data, self.counts = columns[: len(breakdown.in_set)], breakdown.in_set.sum(axis=0)
        self.products = np.array([data[rows].T @ data[rows] for rows in breakdown.in_set.T])
        self.unscaled = columns[len(data) :].T @ columns[len(data) :]

    def ascend(self, scales: Array) -> tuple[Array, Array]:
        """From scales[start, data set] to maxima of the evidence, and -2 ln(evidence) there.

        The evidence is stationary where s^2 = chi2 / (n - the parameters that the set
        determines), and that rule is iterated.
        """
        for _ in range(_ITERATIONS):
            total = self.unscaled + np.tensordot(scales**-2, self.products, 1)
            covariance = np.linalg.inv(total[:, 1:, 1:])
            step = np.hstack([np.ones((len(scales), 1)), -np.matvec(covariance, total[:, 1:, 0])])
            chi2 = np.vecdot(np.matvec(self.products, step[:, None]), step[:, None])
            determined = np.tensordot(covariance, self.products[:, 1:, 1:], ((1, 2), (1, 2)))
            freedom = np.maximum(self.counts - determined / scales**2, _NO_FREEDOM)
            previous, scales = scales, np.sqrt(np.maximum(chi2 / freedom, 1))
            if not np.abs(scales / previous - 1).max() > _CONVERGED:
                break
        volume = self.log_volume + np.linalg.slogdet(total[:, 1:, 1:])[1]
        cost = np.vecdot(np.matvec(total, step), step) + 2 * np.log(previous) @ self.counts + volume
        return scales, cost
