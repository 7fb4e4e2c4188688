"""Matrices from files: .npy, rows of numbers or, for a covariance, a HEPData table."""

import math
import re
from pathlib import Path

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited
from pdfunc.formats.data.hepdata_files import is_hepdata, listing, read_variables
from pdfunc.model.data.covariance import correlation_of
from pdfunc.model.data.rounding import rounding_of

_ROUNDING = 5e-4  # of a correlation, in a file with four significant digits
_EXACT = 1e-12


def read_matrix(path: Path, is_correlation: bool) -> tuple[Array, Array]:
    """A matrix that is symmetric and positive semi-definite up to rounding, and that rounding."""
    if path.suffix.lower() == ".npy":
        matrix = _from_numpy(path)
    else:
        matrix = _from_hepdata(path) if is_hepdata(path) else _from_text(path)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"{path}: has the shape {matrix.shape}; a covariance matrix is square")
    if len(matrix) > limits.COVARIANCE_POINTS:
        raise InputError(f"{path}: {len(matrix)} rows; the limit is {limits.COVARIANCE_POINTS}")
    _refuse(path, ~np.isfinite(matrix), "is not a finite number")
    _refuse(path, np.diag(np.diag(matrix) < 0), "is a negative variance")
    diagonal = np.diag(matrix)
    rounding = rounding_of(matrix)
    if is_correlation:
        unit = 100 if diagonal[0] > 10 else 1
        complaint = "is not 1 or 100, as in a correlation matrix; remove `correlation_of`"
        _refuse(path, np.diag(np.abs(diagonal / unit - 1) > _ROUNDING), complaint)
        matrix, rounding = matrix / unit, (rounding - np.diag(np.diag(rounding))) / unit
    elif len(matrix) > 1 and any(np.allclose(diagonal, unit, 1e-9, 0) for unit in (1, 100)):
        raise InputError(
            f"{path}: its diagonal is {matrix[0, 0]:g}, as in a correlation matrix; say whose "
            f"correlations they are: {{path: {path.name}, correlation_of: error}}"
        )
    widths, correlation = correlation_of(matrix)
    _refuse(path, (np.outer(widths, widths) == 0) & (matrix != 0), "goes with a variance of 0")
    asymmetry = np.abs(correlation - correlation.T) > 2 * _ROUNDING
    _refuse(path, asymmetry, "differs from its mirror image; the matrix must be symmetric")
    eigenvalues = np.linalg.eigvalsh(correlation)
    lowest, units = eigenvalues[0], np.where(widths > 0, widths, 1)
    coarsest = max(_ROUNDING, (rounding / np.outer(units, units)).max())
    if lowest < -coarsest * math.sqrt(len(matrix)):
        raise InputError(
            f"{path}: is not positive semi-definite (its correlation matrix has the eigenvalue "
            f"{lowest:.3g}); check its entries, or save it with more digits"
        )
    # Rounding would not have left a matrix exactly singular, with no negative eigenvalue.
    is_exact = lowest > -_EXACT and (eigenvalues < _EXACT).sum() > (widths == 0).sum()
    return (matrix + matrix.T) / 2, 0 * rounding if is_exact else rounding


def read_numbers(path: Path) -> Array:
    """A vector or a matrix of any shape."""
    numbers = _from_numpy(path) if path.suffix.lower() == ".npy" else _from_text(path, False)
    if not numbers.size or numbers.ndim > 2:
        raise InputError(f"{path}: has the shape {numbers.shape}; write rows of numbers")
    _refuse(path, ~np.isfinite(np.atleast_2d(numbers)), "is not a finite number")
    return numbers


def _refuse(path: Path, is_bad: Array, complaint: str) -> None:
    if is_bad.any():
        row, column = np.argwhere(is_bad)[0] + 1
        raise InputError(f"{path}: the entry in row {row}, column {column} {complaint}")


def _from_numpy(path: Path) -> Array:
    delimited.refuse_large(path)
    try:
        return np.lib.format.open_memmap(path, "r").astype(float, casting="same_kind", subok=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: is not an array of real numbers ({error})") from None


def _from_text(path: Path, is_square: bool = True) -> Array:
    lines = delimited.read_text(path).split("\n")
    rows = list(delimited.rows(path, lines, _delimiter(lines)))
    while rows and not any(cells[-1].strip() for _, cells in rows):
        rows = [(line, cells[:-1]) for line, cells in rows]
    if len(rows) > 1 and _are_labels(rows[0][1], is_square):
        # Labels stand above, and perhaps beside.
        has_index = not rows[0][1][0].strip()
        rows = [
            (line, cells[len(cells) == len(rows) if is_square else has_index :])
            for line, cells in rows[1:]
        ]
    for line, cells in rows:
        if not is_square and len(cells) != len(rows[0][1]):
            raise InputError(
                f"{path}:{line}: {len(cells)} numbers, after rows of {len(rows[0][1])}"
            )
        if is_square and len(cells) != len(rows):
            raise InputError(
                f"{path}:{line}: {len(cells)} numbers in one of {len(rows)} rows; "
                "write the whole square matrix"
            )
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    delimited.refuse_unclear_commas(path, [line for line, _ in rows], columns)
    return np.array([delimited.numbers(cells) for _, cells in rows])


def _are_labels(cells: list[str], is_square: bool) -> bool:
    """Only a square's shape would show that a row with one bad cell was taken for labels."""
    first, rest = cells[0], delimited.numbers(cells)[1:]
    is_numbered = not first.strip() and np.array_equal(rest, np.arange(len(rest)))  # by pandas
    is_word = first.lower() != "nan" and np.isnan(delimited.number(first))
    return bool(is_word and (is_square or is_numbered or np.isnan(rest).all()))


def _delimiter(lines: list[str]) -> str:
    """Commas delimit unless something else does, for they may be decimal marks."""
    last = next((line.strip() for line in reversed(lines) if line.strip()[:1] not in "#"), "")
    if mark := re.search(r"[;|]|,(?=\s)", last):
        return mark[0]
    return delimited.SPACES if re.search(r"\d\s+\S?\d", last) else ","


def _from_hepdata(path: Path) -> Array:
    """One entry a row: the first half of the columns name one point, and the rest the other."""
    variables = read_variables(path)
    variable, columns = variables[0], list(variables[0].columns.values())
    half = len(columns) // 2
    first, second = (list(zip(*each, strict=True)) for each in (columns[:half], columns[half:]))
    place = {point: index for index, point in enumerate(dict.fromkeys(first))}
    size, count = len(place), len(variable.values)
    is_grid = place.keys() == set(second) and len({*zip(first, second, strict=False)}) == count
    if len(variables) > 1 or not is_grid or count not in (size**2, size * (size + 1) // 2):
        raise InputError(
            f"{path}: expected one value for each pair of points. {listing(variables)}"
        )
    matrix = np.full((size, size), np.nan)
    entries = tuple([place[point] for point in side] for side in (first, second))
    matrix[entries] = delimited.numbers(variable.values)
    return np.where(np.isnan(matrix), matrix.T, matrix)  # many tables give one triangle
