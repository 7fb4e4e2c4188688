"""An observable that is an integral, perhaps of further integrals.

An inner integral keeps one linear rule wherever it is taken. So I(u nu) - I(nu) vanishes exactly
at u = 1, as a plus prescription needs, and the whole can collapse into one table.
"""

from dataclasses import dataclass, replace

import numpy as np

from pdfunc.arrays import Array, distinct_rows
from pdfunc.errors import InputError, Key
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.functions import x_first
from pdfunc.model.scope import Place, numbers, once_each, size_of
from pdfunc.model.theories.observables import Observable, ObservableScope, Visits
from pdfunc.model.theories.rules import RuleKey, Rules
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import DETAIL, Integral
from pdfunc.numerics.low_rank import collapsed, factored
from pdfunc.numerics.quadrature import Rule

_SKETCH = np.linspace(0.02, 0.98, 25)[:, None]
_OPEN_SKETCH = 0.2  # the share left out toward an infinite limit
_OUTER_PROBED, _INNER_PROBED = 6, 24  # points at which the rules of nested integrals are chosen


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

    @property
    def _label(self) -> str:
        return f"the integral over {self.variable} in {'.'.join(map(str, self.key))}"

    @property
    def _has_one_range(self) -> bool:
        return not any(each.variables for each in self.limits)

    def evaluate(self, scope: ObservableScope) -> Node:
        if scope.visits is not None:
            own = scope.at({name: scope.place[name] for name in self.variables})
            if self._has_one_range and _is_known(own.place):
                scope.visits.setdefault(self._label, (self, []))[1].append(own)
            return graph.ONE
        return once_each(lambda place: self._at(scope.at(place)), scope.place, self.variables)

    def _at(self, scope: ObservableScope) -> Node:
        if scope.form is not scope.rules.form:  # its rule cannot be chosen for moving arguments
            scope = scope.at({name: numbers(scope.place, name) for name in scope.place})
        low, high = self._limits(scope)
        signs = (high > low).astype(float) - (high < low)
        if not len(rows := np.flatnonzero(signs)):
            return graph.constant(signs)
        scope = scope.selected(rows)
        node = self._inner(scope) if self._label in scope.shared else self._outer(scope)
        return graph.take(node, np.maximum(np.cumsum(signs != 0) - 1, 0)) * _shortest(signs)

    def _outer(self, scope: ObservableScope) -> Node:
        is_table = self.is_nested and self._has_one_range
        chosen = self._chosen(scope, is_table, _OUTER_PROBED if is_table else None)
        integral = self._integral(self._inside(scope), chosen)
        (node,) = integral.checked() if scope.is_checked else integral.values()
        scope.found[self._key(scope)] = self._integral(
            self._inside(replace(scope, found={})), chosen
        )
        if scope.is_checked or node.is_constant:
            return node
        return factored(collapsed(node) if self.is_nested else node)

    def _inner(self, scope: ObservableScope) -> Node:
        shared, few = scope.shared[self._label], _some(scope, _INNER_PROBED)
        (node,) = self._integral(replace(scope, shared={}), shared).values()
        sample = self._integral(replace(few, shared={}, found={}), shared)
        scope.found[(*self._key(few), "inner")] = sample
        if not scope.is_checked:
            return node
        total = graph.linear([(np.ones((1, size_of(few.place))), sample.checked()[0])])
        return node + (total - total)  # NaN if the rule is not good enough

    def _chosen(self, scope: ObservableScope, is_linear: bool, most: int | None) -> Integral:
        """With a rule that serves all points, or else `most` of them that have one range."""
        few = _some(scope, most) if most else scope

        def build(form: Form, rules: Rules) -> Integral:
            other = replace(scope, form=form, parameters=form.parameters, rules=rules, found={})
            start = self._integral(self._inside(other).at(few.place))
            return replace(start, rule=replace(start.rule, is_linear=is_linear))

        key = (*self._key(few), str(is_linear))
        return scope.rules.integral(build, scope.form, key, is_strict=scope.is_checked)

    def _inside(self, scope: ObservableScope) -> ObservableScope:
        """For the integrand, with a rule for each inner integral that has one range."""
        scope = replace(scope, shares_points=True, shared={})
        if not self.is_nested:
            return scope
        visits: Visits = {}
        few = _some(scope, _INNER_PROBED)
        rule, _ = self._integral(few).rule.divided(4)
        ends = rule.refined(graded_below=1 / 4, halve=False)
        self._integral(replace(few, visits=visits)).integrand(ends)
        shared = {}
        for label, (inner, scopes) in visits.items():
            assert isinstance(inner, IntegralObservable)
            place = {
                v: np.concatenate([numbers(s.place, v) for s in scopes]) for v in inner.variables
            }
            together = replace(scopes[0], place=place, visits=None)
            shared[label] = inner._chosen(_some(together, _INNER_PROBED), True, None)
        return replace(scope, shared=shared)

    def _integral(self, scope: ObservableScope, like: Integral | None = None) -> Integral:
        """With one panel for each point, or else the rule of `like`."""

        def integrand(at: Rule) -> list[Node]:
            return [self.integrand.evaluate(scope.repeated(at.rows, self.variable, at.nodes))]

        rule = Rule.plain(*np.sort(self._limits(scope), axis=0))
        if like is None:
            search = 0 if self.is_nested else 8 * DETAIL
            return Integral(rule, integrand, 0, True, self.variable, search)
        if len(like.rule.limits) != len(rule.limits):
            like = replace(like, rule=like.rule.repeated(np.zeros(len(rule.limits), int)))
        return replace(like, integrand=integrand)

    def _key(self, scope: ObservableScope) -> RuleKey:
        known = map(graph.constant, [*self._limits(scope), *scope.place.values()])
        return (self._label, *(each.digest for each in known))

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


def _is_known(place: Place) -> bool:
    return not any(isinstance(each, Node) for each in place.values())


def _some(scope: ObservableScope, count: int) -> ObservableScope:
    """At about `count` of its points: those with an extreme value, and others between."""
    if (size := size_of(scope.place)) <= count:
        return scope
    rows, extremes = np.arange(size), []
    if _is_known(scope.place):
        columns = [numbers(scope.place, name) for name in scope.place]
        rows, _ = distinct_rows(columns)
        extremes = [row for each in columns for row in (each.argmin(), each.argmax())]
    between = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
    return scope.selected(np.unique([*between, *extremes]))
