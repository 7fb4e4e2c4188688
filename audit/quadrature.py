"""The exact posterior's central intervals, by quadrature on a grid that follows its marginals."""

import numpy as np
from scipy.stats import norm, qmc

from audit.problems import Problem
from pdfunc.arrays import Array

_CELLS, _REFINEMENTS = 128, 8
_EVEN_SHARE = 0.1  # of the cells, so that no part of a range is ever left out
_FEWEST_EFFECTIVE = 3000
_BATCH = 2**16


def exact_intervals(problem: Problem) -> tuple[Array, float]:
    """[lower, median or upper, quantity], and the effective number of nodes behind them."""
    edges = np.array([np.linspace(*ends, _CELLS + 1) for ends in problem.ranges.values()])
    sobol = qmc.Sobol(len(edges), seed=0)
    for _ in range(_REFINEMENTS):
        cube = sobol.random(_BATCH)
        weights = np.exp((logs := _nodes(problem, edges, cube)[1]) - logs.max())
        edges = np.array([_refined(*each, weights) for each in zip(edges, cube.T, strict=True)])
    points, logs, effective = np.zeros((0, len(edges))), np.zeros(0), 0.0
    for _ in range(200):
        more, their_logs = _nodes(problem, edges, sobol.random(_BATCH))
        points, logs = np.vstack([points, more]), np.r_[logs, their_logs]
        kept = logs > logs.max() - 25
        points, logs = points[kept], logs[kept]
        weights = np.exp(logs - logs.max())
        if (effective := weights.sum() ** 2 / (weights @ weights)) > _FEWEST_EFFECTIVE:
            break
    levels, values = norm.cdf([-1, 0, 1]), problem.quantities(points)
    return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf"), effective


def _nodes(problem: Problem, edges: Array, cube: Array) -> tuple[Array, Array]:
    """Each cell gets an equal share of the nodes, so a node's weight has its cell's size."""
    cells, inside = np.divmod(cube * _CELLS, 1)
    axis, cells = np.arange(len(edges)), cells.astype(int)
    sizes = np.diff(edges)[axis, cells]
    points = edges[axis, cells] + inside * sizes
    return points, np.log(sizes).sum(axis=1) - problem.chi2(points) / 2


def _refined(edges: Array, places: Array, weights: Array) -> Array:
    mass = np.bincount((places * _CELLS).astype(int), weights, _CELLS)
    mass = np.convolve(mass, [1, 2, 1], "same") ** 0.7
    shares = (1 - _EVEN_SHARE) * mass / mass.sum() + _EVEN_SHARE * np.diff(edges) / np.ptp(edges)
    return np.interp(np.linspace(0, 1, _CELLS + 1), np.r_[0, shares.cumsum()], edges)
