"""The best fit and its rivals, found from many starting points."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.model.objective import Objective
from pdfunc.numerics.least_squares import Solutions

_MOST_KEPT = 8
_ROUGHLY: dict[str, Any] = {"tolerance": 1e-4, "max_evaluations": 300}
_RUGGED, _GOOD_CHI2, _MORE_STARTS = 3, 50.0, 3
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

    @property
    def best(self) -> Array:
        return np.asarray(self.parameters[0])

    def rivals(self, within: float) -> Array:
        """Other minima less than `within` above the best. Mirror images do not count."""
        is_rival = ~self.is_mirror & self.converged & (self.chi2 < self.chi2[0] + within)
        return self.parameters[1:][is_rival[1:]]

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

    Where those find several good minima, a better one may have a small basin: more are tried.
    """
    guess = objective.parameters.first_guess()
    near = objective.minimise(np.vstack([guess, *known]), **_ROUGHLY)
    found, hits = near.parameters[:0], np.zeros(0, int)
    if count > 1:
        likeness = objective.for_exploring(near.parameters[near.chi2.argmin()])
        found, hits = _explore(likeness, generator, count)
    # The fit from the first guess comes first, since it settles ties.
    fine = objective.minimise(np.vstack([near.parameters, found]), max_evaluations=5000)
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
    return Minima(fine.parameters[order], fine.chi2[order], fine.converged[order], hits, is_mirror)


def _explore(
    objective: Objective, generator: np.random.Generator, count: int
) -> tuple[Array, Array]:
    """Where random starts end, and how many end there."""
    draw = partial(objective.parameters.random_starts, generator)
    rough = objective.minimise(draw(count - 1), **_ROUGHLY)
    leaders, hits = _group(objective, rough.parameters, rough.chi2, np.ones_like(rough.evaluations))
    levels = np.unique(rough.chi2[leaders].round(1))
    if (levels < levels[0] + _GOOD_CHI2).sum() >= _RUGGED:
        more = objective.minimise(draw(_MORE_STARTS * count), **_ROUGHLY)
        rough = Solutions(*map(np.concatenate, zip(rough, more, strict=True)))
        leaders, hits = _group(
            objective, rough.parameters, rough.chi2, np.ones_like(rough.evaluations)
        )
    return rough.parameters[leaders], hits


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
