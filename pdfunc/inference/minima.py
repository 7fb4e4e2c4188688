"""The best fit and other local minima, found from many starting points."""

import logging
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from pdfunc.arrays import Array, Table
from pdfunc.inference.journal import minimised
from pdfunc.inference.objective import Objective

_MOST_KEPT = 8
_ROUGHLY: dict[str, Any] = {"tolerance": 1e-4, "max_evaluations": 300}
_RUGGED, _GOOD_CHI2 = 3, 50.0  # so many minima, this near the best
_POOR_FIT = 1e-3  # a p value
_HOPELESS = 2.0  # chi2 over its degrees of freedom
_FEWEST_HITS, _RARE = 5, 0.05  # starts that reach the best minimum, and their share
_REPORT_SECONDS = 2.0
_LOOKED_AT = 256  # of a method's members
_LOWER = 0.1  # a fall in chi2 that is worth running the methods again
_EQUAL_CHI2 = 1e-5
_SAME_RESIDUAL = 1e-2
_SAME_PLACE = 0.25  # the squared distance, in standard deviations, within which two fits are one


@dataclass(frozen=True)
class Minima:
    """Distinct local minima, the best first."""

    parameters: Array
    chi2: Array
    converged: Array
    hits: Array
    """How many starts ended in each."""
    is_mirror: Array
    """Whether a better one has the same residuals: the same fit, under other parameters."""
    flags: tuple[str, ...] = ()

    @property
    def best(self) -> Array:
        return np.asarray(self.parameters[0])

    def others(self, within: float) -> Array:
        """Other minima less than `within` above the best. Mirror images do not count."""
        is_near = ~self.is_mirror & self.converged & (self.chi2 < self.chi2[0] + within)
        return self.parameters[1:][is_near[1:]]

    def table(self, names: tuple[str, ...]) -> Table:
        count = len(names)
        return {
            "minimum": np.arange(len(self.chi2)).repeat(count),
            "chi2": self.chi2.repeat(count),
            "starts": self.hits.repeat(count),
            "parameter": names * len(self.chi2),
            "value": self.parameters.ravel(),
        }


def search(
    objective: Objective,
    generator: np.random.Generator,
    count: int,
    *known: Array,
    known_hits: Array | None = None,
) -> Minima:
    """Minimise from the first guess, from `count` - 1 random points, and from `known` ones.

    More random points follow while a better minimum is likely: see `_Exploration.limit`.
    """
    guess = objective.parameters.first_guess()
    near = minimised(objective, np.vstack([guess, *known]), **_ROUGHLY)
    found, hits, flags = near.parameters[:0], np.zeros(0, int), ()
    if count > 1:
        likeness = objective.for_exploring(near.parameters[near.chi2.argmin()])
        exploration = _Exploration(likeness, generator, count, near.chi2.min())
        found, hits, flags = exploration.run()
    # The fit from the first guess comes first, since it settles ties.
    fine = minimised(objective, np.vstack([near.parameters, found]), max_evaluations=5000)
    # With `known_hits`, an earlier search has counted the first guess already.
    earlier = np.eye(len(near.chi2), dtype=int)[0] if known_hits is None else np.r_[0, known_hits]
    hits = np.r_[earlier, hits]
    # With errors near the last digit of the data, rounding shows in chi2.
    resolution = _EQUAL_CHI2 + 2e-15 * float(np.linalg.norm(objective.target))
    with np.errstate(invalid="ignore"):
        is_tied = fine.chi2 - fine.chi2.min() < resolution
    distance = np.abs(fine.parameters - guess) / (np.abs(fine.parameters) + np.abs(guess) + 1e-300)
    preference = np.r_[0, distance[1:].sum(axis=1)] + len(guess) * ~fine.converged
    rank = np.where(is_tied, preference - 3 * len(guess), fine.chi2)
    order, hits = _group(objective, fine.parameters, rank, hits, fine.chi2)
    residuals = objective.residuals(fine.parameters[order])
    with np.errstate(invalid="ignore"):
        is_alike = np.abs(residuals[:, None] - residuals).max(axis=2) < _SAME_RESIDUAL + resolution
    is_mirror = np.tril(is_alike, -1).any(axis=1)
    kept = fine.parameters[order], fine.chi2[order], fine.converged[order]
    return Minima(*kept, hits, is_mirror, flags)


def lower_minima(objective: Objective, minima: Minima, members: Array) -> Array:
    """Those reached from the members whose chi2 lies well under the best fit's parabola."""
    chosen = members[np.linspace(0, len(members) - 1, min(len(members), _LOOKED_AT)).astype(int)]
    best, objective = minima.best, objective.compressed
    with np.errstate(all="ignore"):
        chi2 = objective.chi2(np.vstack([best, chosen]))
        rises = chi2[1:] - chi2[0]
        parabola = np.square((chosen - best) @ objective.jacobians(best[None])[0]).sum(axis=1)
        suspects = np.flatnonzero((rises < -_LOWER) | (rises < parabola / 4 - 2))
    if not len(suspects):
        return chosen[:0]
    suspects = suspects[np.argsort(rises[suspects])[:_MOST_KEPT]]
    fits = objective.minimise(chosen[suspects], **_ROUGHLY)
    return fits.parameters[[fits.chi2.argmin()]][: int(fits.chi2.min() < chi2[0] - _LOWER)]


