"""How far a matrix's entries were rounded, and whether that would set the error of a fit."""

import numpy as np
from scipy.linalg import eigh

from pdfunc.arrays import Array
from pdfunc.model.data.covariance import correlation_of

_COARSEST = 5e-3  # of a correlation: shorter numbers, such as 0.01, are round by choice
_MOST_DIGITS = 12
_SAMPLE = 100_000  # entries
_DIRECTIONS = 10
_LIKELY = 5  # standard deviations of the rounding's effect
_NEARLY_SINGULAR = 2e-3  # an eigenvalue of the correlation matrix
_MARGIN = 3  # times the most that rounding can do, which such an eigenvalue must exceed


def rounding_of(matrix: Array) -> Array:
    """Half a unit of each entry's last digit, if all have the same digits or the same decimals."""
    sizes = np.abs(matrix)
    sample = np.r_[np.diag(sizes), sizes.ravel()[:: 1 + sizes.size // _SAMPLE]]
    sample = sample[sample > 0]
    if not len(sample):
        return sizes
    is_single = (sample.astype(np.float32) == sample).all()
    rounding = sizes * np.finfo(np.float32).eps / 2 if is_single else 0 * sizes
    tolerance = np.finfo(np.float32).eps if is_single else 1e-15
    units = _leading_unit(sample) * 10.0 ** -np.arange(_MOST_DIGITS)[:, None]
    is_whole = np.abs(np.round(sample / units) * units - sample) <= tolerance * sample
    if is_whole.any(axis=0).all():
        digits = is_whole.argmax(axis=0)
        decimal = units[digits, np.arange(len(sample))].min()
        last = np.maximum(_leading_unit(sizes) * 10.0 ** -digits.max(), decimal)
        rounding = np.maximum(rounding, np.where(sizes > 0, last / 2, 0))
    widths = np.sqrt(np.diag(sizes))
    return np.minimum(rounding, _COARSEST * np.outer(widths, widths))


def _leading_unit(sizes: Array) -> Array:
    return 10.0 ** np.floor(np.log10(np.where(sizes > 0, sizes, 1)))


def is_set_by_rounding(total: Array, matrix: Array, rounding: Array, units: Array) -> bool:
    """Whether some sum of points has a variance that the rounding alone could have given it.

    `total` is the covariance, of which `matrix` times the outer product of `units` is a part.
    """
    if not rounding.any():
        return False
    widths, correlation = correlation_of(total)
    variances, vectors = eigh(correlation, subset_by_index=(0, min(_DIRECTIONS, len(total)) - 1))
    scales = units / widths
    if variances[0] > _MARGIN * np.linalg.norm(rounding * np.outer(scales, scales)):
        return False
    # Equal entries may have been rounded alike, so their effects add before they are squared.
    _, groups = np.unique(matrix.ravel(), return_inverse=True)
    for variance, vector in zip(variances, vectors.T * scales, strict=True):
        effects = np.bincount(groups, (np.outer(vector, vector) * rounding).ravel())
        most, spread = np.abs(effects).sum(), np.linalg.norm(effects) / np.sqrt(3)
        if variance < min(0.99 * most, _LIKELY * spread):
            return True
        if variance < min(_MARGIN * most, _NEARLY_SINGULAR):
            return True
    return False
