"""What a function is found to be before it is fitted, from points[probe, input]."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.theories.python.arguments import finite
from pdfunc.model.theories.python.derivatives import Exact
from pdfunc.model.theories.python.function import EPSILON, PythonFunction

NOISE_PLACES = np.linspace(0, 1, 12) ** 1.3  # uneven, so that rounding cannot look smooth
_MOST_NOISE = 1e-3
_SMOOTH_DEGREE = 6
_LINEAR_ACCURACY = 1e-6
_SLOPE_ACCURACY = 1e-3


def used_blocks(function: PythonFunction, points: Array) -> Array:
    """Whether the values change when one block is taken from another probe."""
    sizes = function.arguments.sizes
    is_used = np.zeros(len(sizes), bool)
    for point, other in zip(points, np.roll(points, -1, axis=0), strict=True):
        values, suspects = function(point), [np.flatnonzero(~is_used)]
        while suspects:
            swapped = np.repeat(np.isin(np.arange(len(sizes)), blocks := suspects.pop()), sizes)
            if not swapped.any() or _same(function(np.where(swapped, other, point)), values):
                continue
            if len(blocks) == 1:
                is_used[blocks] = True
            else:
                suspects += np.array_split(blocks, 2)
    return is_used


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def scatter(values: Array) -> Array:
    """Of each column of values[place, entry], taken at NOISE_PLACES, about a polynomial."""
    basis = np.polynomial.chebyshev.chebvander(2 * NOISE_PLACES - 1, _SMOOTH_DEGREE)
    rough = np.linalg.qr(basis, mode="complete").Q[:, _SMOOTH_DEGREE + 1 :]
    return np.sqrt(np.mean(np.square(rough.T @ (values - values[0])), axis=0))


@np.errstate(all="ignore")
def measured_noise(function: PythonFunction, points: Array) -> float:
    """The relative scatter of its noisier values along a short line; the median of three lines."""
    found = []
    for point, other in list(zip(points, np.roll(points, -1, axis=0), strict=True))[:3]:
        direction = finite(other - point)
        direction /= max((function.arguments.largest(direction) / function.scales(point)).max(), 1)
        for length in (1e-3, 1e-1):  # rounding may hide all change along the first
            values = np.array([function(point + length * t * direction) for t in NOISE_PLACES])
            values = values[:, np.isfinite(values).all(axis=0) & (values != values[0]).any(axis=0)]
            if values.size:
                shares = scatter(values / np.abs(values).max(axis=0))
                found.append((np.quantile(shares, 0.9), np.quantile(shares, 0.1)))
                break
    noise, least = np.median(found, axis=0) if found else (0, 0)
    if least > _MOST_NOISE:
        raise InputError(
            f"the values of {function.name} scatter by {least:.0e} of their size, so no fit could "
            "find its minimum; make it more precise, and give any random numbers a fixed seed"
        )
    return float(np.clip(noise, EPSILON, _MOST_NOISE))


@np.errstate(all="ignore")
def check_derivatives(function: Exact, points: Array) -> None:
    """Against differences, block by block. One probe may lie on a kink, but not most of them."""
    arguments, generator = function.arguments, np.random.default_rng(0)
    owners = np.repeat(np.arange(len(arguments.sizes)), arguments.sizes)
    tolerance, misses = _SLOPE_ACCURACY + 100 * function.noise ** (2 / 3), []
    for point in points[:3]:
        moves = finite(point) * generator.uniform(0.1, 1, len(point))
        moves[: len(arguments.parameters)] = function.scales(point)[: len(arguments.parameters)]
        directions = (moves * (owners == np.arange(len(arguments.sizes))[:, None]))[
            function.is_used
        ]
        if not len(directions):
            return
        values, given = function.along(point, directions, precise=True)
        expected = function.differences(point, values, directions, precise=True)
        sizes = np.abs(expected) + np.abs(given)
        allowed = tolerance * sizes + 100 * function.noise ** (2 / 3) * np.abs(values).max()
        misses.append((np.abs(given - expected) > allowed).any(axis=1))
    if (is_wrong := np.mean(misses, axis=0) > 0.5).any():
        names = np.array(arguments.names)[function.is_used][is_wrong]
        raise InputError(
            f"the derivatives from {function.source} by {', '.join(names)} differ from finite "
            f"differences of {function.name}; correct them, or leave them out"
        )


@np.errstate(all="ignore")
def as_matrix(function: PythonFunction, parameters: Array, points: Array) -> tuple[Array, Array]:
    """The matrix and offset of a function that is linear in the PDFs, which is checked."""
    arguments, count = function.arguments, len(parameters)
    typical = np.median(arguments.largest(points), axis=0)[count:]
    # Powers of 2 divide exactly.
    units = np.repeat(np.exp2(np.frexp(typical)[1]), arguments.sizes[count:])

    def at(pdfs: Array) -> Array:
        return function.strictly(np.r_[parameters, pdfs])

    offset = at(0 * units)
    columns = [(at(each) - offset) / each.max() for each in np.diag(units)]
    matrix = np.reshape(columns, (len(units), function.size)).T
    signed = units * np.random.default_rng(0).normal(size=(3, len(units))) * [[1e-2], [1], [1e2]]
    tolerance = max(_LINEAR_ACCURACY, 10 * np.sqrt(len(units)) * function.noise)
    for pdfs in (*finite(points[:, count:]), *signed):
        sizes = np.abs(matrix) @ np.abs(pdfs) + np.abs(offset)
        if not (np.abs(at(pdfs) - offset - matrix @ pdfs) <= tolerance * sizes).all():
            raise InputError(f"{function.name} is not linear in the PDFs; remove `linear`")
    return matrix, offset
