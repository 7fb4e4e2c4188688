"""The whole config, validated."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)

from pdfunc.config.calibration import AnyCalibration
from pdfunc.config.closure.block import ClosureConfig
from pdfunc.config.closure.planned import best_fit, with_pseudodata
from pdfunc.config.forms import Forms, with_forms
from pdfunc.config.model.expressions import TOY_MODEL
from pdfunc.config.problem import ProblemConfig
from pdfunc.config.scans import ScansConfig
from pdfunc.config.source import Source
from pdfunc.errors import InputError, under
from pdfunc.inference.sample_noise import allowing_for_sample_noise
from pdfunc.inference.truth import Truth
from pdfunc.inference.truths import true_values
from pdfunc.likelihoods import AnyLikelihood
from pdfunc.likelihoods.base import Likelihood
from pdfunc.methods import method_class
from pdfunc.methods.base import Method
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.options import Options, choose
from pdfunc.seeds import Streams


def _validate_method(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    given = {"likelihood": (info.data or {}).get("likelihood", {})} | given
    return method_class(given["method"]).model_validate(given, context=info.context)


def _name_methods_by_label(given: Any) -> Any:
    if isinstance(given, list):
        if not all(isinstance(label, str) for label in given):
            raise InputError("write each method as `label: {options}`, without a leading -")
        given = dict.fromkeys(given)
    if not isinstance(given, dict):
        return given
    return {
        label: {"method": label} | (options or {}) if isinstance(options, dict | None) else options
        for label, options in given.items()
    }


class _Identity(Options):
    name: str = "toy"
    seed: Annotated[int, Field(ge=0)] = 1


class Config(ProblemConfig, _Identity):
    forms: Forms = {}
    closure: ClosureConfig = ClosureConfig()
    likelihood: AnyLikelihood = Likelihood()
    methods: Annotated[
        dict[str, Annotated[SerializeAsAny[Method], BeforeValidator(_validate_method)]],
        BeforeValidator(_name_methods_by_label),
        Field(min_length=1),
    ]
    reference: str | None = None
    """The method that the others are compared with; by default the first."""
    scans: ScansConfig | None = None
    calibration: AnyCalibration | None = None
    """A coverage run whose factors `fit` applies; or label -> factors, which all runs apply."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _labels_are_sound(self) -> "Config":
        if len({label.casefold() for label in self.methods}) < len(self.methods):
            raise InputError(
                "labels name files, so they must differ by more than case", ("methods",)
            )
        if self.reference is not None:
            with under("reference"):
                choose(self.methods, self.reference, "method label")
        for label in self.calibration if isinstance(self.calibration, dict) else ():
            with under("calibration", label):
                choose(self.methods, label, "method label")
        return self

    @property
    def reference_label(self) -> str:
        return self.reference or next(iter(self.methods))

    @classmethod
    def of(cls, source: Source) -> "Config":
        with source.locating_errors():
            return cls.model_validate(source.content, context=source.context)

    def build(self, true_form: Form | None) -> Problem:
        return with_forms(super().build(true_form), self, self.forms, true_form)

    def for_fit(self) -> tuple[Problem, Truth | None]:
        """The problem with its measured or simulated values, and the truth if one is given."""
        problem, form = self._built()
        if self.data.simulation or self.closure.replaces_data or problem.data.planned:
            problem, truth = self._with_truth(problem, form)
            truth = truth.of_trial(problem, streams := Streams(self.seed))
            if problem.data.planned:
                return with_pseudodata(problem, truth, streams), truth
            draw = truth.trial if self.closure.priors else truth.measure
            return draw(problem, streams), truth
        if form is None:
            return problem, None
        return problem, Truth(true_values(problem, form), self.closure.true_parameters(self), None)

    def for_reading(self) -> Problem:
        """The problem of a stored run, which may lack the code that predicts its data."""
        if all(each.can_predict for each in self.model.built_observables().values()):
            return self.for_fit()[0]
        return self.build(None)

    def for_coverage(self) -> tuple[Problem, Truth]:
        """The problem and its truth, which for measured data is by default their best fit."""
        return self._with_truth(*self._built())

    def _built(self) -> tuple[Problem, Form | None]:
        form = self.closure.true_form(self)
        if form is None and self.data.simulation:
            raise InputError(
                "simulated data need a `truth` for each parameter; or give data.sets",
                ("model", "parameters"),
            )
        return self._checked(self.build(form)), form

    def _with_truth(self, problem: Problem, form: Form | None) -> tuple[Problem, Truth]:
        parameters, goodness = self.closure.true_parameters(self), None
        if form is None:
            parameters, goodness = best_fit(problem, Streams(self.seed))
            form = self.form(parameters.tolist())
        return self.closure.build(self, problem, form, parameters, goodness)

    def load_methods(self, trial: Callable[[int], Problem], trials: int | None = None) -> None:
        for label, method in self.methods.items():
            with under("methods", label):
                method.load(trial, trials)

    def _checked(self, problem: Problem) -> Problem:
        if problem.data.sampled and self.closure.understate:
            raise InputError(
                "cannot change errors that come from samples", ("closure", "understate")
            )
        problem = allowing_for_sample_noise(problem)
        for label, method in self.methods.items():
            with under("methods", label):
                method.check(problem)
        if self.scans is not None:
            with under("scans"):
                self.scans.check(problem)
        return problem


def with_defaults(source: Source, changes: dict[str, Any]) -> Source:
    """The toy model stands in for a missing one first, so that `changes` can reach into it."""
    if "model" not in source.content:
        source = source.overridden({"model": TOY_MODEL})
    return source.overridden(changes)
