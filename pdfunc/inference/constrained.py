"""Fits with one quantity pinned to chosen values: the two ways of stepping along a profile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.objective import Objective
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.least_squares import solve
from pdfunc.numerics.fitting.whitening import WhitenedTape
from pdfunc.numerics.graph import Node

_PRECISION = 0.1  # of the added measurement, in linear standard deviations of the quantity
_TOLERANCE = 1e-6
_NUDGE = 1e-2  # in standard deviations


class Fits(NamedTuple):
    """Aims and offsets are distances from the best fit's value, in units of `Pinned.width`."""

    offsets: Array
    rises: Array
    """Of chi2, above the best fit's."""
    costs: Array
    """What was minimised: of two fits with one aim, the lower is on the profile."""
    points: Array
    converged: Array


class Pinned(Protocol):
    @property
    def centre(self) -> float:
        """The quantity at the best fit."""

    @property
    def width(self) -> float:
        """Its rough error."""

    def fit(self, aims: Array, starts: Array) -> Fits: ...


def pin_each(experiment: Experiment, quantities: Sequence[Node]) -> Iterator[Pinned]:
    """Parameters need no new code, and all other quantities share one program."""
    objective, model, best = experiment.objective, experiment.problem.model, experiment.minima.best
    steps = _rough_steps(objective, best)
    short = objective.compressed
    system, lowest = short.tape(), float(short.chi2(best))
    others = [node for node in quantities if node.operation != "parameter"]
    if others:
        program = Program(
            graph.concatenate([model.predictions, *model.constraints, *others]), len(best)
        )
        unused = np.full(len(others), np.inf)
        extended = WhitenedTape.of(program, objective.whitener.extended(unused))
        at_best = program.with_derivatives(best[None])[0]
    for node in quantities:
        if node.operation == "parameter":
            width = float(np.linalg.norm(column := steps[:, node.payload]))
            valley = column @ steps / width**2
            yield _Held(best[node.payload], width, short, system, lowest, node.payload, valley)
            continue
        row = objective.program.size + others.index(node)
        nudge = np.zeros(len(best))
        with np.errstate(all="ignore"):
            width = float(np.linalg.norm(steps @ at_best[1:, row]))
            if not 0 < width < np.inf:  # such as c^2 or sqrt(c) at c = 0
                changes = program(np.vstack([best + steps, best - steps]))[:, row] - at_best[0, row]
                width = float(np.linalg.norm(changes[np.isfinite(changes)])) or 1.0
                nudge = _NUDGE * steps.sum(axis=0)
        weights = extended.weights.copy()
        weights[0, row] = 1 / (_PRECISION * width)
        weighted = extended._replace(weights=weights)
        yield _Measured(at_best[0, row], width, experiment, program, weighted, row, nudge)


def _rough_steps(objective: Objective, best: Array) -> Array:
    """A root of the linear covariance, which the ranges keep finite where chi2 is flat."""
    parameters = objective.parameters
    jacobian = np.nan_to_num(objective.jacobians(best[None])[0], posinf=0, neginf=0)
    with np.errstate(divide="ignore"):
        alone = np.nan_to_num(1 / np.linalg.norm(jacobian, axis=1), posinf=1)
    span = parameters.spans(best, alone)
    return np.linalg.inv(np.linalg.qr(np.vstack([jacobian.T, np.diag(1 / span)]), mode="r")).T


@dataclass(frozen=True)
class _Held:
    """A parameter, held at each value while the others are fitted."""

    centre: float
    width: float
    objective: Objective
    system: WhitenedTape
    lowest: float
    index: int
    valley: Array
    """How all parameters follow this one, in the linear approximation."""

    def fit(self, aims: Array, starts: Array) -> Fits:
        parameters, index = self.objective.parameters, self.index
        values = self.centre + self.width * aims
        values = np.minimum(np.maximum(values, parameters.lower[index]), parameters.upper[index])
        moved = starts + (values - starts[:, index])[:, None] * self.valley
        fits = self._solve(moved, values)
        if not np.isfinite(fits.rises).all():  # the straight line left the model's domain
            fits = self._solve(np.where(np.isfinite(fits.rises)[:, None], moved, starts), values)
        return fits

    def _solve(self, starts: Array, values: Array) -> Fits:
        starts[:, self.index] = values
        bounds = self.objective.parameters.lower, self.objective.parameters.upper
        target = self.objective.target[None]
        fits = solve(
            self.system, target, starts, *bounds, held=self.index, tolerance=_TOLERANCE, damping=0
        )
        offsets = (values - self.centre) / self.width
        return Fits(offsets, fits.chi2 - self.lowest, fits.chi2, fits.parameters, fits.converged)


@dataclass(frozen=True)
class _Measured:
    """Any function of the parameters, fitted as one more, precise, measurement.

    Whatever value such a fit reaches, no other point with that value has a lower chi2. So it lies
    exactly on the profile, and its pull on the measurement is the Lagrange multiplier.
    """

    centre: float
    width: float
    experiment: Experiment
    program: Program
    system: WhitenedTape
    row: int
    nudge: Array
    """Moves the starts off a best fit at which the quantity has no slope to follow."""

    def fit(self, aims: Array, starts: Array) -> Fits:
        objective = self.experiment.objective
        targets = np.zeros((len(aims), self.program.size))
        targets[:, : len(objective.target)] = objective.target
        targets[:, self.row] = (self.centre / self.width + aims) / _PRECISION
        bounds = objective.parameters.lower, objective.parameters.upper
        starts = starts + self.nudge
        fits = solve(self.system, targets, starts, *bounds, tolerance=_TOLERANCE, damping=0)
        offsets = (self.program(fits.parameters)[:, self.row] - self.centre) / self.width
        rises = objective.chi2(fits.parameters) - self.experiment.minima.chi2[0]
        return Fits(offsets, rises, fits.chi2, fits.parameters, fits.converged)
