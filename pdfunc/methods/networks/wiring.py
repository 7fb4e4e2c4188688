"""What a network's outputs stand for: PDFs inside the theory (Eq. 30), or the observables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.networks.form import TRAINING_STEP, free_pdfs, leaves, network_form, output
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ALL_X = np.geomspace(1e-5, 1)[:, None]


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
        """The network sees x, and whichever of Q2 and the observables' kinematics vary."""
        varying = [
            name
            for name in model.theory.pointwise_kinematics or ()
            if name != "x" and len(np.unique((c := data.kinematics[name])[np.isfinite(c)])) > 1
        ]
        observables = tuple(dict.fromkeys(data.observables.tolist()))
        return cls(model, data, True, observables, (), ("x", *varying))

    @classmethod
    def through_theory(cls, model: Model, data: Data) -> "Wiring":
        candidates = free_pdfs(model), model.parameters.names
        predictions = model.theory.predict(network_form(model, *candidates, TRAINING_STEP))
        used = {leaf.name for leaf in leaves(predictions).values()}
        outputs, extras = (tuple(name for name in each if name in used) for each in candidates)
        return cls(model, data, False, outputs, extras, ("x",))

    @cached_property
    def form(self) -> Form:
        return network_form(self.model, () if self.is_direct else self.outputs, self.extras)

    @cached_property
    def _training_form(self) -> Form:
        return network_form(self.model, self.outputs, self.extras, TRAINING_STEP)

    @cached_property
    def kinematics(self) -> Array:
        """[point, column]: what the inputs are standardised over. A likelihood may fit some of
        the data at a time, and pool the networks, so this comes from the theory."""
        if (kinematics := self.model.theory.pointwise_kinematics) is None:
            return _ALL_X
        return np.column_stack([kinematics[name] for name in self.columns])

    @cached_property
    def predictions(self) -> Node:
        """Of the fitted points, during training."""
        if not self.is_direct:
            return self.model.predict(self._training_form)
        groups = [np.flatnonzero(self.data.observables == name) for name in self.outputs]
        parts = [output(n, self.kinematics[g]) for n, g in zip(self.outputs, groups, strict=True)]
        return graph.take(graph.concatenate(parts), np.concatenate(groups).argsort())

    @cached_property
    def penalties(self) -> list[Node]:
        return [] if self.is_direct else self.model.theory.penalties(self._training_form)

    @cached_property
    def quantities(self) -> Node:
        """Every entry of a band."""
        theory = self.model.theory
        points = self.predictions if self.is_direct else theory.predict(self.form)
        curves = self.model.quantities.curves(theory, self.form)
        return graph.concatenate([points, *(curve.node for curve in curves)])

    def rows_of(self, name: str) -> Array:
        """The data that bear on an output."""
        return self.data.observables == name if self.is_direct else np.ones(len(self.data), bool)

    @property
    def points_per_output(self) -> float:
        """Of the observable with the fewest. PDFs share all the points."""
        if self.is_direct:
            return min(self.rows_of(name).sum() for name in self.outputs)
        return len(self.data) / len(self.outputs)

    def curve(self, name: str, x: Array) -> Node:
        """An output along x, with any further kinematics at their medians."""
        if not self.is_direct:
            return self.form.at(name, x)
        others = np.sort(self.kinematics[self.rows_of(name), 1:], axis=0)
        return output(name, np.column_stack([x, np.tile(others[len(others) // 2], (len(x), 1))]))
