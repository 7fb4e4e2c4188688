"""Interpolation as matrices: from values on nodes to values anywhere between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array


@dataclass(frozen=True)
class SplineGrid:
    """Quintic splines in u = ln x - stretch (1 - x), for functions that vanish at x = 1."""

    lowest: float
    count: int
    stretch: float

    @cached_property
    def x(self) -> Array:
        """Evenly spaced in u. The node at 1 is left out."""
        u = np.linspace(self._variable(np.array(self.lowest)), 0, self.count + 1)[1:-1]
        log_x = np.zeros_like(u)
        for _ in range(40):  # Newton's method, from above, on a convex function
            log_x -= (self._variable(np.exp(log_x)) - u) / (1 + self.stretch * np.exp(log_x))
        return np.r_[self.lowest, np.exp(log_x)]

    def _variable(self, x: Array) -> Array:
        return np.log(x) - self.stretch * (1 - x)

    def basis(self, x: Array) -> Array:
        """[x, node]"""
        from scipy.interpolate import make_interp_spline

        u = self._variable(np.r_[self.x, 1.0])
        return make_interp_spline(u, np.eye(len(u), self.count), k=5)(self._variable(x))


def chebyshev_nodes(low: float, high: float, count: int) -> Array:
    return low + (high - low) * (1 + np.polynomial.chebyshev.chebpts1(count)) / 2


def lagrange_weights(nodes: Array, point: float) -> Array:
    """The weights of the polynomial through all nodes."""
    others = [np.delete(nodes, index) for index in range(len(nodes))]
    return np.prod((point - np.array(others)) / (nodes[:, None] - others), axis=1)
