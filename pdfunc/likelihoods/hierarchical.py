"""Each data set's uncorrelated errors are scaled by an unknown s, which is integrated out."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import poch

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.breakdown import Breakdown
from pdfunc.inference.experiment import Experiment
from pdfunc.likelihoods.heavy_tailed import HeavyTailed, log_student_peak
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.options import Positive


class Hierarchical(HeavyTailed):
    """With 1/s^2 ~ Gamma(shape k, rate k), a set of n points follows a multivariate t:

    -2 ln L = (2k + n) ln(1 + chi2 / 2k), plus a constant.
    """

    shape: Positive = 2.0

    def rows(self, pulls: Node, sets: Array) -> list[Node]:
        """The pulls times their effective 1/s, and a row a set for the rest of -2 ln L.

        Split so, the rows' Gauss-Newton curvature is close to the true one, and fits are quick.
        """
        freedom = 2 * self.shape
        sums = csr_array((np.full(len(sets), 1 / freedom), (sets, np.arange(len(sets)))))
        z = graph.linear([(sums, pulls * pulls)])
        power = freedom + np.bincount(sets)
        precision = power / freedom / (1 + z)
        rest = power * graph.apply("abs", graph.apply("log1p", z) - z / (1 + z))
        return [pulls * graph.take(precision**0.5, sets), rest**0.5]

    def log_peak(self, sets: Array) -> float:
        return sum(log_student_peak(2 * self.shape, count) for count in np.bincount(sets))

    def combine(
        self, experiment: Experiment, components: list[Experiment], results: list[Ensemble]
    ) -> Ensemble:
        result = super().combine(experiment, components, results)
        mean, std = self._scales(Breakdown(experiment), results[0])
        names = experiment.problem.data.dataset_names
        return replace(
            result,
            summary=result.summary | {"scales": dict(zip(names, mean.tolist(), strict=True))},
            tables=result.tables | {"scales": {"dataset": names, "scale": mean, "std": std}},
        )

    def _scales(self, breakdown: Breakdown, result: Ensemble) -> tuple[Array, Array]:
        """Given the parameters, 1/s^2 ~ Gamma(k + n/2, k + chi2/2); this averages over them."""
        experiment, problem = breakdown.experiment, breakdown.experiment.problem
        shape = self.shape + breakdown.in_set.sum(axis=0) / 2

        def moments(members: Array) -> Array:
            parameters, shifts = np.split(members, [len(problem.parameters)], axis=1)
            predictions = problem.model.program(parameters)[:, : len(problem.data)]
            pulls = (problem.data.values - predictions) / experiment.covariance.errors
            chi2 = np.square(pulls - shifts @ breakdown.sources.T) @ breakdown.in_set
            return np.hstack([np.sqrt(self.shape + chi2 / 2), self.shape + chi2 / 2])

        root, rate = np.split(result.band(result.parameters, moments).mean, 2)
        mean = root * poch(shape, -0.5)
        with np.errstate(all="ignore"):
            return mean, np.where(shape > 1, np.sqrt(rate / (shape - 1) - mean**2), np.inf)
