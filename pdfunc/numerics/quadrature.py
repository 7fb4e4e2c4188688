"""Integration rules, as nodes and weights."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

STEP = 1 / 8
# Halving the step squares the error, so a coarse rule within 3e-4 leaves about 1e-7.
_ALLOWED_ERRORS = np.array([np.inf, 1e-7, 1e-7, 3e-4])
_NEGLIGIBLE_END = 1e-4  # of the integral of the absolute value


def tanh_sinh(low: float, high: float, step: float = STEP, reach: float = 5) -> tuple[Array, Array]:
    """The double-exponential rule. It reaches 1e-100 of `low`, so x**-0.9 is no trouble."""
    t = np.arange(-reach, 3.1, step)
    share = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    weights = step * np.pi * np.cosh(t) * share * (1 - share)
    nodes = low + (high - low) * share
    inside = (nodes > low) & (nodes < high)
    return nodes[inside], (high - low) * weights[inside]


def integral(integrand: Node, weights: Array) -> Node:
    """NaN where the end terms of the rule still matter, as they do if the integral diverges."""
    shares = np.full(len(weights), _NEGLIGIBLE_END)
    shares[[0, -1]] = -1
    margin = graph.linear([((shares * weights)[None], graph.apply("abs", integrand))])
    return graph.linear([(weights[None], integrand)]) * _nan_if_negative(margin)


def with_error_estimates(step: float) -> tuple[Array, Array]:
    """Nodes on (0, 1), down to 1e-242, and weights[4, node]: for the integral, for its two end
    terms, and for what every other node alone would change."""
    nodes, weights = tanh_sinh(0, 1, step, reach=5.875)
    index = np.arange(len(nodes))
    return nodes, weights * np.array([index >= 0, index == 0, index == index[-1], (-1) ** index])


def nan_unless_accurate(errors: Node) -> Node:
    """1 or NaN, from the absolute values of the four sums of `with_error_estimates`."""
    return _nan_if_negative(1 - graph.linear([(1 / _ALLOWED_ERRORS[None], errors)]))


def _nan_if_negative(margin: Node) -> Node:
    """Otherwise 1, with no derivative."""
    return graph.apply("sqrt", graph.apply("sign", margin))


def gauss_legendre(edges: Array, order: int) -> tuple[Array, Array]:
    """Nodes and weights, both [bin, node], for the bins between `edges`."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + nodes), half * weights
