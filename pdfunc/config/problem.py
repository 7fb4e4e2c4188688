"""The blocks that define what is fitted, and the Problem that they build."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.data.block import DataConfig
from pdfunc.config.model.expressions import VALID_NAMES, Formula, ModelConfig, refuse_unknown_names
from pdfunc.config.quantities import BandsConfig, Integral, build_quantities
from pdfunc.config.theory.qcd import TheoryConfig
from pdfunc.errors import InputError, under
from pdfunc.model.data.points import Data
from pdfunc.model.evaluator import fitted_integrals
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.sum_rules import SumRuleForm
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.model.theories.base import BinnedTheory, ExpressionTheory, Theory
from pdfunc.numerics.integrals import DETAIL, NO_PARAMETERS
from pdfunc.numerics.quadrature import Rule
from pdfunc.options import Count, Options

_RANDOM_PROBES = 32
_PANELS_FOR_RANDOM_PROBES = 64


class SearchConfig(Options):
    starts: Count = 64


class ProblemConfig(Options):
    model: ModelConfig
    theory: TheoryConfig | None = None
    data: DataConfig = DataConfig.model_validate({})
    derived: Annotated[dict[str, Formula | Integral], VALID_NAMES] = {}
    bands: BandsConfig = BandsConfig()
    search: SearchConfig = SearchConfig()

    def form(self, model: ModelConfig, values: list[float] | None = None) -> Form:
        """The form of this or another `model` block; given `values`, it has no free parameter."""
        return model.form(values)

    def build(self, true_form: Form | None) -> Problem:
        """Simulated data get their points here, and their values and errors from the truth."""
        with under("model"):
            form = self.form(self.model)
            probes = likely, possible = self._probes()
        if isinstance(form, SumRuleForm):
            prepared = form.integral.prepared(*probes, DETAIL // 8, _PANELS_FOR_RANDOM_PROBES // 16)
            form = replace(form, table=prepared.rule)
        theory, data = self._qcd(self.theory) if self.theory else self._expressions(true_form)
        if isinstance(theory, BinnedTheory):
            integral, bins = theory.integral(form, *theory.luminosities), len(theory.rule.limits)
            prepared = integral.prepared(*probes, DETAIL // bins, _PANELS_FOR_RANDOM_PROBES + bins)
            theory = replace(theory, rule=prepared.rule)
        start = self.theory.Q2_0 if self.theory else None
        quantities = build_quantities(
            self.bands, self.derived, data, theory.pdf_names(form), form.parameters, start
        )
        with under("bands"):
            for scale in self.bands.Q2:
                theory.pdf(form, "xg", quantities.x, scale)
        quantities, _ = quantities.probed(theory, form, likely)
        quantities, _ = quantities.probed(theory, form, possible, 1, most=_PANELS_FOR_RANDOM_PROBES)
        model = Model(form, theory, self.model.free_parameters(), quantities)
        problem = Problem(
            model, data, model.parameters, self.data.scale_errors_by, self.search.starts
        )
        with under("model"):
            _refuse_not_finite(problem)
            _refuse_unused(model)
        return problem

    def _probes(self) -> tuple[Array, Array]:
        """The likely and the possible parameters, which integration rules are chosen for."""
        parameters = self.model.free_parameters()
        guess = parameters.first_guess()
        truth = np.array([self.model.parameters[name].truth for name in parameters.names], float)
        likely = np.unique([guess, np.where(np.isnan(truth), guess, truth)], axis=0)
        return likely, parameters.random_starts(np.random.default_rng(0), _RANDOM_PROBES)

    def _qcd(self, theory: TheoryConfig) -> tuple[Theory, Data]:
        if self.model.observables:
            message = "`theory` gives the observables; remove these"
            raise InputError(message, ("model", "observables"))
        if self.data.simulation:
            raise InputError(
                "`theory` needs data.sets; `closure` simulates their values", ("data",)
            )
        with under("model", "pdfs"):
            bands = theory.starting_bands(self.model.pdfs)
        if self.model.sum_rules is None:
            raise InputError(
                "`theory` needs `sum_rules`: name the parameter that each one fixes, as in "
                "{uv: Auv, dv: Adv, momentum: Ag}, or write {} to impose none",
                ("model",),
            )
        with under("data"):
            data = self.data.load(None, ["Q2", "y"])
        with under("theory"):
            built = theory.build(data, bands, self.data.sets or [])
        return built, replace(data, notes=data.notes + built.notes)

    def _expressions(self, true_form: Form | None) -> tuple[Theory, Data]:
        if self.bands.Q2:
            raise InputError("needs a `theory` with QCD evolution", ("bands", "Q2"))
        with under("model"):
            observables = self.model.observable_expressions()
            columns = self.model.kinematic_names()
        with under("data"):
            data = self.data.load(list(observables), columns)
        known = [*data.kinematics, *self.model.parameters, *self.model.pdfs, *observables]
        known += self.model.solved_names
        with under("model", "observables"):
            refuse_unknown_names(observables, known, "PDFs, parameters and the data's columns")
        events = self.data.events
        if events is None or true_form is None:
            return ExpressionTheory(observables, data), data
        rule = Rule.plain(events.edges[:-1], events.edges[1:])
        unit = BinnedTheory(observables, data, rule, dict.fromkeys(data.dataset_names, 1.0))
        with under("data", "events"):
            return _counting(unit, true_form, events.count), data


def _counting(theory: BinnedTheory, truth: Form, count: float) -> BinnedTheory:
    """With a rule that serves the truth, and luminosities that give `count` events there."""
    bins, luminosities = len(theory.rule.limits), {}
    for name in theory.luminosities:
        rule, fault = theory.integral(truth, name).probed(NO_PARAMETERS, DETAIL // bins)
        if fault:
            raise InputError(f"at the truth, the integral of {name} {fault}; narrow the x range")
        theory = replace(theory, rule=rule)
        density = theory.observable(truth, name, {"x": rule.finer()[0].nodes}).payload
        if density.min() < -1e-12 * density.max() or not density.any():
            raise InputError(f"events need {name} to be positive at the truth; narrow the x range")
        luminosities[name] = count / theory.integral(truth, name).values()[0].payload.sum()
    return replace(theory, luminosities=luminosities)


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
    guess = parameters.first_guess()
    starts = parameters.random_starts(np.random.default_rng(0), 1000)
    for point in (guess, *starts):
        if np.isfinite(problem.model.program.with_derivatives(point[None])).all():
            return
    for name, integral in fitted_integrals(problem.model.theory, problem.model.form).items():
        if fault := integral.probed(guess[None], 1).fault:
            raise InputError(f"{name} {fault}; correct the PDFs or the parameters' ranges")
    is_finite = np.isfinite(problem.model.program.with_derivatives(guess[None])[0]).all(axis=0)
    row = int(is_finite[: len(data)].argmin())
    place = ", ".join(f"{name} = {column[row]:g}" for name, column in data.kinematics.items())
    raise InputError(
        f"{data.observables[row]} is not finite at {place} (data set {data.datasets[row]}); "
        "correct the expression or the parameters' ranges, or cut the point"
    )
