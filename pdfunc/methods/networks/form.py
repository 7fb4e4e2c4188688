"""A network as a form: graphs whose placeholders stand for its outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.qcd.flavours import FLAVOURS, combination
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

TRAINING_STEP, FINAL_STEP = 1 / 16, 1 / 64
"""Of the sum rules' quadrature. A trained network is normalised again with the finer one."""
_UNKNOWN = graph.constant(np.nan)
_VALENCE_FLOOR, _MOMENTUM_FLOOR, _BETA_FLOOR = 0.1, -0.9, 0.5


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
    names: tuple[str, ...] = ()
    """The parameter that a sum rule solves for in this PDF, if any."""
    sums_to_zero: bool = False

    def evaluate(self, look_up: Callable[[str], Any]) -> Node:
        if self.name is None:
            return _UNKNOWN
        x = look_up("x")
        network = output(self.name, x[:, None])
        if self.sums_to_zero:  # as a factor, the solved parameter would be 0
            return network + look_up(self.names[0]) * (x * (1 - x) ** 4)
        return network * look_up(self.names[0]) if self.names else network


def free_pdfs(model: Model) -> tuple[str, ...]:
    """Those whose expressions name a free parameter."""
    free = set(model.parameters.names)
    return tuple(name for name, each in model.form.definitions.items() if free & {*each.names})


def network_form(
    model: Model, outputs: tuple[str, ...], extras: tuple[str, ...], step: float | None = FINAL_STEP
) -> Form:
    """The model's form, with networks for its free PDFs.

    Any other PDF keeps its expression, so relations between flavours still hold. Whatever is
    neither among `outputs` nor among `extras` is not fitted, and is NaN.
    """
    pdfs, rules = dict(model.form.definitions), model.form.solved
    for name in free_pdfs(model):
        solved = tuple(each for each in pdfs[name].names if each in rules)[:1]
        sums_to_zero = [rules[each] for each in solved] == ["sv"]
        pdfs[name] = _Output(name if name in outputs else None, solved, sums_to_zero)
    free = {
        name: graph.placeholder(Leaf(name), 1) if name in extras else _UNKNOWN
        for name in model.parameters.names
    }
    return model.form.redefined(pdfs, free, step)


def exponent_floors(model: Model, outputs: tuple[str, ...]) -> Array:
    """[output, alpha or beta]: the least exponents with which the sum rules converge."""
    floors, rules = np.full((len(outputs), 2), -np.inf), model.form.solved
    if not rules:
        return floors
    floors[:] = _MOMENTUM_FLOOR, _BETA_FLOOR
    unsolved = network_form(model, outputs, (), step=None)
    for rule in set(rules.values()) - {"momentum"}:
        number = combination(unsolved, FLAVOURS[f"x{rule}"], np.array([0.5]))
        found = leaves(number)
        for place, name in enumerate(outputs):
            alone = {node: graph.constant(leaf.name == name) for node, leaf in found.items()}
            without = dict.fromkeys(found, graph.ZERO)
            change = graph.substitute(number, alone) - graph.substitute(number, without)
            if abs(change.payload[0]) > 1e-9:
                floors[place, 0] = _VALENCE_FLOOR
    return floors
