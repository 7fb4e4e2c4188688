"""The ranges of the exponents in Eq. 30, iterated from the effective exponents of Eq. 31."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError, suggest
from pdfunc.methods.networks.ends import Ends
from pdfunc.methods.networks.scales import Curves
from pdfunc.options import Interval, Options

ROUNDS = 8
_FIRST_REACH = np.array([0.5, 1.0])  # of alpha and beta, either side of a rough fit
_NARROWEST = 0.6  # a narrower range passes the pilots' own error on to every replica, unseen
_MEAN_MOVE, _LARGEST_MOVE = 0.15, 0.5  # in widths: above a pilot's own sampling error
_STEEP, _LARGEST_MISFIT, _ONE_SIGN = 5.0, 0.5, 0.9  # a ratio, an rms of logarithms, and a share


class ExponentRanges(Options):
    alpha: Interval
    beta: Interval


class Rounds(NamedTuple):
    ranges: Array
    """[round, output, alpha or beta, low or high]. The last are those used."""
    is_stable: bool


def check_ranges(ends: Ends, given: dict[str, ExponentRanges]) -> None:
    """`given` is empty if the ranges are to be iterated."""
    wiring = ends.wiring
    for name in () if wiring.has_fractions else wiring.outputs:
        if (x := wiring.taken(name).get("x")) is None:
            raise InputError(f"x^alpha (1 - x)^beta needs x, which {name} lacks; set it to false")
        if x[0] <= 0 or x[-1] >= 1:
            raise InputError(
                f"x^alpha (1 - x)^beta needs 0 < x < 1, and the data span [{x[0]:g}, "
                f"{x[-1]:g}]; cut them, or set it to false"
            )
    if not given:
        return
    for name in given.keys() - wiring.outputs:
        raise InputError(
            f"the network has no such output; {suggest(name, wiring.outputs)}", (name,)
        )
    if missing := [name for name in wiring.outputs if name not in given]:
        raise InputError(f"give ranges for {', '.join(missing)} too")
    for name, (alpha, beta) in zip(wiring.outputs, ends.floors, strict=True):
        if given[name].alpha[0] < alpha or given[name].beta[0] < beta:
            raise InputError(f"the integrals need alpha >= {alpha:g} and beta >= {beta:g}", (name,))


def _log_size(values: Array) -> Array:
    return np.log(np.abs(values) + 1e-300)


def _design(x: Array) -> Array:
    return np.column_stack([np.ones(len(x)), np.log(x), np.log1p(-x)])


def _power_law(x: Array, values: Array) -> Array:
    """ln N, alpha and beta of the closest N x^alpha (1 - x)^beta, for values[..., x]."""
    return _log_size(values) @ np.linalg.pinv(_design(x)).T


def are_steep_power_laws(rough: Curves) -> bool:
    """Whether all curves are near N x^alpha (1 - x)^beta, and one is steep.

    A bare network is stopped before it has learnt the high end of such a curve, and its band
    misses there. On other shapes it is the powers that bias the ends.
    """
    is_steep = False
    for x, values in rough.values():
        if x.min() <= 0 or x.max() >= 1 or len(np.unique(x)) <= 3:
            return False
        fitted = _design(x) @ _power_law(x, values)
        misfit = np.std(_log_size(values) - fitted)
        if misfit > _LARGEST_MISFIT or max(np.mean(values > 0), np.mean(values < 0)) < _ONE_SIGN:
            return False
        is_steep |= bool(np.ptp(fitted) > np.log(_STEEP))
    return is_steep


def effective_exponents(x: Array, values: Array) -> Array:
    """Eq. 31 as [member, x, alpha or beta], with alpha in the sign of Eq. 30.

    The equation is meant for x -> 0 and x -> 1, where the norm N and the other power drop out.
    Data end sooner, so both are divided out first, at the members' typical values. Otherwise the
    result would depend on the units, and each round would push alpha further from the truth.
    """
    typical = np.median(_power_law(x, values), axis=0)
    logarithms = np.column_stack([np.log(x), np.log1p(-x)])
    rest = _log_size(values) - typical[0] - logarithms @ typical[1:]
    return typical[1:] + rest[:, :, None] / logarithms


def iterate_ranges(rough: Curves, fit: Callable[[Array], Curves], floors: Array) -> Rounds:
    """`fit` trains a pilot ensemble within the given ranges. No range goes below its floor.

    The next range is twice the 68% interval of alpha at the smallest x, and of beta at the
    largest: only there do they mean anything.
    """

    def limited(ranges: Array) -> Array:
        widened = ranges + np.maximum(_NARROWEST - np.diff(ranges), 0) * [-0.5, 0.5]
        return np.maximum(widened, floors[:, :, None] + [0, _NARROWEST])

    centres = np.array([_power_law(*curve)[1:] for curve in rough.values()])
    rounds = [limited(np.stack([centres - _FIRST_REACH, centres + _FIRST_REACH], axis=-1))]
    for _ in range(ROUNDS):
        exponents = [effective_exponents(*curve) for curve in fit(rounds[-1]).values()]
        ends = np.array([[each[:, 0, 0], each[:, -1, 1]] for each in exponents])
        low, middle, high = np.quantile(ends, [0.16, 0.5, 0.84], axis=-1)
        rounds.append(limited(np.stack([2 * low - middle, 2 * high - middle], axis=-1)))
        moves = np.abs(rounds[-1] - rounds[-2]) / np.diff(rounds[-1])
        if moves.mean() <= _MEAN_MOVE and moves.max() <= _LARGEST_MOVE:
            return Rounds(np.array(rounds), True)
    return Rounds(np.array(rounds), False)
