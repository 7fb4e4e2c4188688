"""What the likelihoods with Student's tails share: -2 ln L as a sum of squares of graph rows."""

from dataclasses import replace
from math import lgamma, log, pi
from typing import ClassVar

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.breakdown import Breakdown, orthonormal_basis
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.minima import search
from pdfunc.inference.objective import Objective
from pdfunc.likelihoods.base import Likelihood, shared_program
from pdfunc.likelihoods.rescaling import partisan_scales, require_own_errors, set_numbers
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.numerics import graph
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.graph import Node

_MOST_UNKNOWNS = 3 * limits.PARAMETERS


class HeavyTailed(Likelihood):
    """Correlated systematics stay Gaussian: each is a further parameter with a unit prior."""

    is_gaussian: ClassVar[bool] = False

    def rows(self, pulls: Node, sets: Array) -> list[Node]:
        """A row for each point, then any others: their squares sum to -2 ln(L / L at no pulls)."""
        raise NotImplementedError

    def log_peak(self, sets: Array) -> float:
        """The log density of pulls that are all zero. `sets` numbers each point's data set."""
        raise NotImplementedError

    def check(self, problem: Problem) -> None:
        require_own_errors(problem, self.kind)
        if len(problem.parameters) + len(problem.data.sources) > _MOST_UNKNOWNS:
            raise InputError(
                f"{self.kind} fits each of the {len(problem.data.sources)} correlated sources as "
                f"a parameter, and takes {_MOST_UNKNOWNS} parameters at most; use empirical_bayes",
                ("likelihood",),
            )

    def components(self, experiment: Experiment) -> list[Experiment]:
        problem, breakdown = experiment.problem, Breakdown(experiment)
        gaussian, *others = _starts(breakdown)
        parameters = replace(problem.parameters + _nuisances(problem), start=gaussian)
        sets, errors = set_numbers(experiment), experiment.covariance.errors
        columns = [1 / errors, problem.data.values, *breakdown.sources.T]
        inputs = {graph.placeholder(i, len(sets)): column for i, column in enumerate(columns)}
        weights, values, *sources = inputs
        pulls = (problem.model.predictions - values) * weights
        for index, source in enumerate(sources, len(problem.parameters)):
            pulls = pulls + graph.parameter(index) * source
        own, *further = self.rows(pulls, sets)
        priors = [graph.parameter(int(p)) for p in np.flatnonzero(parameters.has_prior)]
        penalties = problem.model.constraints[int(problem.parameters.has_prior.sum()) :]
        rows = graph.concatenate([own, *priors, *penalties, *further])
        objective = Objective.of(
            parameters,
            shared_program(rows, len(parameters)).with_inputs(inputs),
            np.zeros(len(sets)),
            Whitener.of(np.ones(len(sets))),
            self.log_peak(sets) - float(np.log(errors).sum()),
        )
        # A fit's cost grows as the square of its parameters; the search's stays the same.
        count = 1 + problem.starts * len(problem.parameters) ** 2 // len(parameters) ** 2
        minima = search(objective, experiment.streams.generator("starts"), count, *others)
        return [replace(experiment, objective=objective, minima=minima)]

    def combine(
        self, experiment: Experiment, components: list[Experiment], results: list[Ensemble]
    ) -> Ensemble:
        (result,) = results
        names, sources = experiment.problem.parameters.names, experiment.problem.data.sources
        tables = result.tables
        if sources:
            shifts = result.band(result.parameters[:, len(names) :])
            own = {"source": sources, "shift": shifts.mean}
            tables = tables | {"likelihood_shifts": own}
        parameters = result.parameters[:, : len(names)]
        return replace(result, parameters=parameters, parameter_names=names, tables=tables)


def log_student_peak(freedom: float, dimensions: int) -> float:
    """The log density of the multivariate t distribution at its centre."""
    gammas = lgamma((freedom + dimensions) / 2) - lgamma(freedom / 2)
    return gammas - dimensions / 2 * log(freedom * pi)


def _nuisances(problem: Problem) -> Parameters:
    names = tuple(f"shift of {source}" for source in problem.data.sources)
    zeros = np.zeros(len(names))
    return Parameters(names, zeros - np.inf, zeros + np.inf, zeros, zeros, zeros + 1)


def _starts(breakdown: Breakdown) -> Array:
    """The Gaussian minima with their shifts, then a linear step toward each side of a dispute."""
    experiment = breakdown.experiment
    parameters, minima = experiment.objective.parameters, experiment.minima
    known = np.vstack([minima.parameters, *experiment.hints])
    terms, sets = breakdown.terms(known), set_numbers(experiment)
    shifts = terms[:, len(sets) : len(sets) + breakdown.sources.shape[1]]
    starts = list(np.hstack([known, np.nan_to_num(shifts)]))
    free = np.r_[~parameters.on_bound(minima.best), np.ones(shifts.shape[1], bool)]
    design = breakdown.design(minima.best)
    basis, _ = orthonormal_basis(design)
    to_unknowns = np.linalg.pinv(basis.T @ design)
    for scales in partisan_scales(sets.max() + 1)[1:]:
        weights = np.r_[scales[sets] ** -2, np.ones(len(design) - len(sets))]
        weighted = basis.T * weights
        start = starts[0].copy()
        start[free] += to_unknowns @ np.linalg.solve(weighted @ basis, weighted @ terms[0])
        starts.append(start)
    return np.array(starts)
