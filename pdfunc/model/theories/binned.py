"""Numbers of events in bins of x."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.theories.expressions import ExpressionTheory
from pdfunc.numerics.graph import Node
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
        integral, bins = self.integral(form, *self.luminosities), len(self.rule.limits)
        prepared = integral.prepared(likely, possible, DETAIL // bins, SPARE_PANELS + bins)
        return replace(self, rule=prepared.rule)

    def integral(self, form: Form, *names: str) -> Integral:
        return Integral(
            self.rule, lambda at: [self.observable(form, name, {"x": at.nodes}) for name in names]
        )

    def integrals(self, form: Form) -> dict[str, Integral]:
        return {f"a bin's integral of {n}": self.integral(form, n) for n in self.luminosities}

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        return self.integral(form, name).values()[0] * self.luminosities[name]
