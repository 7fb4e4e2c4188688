"""Dense covariance matrices, rewritten as uncorrelated errors and additive sources."""

from dataclasses import replace

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data import Data

_SPLIT = "sets, split"
_SINGULAR = 1e-9  # the least eigenvalue of a correlation matrix that can be inverted


def correlation_of(matrix: Array) -> tuple[Array, Array]:
    """The standard deviations, and the matrix in units of them."""
    widths = np.sqrt(np.diag(matrix))
    units = np.where(widths > 0, widths, 1)
    return widths, matrix / np.outer(units, units)


def with_matrix(data: Data, matrix: Array, place: str) -> Data:
    """Each eigenvector becomes a source, named `covariance (<place>, mode <k>)`."""
    return _with_modes(data, _modes(*correlation_of(matrix)), place)


def _modes(units: Array, matrix: Array) -> Array:
    """[point, mode], for a matrix in `units` that let small points keep their precision."""
    variances, vectors = np.linalg.eigh(matrix)
    keep = np.flatnonzero(variances > 1e-14 * len(matrix))[::-1]
    return units[:, None] * vectors[:, keep] * np.sqrt(variances[keep])


def _with_modes(data: Data, shifts: Array, place: str) -> Data:
    names = [f"covariance ({place}, mode {mode + 1})" for mode in range(shifts.shape[1])]
    return replace(
        data,
        sources=(*data.sources, *names),
        additive=np.hstack([data.additive, shifts]),
        multiplicative=np.hstack([data.multiplicative, 0 * shifts]),
    )


def lacks_uncorrelated(data: Data) -> Array:
    return (data.errors == 0) & (data.prediction_errors == 0) & (data.value_errors == 0)


def has_split_errors(data: Data) -> bool:
    """Whether some uncorrelated errors are not the experiment's, but split off its matrix."""
    return any(source.startswith(f"covariance ({_SPLIT},") for source in data.sources)


def with_uncorrelated_part(data: Data) -> Data:
    """The same covariance, with an uncorrelated error at every point, as the fit needs.

    The additive sources of the points that have none form a matrix C. It is split into the largest
    diagonal, proportional to 1 / diag(C^-1), that leaves a positive semi-definite rest.
    """
    lacking = lacks_uncorrelated(data)
    if not lacking.any():
        return data
    used = np.asarray(data.additive[lacking].any(axis=0) & ~data.multiplicative.any(axis=0))
    rows = np.flatnonzero(lacking | data.additive[:, used].any(axis=1))
    names = ", ".join(data.select(lacking).dataset_names)
    if len(rows) > limits.COVARIANCE_POINTS:
        raise InputError(
            f"{names}: {len(rows)} points need a full covariance matrix; the limit is "
            f"{limits.COVARIANCE_POINTS}"
        )
    shifts = data.additive[rows][:, used]
    matrix = np.diag(data.errors[rows] ** 2) + shifts @ shifts.T
    widths, correlation = correlation_of(matrix)
    if np.linalg.eigvalsh(correlation)[0] < _SINGULAR:
        raise InputError(
            f"{names}: the covariance is singular, so some sum of points would have no error; "
            "give uncorrelated errors or, in a normalised distribution, cut one point: `row > 0`"
        )
    alone = widths / np.sqrt(np.diag(np.linalg.inv(correlation)))
    errors = data.errors.copy()
    errors[rows] = alone * np.sqrt(np.linalg.eigvalsh(matrix / np.outer(alone, alone))[0])
    modes = _modes(widths, correlation - np.diag((errors[rows] / widths) ** 2))
    shifts = np.zeros((len(data), modes.shape[1]))
    shifts[rows] = modes
    return _with_modes(replace(data.with_sources(~used), errors=errors), shifts, _SPLIT)
