"""The `model` block: PDFs, observables and parameters."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, StrictBool, model_validator

from pdfunc import limits
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.expressions import Expression, check_name
from pdfunc.model.forms.base import ExpressionForm
from pdfunc.model.forms.sum_rules import Rule, SumRuleForm
from pdfunc.model.parameters import Parameters
from pdfunc.model.qcd.flavours import flavour_names, partons_from
from pdfunc.numerics import graph
from pdfunc.options import Bounds, Number, Options, Positive

TOY_MODEL = {
    "pdfs": {"q1": "x**a1 * (1 - x)**b1", "q2": "x**a2 * (1 - x)**b2"},
    "observables": {"sigma1": "4*q1 + q2", "sigma2": "q1 + 4*q2"},
    "parameters": {
        "a1": {"range": [-1, 1], "truth": 0.5},
        "b1": {"range": [0, 5], "truth": 2.5},
        "a2": {"range": [-1, 1], "truth": 0.1},
        "b2": {"range": [0, 5], "truth": 3.0},
    },
}


def _parses(text: str) -> str:
    Expression.parse(text)
    return text


def _has_valid_names(named: dict[str, Any]) -> dict[str, Any]:
    for name in named:
        check_name(name)
    return named


Formula = Annotated[str, AfterValidator(_parses)]
VALID_NAMES = AfterValidator(_has_valid_names)


class Prior(Options):
    normal: tuple[Number, Positive]
    """Mean and standard deviation."""


class ParameterConfig(Options):
    range: Bounds | None = None
    start: Number | None = None
    truth: Number | None = None
    fixed: StrictBool | Number = False
    """A value, or true to hold the parameter at `start`, or else at `truth`."""
    prior: Prior | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        low, high = self.range or (-np.inf, np.inf)
        for name in ("start", "truth"):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{value:g} is outside the range [{low:g}, {high:g}]", (name,))
        if self.fixed is True and self.fixed_value is None:
            raise InputError("give the value: fixed: 1.5", ("fixed",))
        can_begin = np.isfinite(high - low) or self.start is not None or self.prior
        if self.fixed is False and not can_begin:
            raise InputError("needs a finite `range`, a `start` or a `prior`")
        return self

    @property
    def fixed_value(self) -> float | None:
        if self.fixed is True:
            return self.truth if self.start is None else self.start
        return None if self.fixed is False else self.fixed


class ModelConfig(Options):
    pdfs: Annotated[dict[str, Formula], VALID_NAMES] = {}
    observables: dict[str, Formula] = {}
    """Without any, each PDF is observed directly."""
    parameters: Annotated[
        dict[str, ParameterConfig],
        VALID_NAMES,
        Field(max_length=limits.PARAMETERS),
    ]
    sum_rules: dict[Rule, Annotated[str, AfterValidator(check_name)]] | None = None
    """Rule -> the parameter that it is solved for, which `parameters` does not list."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.pdfs or self.observables):
            raise InputError("needs `pdfs` or `observables`")
        for name in self.parameters:
            if name in self.pdfs or name in self.observables:
                raise InputError("is also a PDF or an observable; rename one", ("parameters", name))
        for index, (rule, name) in enumerate((self.sum_rules or {}).items()):
            if name in (*self.parameters, *self.pdfs, *self.solved_names[:index]):
                raise InputError(
                    f"{name} is solved for, so it cannot also be listed under `parameters`, be a "
                    "PDF or serve another rule",
                    ("sum_rules", rule),
                )
        self.check_names()
        if not self.free_names:
            raise InputError("at least one parameter must be free", ("parameters",))
        return self

    def check_names(self) -> None:
        known = ["x", *self.parameters, *self.solved_names, *self.pdfs]
        with under("pdfs"):
            refuse_unknown_names(
                parse_definitions(self.pdfs), known, "x, parameters and other PDFs"
            )

    @property
    def free_names(self) -> tuple[str, ...]:
        return tuple(name for name, each in self.parameters.items() if each.fixed is False)

    @property
    def solved_names(self) -> tuple[str, ...]:
        return tuple((self.sum_rules or {}).values())

    def free_parameters(self) -> Parameters:
        rows = [
            (
                *(each.range or (-np.inf, np.inf)),
                each.start,
                *(each.prior.normal if each.prior else (None, None)),
            )
            for each in map(self.parameters.__getitem__, self.free_names)
        ]
        return Parameters(self.free_names, *np.array(rows, dtype=float).T.copy())

    def true_parameters(self) -> list[float] | None:
        """The free parameters' `truth`, or None if none has one."""
        truths = {name: self.parameters[name].truth for name in self.free_names}
        missing = [name for name, truth in truths.items() if truth is None]
        if missing and len(missing) < len(truths):
            raise InputError(
                "give every free parameter a `truth`, or none", ("parameters", missing[0])
            )
        return None if missing else [truth for truth in truths.values() if truth is not None]

    def form(self, values: Collection[float] | None = None) -> ExpressionForm | SumRuleForm:
        """The PDFs as functions of the free parameters or, given their `values`, as numbers."""
        names = self.free_names
        free = (
            map(graph.parameter, range(len(names)))
            if values is None
            else map(graph.constant, values)
        )
        fixed = {
            name: graph.constant(each.fixed_value)
            for name, each in self.parameters.items()
            if name not in names
        }
        pdfs, given = parse_definitions(self.pdfs), dict(zip(names, free, strict=True)) | fixed
        if not self.sum_rules:
            return ExpressionForm(pdfs, given)
        with under("pdfs"):
            partons_from(flavour_names(pdfs))
        form = SumRuleForm(pdfs, given, self.sum_rules)
        with under("sum_rules"):
            _ = form.parameters  # solving them checks them
        return form

    def observable_expressions(self) -> dict[str, Expression]:
        with under("observables"):
            return parse_definitions(
                self.observables or {name: name for name in self.pdfs}, self.pdfs
            )

    def kinematic_names(self) -> list[str]:
        """The names in the observables that only the data can supply."""
        declared = {*self.parameters, *self.solved_names, *self.pdfs, *self.observables}
        used = (name for each in self.observable_expressions().values() for name in each.names)
        return [name for name in dict.fromkeys(used) if name not in declared]


def parse_definitions(
    texts: Mapping[str, str], outer: Collection[str] = ()
) -> dict[str, Expression]:
    """Parse named formulas, ordered so that each uses only earlier ones and `outer` names."""
    parsed = {name: Expression.parse(text) for name, text in texts.items()}
    uses = {
        name: [
            used for used in each.names if used in parsed and not (used == name and used in outer)
        ]
        for name, each in parsed.items()
    }
    try:
        return {name: parsed[name] for name in TopologicalSorter(uses).static_order()}
    except CycleError as error:
        circle = error.args[1]
        raise InputError(f"is defined by itself ({' -> '.join(circle)})", (circle[0],)) from None


def refuse_unknown_names(
    definitions: Mapping[str, Expression], known: Collection[str], allowed: str
) -> None:
    for name, expression in definitions.items():
        for used in expression.names:
            if used not in known:
                message = f"unknown name '{used}' (this may use {allowed}); {suggest(used, known)}"
                raise InputError(message, (name,))
