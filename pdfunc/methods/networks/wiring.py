"""What a network's outputs stand for: PDFs inside the theory (Eq. 30), or the observables."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.networks.form import (
    TRAINING_STEP,
    free_pdfs,
    input_columns,
    inputs_at,
    leaves,
    network_form,
    output,
)
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.scope import Place, values_of
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ALL_X = np.geomspace(1e-5, 1)[:, None]
_SMALLEST_SIZE, _STIFFNESS = 0.3, 10  # of a normalised network, which starts near 0.5
_ANY_X = np.geomspace(1e-3, 0.7)  # for data that do not say, such as hadronic ones


@dataclass(frozen=True)
class Wiring:
    model: Model
    data: Data
    is_direct: bool
    outputs: tuple[str, ...]
    extras: tuple[str, ...]
    """Parameters that the theory uses besides the PDFs. They are trained with the weights."""
    columns: tuple[str, ...]
    """The kinematics that the network sees. If x is one, it is the first."""

    @classmethod
    def direct(cls, model: Model, data: Data) -> "Wiring":
        """The network sees x, and whichever of Q2 and the observables' kinematics vary."""
        varying = [
            name
            for name in model.theory.pointwise_kinematics or ()
            if name != "x" and len(np.unique((c := data.kinematics[name])[np.isfinite(c)])) > 1
        ]
        observables = tuple(dict.fromkeys(data.observables.tolist()))
        has_x = not varying or np.isfinite((model.theory.pointwise_kinematics or {})["x"]).any()
        return cls(model, data, True, observables, (), ("x", *varying)[0 if has_x else 1 :])

    @classmethod
    def through_theory(cls, model: Model, data: Data) -> "Wiring":
        candidates = free_pdfs(model), model.parameters.names
        predictions = model.theory.predict(network_form(model, *candidates, TRAINING_STEP))
        used = {leaf.name for leaf in leaves(predictions).values()}
        outputs, extras = (tuple(name for name in each if name in used) for each in candidates)
        return cls(model, data, False, outputs, extras, input_columns(model))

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
        theory = self.model.theory
        if (kinematics := theory.pointwise_kinematics) is None and not theory.reach:
            return _ALL_X
        found = self._inputs([kinematics] if kinematics else theory.reach.values())
        return np.where(np.isnan(found).all(axis=0), 0, found)

    def _inputs(self, places: Iterable[Place]) -> Array:
        return np.vstack([inputs_at(place, self.columns) for place in places])

    def variables(self, name: str) -> tuple[str, ...]:
        """Those of an output."""
        if not self.is_direct:
            return self.model.form.variables(name)
        rows = self.rows_of(name)
        known = (v for v in self.columns if np.isfinite(self.data.kinematics[v][rows]).any())
        return tuple(known) or self.columns

    def taken(self, name: str) -> dict[str, Array]:
        """For each variable of an output, the values at which the data take it, in order."""
        own = {v: column[self.rows_of(name)] for v, column in self.data.kinematics.items()}
        places = [*self.model.theory.reach.values()] or [own]
        found = {
            variable: np.sort(values_of(variable, places)) for variable in self.variables(name)
        }
        return {variable: each if len(each) else _ANY_X for variable, each in found.items()}

    def along(self, name: str) -> Array:
        """The values `taken` by an output's first variable."""
        return next(iter(self.taken(name).values()))

    def line(self, name: str, positions: Array) -> dict[str, Array]:
        """A place along an output's first variable, with any others at their medians."""
        medians = {v: np.full(len(positions), c[len(c) // 2]) for v, c in self.taken(name).items()}
        return medians | {next(iter(medians)): positions}

    @cached_property
    def has_fractions(self) -> bool:
        """Whether every output is taken at some x in (0, 1) only, as x^alpha (1 - x)^beta needs."""
        taken = [self.taken(name).get("x") for name in self.outputs]
        return all(x is not None and x[0] > 0 and x[-1] < 1 for x in taken)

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
        if self.is_direct:
            return []
        return [*self.model.theory.penalties(self._training_form), *self._gauges]

    @property
    def _gauges(self) -> list[Node]:
        """A normalisation leaves a network's own size free. One that shrinks has its wiggles
        magnified, and an integral hardly sees those. Data at each x, as in QCD, do."""
        form = self._training_form
        if form.expects_power_laws:
            return []
        factors = filter(None, (form.definitions[name].factor for name in self.outputs))
        sizes = (graph.apply("abs", 1 / form.parameters[name]) for name in factors)
        margins = (size / _SMALLEST_SIZE - 1 for size in sizes)
        return [(each - graph.apply("abs", each)) * _STIFFNESS for each in margins]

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
        """An output on its `line`."""
        place = self.line(name, x)
        return output(name, self._inputs([place])) if self.is_direct else self.form.on(name, place)
