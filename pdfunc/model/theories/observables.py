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
from pdfunc.model.scope import Place, Scope, numbers, once_each
from pdfunc.model.theories.rules import RuleKey, Rules
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import Integral
from pdfunc.numerics.low_rank import factored

Visits = dict[str, tuple["Observable", list["ObservableScope"]]]


@dataclass(frozen=True)
class ObservableScope(Scope):
    """Its `definitions` are the observables, and the PDFs are given by `form`."""

    form: Form
    pdf_variables: Mapping[str, tuple[str, ...]]
    rules: Rules
    found: dict[RuleKey, Integral] = field(default_factory=dict)
    """Gathers the integrals that were needed."""
    is_checked: bool = False
    """Whether an integral is NaN where it is not accurate. Fitted ones are checked afterwards."""
    shares_points: bool = False
    shared: Mapping[str, Integral] = field(default_factory=dict)
    """Inside an integral: an inner one's label -> the same at some points, with its rule."""
    visits: Visits | None = None
    """If given, integrals are not computed: it gathers where they are taken."""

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
