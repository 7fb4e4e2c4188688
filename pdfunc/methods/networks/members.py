"""Trained networks, as they are saved, and their values for any function of their outputs."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.networks.form import Leaf
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.networks.perceptron import Architecture

LOGARITHMIC_SPAN = 50
_SHIFT_SHARE = 1e-3
_CELLS = 2**21  # of one layer, for the members that are evaluated together


class Features(NamedTuple):
    """The network's inputs: kinematic columns, or ln(column + shift), standardised."""

    column: Array
    shift: Array
    """0 for a column that enters as it is."""
    centre: Array
    width: Array

    @classmethod
    def of(cls, kinematics: Array) -> "Features":
        """A column that spans decades enters twice, as x and ln x do in NNPDF's networks.

        The shift makes the network flat far below the data, where sum rules still integrate it.
        """
        low, high = np.nanmin(kinematics, axis=0), np.nanmax(kinematics, axis=0)
        is_wide = (low > 0) & (high > LOGARITHMIC_SPAN * low)
        column = np.r_[np.arange(len(low)), np.flatnonzero(is_wide)]
        shift = np.r_[np.zeros(len(low)), _SHIFT_SHARE * low[is_wide]]
        values = cls(column, shift, np.zeros(1), np.ones(1)).unscaled(kinematics)
        width = np.where((low == high)[column], 1, np.nanstd(values, axis=0))
        return cls(column, shift, np.nanmean(values, axis=0), width)

    def unscaled(self, kinematics: Array) -> Array:
        values, chosen = kinematics[:, self.column], self.shift > 0
        values[:, chosen] = np.log(np.maximum(values[:, chosen], 0) + self.shift[chosen])
        return values

    def __call__(self, kinematics: Array) -> Array:
        """A column that a point lacks is at its centre."""
        return np.nan_to_num((self.unscaled(kinematics) - self.centre) / self.width)


def preprocessing_factors(exponents: Array, x: Array) -> Array:
    """x^alpha (1 - x)^beta as [member, x, output], for exponents[member, output, 2]."""
    if not exponents.any():
        return np.ones((1, len(x), 1))
    with np.errstate(all="ignore"):
        return x[:, None] ** exponents[:, None, :, 0] * (1 - x[:, None]) ** exponents[:, None, :, 1]


@dataclass(frozen=True)
class Members:
    """Output k of member m is normalisations[m, k] x^alpha (1 - x)^beta NN_mk(inputs)."""

    network_weights: Array
    normalisations: Array
    exponents: Array
    extras: Array
    """[member, extra]: values of the model's parameters that were trained too."""
    is_direct: Array
    layer_sizes: Array
    activation: Array
    output_names: Array
    extra_names: Array
    input_names: Array
    features: Features

    def to_arrays(self) -> dict[str, Array]:
        own = {field.name: getattr(self, field.name) for field in fields(self)[:-1]}
        return own | {f"feature_{name}": each for name, each in self.features._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Members":
        features = Features(*(arrays[f"feature_{name}"] for name in Features._fields))
        return cls(
            **{field.name: arrays[field.name] for field in fields(cls)[:-1]}, features=features
        )

    def values(self, node: Node) -> Array:
        """values[member, entry] of a graph over the wiring's placeholders, in double precision."""
        interpreter = Interpreter(node)
        count = len(self.network_weights)
        widest = max(each.size for each in interpreter.nodes) * int(self.layer_sizes.max())
        step = max(1, _CELLS // widest)
        result = np.empty((count, node.size))
        with np.errstate(all="ignore"):
            for start in range(0, count, step):
                chosen = slice(start, start + step)
                result[chosen] = interpreter(self._look_up(chosen), len(result[chosen])).T
        return result

    def _look_up(self, chosen: slice) -> Any:
        architecture = Architecture(tuple(self.layer_sizes.tolist()), str(self.activation))
        known: dict[bytes, Array] = {}

        def look_up(payload: Any) -> Array:
            name, inputs = Leaf(*payload)
            if inputs is None:
                return self.extras[None, chosen, self.extra_names.tolist().index(name)]
            if (key := inputs.tobytes()) not in known:
                values = architecture.outputs(self.network_weights[chosen], self.features(inputs))
                values *= preprocessing_factors(self.exponents[chosen], inputs[:, 0])
                known[key] = values * self.normalisations[chosen, None]
            return known[key][:, :, self.output_names.tolist().index(name)].T

        return look_up
