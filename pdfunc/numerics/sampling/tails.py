"""Look along straight lines for posterior mass further out than any chain has been."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.sampling.density import Density

_ORIGINS = 16
_LUCKY = 3  # origins that may lie in a tail themselves, and see much of it
_STEPS = 0.32 * np.arange(-24, 25)  # their sinh reaches 1000 widths
_BARRIER = 25  # a fall in the log density; what lies behind it is another mode


def unvisited_variance(density: Density, points: Array) -> Array:
    """What the density beyond all points[draw, coordinate] adds to each parameter's variance.

    The result is relative to that variance. No statistic of the draws shows a plateau that
    they have never reached, so the density is integrated along lines through some of them: for
    each parameter, one with the others held and one with the others following it.
    """
    samples, size = density.parameters(points), density.size
    low, high = samples.min(axis=0), samples.max(axis=0)
    mean, variance = samples.mean(axis=0), samples.var(axis=0)
    origins = points[np.linspace(0, len(points) - 1, _ORIGINS).astype(int)]
    axes, middle = density.coordinates.axes, len(_STEPS) // 2
    added = np.zeros(size)
    for index, pair in enumerate(zip(np.linalg.inv(axes).T, axes, strict=True)):
        directions = pair / np.linalg.norm(pair, axis=1, keepdims=True)
        lines = origins[:, None, None] + np.sinh(_STEPS)[:, None] * directions[:, None]
        logs = density(lines.reshape(-1, size)).reshape(lines.shape[:-1])
        is_open = logs > logs[..., [middle]] - _BARRIER
        for side in (is_open[..., middle:], is_open[..., middle::-1]):
            side[:] = np.logical_and.accumulate(side, axis=-1)
        logs = np.where(is_open, logs + np.log(np.cosh(_STEPS)), -np.inf)
        weights = np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))
        values = np.where(is_open, density.parameters(lines)[..., index], mean[index])
        is_beyond = (values < low[index]) | (values > high[index])
        seen = (weights * is_beyond * (values - mean[index]) ** 2).sum(axis=-1)
        added[index] = np.sort(seen, axis=0)[:-_LUCKY].sum(axis=0).max() / _ORIGINS
    return np.divide(added, variance, out=np.zeros(size), where=variance > 0)
