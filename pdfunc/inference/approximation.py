"""A theory that is only accurate near some PDFs: centre it on the fit, and check it at members."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.curvature import curvature
from pdfunc.inference.objective import Objective
from pdfunc.model.problem import Problem
from pdfunc.numerics.fitting.whitening import Whitener

ALLOWED = 0.05
"""The error of a prediction at a result's member, in units of its point's error."""
ALLOWED_AT_MINIMUM = 0.01
_ALLOWED_AT_REPLICAS = 0.02
_ROUNDS, _REPLICAS, _FINEST = 16, 12, 16
_REFINEMENT = 1.3, 8
_SMALL_STEP = 1e-4  # in standard deviations
_MOST_CHECKED, _MOST_MISSED = 1000, 32


def errors(problem: Problem, covariance: Whitener, inputs: Array) -> Array:
    """For each of inputs[member, input], the largest error of a prediction, in its point's error.

    That error is the one given all other points, which no correlated shift can excuse.
    """
    is_finite = np.isfinite(inputs).all(axis=1)
    found = np.zeros(len(inputs))
    if is_finite.any():
        shares = np.abs(problem.model.theory.errors(inputs[is_finite]))
        shares /= covariance.conditional_errors
        found[is_finite] = np.nan_to_num(shares, nan=np.inf, posinf=np.inf).max(axis=1)
    return found


class Check(NamedTuple):
    """The approximation at a result's members."""

    worst: float
    missed: Array
    """The inputs of the members that it serves worst, if it fails any."""

    @classmethod
    def of(cls, problem: Problem, covariance: Whitener, result: Ensemble, inputs: Array) -> Self:
        """Eigenvector pairs are taken where their band ends, however small their steps were."""
        if result.kind == "eigenvectors":
            steps = result.deviations(inputs)
            inputs = inputs[0] + np.vstack([0 * inputs[0], steps, -steps])
        else:
            inputs = replace(result, values=inputs).thinned(_MOST_CHECKED).members
        found = errors(problem, covariance, inputs)
        count = min((found > ALLOWED / 2).sum(), _MOST_MISSED) * (found.max() > ALLOWED)
        worst = np.argsort(-found)[:count]
        return cls(float(found.max()), inputs[worst])

    @property
    def flags(self) -> list[str]:
        return flags(self.worst)


def flags(worst: float) -> list[str]:
    flag = (
        f"the reduced hadronic tables are off by up to {worst:.2g} of a point's error at some "
        "members; narrow the ranges, or add data that hold the PDFs"
    )
    return [flag] if worst > ALLOWED else []


def near(problem: Problem, inputs: Array, fineness: float = 1) -> Problem:
    """With the theory as `Theory.near` makes it."""
    model, inputs = problem.model, inputs[np.isfinite(inputs).all(axis=1)]
    theory = model.theory.near(model.form, inputs, problem.data, fineness)
    return replace(problem, model=replace(model, theory=theory, nearness=(inputs, fineness)))


def can_be_refined(problem: Problem) -> bool:
    return problem.model.nearness is not None and problem.model.nearness[1] < _FINEST


def refined(problem: Problem, missed: Array) -> Problem:
    """With more terms, chosen for the members that it has failed too."""
    assert problem.model.nearness is not None
    inputs, fineness = problem.model.nearness
    modes = (missed - inputs[0]) / np.sqrt(len(missed))
    worst = errors(problem, problem.data.covariance(problem.data.nonzero_values), missed).max()
    # Errors fall about as its square. A lone member is mended by its own direction.
    factor = np.clip(np.sqrt(worst / ALLOWED) * (1 + len(missed) / _MOST_MISSED), *_REFINEMENT)
    return near(problem, np.vstack([inputs, inputs[0] + modes]), float(factor * fineness))


def centred(problem: Problem, point: Array) -> tuple[Problem, Array]:
    """Fit from `point` and move the approximation there, until it serves the fit and replicas."""
    inputs_at, data = problem.model.approximated, problem.data
    assert inputs_at is not None
    noise = np.random.default_rng(0).standard_normal((_REPLICAS, len(data)))
    reference, fineness = data.nonzero_values, 1.0
    for finished in range(_ROUNDS):
        if problem.scale_errors_by == "prediction":  # t0, wherever the fit is near enough
            predictions = problem.model.program(point[None])[0, : len(data)]
            is_near = np.abs(predictions - data.values) < np.abs(data.values) / 2
            reference = np.where(is_near, predictions, data.nonzero_values)
        covariance = data.covariance(reference)
        objective = Objective.gaussian(problem, covariance)
        fit = objective.minimise(point[None], tolerance=1e-2, max_evaluations=300)
        point = fit.parameters[0]
        replicas = objective.minimise(point[None], noise, tolerance=0.1, max_evaluations=20)
        inputs = inputs_at(np.vstack([point, replicas.parameters]))
        if not (np.isfinite(fit.chi2[0]) and np.isfinite(inputs[0]).all()):
            break
        found = errors(problem, covariance, inputs)
        if finished and found[0] < ALLOWED_AT_MINIMUM / 2:
            if found.max() < _ALLOWED_AT_REPLICAS or fineness >= _FINEST:
                break
            fineness *= 2  # the centre is right, so only more terms can help
        steps = _SMALL_STEP * curvature(objective.compressed, point).determined
        linear = (inputs_at(point + steps) - inputs[0]) / _SMALL_STEP
        modes = np.vstack([linear, (inputs[1:] - inputs[0]) / np.sqrt(_REPLICAS)])
        problem = near(problem, np.vstack([inputs[0], inputs[0] + modes]), fineness)
    return problem, point
