"""A network as a form: graphs whose placeholders stand for its outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.functions import x_first
from pdfunc.model.model import Model
from pdfunc.model.scope import Place, Scope, numbers, size_of
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

TRAINING_STEP, FINAL_STEP = 1 / 16, 1 / 64
"""Of the sum rules' quadrature. A trained network is normalised again with the finer one."""
_UNKNOWN = graph.constant(np.nan)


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
    variables: tuple[str, ...]
    columns: tuple[str, ...]
    factor: str | None = None
    """A parameter that a constraint solves for, and which multiplies the network."""
    terms: Mapping[str, Callable[[Place], Array]] = field(default_factory=dict)
    """Any other such parameter -> the shape that it adds."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.terms, *filter(None, [self.factor]))

    def evaluate(self, scope: Scope) -> Node:
        if self.name is None:
            return _UNKNOWN
        place = {variable: numbers(scope.place, variable) for variable in self.variables}
        network = output(self.name, inputs_at(place, self.columns))
        network = network * scope(self.factor) if self.factor else network
        return sum((scope(name) * shape(place) for name, shape in self.terms.items()), network)


def inputs_at(place: Place, columns: tuple[str, ...]) -> Array:
    """[point, column]. NaN marks a variable that the place lacks."""
    missing = np.full(size_of(place), np.nan)
    return np.column_stack([numbers(place, v) if v in place else missing for v in columns])


def free_pdfs(model: Model) -> tuple[str, ...]:
    """Those whose expressions name a free parameter."""
    free = set(model.parameters.names)
    return tuple(name for name, each in model.form.definitions.items() if free & {*each.names})


def input_columns(model: Model) -> tuple[str, ...]:
    """One network gives all free PDFs, so it sees the variables of all."""
    return x_first(v for name in free_pdfs(model) for v in model.form.variables(name))


def network_form(
    model: Model, outputs: tuple[str, ...], extras: tuple[str, ...], step: float | None = FINAL_STEP
) -> Form:
    """The model's form, with networks for its free PDFs.

    Any other PDF keeps its expression, so relations between flavours still hold. Whatever is
    neither among `outputs` nor among `extras` is not fitted, and is NaN.
    """
    form, pdfs, columns = model.form, dict(model.form.definitions), input_columns(model)
    for name in free_pdfs(model):
        solved = [each for each in pdfs[name].names if each in form.solved]
        factor = next((each for each in solved if each not in form.vanishing), None)
        terms = {each: partial(_term, model, name, each) for each in solved if each != factor}
        fitted = name if name in outputs else None
        pdfs[name] = _Output(fitted, form.variables(name), columns, factor, terms)
    free = {
        name: graph.placeholder(Leaf(name), 1) if name in extras else _UNKNOWN
        for name in model.parameters.names
    }
    return form.redefined(pdfs, free, step)


def _term(model: Model, pdf: str, parameter: str, place: Place) -> Array:
    """What a solved parameter multiplies in the formula, at the first guess."""
    form = model.form
    if form.expects_power_laws:  # a shape for which every sum rule converges
        return np.asarray(place["x"] * (1 - place["x"]) ** 4)
    guess = map(graph.constant, model.parameters.first_guess())
    known = dict(zip(model.parameters.names, guess, strict=True))
    known |= dict.fromkeys(form.solved, graph.ZERO)
    without, with_it = (
        form.redefined(form.definitions, known | {parameter: value}, None).on(pdf, place)
        for value in (graph.ZERO, graph.ONE)
    )
    return np.asarray((with_it - without).payload)
