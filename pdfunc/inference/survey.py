"""The posterior's shape around the best fit, found without any of the methods.

A fit to data moved along the model's own response follows the valley of chi2, and is a step of a
Lagrange-multiplier scan. A few such probes tell whether the problem is as good as linear. If it
is not, a small posterior is sampled, and a large one is profiled.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.curvature import curvature, small_lengths
from pdfunc.inference.importance import sample_posterior
from pdfunc.inference.minima import Minima
from pdfunc.inference.objective import Objective
from pdfunc.inference.posterior import Mode, weighed
from pdfunc.model.problem import Problem
from pdfunc.seeds import Streams

_MOST_POINTS = 200  # of the data, whose neighbours follow them
_CELLS_PER_CHUNK = 2**20
_REACH = 3.0  # of the probes, in standard deviations
_CURVED, _CURVED_QUANTITY = 1.2, 2.0  # a probe's distance from the straight line, likewise
_FUNNEL = 1.2  # the change in ln(width) out there, which moves the posterior a third as far
_NEAR_CHI2, _LIGHT = 16.0, 1e-3  # another minimum is harmless above this, and below this share
_PROBE_SECONDS, _PROBE_EVALUATIONS = 0.1, 10
_ALIGNED = 0.97  # the cosine at which one probe serves two quantities


class Probes(NamedTuple):
    points: Array
    rises: Array
    """Of chi2."""
    converged: Array


class Survey:
    """Its quantities are the rows of a band, with the data's thinned, then the parameters."""

    def __init__(
        self,
        objective: Objective,
        minima: Minima,
        problem: Problem,
        streams: Streams,
        is_linear: bool,
    ) -> None:
        self.objective, self.minima, self.streams = objective, minima, streams
        self.model, self.best = problem.model, minima.best
        points, rows = len(problem.data), problem.model.evaluate.size
        chosen = np.linspace(0, points - 1, min(points, _MOST_POINTS)).round().astype(int)
        self.rows = np.concatenate([chosen, np.arange(points, rows)])
        self.is_linear = is_linear
        """Then nothing needs to be probed."""
        self.shape = curvature(objective, self.best)
        self.centre = self.values(self.best[None])[0]

    def values(self, members: Array) -> Array:
        """[member, quantity]. A likelihood's own parameters may follow the model's."""
        own, evaluate = members[:, : len(self.model.parameters)], self.model.evaluate
        found = np.empty((len(own), len(self.rows) + own.shape[1]))
        found[:, len(self.rows) :], chunk = own, max(1, _CELLS_PER_CHUNK // evaluate.size)
        for start in range(0, len(own), chunk):
            some = slice(start, start + chunk)
            found[some, : len(self.rows)] = evaluate(own[some])[:, self.rows]
        return found

    def for_all_rows(self, marks: Array) -> Array:
        """From the survey's quantities to every row of a band, then the parameters."""
        places = np.searchsorted(self.rows, np.arange(self.model.evaluate.size))
        return np.concatenate([marks[places], marks[len(self.rows) :]])

    @cached_property
    def slopes(self) -> Array:
        """[direction, quantity]: the linear change over each of `shape.steps`."""
        steps = self.shape.steps
        lengths = small_lengths(self.objective, self.best, steps)[:, None]
        values = self.values(np.vstack([self.best + lengths * steps, self.best - lengths * steps]))
        with np.errstate(all="ignore"):
            return (values[: len(steps)] - values[len(steps) :]) / (2 * lengths)

    @cached_property
    def widths(self) -> Array:
        """By linear propagation."""
        return np.linalg.norm(self.slopes, axis=0)

    @cached_property
    def rounding(self) -> Array:
        """A change below this is none. It spares quantities that a constraint fixes."""
        return 1e-9 * np.abs(self.centre) + 1e-300

    @cached_property
    def modes(self) -> tuple[list[Mode], Array]:
        """Each minimum, and its share of the posterior."""
        widths = np.nan_to_num(np.linalg.norm(self.shape.determined, axis=0))
        spans = self.objective.parameters.spans(self.best, np.where(widths > 0, widths, 1))
        return weighed(self.objective, self.minima, spans)

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether the posterior is near enough to one normal peak for every method to agree."""
        if self.shape.flat or self.shape.flags:
            return False
        if self.is_linear:
            return True
        chi2 = self.minima.chi2
        if len(chi2) > 1 and (chi2[1] < chi2[0] + _NEAR_CHI2 or self.modes[1][1:].sum() > _LIGHT):
            return False
        (directions, probes), steps = self._far, self.shape.steps
        straying = probes.points - self.best - _REACH * directions @ steps
        if not (np.abs(straying) < _CURVED * np.linalg.norm(steps, axis=0)).all():
            return False
        chunks = np.array_split(probes.points, 1 + probes.points.size * self._size // 2**22)
        slopes = (steps @ self.objective.jacobians(chunk) for chunk in chunks)
        with np.errstate(all="ignore"):
            log_widths = np.concatenate([np.linalg.slogdet(each @ each.mT)[1] for each in slopes])
        return bool(np.abs(log_widths / 2).max() < _FUNNEL)

    @cached_property
    def posterior(self) -> Ensemble | None:
        """Weighted samples, if it is not Gaussian and they can be had quickly."""
        if self.is_gaussian:
            return None
        generator, limits = self.streams.generator("survey", 1), self.modes[0][0].limits
        return sample_posterior(self.objective, self.minima, limits, generator)

    def profile(self, doubted: Array) -> Array:
        """[lower or upper, quantity]: the ends of Delta chi2 = 1; NaN where they are not known.

        They are fitted for the `doubted` quantities and the curved ones, and else linear.
        """
        directions, probes = self._far
        slopes = self.slopes[: directions.shape[1]]
        straying = self.values(probes.points) - self.centre - _REACH * directions @ slopes
        straying = np.nan_to_num(np.abs(straying) / (self.widths + self.rounding), nan=np.inf)
        farthest = straying.max(axis=0, initial=0)
        is_curved = farthest > _CURVED_QUANTITY
        ends = np.where(is_curved, np.nan, self.centre + np.outer([-1, 1], self.widths))
        chosen = np.flatnonzero(is_curved | doubted)
        if not (len(chosen) and len(directions)):
            return ends
        chosen = chosen[np.argsort(-farthest[chosen], kind="stable")]
        aims = (slopes / np.linalg.norm(slopes, axis=0)).T[chosen]
        # A quantity without a slope is followed where it was seen to move.
        aims = np.where(np.isfinite(aims), aims, directions[straying.argmax(axis=0)[chosen]])
        leaders, leader_of, cosines = _leaders(aims, self._affordable)
        changes, converged = self._at_unit_rise(aims[leaders])
        # Every probe ends inside Delta chi2 = 1, and another's may move a curved quantity further.
        others = changes[:, converged].reshape(-1, changes.shape[2])[:, chosen]
        found = np.vstack([changes[:, leader_of, chosen] / cosines, others])
        found = self.centre[chosen] + [found.min(axis=0, initial=0), found.max(axis=0, initial=0)]
        is_known = converged[leader_of] & (cosines >= _ALIGNED)
        ends[:, chosen] = np.where(is_known, found, ends[:, chosen])
        return ends

    @cached_property
    def undetermined(self) -> Array:
        """Which quantities change along a direction in which chi2 has no curvature."""
        rank, parameters = len(self.shape.determined), self.objective.parameters
        widths = np.linalg.norm(self.slopes[:rank], axis=0) + self.rounding
        moves = np.linalg.norm(self.slopes[rank:], axis=0) > 0.3 * widths
        lowest, spans = (
            self.objective.chi2(self.best),
            np.linalg.norm(self.shape.steps[rank:], axis=0),
        )
        for step in self.shape.steps[rank:]:  # a slope may vanish at one point only, as c^2's does
            starts = self.best + np.outer([-0.3, -0.03, 0.03, 0.3], step)
            held = int(np.argmax(np.abs(step) * (spans > 1e-6 * spans.max()) / (spans + 1e-300)))
            starts = np.clip(starts, parameters.lower, parameters.upper)
            fits = self.objective.minimise(starts, held=held, tolerance=1e-6)
            allowed = 1.3 * np.outer(np.sqrt(np.maximum(fits.chi2 - lowest, 1)), widths)
            moves |= (np.abs(self.values(fits.parameters) - self.centre) > allowed).any(axis=0)
        return moves

    @property
    def _size(self) -> int:
        return self.objective.program.size

    @cached_property
    def _affordable(self) -> int:
        """How many directions may be probed."""
        each = 2 * _PROBE_EVALUATIONS * self.objective.evaluation_seconds
        return int(np.clip(_PROBE_SECONDS / each, 2, 64))

    @cached_property
    def _far(self) -> tuple[Array, Probes]:
        """Probes both ways along each parameter, the worst known first, and along mixtures."""
        steps = self.shape.determined
        widths = np.linalg.norm(steps, axis=0)
        order = np.argsort(-widths / (np.abs(self.best) + widths + 1e-300), kind="stable")
        mixtures = self.streams.generator("survey").standard_normal((len(steps),) * 2)
        aims = np.vstack([steps.T[order[widths[order] > 0]], mixtures])[: self._affordable]
        aims /= np.linalg.norm(aims, axis=1, keepdims=True)
        directions = np.vstack([aims, -aims])
        return directions, self._pulled(_REACH * directions, self.best[None])

    @cached_property
    def _response(self) -> Array:
        """[direction, row]: how the whitened data must move for the fit to take each step."""
        return self.shape.determined @ self.objective.jacobians(self.best[None])[0]

    def _pulled(self, pulls: Array, starts: Array) -> Probes:
        if not len(pulls):
            return Probes(starts[:0], np.zeros(0), np.zeros(0, bool))
        if self.is_linear:
            points = self.best + pulls @ self.shape.determined
            return Probes(points, np.square(pulls).sum(axis=1), np.ones(len(pulls), bool))
        fits = self.objective.minimise(
            starts, pulls @ self._response, tolerance=1e-4, damping=0, max_evaluations=100
        )
        chi2 = self.objective.chi2(np.vstack([self.best, fits.parameters]))
        return Probes(fits.parameters, chi2[1:] - chi2[0], fits.converged)

    def _at_unit_rise(self, aims: Array) -> tuple[Array, Array]:
        """changes[sign, aim, quantity] at Delta chi2 = 1, and whether both fits of an aim ended."""
        pulls = np.vstack([aims, -aims])
        probes = self._pulled(pulls, self.best[None])
        pulls /= np.sqrt(probes.rises.clip(0.25, 4))[:, None]
        probes = self._pulled(pulls, probes.points)
        changes = (self.values(probes.points) - self.centre) / np.sqrt(probes.rises.clip(1))[
            :, None
        ]
        return changes.reshape(2, len(aims), -1), np.logical_and(*probes.converged.reshape(2, -1))


def _leaders(aims: Array, most: int) -> tuple[list[int], Array, Array]:
    """Few of the unit vectors `aims`; and for each aim its nearest among them, with the cosine."""
    leaders: list[int] = []
    nearest = np.zeros(len(aims))
    while len(leaders) < most and (nearest < _ALIGNED).any():
        leaders.append(int(np.argmax(nearest < _ALIGNED)))
        nearest = np.maximum(nearest, np.abs(aims @ aims[leaders[-1]]))
    return leaders, np.abs(aims @ aims[leaders].T).argmax(axis=1), nearest
