"""Number and momentum sum rules, solved inside the graph for parameters that enter linearly."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.model.expressions import Expression
from pdfunc.model.flavours import FLAVOURS, combination
from pdfunc.model.form import ExpressionForm, Form
from pdfunc.numerics import graph
from pdfunc.numerics.derivatives import partial_derivatives
from pdfunc.numerics.graph import Node
from pdfunc.numerics.program import Program
from pdfunc.numerics.quadrature import STEP, nan_unless_accurate, with_error_estimates

Rule = Literal["uv", "dv", "sv", "momentum"]
_RULES: dict[Rule, tuple[Array, int, float]] = {  # partons, power of x, value of the integral
    "uv": (FLAVOURS["xuv"], -1, 2.0),
    "dv": (FLAVOURS["xdv"], -1, 1.0),
    "sv": (FLAVOURS["xsv"], -1, 0.0),
    "momentum": (FLAVOURS["xSigma"] + FLAVOURS["xg"], 0, 1.0),
}


@dataclass(frozen=True)
class SumRuleForm:
    """PDFs as expressions, with one parameter solved for each rule.

    `replace(form, pdfs=...)` solves the same rules for other PDFs, such as networks.
    """

    pdfs: Mapping[str, Expression]
    given: Mapping[str, Node]
    rules: Mapping[Rule, str]
    """Rule -> the parameter that it fixes."""
    step: float = STEP
    checked: bool = True
    """Whether solved parameters are NaN where an integral diverges or is not accurate."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    @cached_property
    def parameters(self) -> Mapping[str, Node]:
        symbols = {name: graph.placeholder(("sum rule", name), 1) for name in self.rules.values()}
        form = ExpressionForm(self.pdfs, {**self.given, **symbols})
        return {**self.given, **_solve(form, list(self.rules), symbols, self.step, self.checked)}

    def at(self, name: str, x: Array) -> Node:
        return ExpressionForm(self.pdfs, self.parameters).at(name, x)


def solved_band(form: Form, free_names: tuple[str, ...], ensemble: Ensemble) -> Table | None:
    """The parameters that sum rules fix, if the members are values of the form's own."""
    count = len(free_names)
    if not isinstance(form, SumRuleForm) or ensemble.parameter_names[:count] != free_names:
        return None
    names = list(form.rules.values())
    solved = graph.concatenate([form.parameters[name] for name in names])
    band = ensemble.band(ensemble.parameters[:, :count], Program(solved, count, derivatives=False))
    return {"parameter": names, **band._asdict()}


def _solve(
    form: Form, rules: list[Rule], symbols: Mapping[str, Node], step: float, checked: bool
) -> dict[str, Node]:
    x, weights = with_error_estimates(step)
    weights = weights if checked else weights[:1]
    value_row = np.eye(1, len(weights))
    equations = []  # each has the integral beside each unknown, then the rest less the target
    for rule in rules:
        partons, power, target = _RULES[rule]
        parts = _linear_parts(combination(form, partons, x), symbols, rule)
        equations.append([graph.linear([(weights * x**power, part)]) for part in parts])
        equations[-1][-1] -= target * value_row[0]
    rows = [[graph.linear([(value_row, e)]) if checked else e for e in each] for each in equations]
    solution = _eliminate(rows, rules)
    if checked:
        misses = [sum(map(Node.__mul__, each, solution), each[-1]) for each in equations]
        one = nan_unless_accurate(sum((graph.apply("abs", miss) for miss in misses), graph.ZERO))
        solution = [value * one for value in solution]
    return dict(zip(symbols, solution, strict=True))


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
