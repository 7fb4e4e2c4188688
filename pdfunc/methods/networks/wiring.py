"""What a network's outputs stand for: PDFs inside the theory (Eq. 30), or the observables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.data import Data
from pdfunc.model.form import Form
from pdfunc.model.model import Model
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

UNKNOWN = graph.constant(np.nan)


class Leaf(NamedTuple):
    """A placeholder's name: an output at inputs[point, column], or a parameter, which has none."""

    name: str
    inputs: Array | None = None


def output(name: str, inputs: Array) -> Node:
    return graph.placeholder(Leaf(name, np.array(inputs, float)), len(inputs))


def leaves(*nodes: Node) -> dict[Node, Leaf]:
    found = (node for node in graph.walk(nodes) if node.operation == "placeholder")
    return {node: Leaf(*node.payload) for node in found}


@dataclass(frozen=True)
class _Output:
    """Takes the place of a PDF's expression. Without a name, it is a PDF that nothing fits."""

    name: str | None
    names: tuple[str, ...] = ("x",)

    def evaluate(self, look_up: Callable[[str], Any]) -> Node:
        return output(self.name, look_up("x")[:, None]) if self.name else UNKNOWN


def network_form(model: Model, outputs: tuple[str, ...], extras: tuple[str, ...]) -> Form:
    """The model's form, with networks for the PDFs that have free parameters.

    Any other PDF keeps its expression, so relations between flavours still hold. Whatever is
    neither among `outputs` nor among `extras` is not fitted, and is NaN.
    """
    form: Any = model.form
    pdfs = {name: _Output(name if name in outputs else None) for name in free_pdfs(model)}
    free = {
        name: graph.placeholder(Leaf(name), 1) if name in extras else UNKNOWN
        for name in model.parameters.names
    }
    return replace(form, pdfs={**form.pdfs, **pdfs}, parameters={**form.parameters, **free})


def free_pdfs(model: Model) -> tuple[str, ...]:
    form: Any = model.form
    free = set(model.parameters.names)
    return tuple(name for name, expression in form.pdfs.items() if free & {*expression.names})


@dataclass(frozen=True)
class Wiring:
    model: Model
    data: Data
    is_direct: bool
    outputs: tuple[str, ...]
    extras: tuple[str, ...]
    """Parameters that the theory uses besides the PDFs. They are trained with the weights."""
    columns: tuple[str, ...]
    """The kinematics that the network sees; x is the first."""

    @classmethod
    def direct(cls, model: Model, data: Data) -> "Wiring":
        varying = [
            name
            for name, column in data.kinematics.items()
            if len(np.unique(column[np.isfinite(column)])) > 1 and name != "x"
        ]
        observables = tuple(dict.fromkeys(data.observables.tolist()))
        return cls(model, data, True, observables, (), ("x", *varying))

    @classmethod
    def through_theory(cls, model: Model, data: Data) -> "Wiring":
        candidates = free_pdfs(model), model.parameters.names
        predictions = model.theory.predict(network_form(model, *candidates))
        used = {leaf.name for leaf in leaves(predictions).values()}
        outputs, extras = (tuple(name for name in each if name in used) for each in candidates)
        return cls(model, data, False, outputs, extras, ("x",))

    @cached_property
    def form(self) -> Form:
        return network_form(self.model, () if self.is_direct else self.outputs, self.extras)

    @cached_property
    def kinematics(self) -> Array:
        return np.column_stack([self.data.kinematics[name] for name in self.columns])

    @cached_property
    def predictions(self) -> Node:
        if not self.is_direct:
            return self.model.theory.predict(self.form)
        groups = [np.flatnonzero(self.data.observables == name) for name in self.outputs]
        parts = [output(n, self.kinematics[g]) for n, g in zip(self.outputs, groups, strict=True)]
        return graph.take(graph.concatenate(parts), np.concatenate(groups).argsort())

    @cached_property
    def penalties(self) -> list[Node]:
        return [] if self.is_direct else self.model.theory.penalties(self.form)

    def quantities(self) -> Node:
        """Every entry of a band."""
        curves = self.model.quantities.curves(self.model.theory, self.form)
        return graph.concatenate([self.predictions, *(curve.node for curve in curves)])

    def rows_of(self, name: str) -> Array:
        """The data that bear on an output."""
        return self.data.observables == name if self.is_direct else np.ones(len(self.data), bool)

    def curve(self, name: str, x: Array) -> Node:
        """An output along x, with any further kinematics at their medians."""
        if not self.is_direct:
            return self.form.at(name, x)
        others = np.sort(self.kinematics[self.rows_of(name), 1:], axis=0)
        return output(name, np.column_stack([x, np.tile(others[len(others) // 2], (len(x), 1))]))
