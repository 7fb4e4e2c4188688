"""Everything that gets a band: observables at the data's points, PDFs, and derived quantities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import DETAIL, NO_PARAMETERS, Integral
from pdfunc.numerics.quadrature import Rule

NETWORK_ACCURACY = 1e-4  # a network's rule cannot be refined for its kinks


@dataclass(frozen=True)
class Derived:
    """An expression of x, PDFs and parameters, or its integral by `rule`."""

    expression: Expression
    rule: Rule | None = None
    evolves: bool = False
    """Whether it gets bands at every scale, and not only at the first."""


class Curve(NamedTuple):
    name: str
    role: str
    x: Array | None
    """None for a single number."""
    scale: float | None
    node: Node


@dataclass(frozen=True)
class Quantities:
    """The rows of a band: one for each data point, then the curves on the grid."""

    x: Array
    scales: tuple[float | None, ...] = (None,)
    derived: Mapping[str, Derived] = field(default_factory=dict)

    def on_grid(self, theory: Theory, form: Form, name: str, x: Array, scale: float | None) -> Node:
        """A PDF, parameter or derived quantity at `x`; one entry if x does not enter."""
        if name in self.derived:
            if self.derived[name].rule is not None:
                return _accurate(self._integral(theory, form, name, scale))
            return self._expression(theory, form, name, x, scale)
        if name == "x":
            return graph.constant(x)
        return (
            form.parameters[name] if name in form.parameters else theory.pdf(form, name, x, scale)
        )

    def _expression(
        self, theory: Theory, form: Form, name: str, x: Array, scale: float | None
    ) -> Node:
        expression = self.derived[name].expression
        return expression.evaluate(lambda used: self.on_grid(theory, form, used, x, scale))

    def _integral(self, theory: Theory, form: Form, name: str, *scales: float | None) -> Integral:
        rule = self.derived[name].rule
        assert rule is not None
        return Integral(
            rule, lambda at: [self._expression(theory, form, name, at.nodes, s) for s in scales]
        )

    def _scales_of(self, name: str) -> tuple[float | None, ...]:
        return self.scales if self.derived[name].evolves else self.scales[:1]

    def integrals(self, theory: Theory, form: Form) -> Iterator[tuple[str, Integral]]:
        for name, each in self.derived.items():
            if each.rule is not None:
                yield name, self._integral(theory, form, name, *self._scales_of(name))

    @property
    def panels(self) -> int:
        return sum(len(each.rule or ()) for each in self.derived.values())

    def probed(
        self, theory: Theory, form: Form, members: Array, detail: int = DETAIL, **limit: int
    ) -> tuple["Quantities", dict[str, str]]:
        """With rules refined for `members`; and what is wrong with those that cannot be."""
        result, faults = self, {}
        for name, _ in self.integrals(theory, form):
            integral = result._integral(theory, form, name, *self._scales_of(name))
            rule, fault = integral.probed(members, detail, **limit)
            refined = {name: replace(self.derived[name], rule=rule)}
            result = replace(result, derived={**result.derived, **refined})
            if fault:
                faults[name] = fault
        return result, faults

    def curves(self, theory: Theory, form: Form) -> Iterator[Curve]:
        for scale in self.scales:
            roles = dict.fromkeys(theory.banded(form, scale), "pdf") | {
                name: "derived" for name in self.derived if scale in self._scales_of(name)
            }
            for name, role in roles.items():
                node = self.on_grid(theory, form, name, self.x, scale)
                is_number = role == "derived" and node.size < len(self.x)
                yield Curve(name, role, None if is_number else self.x, scale, node)

    def node(self, theory: Theory, form: Form) -> Node:
        curves = [curve.node for curve in self.curves(theory, form)]
        return graph.concatenate([theory.predict(form), *curves])

    def labels(self, theory: Theory, form: Form, data: Data) -> Table:
        """The columns that say what each row is."""
        point = np.zeros(len(data), int)
        for name in data.dataset_names:
            rows = data.datasets == name
            point[rows] = np.arange(rows.sum())
        points = {
            "quantity": data.observables,
            "role": "observable",
            "dataset": data.datasets,
            "point": point,
            "x": data.kinematics["x"],
            "Q2": data.kinematics.get("Q2"),
        }
        curves = [
            {"quantity": curve.name, "role": curve.role, "x": curve.x, "Q2": curve.scale}
            for curve in self.curves(theory, form)
        ]
        return stack_tables([points, *curves])


def _accurate(integral: Integral) -> Node:
    """NaN where the rule is not good enough. For a known function it is refined at once."""
    (node,) = integral.checked()
    if node.is_constant:
        rule, fault = integral.probed(NO_PARAMETERS)
        return graph.constant(np.nan) if fault else replace(integral, rule=rule).checked()[0]
    if any(each.operation == "placeholder" for each in graph.walk([node])):
        low, high = integral.rule.limits[0]
        rule, _ = Rule.graded(low, high, depth=5).finer(32)
        return replace(integral, rule=rule).checked(accuracy=NETWORK_ACCURACY)[0]
    return node
