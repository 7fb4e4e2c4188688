"""Dense covariance matrices, rewritten as uncorrelated errors and additive sources."""

from dataclasses import replace

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data

_SINGULAR = 1e-9  # the least eigenvalue of a correlation matrix that can be inverted
_TOKEN = 1e-3  # of the largest uncorrelated error that the covariance has room for


def correlation_of(matrix: Array) -> tuple[Array, Array]:
    """The standard deviations, and the matrix in units of them."""
    widths = np.sqrt(np.diag(matrix))
    units = np.where(widths > 0, widths, 1)
    return widths, matrix / np.outer(units, units)


def with_matrix(
    data: Data, matrix: Array, place: str, plain: Array | float, share: Array | float
) -> Data:
    """Each eigenvector becomes a source, named `covariance (<place>, mode <k>)`.

    A point's row of the matrix is in units of `plain` plus `share` times the prediction.
    """
    modes = _modes(*correlation_of(matrix))
    return with_modes(data, (modes.T * plain).T, (modes.T * share).T, place)


def _modes(units: Array, matrix: Array) -> Array:
    """[point, mode], for a matrix in `units` that let small points keep their precision."""
    variances, vectors = np.linalg.eigh(matrix)
    keep = np.flatnonzero(variances > 1e-14 * len(matrix))[::-1]
    return units[:, None] * vectors[:, keep] * np.sqrt(variances[keep])


def with_modes(data: Data, shifts: Array, shares: Array, place: str) -> Data:
    names = [f"covariance ({place}, mode {mode + 1})" for mode in range(shifts.shape[1])]
    return replace(
        data,
        sources=(*data.sources, *names),
        additive=np.hstack([data.additive, shifts]),
        multiplicative=np.hstack([data.multiplicative, shares]),
    )


def lacks_uncorrelated(data: Data) -> Array:
    return (data.errors == 0) & (data.prediction_errors == 0) & (data.value_errors == 0)


def with_uncorrelated_part(data: Data) -> Data:
    """The same covariance, with an uncorrelated error at every point, as the fit needs."""
    lacking = lacks_uncorrelated(data)
    if not lacking.any():
        return data
    data = replace(data, made_errors=tuple(data.select(lacking).dataset_names))
    names = ", ".join(data.made_errors)
    used = np.asarray(data.additive[lacking].any(axis=0) & ~data.multiplicative.any(axis=0))
    rows = np.flatnonzero(lacking | data.additive[:, used].any(axis=1))
    if len(rows) > limits.COVARIANCE_POINTS:
        raise InputError(
            f"{names}: {len(rows)} points need a full covariance matrix; the limit is "
            f"{limits.COVARIANCE_POINTS}"
        )
    split = _with_split_errors(data, rows, used) or _with_token_errors(data, lacking)
    if split is None:
        raise InputError(
            f"{names}: the covariance is singular, so some sum of points would have no error; "
            "give uncorrelated errors or, in a normalised distribution, cut one point: `row > 0`"
        )
    return split


def _with_split_errors(data: Data, rows: Array, used: Array) -> Data | None:
    """The `used` sources, which are additive, rewritten as a diagonal and the modes of the rest."""
    shifts = data.additive[rows][:, used]
    matrix = np.diag(data.errors[rows] ** 2) + shifts @ shifts.T
    if (diagonal := _largest_diagonal(matrix)) is None:
        return None
    errors = data.errors.copy()
    errors[rows] = diagonal
    widths, correlation = correlation_of(matrix)
    modes = _modes(widths, correlation - np.diag((diagonal / widths) ** 2))
    shifts = np.zeros((len(data), modes.shape[1]))
    shifts[rows] = modes
    rest = replace(data.with_sources(~used), errors=errors)
    return with_modes(rest, shifts, 0 * shifts, "sets, split")


def _with_token_errors(data: Data, lacking: Array) -> Data | None:
    """For a covariance that only its multiplicative sources keep from being singular.

    They move with t0, so no fixed split holds. They stay as they are, and the points get errors
    so small that no variance grows by more than `_TOKEN` squared of itself.
    """
    points = data.select(lacking)
    if (diagonal := _largest_diagonal(points.dense_covariance(points.values))) is None:
        return None
    errors = data.errors.copy()
    errors[lacking] = _TOKEN * diagonal
    return replace(data, errors=errors)


def _largest_diagonal(matrix: Array) -> Array | None:
    """Errors, with squares proportional to 1 / diag(C^-1), that leave a semi-definite rest.

    None if the matrix C is singular.
    """
    widths, correlation = correlation_of(matrix)
    if np.linalg.eigvalsh(correlation)[0] < _SINGULAR:
        return None
    alone = widths / np.sqrt(np.diag(np.linalg.inv(correlation)))
    return alone * np.sqrt(np.linalg.eigvalsh(matrix / np.outer(alone, alone))[0])
