"""Everything that gets a band: observables at the data's points, PDFs, and derived quantities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.labels import as_columns
from pdfunc.model.qcd.luminosity import MASS, Luminosity
from pdfunc.model.scope import Place, mesh, numbers, size_of
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import DETAIL, NETWORK_ACCURACY, NO_PARAMETERS, Integral
from pdfunc.numerics.quadrature import Rule


@dataclass(frozen=True)
class Derived:
    """An expression of the variables, PDFs and parameters, or its integral by `rule`."""

    expression: Expression
    rule: Rule | None = None
    """It has one row, which serves every point."""
    evolves: bool = False
    """Whether it gets bands at every scale, and not only at the first."""
    over: str = "x"
    is_nested: bool = False
    """Whether it is made of integrals that have variables."""

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(v for v in self.expression.variables if self.rule is None or v != self.over)


class Curve(NamedTuple):
    name: str
    role: str
    place: Mapping[str, Array]
    """Its variables at each point; none for a single number."""
    scale: float | None
    node: Node

    @property
    def x(self) -> Array | None:
        return self.place.get("x")


@dataclass(frozen=True)
class Quantities:
    """The rows of a band: one for each data point, then the curves on the grid."""

    x: Array
    scales: tuple[float | None, ...] = (None,)
    derived: Mapping[str, Derived] = field(default_factory=dict)
    further_axes: Mapping[str, Array] = field(default_factory=dict)
    """The grid in each variable besides x."""
    luminosities: Mapping[str, Luminosity] = field(default_factory=dict)
    correlations: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """These get no band, but a table of their own."""

    def variables(self, theory: Theory, form: Form, name: str) -> tuple[str, ...]:
        """Those of a PDF, parameter or derived quantity."""
        if name in self.derived:
            return self.derived[name].variables
        if name in self.luminosities:
            return (MASS,)
        return () if name in form.parameters else theory.variables(name)

    def grid(self, variables: tuple[str, ...]) -> dict[str, Array]:
        return mesh({v: self.x if v == "x" else self.further_axes[v] for v in variables})

    def on_grid(
        self, theory: Theory, form: Form, name: str, x: Array | Place, scale: float | None
    ) -> Node:
        """A PDF, parameter or derived quantity; one entry if it has no variable.

        `x` maps its `variables` to their values, or is the values of x.
        """
        place = x if isinstance(x, Mapping) else {"x": x}
        if name in form.parameters:
            return form.parameters[name]
        if name in self.luminosities:
            return self.luminosities[name].at(numbers(place, MASS), partial(theory.pdf, form))
        if name not in self.derived:
            return theory.pdf_at(form, name, place, scale)
        place = {variable: place[variable] for variable in self.derived[name].variables}
        if self.derived[name].rule is not None:
            return _accurate(self._integral(theory, form, name, place, scale), form.has_kinks)
        return graph.spread(self._expression(theory, form, name, place, scale), size_of(place))

    def _expression(
        self, theory: Theory, form: Form, name: str, place: Place, scale: float | None
    ) -> Node:
        def look_up(used: str, changes: Place | None = None) -> Any:
            if used in place:
                return place[used]
            return self.on_grid(theory, form, used, {**place, **(changes or {})}, scale)

        return self.derived[name].expression.evaluate(look_up)

    def _integral(
        self, theory: Theory, form: Form, name: str, place: Place, *scales: float | None
    ) -> Integral:
        derived = self.derived[name]
        assert derived.rule is not None

        def integrand(at: Rule) -> list[Node]:
            inside = {v: numbers(place, v)[at.rows] for v in place} | {derived.over: at.nodes}
            return [self._expression(theory, form, name, inside, scale) for scale in scales]

        rule = derived.rule.repeated(np.zeros(size_of(place), int)) if place else derived.rule
        search = 0 if derived.is_nested else DETAIL
        return Integral(rule, integrand, 0, bool(place), derived.over, search)

    def _banded_integral(self, theory: Theory, form: Form, name: str) -> Integral:
        place = self.grid(self.derived[name].variables)
        return self._integral(theory, form, name, place, *self._scales_of(name))

    def _scales_of(self, name: str) -> tuple[float | None, ...]:
        return self.scales if self.derived[name].evolves else self.scales[:1]

    def integrals(self, theory: Theory, form: Form) -> Iterator[tuple[str, Integral]]:
        for name, each in self.derived.items():
            if each.rule is not None:
                yield name, self._banded_integral(theory, form, name)

    @property
    def panels(self) -> int:
        return sum(len(each.rule or ()) for each in self.derived.values())

    def probed(
        self,
        theory: Theory,
        form: Form,
        members: Array,
        detail: int | None = None,
        most: int | None = None,
    ) -> tuple["Quantities", dict[str, str]]:
        """With rules refined for `members`; and what is wrong with those that cannot be."""
        result, faults = self, {}
        for name, _ in self.integrals(theory, form):
            integral = result._banded_integral(theory, form, name)
            rows = len(integral.rule.limits)
            rule, fault = integral.probed(members, detail, most and most * rows)
            refined = {name: replace(self.derived[name], rule=rule.repeated(np.zeros(1, int)))}
            result = replace(result, derived={**result.derived, **refined})
            if fault:
                faults[name] = fault
        return result, faults

    def curves(self, theory: Theory, form: Form) -> Iterator[Curve]:
        yield from self._at_scales(theory, form)
        for name in self.luminosities:
            place = self.grid((MASS,))
            yield Curve(name, "derived", place, None, self.on_grid(theory, form, name, place, None))

    def _at_scales(self, theory: Theory, form: Form) -> Iterator[Curve]:
        for scale in self.scales:
            roles = dict.fromkeys(theory.banded(form, scale), "pdf") | {
                name: "derived" for name in self.derived if scale in self._scales_of(name)
            }
            for name, role in roles.items():
                place = self.grid(self.variables(theory, form, name))
                node = self.on_grid(theory, form, name, place, scale)
                follows_mass = self.luminosities and place.keys() == {MASS}
                yield Curve(name, role, place, None if follows_mass else scale, node)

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
        for name in dict.fromkeys(data.observables.tolist()):
            points |= as_columns({v: data.kinematics[v] for v in theory.columns(name)})
        curves = [
            {"quantity": curve.name, "role": curve.role, "Q2": curve.scale}
            | as_columns(curve.place)
            for curve in self.curves(theory, form)
        ]
        return stack_tables([points, *curves])


def _accurate(integral: Integral, has_kinks: bool) -> Node:
    """NaN where the rule is not good enough. For a known function it is refined at once."""
    (node,) = integral.checked()
    if node.is_constant:
        rule, fault = integral.probed(NO_PARAMETERS)
        return node * np.nan if fault else replace(integral, rule=rule).checked()[0]
    if has_kinks or any(each.operation == "placeholder" for each in graph.walk([node])):
        (low, high), rows = integral.rule.limits[0], len(integral.rule.limits)
        if rows == 1 and integral.search:
            rule, _ = Rule.graded(low, high, depth=5).finer(32)
        else:  # the nodes of nested integrals multiply
            rule = Rule.graded(low, high, depth=3).repeated(np.zeros(rows, int))
        return replace(integral, rule=rule, accuracy=NETWORK_ACCURACY).checked()[0]
    return node