class _Exploration:
    """Fits from random starts, in rounds that each double their number."""

    def __init__(
        self, objective: Objective, generator: np.random.Generator, count: int, known: float
    ) -> None:
        self.objective, self.generator, self.count, self.known = objective, generator, count, known
        size = len(objective.parameters)
        self.freedom = max(objective.measurements - size, 1)
        self.points, self.chi2, self.hits = np.zeros((0, size)), np.zeros(0), np.zeros(0, int)
        self.tried, self.evaluations, self.reported = 1, 0, time.monotonic()

    def run(self) -> tuple[Array, Array, Any]:
        """Where the starts end, how many end there, and why the best may not be among them."""
        goal = self.count
        while self.tried < goal:
            at_once = max(8, int(0.01 / self.objective.evaluation_seconds))
            while self.tried < goal:
                self._try(min(goal - self.tried, at_once))
                self._report(goal)
            goal = min(2 * self.tried, self.limit())
        if not (self.is_poor and self.is_rare and self.lowest > _HOPELESS * self.freedom):
            return self.points, self.hits, ()
        flag = (
            f"the fit is poor, and only {self.best_hits} of {self.tried} random starts reached it, "
            "so a lower minimum may exist; narrow the ranges, or raise search.starts"
        )
        return self.points, self.hits, (flag,)

    def limit(self) -> int:
        """How many starts are worth trying: a multiple of those asked for, within a rough time."""
        each = self.evaluations / self.tried * self.objective.evaluation_seconds

        def at_most(multiple: int, seconds: float) -> int:
            return min(multiple * self.count, self.count + int(seconds / each))

        levels = np.unique(self.chi2.round(1))
        is_rugged = (levels < self.lowest + _GOOD_CHI2).sum() >= _RUGGED
        return max(
            is_rugged * 4 * self.count,
            self.is_poor * at_most(16, 0.25),
            (self.best_hits < _FEWEST_HITS) * at_most(64, 1.0),
            (self.is_poor and self.is_rare) * at_most(4096, 3.0),
        )

    @property
    def lowest(self) -> float:
        return float(min(self.chi2[0], self.known))

    @property
    def best_hits(self) -> int:
        return int(self.hits[self.chi2 < self.lowest + _SAME_PLACE].sum())

    @property
    def is_rare(self) -> bool:
        return self.best_hits < _RARE * self.tried and len(self.chi2) >= _RUGGED

    @property
    def is_poor(self) -> bool:
        return bool(chdtrc(self.freedom, self.lowest) < _POOR_FIT)

    def _try(self, count: int) -> None:
        starts = self.objective.parameters.random_starts(self.generator, count)
        fits = minimised(self.objective, starts, **_ROUGHLY)
        points, chi2 = np.vstack([self.points, fits.parameters]), np.r_[self.chi2, fits.chi2]
        weights = np.r_[self.hits, np.ones(count, int)]
        leaders, self.hits = _group(self.objective, points, chi2, weights)
        self.points, self.chi2 = points[leaders], chi2[leaders]
        self.tried, self.evaluations = self.tried + count, self.evaluations + fits.evaluations.sum()

    def _report(self, goal: int) -> None:
        if time.monotonic() - self.reported > _REPORT_SECONDS:
            self.reported = time.monotonic()
            logging.getLogger("pdfunc.progress").info(
                f"Searching for the best fit: {self.tried} of {goal} starts tried, "
                f"{self.best_hits} reached chi2 = {self.lowest:.1f}"
            )


def _group(
    objective: Objective, points: Array, rank: Array, weights: Array, chi2: Array | None = None
) -> tuple[list[int], Array]:
    """The best ranked point of each distinct minimum, and the summed weights of its points."""
    chi2 = rank if chi2 is None else chi2
    remaining = np.argsort(rank, kind="stable")
    leaders: list[int] = []
    totals = []
    while len(remaining) and len(leaders) < _MOST_KEPT:
        leader = remaining[0]
        with np.errstate(all="ignore"):
            moves = (points[remaining] - points[leader]) @ objective.jacobians(points[[leader]])[0]
            is_same = np.square(moves).sum(axis=1) < _SAME_PLACE
            is_same &= np.abs(chi2[remaining] - chi2[leader]) < _SAME_PLACE
        is_same[0] = True
        leaders.append(int(leader))
        totals.append(weights[remaining[is_same]].sum())
        remaining = remaining[~is_same & np.isfinite(chi2[remaining])]
    return leaders, np.array(totals)
