"""The kinds of observable that a user writes: formulas, integrals and matrices."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError, Key
from pdfunc.model.data.points import OWN_ROW, OWN_ROWS, POSITIONS
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.functions import x_first
from pdfunc.model.scope import Place, Scope, numbers, once_each, size_of
from pdfunc.model.theories.rules import RuleKey, Rules
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import DETAIL, Integral
from pdfunc.numerics.low_rank import factored
from pdfunc.numerics.quadrature import Rule

_SKETCH = np.linspace(0.02, 0.98, 25)[:, None]
_OPEN_SKETCH = 0.2  # the share left out toward an infinite limit

Found = dict[RuleKey, Integral]


@dataclass(frozen=True)
class ObservableScope(Scope):
    """Its `definitions` are the observables, and the PDFs are given by `form`."""

    form: Form
    pdf_variables: Mapping[str, tuple[str, ...]]
    rules: Rules
    found: Found = field(default_factory=dict)
    """Gathers the integrals that were needed."""
    is_checked: bool = False
    """Whether an integral is NaN where it is not accurate. Fitted ones are checked afterwards."""
    shares_points: bool = False

    def defined(self, name: str) -> Node:
        """Inside its own definition, an observable's name is that of a PDF."""
        if name not in self.pdf_variables:
            return self.evaluated(self.definitions[name])
        others = {key: each for key, each in self.definitions.items() if key != name}
        return replace(self, definitions=others).evaluated(self.definitions[name])

    def evaluated(self, observable: "Observable") -> Node:
        return observable.evaluate(self)

    def given(self, name: str) -> Any:
        if name not in self.pdf_variables:
            return super().given(name)
        used = self.pdf_variables[name]
        if self.shares_points:
            return once_each(partial(self.form.on, name), self.place, used)
        return self.form.on(name, {variable: self.place[variable] for variable in used})


def by_label(scopes: Iterable[ObservableScope]) -> dict[str, Integral]:
    """The integrals that they needed, by what a message calls them."""
    named: dict[str, Integral] = {}
    for scope in scopes:
        for (label, *_), integral in scope.found.items():
            named[f"{label!s} ({len(named) + 1})" if label in named else str(label)] = integral
    return named


class Observable(ABC):
    """A new kind is a subclass, and an entry in the config's table of observables."""

    if TYPE_CHECKING:  # a subclass may make it a field or a property

        @property
        def variables(self) -> tuple[str, ...]:
            """The columns of the data that it needs."""

    @property
    def names(self) -> list[str]:
        """Those that it uses at its own points."""
        return []

    @property
    def uses(self) -> list[str]:
        """Those that it uses anywhere."""
        return []

    @property
    def is_pointwise(self) -> bool:
        """Whether it takes the PDFs at its own points only."""
        return False

    @property
    def can_predict(self) -> bool:
        """As for a `Theory`."""
        return True

    @abstractmethod
    def evaluate(self, scope: ObservableScope) -> Node:
        """One entry, or one for each point of `scope.place`."""

    def sketch(self, scope: ObservableScope) -> Node:
        """Ask `scope` for the PDFs at typical arguments. What is returned does not matter."""
        return self.evaluate(scope)

    @property
    def innermost(self) -> "Observable":
        """What stands inside all its integrals."""
        return self

    def around(self, innermost: "Observable") -> "Observable":
        """The same integrals of something else."""
        return innermost


@dataclass(frozen=True)
class FormulaObservable(Observable):
    expression: Expression

    @property
    def variables(self) -> tuple[str, ...]:
        return self.expression.variables

    @property
    def names(self) -> list[str]:
        return self.expression.names

    @property
    def uses(self) -> list[str]:
        return self.expression.uses

    @property
    def is_pointwise(self) -> bool:
        return not self.expression.called

    def evaluate(self, scope: ObservableScope) -> Node:
        return self.expression.evaluate(scope)


