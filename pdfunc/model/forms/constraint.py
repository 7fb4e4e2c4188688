"""A user's condition on the PDFs: an integral, or a value, equals a number."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pdfunc.arrays import Array
from pdfunc.errors import Key
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.constrained import Conditions, Unknown, linear_parts
from pdfunc.model.theories.observables import Observable, ObservableScope, by_label
from pdfunc.model.theories.rules import Rules
from pdfunc.model.theories.sketch import Sketch
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import Integral


@dataclass(frozen=True)
class _Part(Observable):
    """One of the `linear_parts` of an integrand. Each is integrated by its own rule."""

    whole: Observable
    symbols: Mapping[str, Node]
    index: int
    key: Key

    @property
    def variables(self) -> tuple[str, ...]:
        return self.whole.variables

    def evaluate(self, scope: ObservableScope) -> Node:
        node = self.whole.evaluate(replace(scope, shares_points=False))
        if not self.symbols.items() <= scope.parameters.items():
            return node  # for a stand-in, whose rule serves every part
        return linear_parts(node, self.symbols, self.key)[self.index]


@dataclass(frozen=True)
class Constraint(Conditions):
    parameter: str
    left: Observable
    right: Expression
    rules: tuple[Rules, ...] = ()
    """For each linear part, once it is prepared."""

    @property
    def _key(self) -> Key:
        return ("constraints", self.parameter)

    @property
    def unknowns(self) -> list[Unknown]:
        return [Unknown(self.parameter, "constraint", self._key, self.right.postfix == (0,))]

    def prepared(
        self, form: Form, symbols: Mapping[str, Node], likely: Array, possible: Array
    ) -> Self:
        parameters = {**form.parameters, **dict.fromkeys(symbols, graph.ONE)}
        sketch = Sketch({"": self.left}, {"": {}}, _variables(form), parameters, likely[0])
        rules = (Rules(form, likely, possible, sketch.stand_in) for _ in range(len(symbols) + 1))
        return replace(self, rules=tuple(rules))

    def _scopes(self, form: Form, symbols: Mapping[str, Node]) -> list[ObservableScope]:
        """Before it is prepared, an integral is NaN unless one panel is enough."""
        if self.rules and (own := self.rules[0].form) and own == form:
            form = own
        return [
            ObservableScope(
                {}, form.parameters, {}, form, _variables(form), rules, is_checked=not self.rules
            )
            for rules in self.rules or [Rules() for _ in range(len(symbols) + 1)]
        ]

    def _left(self, scopes: list[ObservableScope], symbols: Mapping[str, Node]) -> list[Node]:
        return [
            self.left.around(_Part(self.left.innermost, symbols, index, self._key)).evaluate(scope)
            for index, scope in enumerate(scopes)
        ]

    def rows(self, form: Form, symbols: Mapping[str, Node]) -> list[list[Node]]:
        scopes = self._scopes(form, symbols)
        right = linear_parts(self.right.evaluate(scopes[0]), symbols, self._key)
        return [[a - b for a, b in zip(self._left(scopes, symbols), right, strict=True)]]

    def integrals(self, form: Form, symbols: Mapping[str, Node]) -> dict[str, Integral]:
        self._left(scopes := self._scopes(form, symbols), symbols)
        return by_label(scopes)


def _variables(form: Form) -> dict[str, tuple[str, ...]]:
    return {name: form.variables(name) for name in form.names}
