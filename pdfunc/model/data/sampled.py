"""Covariances that were estimated from few samples, and are themselves uncertain."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, stdtr

from pdfunc.arrays import Array
from pdfunc.ensemble import ONE_SIGMA
from pdfunc.model.data.covariance import with_modes, with_uncorrelated_part
from pdfunc.model.data.points import Data

_ERRORS = ("errors", "prediction_errors", "sources", "additive", "multiplicative", "made_errors")
_LEVELS = (np.arange(400) + 0.5) / 400


def inflation(freedom: float, points: int, fitted: float) -> float:
    """The factor on the errors with which a linear fit's band covers 68.27%.

    With a Wishart covariance of n degrees of freedom, p points and k parameters, let m = n - p + k.
    A fit's offset over its naive error is then t_m sqrt(n / (m B)), with Student's t and
    B ~ Beta((m + 1) / 2, (p - k) / 2): B holds the scatter that noisy weights add.
    """
    spare = max(points - fitted, 1e-9)
    left = freedom - spare
    scales = np.sqrt(left / freedom * betaincinv((left + 1) / 2, spare / 2, _LEVELS))
    return float(brentq(lambda f: 2 * stdtr(left, f * scales).mean() - 1 - ONE_SIGMA, 0.5, 1e9))


@dataclass(frozen=True)
class Estimate:
    rows: Array
    root: Array
    """[point, mode], with root @ root.T the unbiased covariance of these points."""
    freedom: float
    factor: float = 1.0

    def redrawn(self, generator: np.random.Generator) -> Self:
        """From as many new samples, if this covariance is true (Bartlett's decomposition)."""
        size = len(self.rows)
        noise = np.tril(generator.standard_normal((size, size)), -1)
        noise += np.diag(np.sqrt(generator.chisquare(self.freedom - np.arange(size))))
        return replace(self, root=self.root @ noise / np.sqrt(self.freedom))


@dataclass(frozen=True)
class SampledErrors:
    others: Data
    """The points with all their other errors."""
    estimates: tuple[Estimate, ...]

    def summed(self) -> Data:
        data = self.others
        for number, each in enumerate(self.estimates, 1):
            shifts = np.zeros((len(data), len(each.rows)))
            shifts[each.rows] = each.factor * each.root
            data = with_modes(data, shifts, 0 * shifts, f"samples {number}")
        return replace(data, sampled=self)

    def applied(self, data: Data) -> Data:
        """`data` with these errors in place of its own."""
        own = with_uncorrelated_part(self.summed())
        return replace(data, sampled=self, **{name: getattr(own, name) for name in _ERRORS})

    def uninflated(self) -> Self:
        return replace(self, estimates=tuple(replace(each, factor=1.0) for each in self.estimates))

    def redrawn(self, generator: np.random.Generator) -> Self:
        return replace(self, estimates=tuple(each.redrawn(generator) for each in self.estimates))
