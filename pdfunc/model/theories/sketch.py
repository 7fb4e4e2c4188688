"""Where observables take the PDFs: for the ranges of bands, and of networks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.scope import Place, size_of, values_of
from pdfunc.model.theories.observables import Observable, ObservableScope
from pdfunc.model.theories.rules import Rules, StandIn
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node


@dataclass(frozen=True)
class _Recorder(Form):
    """Notes where its PDFs are asked for."""

    names: tuple[str, ...]
    parameters: Mapping[str, Node]
    asked: dict[str, list[Place]] = field(default_factory=dict)

    def at(self, name: str, x: Array) -> Node:
        return self.on(name, {"x": x})

    def on(self, name: str, place: Place) -> Node:
        columns = np.broadcast_arrays(*place.values())
        self.asked.setdefault(name, []).append(dict(zip(place, columns, strict=True)))
        return graph.constant(np.ones(size_of(place)))


@dataclass(frozen=True)
class _SketchScope(ObservableScope):
    def evaluated(self, observable: Observable) -> Node:
        return observable.sketch(self)


@dataclass(frozen=True)
class Sketch:
    """Some of the `observables`, each at its place, with the parameters of one `member`."""

    observables: Mapping[str, Observable]
    places: Mapping[str, Place]
    pdf_variables: Mapping[str, tuple[str, ...]]
    parameters: Mapping[str, Node]
    member: Array

    @cached_property
    def _values(self) -> dict[str, Node]:
        known = {graph.parameter(p): graph.constant(v) for p, v in enumerate(self.member)}
        return {name: graph.substitute(node, known) for name, node in self.parameters.items()}

    @cached_property
    def reach(self) -> Mapping[str, Place]:
        recorder = _Recorder(tuple(self.pdf_variables), self._values)
        for name, place in self.places.items():
            given = self.observables, self._values, place
            _SketchScope(*given, recorder, self.pdf_variables, Rules())(name)
        return {
            name: {each: np.concatenate([place[each] for place in places]) for each in places[0]}
            for name, places in recorder.asked.items()
        }

    def stand_in(self) -> Form:
        found = {v: values_of(v, self.reach.values()) for each in self.reach.values() for v in each}
        ranges = {name: (each.min(), each.max()) for name, each in found.items() if len(each)}
        return StandIn(tuple(self.pdf_variables), self._values, ranges)
