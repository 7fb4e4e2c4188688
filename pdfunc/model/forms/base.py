"""Forms: from parameters to PDFs at any x."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pdfunc.arrays import Array
from pdfunc.model.expressions import Expression
from pdfunc.numerics.graph import Node, spread


class Form(Protocol):
    @property
    def names(self) -> tuple[str, ...]:
        """The PDFs."""

    @property
    def parameters(self) -> Mapping[str, Node]:
        """Every named parameter, free or not: a theory's expressions may use them too."""

    def at(self, name: str, x: Array) -> Node:
        """One PDF, with an entry for each x."""


def evaluate_definitions(
    name: str, definitions: Mapping[str, Expression], look_up: Callable[[str], Any]
) -> Node:
    """Evaluate one of several named expressions, which may use those before them."""
    order = list(definitions)
    needed = {name}
    for earlier in reversed(order):
        if earlier in needed:
            needed.update(definitions[earlier].names)
    done: dict[str, Node] = {}
    for each in (each for each in order if each in needed):
        done[each] = definitions[each].evaluate(lambda n: done[n] if n in done else look_up(n))
        if each == name:
            break
    return done[name]


@dataclass(frozen=True)
class ExpressionForm:
    """PDFs written as expressions of x, the parameters and each other (Eq. 27)."""

    pdfs: Mapping[str, Expression]
    """Ordered so that each uses only those before it."""
    parameters: Mapping[str, Node]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    def at(self, name: str, x: Array) -> Node:
        scope = {**self.parameters, "x": x}
        return spread(evaluate_definitions(name, self.pdfs, scope.__getitem__), len(x))
