"""Number and momentum sum rules, as conditions on the flavours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.constrained import Conditions, Unknown, linear_parts
from pdfunc.model.qcd.flavours import FLAVOURS, combination
from pdfunc.numerics import graph, quadrature
from pdfunc.numerics.graph import Node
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
class SumRules(Conditions):
    rules: Mapping[Rule, str]
    """Rule -> the parameter that it fixes."""
    table: quadrature.Rule = quadrature.Rule.graded(0, 1, depth=2)  # noqa: RUF009 (it is frozen)
    step: float | None = None
    """Of the tanh-sinh rule for networks, which is not checked: their exponents have floors."""

    expects_power_laws: ClassVar[bool] = True

    @property
    def unknowns(self) -> list[Unknown]:
        return [
            Unknown(name, rule, ("sum_rules", rule), not _RULES[rule][2])
            for rule, name in self.rules.items()
        ]

    def for_network(self, step: float) -> Self:
        return replace(self, step=step)

    def integrals(self, form: Form, symbols: Mapping[str, Node]) -> dict[str, Integral]:
        return {} if self.step else {"a sum rule's integral": self._integral(form, symbols)}

    def prepared(
        self, form: Form, symbols: Mapping[str, Node], likely: Array, possible: Array
    ) -> Self:
        integral = self._integral(form, symbols)
        integral = integral.prepared(likely, possible, DETAIL // 8, SPARE_PANELS // 16)
        return replace(self, table=integral.rule)

    def rows(self, form: Form, symbols: Mapping[str, Node]) -> list[list[Node]]:
        parts = iter(self._integrated_parts(form, symbols))
        return [
            [*(next(parts) for _ in symbols), next(parts) - _RULES[rule][2]] for rule in self.rules
        ]

    def _parts(self, form: Form, symbols: Mapping[str, Node], x: Array) -> list[Node]:
        """For each rule, the integrand beside each unknown, then the rest."""
        return [
            part * x ** float(_RULES[rule][1])
            for rule in self.rules
            for part in linear_parts(
                combination(form, _RULES[rule][0], x), symbols, ("sum_rules", rule)
            )
        ]

    def _integral(self, form: Form, symbols: Mapping[str, Node]) -> Integral:
        return Integral(self.table, lambda at: self._parts(form, symbols, at.nodes), _ROUNDING)

    def _integrated_parts(self, form: Form, symbols: Mapping[str, Node]) -> list[Node]:
        if self.step:
            x, weights = quadrature.tanh_sinh(0, 1, self.step, reach=5.875)
            parts = self._parts(form, symbols, x)
            return [graph.linear([(weights[None], part)]) for part in parts]
        integral = self._integral(form, symbols)
        if not all(node.is_constant or name in symbols for name, node in form.parameters.items()):
            return integral.values()
        table, fault = integral.probed(NO_PARAMETERS)
        if fault:
            raise InputError(f"at the truth, an integral {fault}", ("sum_rules",))
        return replace(integral, rule=table).values()
