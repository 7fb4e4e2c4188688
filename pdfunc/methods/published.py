"""A published set as it is: the data do not move it, and only say how well it describes them."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import chdtrc

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.base import Method
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.graph import Node

_POOR = 1e-3  # a p value


class Published(Method):
    is_exact: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        if problem.model.form.published is None:
            raise InputError("needs a published set; write model: {lhapdf: PATH}")
        if self.likelihood.kind != "gaussian":
            message = "published fits nothing, and its chi2 is Gaussian; give it `likelihood: {}`"
            raise InputError(message, ("likelihood",))

    def seconds(self, problem: Problem) -> float:
        return 1e-2

    def claim(self, problem: Problem) -> None:
        return None

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        model, points = experiment.problem.model, len(experiment.problem.data)
        assert model.form.published is not None
        values, redrawn = model.published_values, experiment.problem.parameters.prior_mean
        if (redrawn != model.parameters.prior_mean).any():  # as a trial may do with any prior
            values = values + np.subtract(*model.evaluate(_beside(redrawn, model)))
        ensemble = Ensemble.of_set(model.form.published.rule, values)
        predictions, data = ensemble.members[:, :points], experiment.problem.reported_data
        centre = ensemble.centre(predictions)
        t0 = centre if experiment.problem.scale_errors_by == "prediction" else experiment.reference
        table = _goodness(data, t0, centre, ensemble.deviations(predictions))
        summary = {name: table[name][-1] for name in ("chi2", "chi2_with_uncertainty")}
        if table["p_value"][-1] < _POOR:
            chi2 = summary["chi2_with_uncertainty"]
            summary["notes"] = [
                f"with the set's uncertainty, chi2 is {chi2:.1f} for {points} points"
            ]
        arrays = {"t0": t0, "prior_mean": redrawn}
        return replace(ensemble, summary=summary, arrays=arrays, tables={"published": table})

    def evaluate(self, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]) -> Array:
        published = model.form.published
        assert published is not None
        count = published.rule.members
        values = Program(build(published.each), count, derivatives=False)(np.eye(count))
        if ((redrawn := ensemble.arrays["prior_mean"]) != model.parameters.prior_mean).any():
            program = Program(build(model.form), len(redrawn), derivatives=False)
            values = values + np.subtract(*program(_beside(redrawn, model)))
        return Ensemble.of_set(published.rule, values).members


def _beside(redrawn: Array, model: Model) -> Array:
    return np.array([redrawn, model.parameters.prior_mean])


def _goodness(data: Data, t0: Array, centre: Array, deviations: Array) -> Table:
    """Each data set alone, then all together. The set's covariance adds to the data's."""
    residuals, names = data.values - centre, data.dataset_names
    errors, shifts = data.uncorrelated_errors(t0), data.shifts(t0)
    rows = []
    for chosen in (*(data.datasets == name for name in names), np.ones(len(data), bool)):
        own = shifts[chosen][:, shifts[chosen].any(axis=0)]
        covariance = Whitener.of(errors[chosen], own)
        whitened = covariance.whiten(residuals[chosen])
        both = Whitener.of(np.ones(len(whitened)), covariance.whiten(deviations[:, chosen]).T)
        rows.append((len(whitened), whitened @ whitened, np.square(both.whiten(whitened)).sum()))
    points, plain, widened = map(list, zip(*rows, strict=True))
    return {
        "dataset": [*names, "(total)"],
        "points": points,
        "chi2": plain,
        "chi2_with_uncertainty": widened,
        "p_value": chdtrc(points, widened).tolist(),
    }
