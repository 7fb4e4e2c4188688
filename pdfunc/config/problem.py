"""The blocks that define what is fitted, and the Problem that they build."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from pdfunc.arrays import Array
from pdfunc.config.data.block import DataConfig
from pdfunc.config.model import AnyModel
from pdfunc.config.model.formulas import VALID_NAMES
from pdfunc.config.model.parameters import ParameterConfig
from pdfunc.config.quantities import AnyDerived, BandsConfig, build_quantities
from pdfunc.config.theory import AnyTheory, free_in
from pdfunc.config.theory.expressions import ExpressionsConfig
from pdfunc.errors import InputError, under
from pdfunc.inference import approximation
from pdfunc.model.evaluator import fitted_integrals
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.numerics.integrals import SPARE_PANELS
from pdfunc.options import Count, Options

_RANDOM_PROBES = 32


class SearchConfig(Options):
    starts: Count = 64


class ProblemConfig(Options):
    model: AnyModel
    theory: AnyTheory | None = Field(None, validate_default=True)
    data: DataConfig = DataConfig.model_validate({})
    derived: Annotated[dict[str, AnyDerived], VALID_NAMES] = {}
    bands: BandsConfig = BandsConfig()
    search: SearchConfig = Field(default_factory=dict, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _with_the_theorys_parameters(cls, given: Any) -> Any:
        """Every form, method and truth then treats them as it treats its own."""
        if not (isinstance(given, dict) and (added := free_in(given.get("theory")))):
            return given
        model = given.get("model")
        if not (isinstance(model, dict) and isinstance(model.get("parameters", {}), dict)):
            return given
        for name in added.keys() & model.get("parameters", {}).keys():
            raise InputError("is `theory`'s parameter; remove it", ("model", "parameters", name))
        try:
            TypeAdapter(dict[str, ParameterConfig]).validate_python(added)
        except ValidationError:
            return given  # the theory's own block says why
        return given | {"model": model | {"parameters": model.get("parameters", {}) | added}}

    @model_serializer(mode="wrap")
    def _without_the_theorys_parameters(self, dump: Callable[[Self], Any]) -> Any:
        content = dump(self)
        for name in self.theory.assumed if self.theory and "model" in content else ():
            del content["model"]["parameters"][name]
        return content

    @field_validator("theory", "search", mode="before")
    @classmethod
    def _with_the_models_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        defaults = (
            info.data["model"].defaults.get(info.field_name) if "model" in info.data else None
        )
        return defaults | (given or {}) if defaults and isinstance(given, dict | None) else given

    @property
    def scheme(self) -> Scheme | None:
        return self.theory.scheme if self.theory else None

    def form(self, values: Collection[float] | None = None) -> Form:
        """Given `values`, it has no free parameter."""
        with under("model"):
            return self.model.form(values, self.scheme)

    def with_true_theory(self, parameters: Array, truth: Form) -> Array:
        """The theory's own parameters have a true value, even if the PDFs are of another form."""
        parameters = parameters.copy()
        for name, value in (self.theory.assumed if self.theory else {}).items():
            given = truth.parameters.get(name)
            parameters[self.model.free_names.index(name)] = given.payload[0] if given else value
        return parameters

    def build(self, true_form: Form | None) -> Problem:
        """Simulated data get their points here, and their values and errors from the truth."""
        form = self.form()
        if true_form and not true_form.published:  # bands must then evolve as the truth does
            form = form.evolved()
        with under("model"):
            likely, possible = self._probes()
        form = form.prepared(likely, possible)
        theory, data = (self.theory or ExpressionsConfig()).build(self.model, self.data, true_form)
        theory = theory.prepared(form, likely, possible)
        start = self.scheme.start if self.scheme else None
        quantities = build_quantities(self.bands, self.derived, theory, form, data, start)
        with under("bands"):
            for scale in quantities.scales[1:]:
                theory.pdf(form, "xg", quantities.x, scale)
        quantities, _ = quantities.probed(theory, form, likely)
        quantities, _ = quantities.probed(theory, form, possible, 1, most=SPARE_PANELS)
        model = Model(form, theory, self.model.free_parameters(), quantities)
        problem = Problem(
            model, data, model.parameters, self.data.scale_errors_by, self.search.starts
        )
        if not theory.can_predict:
            return problem
        problem, point = _near_a_start(self.model.completed(problem), possible)
        with under("model"):
            _refuse_not_finite(problem)
            _refuse_unused(problem.model)
        return problem if point is None else _centred(problem, point, true_form)

    def _probes(self) -> tuple[Array, Array]:
        """The likely and the possible parameters, which integration rules are chosen for."""
        parameters = self.model.free_parameters()
        guess = parameters.first_guess()
        given = (self.model.parameters.get(name) for name in parameters.names)
        truth = np.array([each.truth if each else None for each in given], float)
        truth = np.where(np.isnan(truth), guess, truth)
        likely = np.unique([guess, truth], axis=0)
        return likely, parameters.random_starts(np.random.default_rng(0), _RANDOM_PROBES)


def _near_a_start(problem: Problem, possible: Array) -> tuple[Problem, Array | None]:
    """An approximate theory needs some PDFs to begin from."""
    if (inputs_at := problem.model.approximated) is None:
        return problem, None
    starts = np.vstack([problem.parameters.first_guess(), possible])
    inputs = inputs_at(starts)
    first = np.argmax(np.isfinite(inputs).all(axis=1) & inputs.any(axis=1))
    return approximation.near(problem, np.nan_to_num(inputs[[first]], posinf=0, neginf=0)), starts[
        first
    ]


def _centred(problem: Problem, start: Array, true_form: Form | None) -> Problem:
    """Once for all trials and methods. Each experiment checks that it is still near enough."""
    values = problem.model.predict(true_form).payload if true_form else problem.data.values
    if not np.isfinite(values).all() or (problem.data.planned and not true_form):
        return problem
    return replace(
        problem, model=approximation.centred(problem.with_values(values), start)[0].model
    )


def _refuse_unused(model: Model) -> None:
    used = model.predictions.parameters
    for index, name in enumerate(model.parameters.names):
        if index not in used:
            raise InputError(
                "is unused: no prediction for the data depends on it; remove it or set `fixed`",
                ("parameters", name),
            )


def _refuse_not_finite(problem: Problem) -> None:
    """The first guess or some random start must give finite predictions and derivatives."""
    parameters, data = problem.parameters, problem.data
    integrals = fitted_integrals(problem.model.theory, problem.model.form)
    cure = "correct the PDFs or the parameters' ranges"
    for name, integral in integrals.items():
        if integral.fault:
            raise InputError(f"{name} {integral.fault}; {cure}")
    guess = parameters.first_guess()
    starts = parameters.random_starts(np.random.default_rng(0), 1000)
    for point in (guess, *starts):
        if np.isfinite(problem.model.program.with_derivatives(point[None])).all():
            return
    for name, integral in integrals.items():
        if fault := integral.probed(guess[None], 1).fault:
            raise InputError(f"{name} {fault}; {cure}")
    is_finite = np.isfinite(problem.model.program.with_derivatives(guess[None])[0]).all(axis=0)
    row = int(is_finite[: len(data)].argmin())
    place = ", ".join(f"{name} = {column[row]:g}" for name, column in data.variables.items())
    raise InputError(
        f"{data.observables[row]} is not finite at {place} (data set {data.datasets[row]}); "
        "correct the expression or the parameters' ranges, or cut the point"
    )
