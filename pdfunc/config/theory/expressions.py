"""The theory of a config without a `theory` block: the formulas under `model.observables`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pdfunc.config.data.block import DataConfig
from pdfunc.config.model.base import ModelConfig
from pdfunc.config.theory.base import TheoryConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.data.points import EVERY_COLUMN, POSITIONS, Data
from pdfunc.model.forms.base import Form
from pdfunc.model.theories.base import Theory
from pdfunc.model.theories.binned import BinnedTheory
from pdfunc.model.theories.expressions import ExpressionTheory
from pdfunc.model.theories.observables import Observable
from pdfunc.numerics.integrals import NO_PARAMETERS
from pdfunc.numerics.quadrature import Rule


class ExpressionsConfig(TheoryConfig):
    kind: str = "expressions"

    def build(
        self, model: ModelConfig, data: DataConfig, truth: Form | None
    ) -> tuple[Theory, Data]:
        with under("model"):
            observables, variables = model.built_observables(), model.signatures()
        columns = [v for each in observables.values() for v in each.variables if v not in POSITIONS]
        columns = [name for name in dict.fromkeys(columns) if name != "x"]
        entries = model.observables.values()
        if any(not isinstance(each, str) and each.reads_every_column for each in entries) or any(
            "x" not in each.variables for each in observables.values()
        ):
            columns.append(EVERY_COLUMN)
        with under("data"):
            points = data.load(list(observables), columns)
        with under("model"):
            _refuse_unknown_variables(model, observables, points)
        events = data.events
        if events is None or truth is None:
            return ExpressionTheory(observables, points, variables), points
        rule = Rule.plain(events.edges[:-1], events.edges[1:])
        ones = dict.fromkeys(points.dataset_names, 1.0)
        unit = BinnedTheory(observables, points, variables, rule, ones)
        with under("data", "events"):
            return _counting(unit, truth, events.count), points


def _refuse_unknown_variables(
    model: ModelConfig, observables: Mapping[str, Observable], data: Data
) -> None:
    """Whatever is not declared is taken for a variable, so a slip shows as a missing column."""
    helpers = {used for name, each in observables.items() for used in each.uses if used != name}
    for name, each in observables.items():
        rows = data.observables == name
        for variable in each.variables if rows.any() or name not in helpers else ():
            if variable not in data.kinematics:
                known = [*data.variables, *model.parameter_names, *model.pdf_names]
                known += [other for other in observables if other != name]
                raise InputError(
                    f"unknown name '{variable}'; {suggest(variable, known)} (a formula may use "
                    "parameters, PDFs and the data's columns)",
                    model.origin_of(variable) or ("observables", name),
                )
            if variable == "x" and model.is_constant_in_x and set(each.uses) <= {*model.pdf_names}:
                continue
            if (lacks := rows & np.isnan(data.kinematics[variable])).any():
                raise InputError(
                    f"depends on {variable}, and the data set {data.datasets[lacks][0]} has no "
                    f"column '{variable}'",
                    ("observables", name),
                )


def _counting(theory: BinnedTheory, truth: Form, count: float) -> BinnedTheory:
    """With a rule that serves the truth, and luminosities that give `count` events there."""
    luminosities = {}
    for name in theory.luminosities:
        rule, fault = theory.integral(truth, name).probed(NO_PARAMETERS)
        if fault:
            raise InputError(f"at the truth, the integral of {name} {fault}; narrow the x range")
        theory = replace(theory, rule=rule)
        density = theory.observable(truth, name, {"x": rule.finer()[0].nodes}).payload
        if density.min() < -1e-12 * density.max() or not density.any():
            raise InputError(f"events need {name} to be positive at the truth; narrow the x range")
        luminosities[name] = count / theory.integral(truth, name).values()[0].payload.sum()
    return replace(theory, luminosities=luminosities)
