"""Number and momentum sum rules, solved inside the graph for parameters that enter linearly."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.expressions import ExpressionForm
from pdfunc.model.qcd.flavours import FLAVOURS, combination
from pdfunc.numerics import graph, quadrature
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.derivatives import partial_derivatives
from pdfunc.numerics.integrals import DETAIL, NO_PARAMETERS, SPARE_PANELS, Integral

Rule = Literal["uv", "dv", "sv", "momentum"]
_RULES: dict[Rule, tuple[Array, int, float]] = {  # partons, power of x, value of the integral
    "uv": (FLAVOURS["xuv"], -1, 2.0),
    "dv": (FLAVOURS["xdv"], -1, 1.0),
    "sv": (FLAVOURS["xsv"], -1, 0.0),
    "momentum": (FLAVOURS["xSigma"] + FLAVOURS["xg"], 0, 1.0),
}
_ROUNDING = 1e-11  # what is left of sea quarks that cancel in a valence


@dataclass(frozen=True)
class SumRuleForm(Form):
    """PDFs as expressions, with one parameter solved for each rule."""

    pdfs: Mapping[str, Expression]
    given: Mapping[str, Node]
    rules: Mapping[Rule, str]
    """Rule -> the parameter that it fixes."""
    table: quadrature.Rule = quadrature.Rule.graded(0, 1, depth=2)  # noqa: RUF009 (it is frozen)
    checked: bool = True
    """False for networks: their exponents have floors, and they use tanh-sinh with `step`."""
    step: float = 1 / 64

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    @property
    def solved(self) -> dict[str, str]:
        return {parameter: rule for rule, parameter in self.rules.items()}

    def integrals(self) -> dict[str, Integral]:
        return {"a sum rule's integral": self.integral}

    def prepared(self, likely: Array, possible: Array) -> Self:
        integral = self.integral.prepared(likely, possible, DETAIL // 8, SPARE_PANELS // 16)
        return replace(self, table=integral.rule)

    @property
    def definitions(self) -> Mapping[str, Any]:
        return self.pdfs

    def redefined(
        self, definitions: Mapping[str, Any], parameters: Mapping[str, Node], step: float | None
    ) -> Form:
        given = {**self.given, **parameters}
        if step is None:
            return ExpressionForm(definitions, given | dict.fromkeys(self.solved, graph.ONE))
        return replace(self, pdfs=definitions, given=given, step=step, checked=False)

    def _parts(self, x: Array) -> list[Node]:
        """For each rule, the integrand beside each unknown, then the rest."""
        symbols = {name: graph.placeholder(("sum rule", name), 1) for name in self.rules.values()}
        form = ExpressionForm(self.pdfs, {**self.given, **symbols})
        return [
            part * x ** float(_RULES[rule][1])
            for rule in self.rules
            for part in _linear_parts(combination(form, _RULES[rule][0], x), symbols, rule)
        ]

    @property
    def integral(self) -> Integral:
        return Integral(self.table, lambda at: self._parts(at.nodes), _ROUNDING)

    def _integrated_parts(self) -> list[Node]:
        if not self.checked:
            x, weights = quadrature.tanh_sinh(0, 1, self.step, reach=5.875)
            return [graph.linear([(weights[None], part)]) for part in self._parts(x)]
        if not all(value.is_constant for value in self.given.values()):
            return self.integral.values()
        table, fault = self.integral.probed(NO_PARAMETERS)
        if fault:
            raise InputError(f"at the truth, an integral {fault}")
        return replace(self.integral, rule=table).values()

    @cached_property
    def parameters(self) -> Mapping[str, Node]:
        """The solved ones are NaN where an integral diverges."""
        parts = iter(self._integrated_parts())
        rows = [
            [*(next(parts) for _ in self.rules), next(parts) - _RULES[rule][2]]
            for rule in self.rules
        ]
        solution = _eliminate(rows, list(self.rules))
        return {**self.given, **dict(zip(self.rules.values(), solution, strict=True))}

    def at(self, name: str, x: Array) -> Node:
        return ExpressionForm(self.pdfs, self.parameters).at(name, x)


def _linear_parts(integrand: Node, symbols: Mapping[str, Node], rule: Rule) -> list[Node]:
    slopes = partial_derivatives(integrand)
    parts = [slopes.get(symbol, graph.ZERO) for symbol in symbols.values()]
    left = set(graph.walk(parts))
    for name, symbol in symbols.items():
        if symbol in left:
            message = f"{name} must enter the PDFs linearly, as a normalisation does"
            raise InputError(message, (rule,))
    return [*parts, graph.substitute(integrand, dict.fromkeys(symbols.values(), graph.ZERO))]


def _eliminate(rows: list[list[Node]], rules: list[Rule]) -> list[Node]:
    """Gauss-Jordan for rows @ (*solution, 1) = 0. Most entries are zero by construction."""
    for column, rule in enumerate(rules):
        usable = [i for i in range(column, len(rows)) if rows[i][column] != graph.ZERO]
        if not usable:
            message = "its parameter does not change this integral; name one that does"
            raise InputError(message, (rule,))
        pivot = rows.pop(usable[0])
        pivot = [entry / pivot[column] for entry in pivot]
        rows = [[a - row[column] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows.insert(column, pivot)
    return [-row[-1] for row in rows]
