"""Numbers of events in bins of x."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.scope import Place
from pdfunc.model.theories.expressions import ExpressionTheory
from pdfunc.numerics.graph import Node, spread
from pdfunc.numerics.integrals import DETAIL, SPARE_PANELS, Integral
from pdfunc.numerics.quadrature import Rule


@dataclass(frozen=True)
class BinnedTheory(ExpressionTheory):
    """Expected counts: each observable integrated over the same bins, times its luminosity."""

    rule: Rule
    """With a row for each bin."""
    luminosities: Mapping[str, float]

    counts_events: ClassVar[bool] = True

    def prepared(self, form: Form, likely: Array, possible: Array) -> Self:
        theory = super().prepared(form, likely, possible)
        integral, bins = theory.integral(form, *self.luminosities), len(self.rule.limits)
        prepared = integral.prepared(likely, possible, integral.detail, SPARE_PANELS + bins)
        return replace(theory, rule=prepared.rule)

    def integral(self, form: Form, *names: str) -> Integral:
        def integrand(at: Rule) -> list[Node]:
            scope = self.scope(form, {"x": at.nodes})
            return [spread(scope(name), len(at.nodes)) for name in names]

        is_nested = self.pointwise_kinematics is None
        return Integral(self.rule, integrand, search=0 if is_nested else DETAIL)

    def integrals(self, form: Form) -> dict[str, Integral]:
        bins = {f"a bin's integral of {n}": self.integral(form, n) for n in self.luminosities}
        return super().integrals(form) | bins

    def _fitted_place(self, rows: Array) -> Place:
        return {"x": self.rule.nodes}

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        return self.integral(form, name).values()[0] * self.luminosities[name]
