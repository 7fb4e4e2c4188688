"""A mixture like a curved posterior, learnt from few samples with the help of its curvature."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.objective import Objective
from pdfunc.numerics.sampling.density import Density
from pdfunc.numerics.sampling.mixtures import Mixture

_STEPS = 5
_FEWEST = 3  # samples that keep a component alive
_CORRELATED = 2  # samples that are worth one
_LOGISTIC = 0.3  # the least curvature along a bounded parameter's u
_NARROWEST = (-2, -6)  # ln(variance / Laplace's), with few samples and with many


def refitted(mixture: Mixture, points: Array, objective: Objective, density: Density) -> Mixture:
    """Expectation maximisation, in which a component keeps Laplace's shape at its centre.

    It departs from that only along directions in which its samples differ by more than their noise,
    which for n samples of d coordinates reaches a factor (1 + sqrt(d / n))^2 in variance.
    """
    size = mixture.size
    for _ in range(_STEPS):
        parts = mixture.memberships(points)
        parts = parts[parts.sum(axis=1) > _FEWEST]
        counts = parts.sum(axis=1, keepdims=True)
        centres = parts @ points / counts
        roots = laplace_roots(objective, density, centres)
        offsets = np.linalg.inv(roots) @ (points.T - centres[:, :, None])
        variances, axes = np.linalg.eigh((offsets * (parts / counts)[:, None]) @ offsets.mT)
        logs = np.log(np.maximum(variances, np.exp(np.where(counts < 3 * size, *_NARROWEST))))
        noise = 2 * np.log1p(np.sqrt(_CORRELATED * size / counts))
        logs = np.sign(logs) * np.sqrt(np.maximum(logs**2 - noise**2, 0))
        shares = counts[:, 0] / counts.sum()
        mixture = Mixture(shares, centres, roots @ axes * np.exp(logs / 2)[:, None])
    return mixture


def laplace_roots(objective: Objective, density: Density, points: Array) -> Array:
    """[point, coordinate, axis], from the Gauss-Newton curvature."""
    anchor, below, above, _, axes = density.coordinates
    samples, is_bounded = density.parameters(points), below + above > 0
    moves = samples - anchor
    slopes = (1 + below * moves) * (1 - above * moves) / np.where(is_bounded, below + above, 1)
    jacobians = np.nan_to_num(objective.jacobians(samples), posinf=0, neginf=0)
    limits = np.tile(np.diag(np.sqrt(_LOGISTIC) * is_bounded), (len(points), 1, 1))
    rows = np.concatenate([jacobians.mT * slopes[:, None], limits], axis=1)
    return np.linalg.inv(np.linalg.qr(rows @ axes, mode="r"))
