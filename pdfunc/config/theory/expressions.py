"""The theory of a config without a `theory` block: the formulas under `model.observables`."""

from dataclasses import replace

from pdfunc.config.data.block import DataConfig
from pdfunc.config.model.base import ModelConfig
from pdfunc.config.model.formulas import refuse_unknown_names
from pdfunc.config.theory.base import TheoryConfig
from pdfunc.errors import InputError, under
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.theories.base import Theory
from pdfunc.model.theories.binned import BinnedTheory
from pdfunc.model.theories.expressions import ExpressionTheory
from pdfunc.numerics.integrals import DETAIL, NO_PARAMETERS
from pdfunc.numerics.quadrature import Rule


class ExpressionsConfig(TheoryConfig):
    kind: str = "expressions"

    def build(
        self, model: ModelConfig, data: DataConfig, truth: Form | None
    ) -> tuple[Theory, Data]:
        with under("model"):
            observables = model.observable_expressions()
            columns = model.kinematic_names()
        with under("data"):
            points = data.load(list(observables), columns)
        known = [*points.kinematics, *model.parameters, *model.pdf_names, *observables]
        known += model.solved_names
        with under("model", "observables"):
            refuse_unknown_names(observables, known, "PDFs, parameters and the data's columns")
        events = data.events
        if events is None or truth is None:
            return ExpressionTheory(observables, points), points
        rule = Rule.plain(events.edges[:-1], events.edges[1:])
        unit = BinnedTheory(observables, points, rule, dict.fromkeys(points.dataset_names, 1.0))
        with under("data", "events"):
            return _counting(unit, truth, events.count), points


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