@dataclass(frozen=True)
class IntegralObservable(Observable):
    key: Key
    """Its place in the `model` block."""
    integrand: Observable
    variable: str
    limits: tuple[Expression, Expression]
    is_nested: bool = False
    """Whether the integrand holds further integrals."""

    @property
    def variables(self) -> tuple[str, ...]:
        inner = (name for name in self.integrand.variables if name != self.variable)
        return x_first([*inner, *(name for each in self.limits for name in each.variables)])

    @property
    def uses(self) -> list[str]:
        return [*self.integrand.uses, *(name for each in self.limits for name in each.uses)]

    @property
    def innermost(self) -> Observable:
        return self.integrand.innermost

    def around(self, innermost: Observable) -> Observable:
        return replace(self, integrand=self.integrand.around(innermost))

    def evaluate(self, scope: ObservableScope) -> Node:
        return once_each(lambda place: self._at(scope.at(place)), scope.place, self.variables)

    def _at(self, scope: ObservableScope) -> Node:
        if scope.form is not scope.rules.form:  # its rule cannot be chosen for moving arguments
            scope = scope.at({name: numbers(scope.place, name) for name in scope.place})
        low, high = self._limits(scope)
        signs = (high > low).astype(float) - (high < low)
        if not len(rows := np.flatnonzero(signs)):
            return graph.constant(signs)
        limits = np.sort([low[rows], high[rows]], axis=0)

        def build(form: Form, rules: Rules, found: Found | None = None) -> Integral:
            """Inner integrals count as `found` only at the nodes of the rule that is kept."""
            inside = replace(scope, form=form, parameters=form.parameters, rules=rules)
            inside = replace(inside, found={} if found is None else found, shares_points=True)
            return self._integral(inside, rows, limits)

        label = f"the integral over {self.variable} in {'.'.join(map(str, self.key))}"
        known = map(graph.constant, [*limits, *scope.place.values()])
        key: RuleKey = (label, *(each.digest for each in known))
        integral = scope.rules.integral(build, scope.form, key, is_strict=scope.is_checked)
        kept = replace(integral, integrand=build(scope.form, scope.rules, scope.found).integrand)
        (node,) = kept.checked() if scope.is_checked else map(factored, kept.values())
        scope.found[key] = integral
        return graph.take(node, np.maximum(np.cumsum(signs != 0) - 1, 0)) * _shortest(signs)

    def _integral(self, scope: ObservableScope, rows: Array, limits: Array) -> Integral:
        def integrand(at: Rule) -> list[Node]:
            return [self.integrand.evaluate(scope.repeated(rows[at.rows], self.variable, at.nodes))]

        search = 0 if self.is_nested else 8 * DETAIL
        return Integral(Rule.plain(*limits), integrand, 0, True, self.variable, search)

    def _limits(self, scope: ObservableScope) -> Array:
        limits = [each.evaluate(scope) for each in self.limits]
        key = (*self.key, self.variable)
        if not all(each.is_constant for each in limits):
            message = "a limit cannot depend on a free parameter or a PDF; change the variable"
            raise InputError(message, key)
        found = np.array([graph.spread(each, size_of(scope.place)).payload for each in limits])
        if len(bad := np.flatnonzero(np.isnan(found).any(axis=0))):
            place = ", ".join(f"{v} = {numbers(scope.place, v)[bad[0]]:g}" for v in scope.place)
            raise InputError(f"a limit is not a number at {place}; correct it, or cut", key)
        return found

    def sketch(self, scope: ObservableScope) -> Node:
        limits = np.sort(self._limits(scope), axis=0)
        rows = np.flatnonzero(limits[0] < limits[1])
        if len(rows):
            left, right = _OPEN_SKETCH * np.isinf(limits[:, rows])
            nodes = Rule.plain(*limits[:, rows]).position(left + (1 - left - right) * _SKETCH)
            self.integrand.sketch(
                scope.repeated(np.tile(rows, len(_SKETCH)), self.variable, nodes.ravel())
            )
        return graph.ONE


def _shortest(signs: Array) -> Array:
    return signs[:1] if (signs == signs[0]).all() else signs


@dataclass(frozen=True)
class MatrixObservable(Observable):
    key: Key
    matrix: Array
    """[row before cuts, node]"""
    of: Expression
    nodes: Place

    @property
    def variables(self) -> tuple[str, ...]:
        return POSITIONS

    @property
    def uses(self) -> list[str]:
        return self.of.uses

    def evaluate(self, scope: ObservableScope) -> Node:
        rows = self.matrix[self._rows({name: numbers(scope.place, name) for name in POSITIONS})]
        used = rows.any(axis=0)  # a PDF may be infinite at a node that has no weight
        if not used.any():
            return graph.constant(np.zeros(len(rows)))
        inside = scope.at({name: each[used] for name, each in self.nodes.items()})
        return factored(graph.linear([(rows[:, used], self.of.evaluate(inside))]))

    def _rows(self, place: Mapping[str, Array]) -> Array:
        """In a file with several sets or observables, it may cover all rows or only its own."""
        is_whole, is_own = (place[key] == len(self.matrix) for key in ("rows", OWN_ROWS))
        if not (is_whole | is_own).all():
            count = int(place[OWN_ROWS][~(is_whole | is_own)][0])
            cure = "transpose it" if count == self.matrix.shape[1] else "they must be equal"
            raise InputError(
                f"has {len(self.matrix)} rows, and its data set has {count} before cuts; {cure}",
                (*self.key, "matrix"),
            )
        return np.where(is_whole, place["row"], place[OWN_ROW]).astype(int)
