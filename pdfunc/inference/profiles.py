"""Lagrange-multiplier scans: the lowest chi2 at each value of any function of the parameters."""

from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference import approximation
from pdfunc.inference.constrained import Pinned, pin_each
from pdfunc.inference.experiment import Experiment
from pdfunc.numerics.graph import Node

_FARTHEST = 1e3  # in linear standard deviations
_CROSSING_TOLERANCE = 1e-3  # in sqrt(Delta chi2); interpolation leaves far less
_HIGHEST = 1e6
_ROUNDS = 40
_LOWER_MINIMUM = -1e-2
_SIGNS = (-1, 1)


class Interval(NamedTuple):
    delta_chi2: float
    ends: list[float]
    is_open: list[bool]
    """Whether chi2 stays below the level on each side. The end is then the last value reached."""


@dataclass(frozen=True)
class Profile:
    best: float
    values: Array
    delta_chi2: Array
    parameters: Array
    """[point, parameter]"""
    intervals: list[Interval]
    flags: tuple[str, ...]
    lower: Array | None
    """Where it found a chi2 below the best fit's, if it did."""


def profiles(
    experiment: Experiment,
    quantities: Sequence[Node],
    levels: Sequence[float] = (1.0,),
    points: int = 21,
    reach: float = 9.0,
) -> Iterator[Profile]:
    """Each quantity at `points` values, out to Delta chi2 = `reach`, with its intervals."""
    reach = max([reach, *levels])
    other_minima = experiment.minima.others(4 * reach)
    for pinned in pin_each(experiment, quantities):
        found = _Scan(pinned, experiment.minima.best, other_minima).run(levels, points, reach)
        if inputs_at := experiment.problem.model.approximated:
            inputs = inputs_at(found.parameters[:, : len(experiment.problem.parameters)])
            worst = approximation.errors(experiment.problem, experiment.covariance, inputs).max()
            found = replace(found, flags=(*found.flags, *approximation.flags(worst)))
        yield found


class _Fit(NamedTuple):
    distance: float
    """How far from the best fit it aimed, in linear standard deviations."""
    offset: float
    """Where it arrived, in the same units and with a sign."""
    height: float
    """sqrt(Delta chi2), which is linear in the distance where chi2 is a parabola."""
    rise: float
    converged: bool
    point: Array


class _Scan:
    """The fits made so far for one quantity, on each side in order of distance."""

    def __init__(self, pinned: Pinned, best: Array, other_minima: Array) -> None:
        self.pinned, self.other_minima = pinned, other_minima
        self.origin = _Fit(0.0, 0.0, 0.0, 0.0, True, best)
        self.sides = {sign: [self.origin] for sign in _SIGNS}

    def run(self, levels: Sequence[float], points: int, reach: float) -> Profile:
        low, high = self._march(sqrt(reach))
        half = [step / (points // 2) for step in range(1, points // 2 + 1)]
        shown = self._fit([-low * share for share in half] + [high * share for share in half])
        shown = [fit for fit in (*shown, self.origin) if fit.rise < inf]
        shown.sort(key=lambda fit: fit.offset)
        intervals = self._intervals(levels)
        every = [fit for side in self.sides.values() for fit in side]
        lowest = min(every, key=lambda fit: fit.rise)
        lower = lowest.point if lowest.rise < _LOWER_MINIMUM else None
        flags = ("some of its fits did not converge",) * any(not f.converged for f in shown)
        _, offsets, _, rises, _, parameters = map(np.array, zip(*shown, strict=True))
        values = self.pinned.centre + self.pinned.width * offsets
        return Profile(self.pinned.centre, values, rises, parameters, intervals, flags, lower)

    def _fit(self, aims: list[float]) -> list[_Fit]:
        """Fit each aim from the last fit on the way to it, and from each other minimum."""
        sides = [self.sides[1 if aim > 0 else -1] for aim in aims]
        starts = np.array([_before(side, abs(aim)) for side, aim in zip(sides, aims, strict=True)])
        fits = self.pinned.fit(np.array(aims), starts)
        for minimum in self.other_minima:
            other = self.pinned.fit(np.array(aims), np.tile(minimum, (len(aims), 1)))
            is_lower = other.costs < fits.costs
            for kept, new in zip(fits, other, strict=True):
                kept[is_lower] = new[is_lower]
        rises = fits.rises.tolist()
        heights = [min(sqrt(max(rise, 0)), _HIGHEST) for rise in rises]
        columns = fits.offsets.tolist(), heights, rises, fits.converged.tolist(), fits.points
        found = list(map(_Fit, map(abs, aims), *columns))
        for side, fit in zip(sides, found, strict=True):
            insort(side, fit, key=lambda each: each.distance)
        return found

    def _march(self, height: float) -> list[float]:
        """Step outward until `height` is passed; return the distance at which each side ends."""
        aims = [float(sign) for sign in _SIGNS]
        while aims:
            aims = [
                aim * min(max(1.1 * height / (fit.height or 1e-9), 1.1), 4)
                for aim, fit in zip(aims, self._fit(aims), strict=True)
                if fit.height < height and fit.distance < _FARTHEST
            ]
        ends = []
        for sign in _SIGNS:
            inner, outer, share = self._bracket(sign, height)
            distance = inner.distance + share * (outer.distance - inner.distance)
            if outer.height == _HIGHEST:  # the model ends somewhere before it
                distance = outer.distance
            # Aiming far past a bound would put most points on it.
            ends.append(min(distance, 1.1 * abs(outer.offset) + 1e-3))
        return ends

    def _bracket(self, sign: int, height: float) -> tuple[_Fit, _Fit, float]:
        """The two fits around the first crossing of `height`, and how far between them it is.

        With no crossing, both are the outermost fit.
        """
        for inner, outer in pairwise(self.sides[sign]):
            if outer.height >= height:
                return inner, outer, (height - inner.height) / (outer.height - inner.height)
        return outer, outer, 0.0

    def _intervals(self, levels: Sequence[float]) -> list[Interval]:
        """Close in on every crossing at once: by false position, and bisection if that is slow."""
        goals = [(sign, sqrt(level)) for level in levels for sign in _SIGNS]
        for attempt in range(_ROUNDS):
            brackets = [self._bracket(*goal) for goal in goals]
            aims = [
                sign
                * (
                    inner.distance
                    + (0.5 if attempt % 2 else share) * (outer.distance - inner.distance)
                )
                for (sign, _), (inner, outer, share) in zip(goals, brackets, strict=True)
                if min(share, 1 - share) * (outer.height - inner.height) > _CROSSING_TOLERANCE
            ]
            if not aims:
                break
            self._fit(aims)
        offsets = [
            inner.offset + share * (outer.offset - inner.offset) for inner, outer, share in brackets
        ]
        ends = [self.pinned.centre + self.pinned.width * offset for offset in offsets]
        is_open = [inner is outer or outer.height == _HIGHEST for inner, outer, _ in brackets]
        return [
            Interval(level, ends[2 * index : 2 * index + 2], is_open[2 * index : 2 * index + 2])
            for index, level in enumerate(levels)
        ]


def _before(side: list[_Fit], distance: float) -> Array:
    for fit in reversed(side):
        if fit.distance <= distance and fit.rise < inf:
            break
    return fit.point
