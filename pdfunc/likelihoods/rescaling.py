"""The Gaussian fit with each data set's uncorrelated errors multiplied by a scale of its own."""

from dataclasses import replace

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.minima import search
from pdfunc.inference.objective import Objective
from pdfunc.model.problem import Problem

_DISTRUSTED = 30.0


def require_own_errors(problem: Problem, kind: str) -> None:
    if names := ", ".join(problem.data.made_errors):
        raise InputError(
            f"{kind} acts on the uncorrelated errors, which a full covariance matrix does not "
            f"tell apart, as in {names}; give them in the `error` column, leave those sets out, "
            "or use the disjoint likelihood",
            ("likelihood",),
        )


def rescaled(experiment: Experiment, scales: Array, *starts: Array) -> Experiment:
    """With the errors times scales[data set], fitted from `starts` or else the known minima."""
    data = experiment.problem.data
    factors = scales[set_numbers(experiment)]
    data = replace(
        data,
        errors=data.errors * factors,
        prediction_errors=data.prediction_errors * factors,
        value_errors=data.value_errors * factors,
    )
    first, *others = starts or experiment.minima.parameters
    parameters = replace(experiment.problem.parameters, start=first)
    problem = replace(experiment.problem, data=data, parameters=parameters)
    covariance = data.covariance(experiment.reference)
    objective = Objective.gaussian(problem, covariance)
    minima = search(objective, experiment.streams.generator("starts"), 1, *others)
    return replace(
        experiment, problem=problem, covariance=covariance, objective=objective, minima=minima
    )


def set_numbers(experiment: Experiment) -> Array:
    """For each point, the place of its data set among the data's names."""
    data = experiment.problem.data
    return (data.datasets[:, None] == np.array(data.dataset_names)).argmax(axis=1)


def partisan_scales(count: int) -> Array:
    """[choice, data set]: trust all sets, all but one, or only one.

    Under tension a remedy has an optimum for each way of taking sides, so it starts from each.
    """
    one = np.eye(count, dtype=bool)
    distrusted = np.unique(np.vstack([np.zeros(count, bool), one, ~one]), axis=0)
    return np.where(distrusted[~distrusted.all(axis=1)], _DISTRUSTED, 1.0)
