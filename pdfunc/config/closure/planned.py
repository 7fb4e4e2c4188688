"""Planned experiments: data sets with errors but no values, which get pseudodata."""

from dataclasses import replace

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.truth import Goodness, Truth
from pdfunc.likelihoods.partial import restricted
from pdfunc.model.problem import Problem
from pdfunc.seeds import Streams


def best_fit(problem: Problem, streams: Streams) -> tuple[Array, Goodness]:
    """To the measured points. Without any, it is the centre of the priors."""
    is_planned, parameters = problem.data.is_planned, problem.parameters
    if is_planned.all():
        if not parameters.has_prior.all():
            raise InputError(
                "planned data need a `truth` for each parameter, or measured sets beside them",
                ("model", "parameters"),
            )
        return np.clip(parameters.prior_mean, parameters.lower, parameters.upper), Goodness(0, 0)
    if is_planned.any():
        problem = restricted(problem, ~is_planned)
    experiment = Experiment.prepare(problem, streams)
    return experiment.minima.best, Goodness.of(experiment)


def with_pseudodata(problem: Problem, truth: Truth, streams: Streams) -> Problem:
    """Measured points keep their values."""
    data, drawn = problem.data, truth.measure(problem, streams).data.values
    origin = "the given truth"
    if truth.goodness:
        origin = "the priors' centre" if data.is_planned.all() else "the fit to the other sets"
    note = f"Planned, with pseudodata from {origin}: {', '.join(data.planned)}."
    values = np.where(data.is_planned, drawn, data.values)
    return replace(
        problem, data=replace(data, values=values, notes=(*data.notes, note)), noisy_replicas=True
    )
