"""Lagrange-multiplier scans: the lowest chi2 at each value of any function of the parameters.

The quantity is fitted as one more, precise, measurement. Whatever value q such a fit reaches,
no other point with that q has a lower chi2, so each fit lies exactly on the profile.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.experiment import Experiment
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.least_squares import solve
from pdfunc.numerics.program import Program
from pdfunc.numerics.whitening import WhitenedTape

_PRECISION = 0.1  # of the added measurement, in linear standard deviations of the quantity
_FARTHEST = 1e3  # in the same units
_FIT_TOLERANCE = 1e-7
_CROSSING_TOLERANCE = 1e-4  # in sqrt(Delta chi2); interpolation takes the rest
_ROUNDS = 30
_LOWER_MINIMUM = -1e-2
_SIGNS = (-1, 1)


class Interval(NamedTuple):
    delta_chi2: float
    ends: tuple[float, float]
    is_open: tuple[bool, bool]
    """Whether chi2 stays below the level on that side. The end is then the last value reached."""


@dataclass(frozen=True)
class Profile:
    best: float
    values: Array
    delta_chi2: Array
    parameters: Array
    """[point, parameter]"""
    intervals: list[Interval]
    problems: tuple[str, ...]


def profiles(
    experiment: Experiment,
    quantities: Sequence[Node],
    levels: Sequence[float] = (1.0,),
    points: int = 21,
    reach: float = 9.0,
) -> Iterator[Profile]:
    """Each quantity at `points` values, out to Delta chi2 = `reach`, with its intervals."""
    objective, model = experiment.objective, experiment.problem.model
    rows = graph.concatenate([model.predictions, *model.constraints, *quantities])
    program = Program(rows, len(objective.parameters))
    unused = np.full(len(quantities), np.inf)
    system = WhitenedTape.of(program, objective.whitener.extended(unused))
    first = objective.program.size
    centres, widths = _linear_estimates(experiment, program)
    for index, (centre, width) in enumerate(zip(centres, widths, strict=True)):
        if not 0 < width < np.inf:
            unknown = [Interval(level, (np.nan, np.nan), (False, False)) for level in levels]
            problem = "it has no finite slope other than 0 at the best fit"
            best = experiment.minima.best[None]
            yield Profile(centre, centres[[index]], np.zeros(1), best, unknown, (problem,))
            continue
        weights = system.weights.copy()
        weights[0, first + index] = 1 / (_PRECISION * width)
        scan = _Scan(
            experiment, program, system._replace(weights=weights), first + index, centre, width
        )
        yield scan.run(levels, points, max(reach, *levels))


def _linear_estimates(experiment: Experiment, program: Program) -> tuple[Array, Array]:
    """The quantities and their rough errors, which the ranges keep finite if chi2 is flat."""
    objective, best = experiment.objective, experiment.minima.best
    parameters, first = objective.parameters, objective.program.size
    span = np.where(parameters.has_range, parameters.upper - parameters.lower, 10 * abs(best) + 10)
    jacobian = np.hstack([objective.jacobians(best[None])[0], np.diag(1 / span)])
    steps = np.linalg.inv(np.linalg.qr(np.nan_to_num(jacobian.T), mode="r")).T
    at_best = program.with_derivatives(best[None])[0, :, first:]
    with np.errstate(all="ignore"):
        widths = np.linalg.norm(steps @ at_best[1:], axis=0)
    return at_best[0], np.where(np.isfinite(at_best[0]), widths, np.nan)


class _Scan:
    """The fits made so far for one quantity. A fit's aim is its target, in linear errors."""

    def __init__(
        self,
        experiment: Experiment,
        program: Program,
        system: WhitenedTape,
        row: int,
        centre: float,
        width: float,
    ) -> None:
        self.experiment, self.program, self.system = experiment, program, system
        self.row, self.centre, self.width = row, centre, width
        self.aims, self.offsets, self.rises = np.zeros((3, 1))
        self.points = experiment.minima.best[None]
        self.converged = np.ones(1, bool)

    def run(self, levels: Sequence[float], points: int, reach: float) -> Profile:
        rivals = self.experiment.minima.rivals(4 * reach)
        low, high = self._march(np.sqrt(reach), rivals)
        half = np.linspace(0, 1, points // 2 + 1)[1:]
        shown = np.r_[0, self._fit(np.r_[low * half, high * half], rivals)]
        shown = shown[np.argsort(self.aims[shown])]
        shown = shown[np.isfinite(self.rises[shown])]
        intervals = self._intervals(levels, rivals)
        problems = []
        if (lowest := self.rises.min()) < _LOWER_MINIMUM:
            problems.append(f"the scan found a chi2 {-lowest:.3g} below the best fit's")
        if not self.converged[shown].all():
            problems.append("some of its fits did not converge")
        return Profile(
            self.centre,
            self.centre + self.width * self.offsets[shown],
            self.rises[shown],
            self.points[shown],
            intervals,
            tuple(problems),
        )

    def _fit(self, aims: Array, rivals: Array) -> Array:
        """Fit each aim from the nearest fit on the way to it, and from each rival minimum."""
        objective = self.experiment.objective
        progress = np.where(np.isfinite(self.rises), self.aims / aims[:, None], -1)
        nearest = np.where(progress <= 1, progress, -1).argmax(axis=1)
        starts = np.vstack([self.points[nearest], rivals.repeat(len(aims), axis=0)])
        targets = np.zeros((len(starts), self.row + 1))
        targets[:, : len(objective.target)] = objective.target
        targets[:, -1] = np.resize(self.centre / self.width + aims, len(starts)) / _PRECISION
        bounds = objective.parameters.lower, objective.parameters.upper
        fits = solve(self.system, targets, starts, *bounds, tolerance=_FIT_TOLERANCE, damping=0)
        kept = fits.chi2.reshape(-1, len(aims)).argmin(axis=0) * len(aims) + np.arange(len(aims))
        points = fits.parameters[kept]
        offsets = (self.program(points)[:, self.row] - self.centre) / self.width
        rises = objective.chi2(points) - self.experiment.minima.chi2[0]
        self.aims = np.concatenate([self.aims, aims])
        self.offsets = np.concatenate([self.offsets, offsets])
        self.rises = np.concatenate([self.rises, rises])
        self.points = np.concatenate([self.points, points])
        self.converged = np.concatenate([self.converged, fits.converged[kept]])
        return np.arange(len(self.aims) - len(aims), len(self.aims))

    def _heights(self) -> Array:
        """sqrt(Delta chi2), which is linear in the aim where chi2 is a parabola."""
        return np.sqrt(np.clip(self.rises, 0, 1e12))

    def _march(self, height: float, rivals: Array) -> list[float]:
        """Step outward until `height` is passed; return the aim at which each side ends."""
        aims = np.array(_SIGNS, float)
        while len(aims):
            reached = self._fit(aims, rivals)
            heights = self._heights()[reached]
            growth = np.clip(1.05 * height / np.maximum(heights, 1e-9), 1.1, 3.5)
            aims = (aims * growth)[(heights < height) & (np.abs(aims) < _FARTHEST)]
        ends = []
        for sign in _SIGNS:
            inner, outer, share = self._bracket(sign, height)
            aim = self.aims[inner] + share * (self.aims[outer] - self.aims[inner])
            # Aiming far past a bound would put most points on it.
            ends.append(sign * min(abs(aim), 1.1 * abs(self.offsets[outer]) + 1e-3))
        return ends

    def _bracket(self, sign: int, height: float) -> tuple[int, int, float]:
        """The two fits around the first crossing of `height`, and how far between them it is.

        With no crossing, both are the outermost fit.
        """
        order = np.argsort(sign * self.aims)
        order = order[sign * self.aims[order] >= 0]
        heights = self._heights()[order]
        if not (outer := int((heights >= height).argmax())):
            return order[-1], order[-1], 0.0
        share = (height - heights[outer - 1]) / (heights[outer] - heights[outer - 1])
        return order[outer - 1], order[outer], share

    def _intervals(self, levels: Sequence[float], rivals: Array) -> list[Interval]:
        """Close in on every crossing at once: by false position, and bisection if that is slow."""
        goals = [(sign, np.sqrt(level)) for level in levels for sign in _SIGNS]
        for round_ in range(_ROUNDS):
            inner, outer, share = map(
                np.array, zip(*(self._bracket(*g) for g in goals), strict=True)
            )
            gaps = self._heights()[outer] - self._heights()[inner]
            is_rough = np.minimum(share, 1 - share) * gaps > _CROSSING_TOLERANCE
            if not is_rough.any():
                break
            step = 0.5 if round_ > 2 and round_ % 2 else share
            aims = self.aims[inner] + step * (self.aims[outer] - self.aims[inner])
            self._fit(aims[is_rough], rivals)
        offsets = self.offsets[inner] + share * (self.offsets[outer] - self.offsets[inner])
        ends = (self.centre + self.width * offsets).reshape(-1, 2).tolist()
        is_open = (inner == outer).reshape(-1, 2).tolist()
        return [
            Interval(level, tuple(pair), tuple(flags))
            for level, pair, flags in zip(levels, ends, is_open, strict=True)
        ]
