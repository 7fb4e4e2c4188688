"""The ranges of the exponents in Eq. 30, iterated from the effective exponents of Eq. 31."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.networks.scales import Curves
from pdfunc.options import Interval, Options

ROUNDS = 8
_FIRST_REACH = np.array([0.5, 1.0])  # of alpha and beta, either side of a rough fit
_NARROW = 0.2  # moves are measured in widths of the range, or of this if the range is narrower
_MEAN_MOVE, _LARGEST_MOVE = 0.15, 0.5  # above a pilot's own sampling error


class ExponentRanges(Options):
    alpha: Interval
    beta: Interval


class Rounds(NamedTuple):
    ranges: Array
    """[round, output, alpha or beta, low or high]. The last are those used."""
    is_stable: bool


def _power_law(x: Array, values: Array) -> Array:
    """ln N, alpha and beta of the closest N x^alpha (1 - x)^beta, for values[..., x]."""
    design = np.column_stack([np.ones(len(x)), np.log(x), np.log1p(-x)])
    return np.log(np.abs(values) + 1e-300) @ np.linalg.pinv(design).T


def effective_exponents(x: Array, values: Array) -> Array:
    """Eq. 31 as [member, x, alpha or beta], with alpha in the sign of Eq. 30.

    The equation takes the logarithm of a PDF, so it depends on the units. Here the unit is the
    members' typical N, which is 1 for the paper's PDFs.
    """
    logarithms = np.log(np.abs(values) + 1e-300) - np.median(_power_law(x, values)[:, 0])
    return logarithms[:, :, None] / np.column_stack([np.log(x), np.log1p(-x)])


def iterate_ranges(rough: Curves, fit: Callable[[Array], Curves], floors: Array) -> Rounds:
    """`fit` trains a pilot ensemble within the given ranges. No range goes below its floor.

    The next range is twice the 68% interval of alpha at the smallest x, and of beta at the
    largest: only there do they mean anything.
    """

    def limited(ranges: Array) -> Array:
        return np.maximum(ranges, floors[:, :, None] + [0, _NARROW])

    centres = np.array([_power_law(*curve)[1:] for curve in rough.values()])
    rounds = [limited(np.stack([centres - _FIRST_REACH, centres + _FIRST_REACH], axis=-1))]
    for _ in range(ROUNDS):
        exponents = [effective_exponents(*curve) for curve in fit(rounds[-1]).values()]
        ends = np.array([[each[:, 0, 0], each[:, -1, 1]] for each in exponents])
        low, middle, high = np.quantile(ends, [0.16, 0.5, 0.84], axis=-1)
        rounds.append(limited(np.stack([2 * low - middle, 2 * high - middle], axis=-1)))
        moves = np.abs(rounds[-1] - rounds[-2]) / np.maximum(np.diff(rounds[-1]), _NARROW)
        if moves.mean() <= _MEAN_MOVE and moves.max() <= _LARGEST_MOVE:
            return Rounds(np.array(rounds), True)
    return Rounds(np.array(rounds), False)
