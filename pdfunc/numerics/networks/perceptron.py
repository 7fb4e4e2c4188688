"""Multilayer perceptrons, many at a time, and the training job that both trainers take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.graph import Node

ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "tanh": lambda library, u: library.tanh(u),
    "sigmoid": lambda library, u: (1 + library.tanh(u / 2)) / 2,
    "relu": lambda library, u: u * (u > 0),
}
ADAM_DECAYS = (0.98, 0.98)
"""The gradient has no batch noise and the valley is long: much momentum, and a short memory."""
ADAM_EPSILON = 1e-8


@dataclass(frozen=True)
class Architecture:
    """A member's weights are one vector: a matrix [input + 1, output] for each layer, with the
    biases as its last row, and then `extras` numbers that are trained along with the network."""

    sizes: tuple[int, ...]
    activation: str = "tanh"
    extras: int = 0

    def layers(self) -> Iterator[tuple[int, int, int]]:
        """Where each layer's weights start, and how many inputs and outputs it has."""
        start = 0
        for inputs, outputs in pairwise(self.sizes):
            yield start, inputs, outputs
            start += (inputs + 1) * outputs

    @property
    def network_size(self) -> int:
        return sum((inputs + 1) * outputs for _, inputs, outputs in self.layers())

    @property
    def size(self) -> int:
        return self.network_size + self.extras

    def initial_weights(self, uniform: Array, level: float) -> Array:
        """From uniform[member, weight] in [-1, 1]: Glorot's hidden layers, and a flat output.

        A random output layer starts thousands of errors away from the data, and the huge first
        gradients then hold Adam's steps down for most of the training.
        """
        reach, centre = np.zeros((2, self.size))
        *hidden, (_, _, last_outputs) = self.layers()
        for start, inputs, outputs in hidden:
            # A wider first layer, with random biases, spreads its units' slopes over the inputs.
            rows, gain = (inputs + 1, 2) if start == 0 else (inputs, 1)
            reach[start : start + rows * outputs] = gain * np.sqrt(6 / (inputs + outputs))
        centre[self.network_size - last_outputs : self.network_size] = level
        return centre + reach * uniform

    def outputs(self, weights: Any, inputs: Any, library: Any = np) -> Any:
        """outputs[member, node, output] for inputs[node, feature], in NumPy or torch."""
        values = inputs
        for start, count, width in self.layers():
            if start:
                values = ACTIVATIONS[self.activation](library, values)
            matrix = weights[:, start : start + (count + 1) * width].reshape(-1, count + 1, width)
            values = values @ matrix[:, :-1] + matrix[:, -1:]
        return values


@dataclass(frozen=True)
class Job:
    """What all replicas of one fit share."""

    architecture: Architecture
    inputs: Array
    """[node, feature]."""
    rows: Node
    """Whitened predictions, from the placeholders "outputs" ([node, output], flat) and "extras"."""
    rates: Array
    """Adam's learning rate in each epoch."""


class Batch(NamedTuple):
    """What differs between replicas, which are the first axis."""

    weights: Array
    factors: Array
    """They multiply the network's outputs, and are flat like them."""
    targets: Array
    training: Array
    """Marks the rows whose squared residuals are minimised."""
    validation: Array
    """Marks the rows whose squared residuals choose the epoch."""


class Trained(NamedTuple):
    weights: Array
    """At the first epoch with the lowest validation loss."""
    losses: Array
    """[replica, training or validation, epoch]; epoch 0 is before any step."""
