"""Integration rules, as nodes and weights."""

import numpy as np

from pdfunc.arrays import Array


def tanh_sinh(low: float, high: float, step: float = 1 / 8) -> tuple[Array, Array]:
    """The double-exponential rule. It reaches 1e-100 of `low`, so x**-0.9 is no trouble."""
    t = np.arange(-5, 3.1, step)
    share = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    weights = step * np.pi * np.cosh(t) * share * (1 - share)
    nodes = low + (high - low) * share
    inside = (nodes > low) & (nodes < high)
    return nodes[inside], (high - low) * weights[inside]


def gauss_legendre(edges: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights, both [bin, node], for the bins between `edges`."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + nodes), half * weights
