"""PDFs with parameters that linear conditions fix. They are solved for inside the graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from pdfunc.arrays import Array
from pdfunc.errors import InputError, Key
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.expressions import ExpressionForm, Formulas
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.derivatives import partial_derivatives
from pdfunc.numerics.integrals import Integral


class Unknown(NamedTuple):
    parameter: str
    condition: str
    key: Key
    """Of its condition in the `model` block."""
    is_zero: bool
    """Whether the condition is that something is 0."""


class Conditions(ABC):
    """Equations that are linear in the unknowns. Each `form` holds those as placeholders."""

    expects_power_laws: ClassVar[bool] = False

    @property
    @abstractmethod
    def unknowns(self) -> list[Unknown]:
        """One for each equation."""

    @abstractmethod
    def rows(self, form: Form, symbols: Mapping[str, Node]) -> list[list[Node]]:
        """For each equation, what stands beside each of all the `symbols`, then the rest."""

    @abstractmethod
    def integrals(self, form: Form, symbols: Mapping[str, Node]) -> dict[str, Integral]: ...

    @abstractmethod
    def prepared(
        self, form: Form, symbols: Mapping[str, Node], likely: Array, possible: Array
    ) -> Self: ...

    def for_network(self, step: float) -> Self:
        return self


@dataclass(frozen=True)
class ConstrainedForm(Formulas):
    given: Mapping[str, Node]
    conditions: tuple[Conditions, ...]

    @property
    def _unknowns(self) -> list[Unknown]:
        return [unknown for each in self.conditions for unknown in each.unknowns]

    @property
    def solved(self) -> dict[str, str]:
        return {each.parameter: each.condition for each in self._unknowns}

    @property
    def vanishing(self) -> frozenset[str]:
        return frozenset(each.parameter for each in self._unknowns if each.is_zero)

    @property
    def expects_power_laws(self) -> bool:
        return any(each.expects_power_laws for each in self.conditions)

    @property
    def _open(self) -> tuple[Form, Mapping[str, Node]]:
        symbols = {name: graph.placeholder(("unknown", name), 1) for name in self.solved}
        return ExpressionForm(self.pdfs, {**self.given, **symbols}), symbols

    def integrals(self) -> dict[str, Integral]:
        return {k: v for each in self.conditions for k, v in each.integrals(*self._open).items()}

    def prepared(self, likely: Array, possible: Array) -> Self:
        conditions = (each.prepared(*self._open, likely, possible) for each in self.conditions)
        return replace(self, conditions=tuple(conditions))

    def redefined(
        self, definitions: Mapping[str, Any], parameters: Mapping[str, Node], step: float | None
    ) -> Form:
        given = {**self.given, **parameters}
        if step is None:
            return ExpressionForm(definitions, dict.fromkeys(self.solved, graph.ONE) | given)
        conditions = tuple(each.for_network(step) for each in self.conditions)
        return ConstrainedForm(definitions, given, conditions)

    @cached_property
    def parameters(self) -> Mapping[str, Node]:
        """The solved ones are NaN where an integral diverges."""
        rows = [row for each in self.conditions for row in each.rows(*self._open)]
        solution = _eliminate(rows, self._unknowns)
        return {**self.given, **dict(zip(self.solved, solution, strict=True))}


def linear_parts(node: Node, symbols: Mapping[str, Node], key: Key) -> list[Node]:
    """What multiplies each symbol, then the rest."""
    slopes = partial_derivatives(node)
    parts = [slopes.get(symbol, graph.ZERO) for symbol in symbols.values()]
    left = set(graph.walk([*parts, *(leaf for leaf in slopes if leaf.arguments)]))
    for name, symbol in symbols.items():
        if symbol in left:
            raise InputError(f"{name} must enter the PDFs linearly, as a normalisation does", key)
    return [*parts, graph.substitute(node, dict.fromkeys(symbols.values(), graph.ZERO))]


def _eliminate(rows: list[list[Node]], unknowns: list[Unknown]) -> list[Node]:
    """Gauss-Jordan for rows @ (*solution, 1) = 0. Most entries are zero by construction."""
    for column, unknown in enumerate(unknowns):
        usable = [i for i in range(column, len(rows)) if rows[i][column] != graph.ZERO]
        if not usable:
            message = "its parameter does not change this integral or value; name one that does"
            raise InputError(message, unknown.key)
        pivot = rows.pop(usable[0])
        pivot = [entry / pivot[column] for entry in pivot]
        rows = [[a - row[column] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows.insert(column, pivot)
    return [-row[-1] for row in rows]
