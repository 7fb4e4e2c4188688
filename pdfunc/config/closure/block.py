"""The `closure` block: the true law behind simulated data, and faults to plant in them."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from pdfunc.arrays import Array
from pdfunc.config.closure.formulas import TrueFormConfig
from pdfunc.config.closure.lhapdf import LhapdfTruthConfig
from pdfunc.config.closure.truths import AnyTruths, build_truths
from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.inference.truth import (
    CountMeasurement,
    GaussianMeasurement,
    Goodness,
    Measurement,
    Truth,
)
from pdfunc.inference.truths import true_values
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.options import Number, Options


def _choose_truth(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    kind = LhapdfTruthConfig if "lhapdf" in given else TrueFormConfig
    return kind.model_validate(given, context=info.context)


class ClosureConfig(Options):
    level: Literal[0, 1, 2] | None = None
    """0: no noise. 1: noise in the data. 2, the default: in the data and in the replicas."""
    priors: Literal["fixed", "redrawn"] | None = None
    """Of normal priors in each trial. By default fixed, unless the truth is the best fit."""
    truth: Annotated[TrueFormConfig | LhapdfTruthConfig | None, BeforeValidator(_choose_truth)] = (
        None
    )
    truths: AnyTruths | None = None
    """A new truth in each trial: from the priors, or from a list in turn."""
    shift: dict[str, Number] | None = None
    """Data set -> a bias, in units of each point's uncorrelated error."""
    understate: dict[str, Annotated[Number, Field(ge=0)]] | None = None
    """Data set (its uncorrelated errors) or source -> reported over true size. 0 omits a source."""

    @model_validator(mode="before")
    @classmethod
    def _without_stored_defaults(cls, given: Any) -> Any:
        """Version 0.1.0 wrote exactly this block into the stored config of every plain fit."""
        return {} if given == {"level": 2, "shift": {}, "understate": {}} else given

    @model_validator(mode="after")
    def _has_one_law(self) -> Self:
        if self.truth and self.truths:
            raise InputError("give `truth` or `truths`, and not both", ("truths",))
        if self.truths == "prior" and self.priors == "redrawn":
            raise InputError(
                "truths from the priors already scatter about their centres; remove this key",
                ("priors",),
            )
        return self

    @property
    def plants_faults(self) -> bool:
        return bool(self.truth or isinstance(self.truths, list) or self.shift or self.understate)

    @property
    def replaces_data(self) -> bool:
        """Whether `fit` takes pseudodata in place of measured values."""
        return self.level is not None or self.truths is not None or self.plants_faults

    def true_parameters(self, config: ProblemConfig) -> Array:
        """NaN if none is given, or the true law is not of the fitted form."""
        model = config.model
        if self.truth is None:
            return np.array(model.true_parameters() or [np.nan] * len(model.free_names))
        return self.truth.true_parameters(config)

    def require_effect(self, config: ProblemConfig, problem: Problem) -> None:
        if self.truth is not None:
            with under("closure", "truth"):
                self.truth.require_effect(config, problem)

    def true_form(self, config: ProblemConfig) -> Form | None:
        """None when the config gives no truth. With `truths`, it sizes simulated errors."""
        if isinstance(self.truths, list):
            with under("closure", "truths", 0):
                return self.truths[0].form(config)
        if self.truth is not None:
            with under("closure", "truth"):
                return self.truth.form(config)
        with under("model"):
            values = config.model.true_parameters()
        if values is None and self.truths:
            values = config.model.free_parameters().first_guess().tolist()
        return None if values is None else config.form(values)

    def build(
        self,
        config: ProblemConfig,
        problem: Problem,
        form: Form,
        parameters: Array,
        goodness: Goodness | None,
    ) -> tuple[Problem, Truth]:
        """The problem with the errors that the fit is told of, and the law behind its data.

        `goodness` comes with a truth that is the best fit.
        """
        model, data = problem.model, problem.reported_data
        values = true_values(problem, form)
        expected = values[: len(data)]
        if simulation := config.data.simulation:
            with under("data", "toy" if config.data.toy else "events"):
                data = simulation.with_errors(data, expected)
        measurement: Measurement = GaussianMeasurement(data)
        if model.theory.counts_events:
            measurement = CountMeasurement()
        with under("closure"):
            offsets = self._offsets(replace(data, values=expected))
            reported = self._reported(data).widened(problem.tolerance)
        redraws = self.priors == "redrawn" if self.priors else goodness is not None
        noise = None if self.level == 0 else measurement
        with under("closure", "truths"):
            others = self.truths and build_truths(self.truths, config, problem)
        parameters = config.with_true_theory(parameters, form)
        truth = Truth(values, parameters, noise, offsets, redraws, goodness, others or None)
        return replace(problem, data=reported, noisy_replicas=self.level in (2, None)), truth

    def _offsets(self, data: Data) -> Array:
        offsets = np.zeros(len(data))
        for name, size in (self.shift or {}).items():
            if name not in data.dataset_names:
                raise InputError(
                    f"no such data set; {suggest(name, data.dataset_names)}", ("shift", name)
                )
            offsets += size * (data.datasets == name)
        return np.asarray(offsets * data.uncorrelated_errors(data.values))

    def _reported(self, data: Data) -> Data:
        plain_names = np.array([source.partition(" (set")[0].lower() for source in data.sources])
        by_point, by_source = np.ones(len(data)), np.ones(len(data.sources))
        for name, factor in (self.understate or {}).items():
            if name in data.dataset_names and factor == 0:
                raise InputError("a data set's errors cannot be 0", ("understate", name))
            if name in data.dataset_names:
                by_point[data.datasets == name] = factor
            elif name.lower() in plain_names.tolist():
                by_source[plain_names == name.lower()] = factor
            else:
                known = [*data.dataset_names, *plain_names.tolist()]
                message = f"no such data set or source; {suggest(name, known)}"
                raise InputError(message, ("understate", name))
        return replace(
            data,
            errors=data.errors * by_point,
            prediction_errors=data.prediction_errors * by_point,
            value_errors=data.value_errors * by_point,
            additive=data.additive * by_source,
            multiplicative=data.multiplicative * by_source,
        )
