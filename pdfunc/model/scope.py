"""What the names in an expression stand for, at some values of the kinematic variables."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pdfunc.arrays import Array, distinct_rows
from pdfunc.errors import InputError
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

Place = Mapping[str, Any]
"""Variable -> an array with one entry or one for each point; a node if it depends on the fit."""


def size_of(place: Place) -> int:
    return max((each.size for each in place.values()), default=1)


def numbers(place: Place, name: str) -> Array:
    """For whatever cannot follow an argument that moves during the fit."""
    if isinstance(place[name], Node):
        raise InputError(
            f"{name} depends on a free parameter here, which only a PDF written as a formula "
            "allows; fix the parameter, or change the variable"
        )
    return np.broadcast_to(place[name], size_of(place))


def mesh(axes: Mapping[str, Array]) -> dict[str, Array]:
    """Every combination, with the last variable running fastest."""
    columns = np.meshgrid(*axes.values(), indexing="ij")
    return {name: each.ravel() for name, each in zip(axes, columns, strict=True)}


def values_of(variable: str, places: Iterable[Place]) -> Array:
    """All that one variable takes."""
    found = np.concatenate([[], *(place[variable] for place in places if variable in place)])
    return np.asarray(found[np.isfinite(found)])


def once_each(function: Callable[[Place], Node], place: Place, used: Collection[str]) -> Node:
    """`function` of the variables that it uses, computed once for points that repeat."""
    place = {name: place[name] for name in used}
    if size_of(place) == 1 or any(isinstance(each, Node) for each in place.values()):
        return function(place)
    place = {name: numbers(place, name) for name in used}
    first, numbering = distinct_rows([*place.values()])
    if 2 * len(first) > len(numbering):
        return function(place)
    node = function({name: each[first] for name, each in place.items()})
    return node if node.size == 1 else graph.take(node, numbering)


@dataclass(frozen=True)
class Scope:
    """Call it with a name, and with the arguments of a call such as q(x/z), if any."""

    definitions: Mapping[str, Any]
    """Each has `evaluate(scope)` and the `names` that it uses here, which come before it."""
    parameters: Mapping[str, Node]
    place: Place
    _done: dict[str, Node] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, name: str, changes: Place | None = None) -> Any:
        if changes:
            return self.moved(changes)(name)
        if name not in self.definitions:
            return self.given(name)
        if name not in self._done:
            # From the first, so that a long chain of definitions needs no deep recursion.
            needed = {name}
            for each in reversed([*self.definitions]):
                if each in needed and each not in self._done:
                    needed.update(self.definitions[each].names)
            for each in self.definitions:
                if each in needed and each not in self._done:
                    self._done[each] = self.defined(each)
        return self._done[name]

    def defined(self, name: str) -> Node:
        return self.definitions[name].evaluate(self)

    def given(self, name: str) -> Any:
        """Raises KeyError for a variable that the place lacks."""
        return self.parameters[name] if name in self.parameters else self.place[name]

    def at(self, place: Place) -> Self:
        return replace(self, place=place)

    def moved(self, changes: Place) -> Self:
        return self.at({**self.place, **changes})

    def selected(self, rows: Array) -> Self:
        return self.at({v: c if c.size == 1 else _taken(c, rows) for v, c in self.place.items()})

    def repeated(self, rows: Array, variable: str, nodes: Array) -> Self:
        """Inside an integral: at `nodes` of one variable, each for one of the points here."""
        return self.selected(rows).moved({variable: nodes})


def _taken(values: Array | Node, rows: Array) -> Any:
    return graph.take(values, rows) if isinstance(values, Node) else values[rows]
