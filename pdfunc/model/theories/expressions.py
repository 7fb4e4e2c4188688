"""Observables written as formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression, evaluate_definitions
from pdfunc.model.forms.base import Form
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node


@dataclass(frozen=True)
class ExpressionTheory(Theory):
    """Observables as expressions of the PDFs, the parameters and the kinematics (Eq. 28)."""

    observables: Mapping[str, Expression]
    data: Data

    @property
    def observable_names(self) -> tuple[str, ...]:
        return tuple(self.observables)

    @property
    def pointwise_kinematics(self) -> dict[str, Array]:
        used = {"x", "Q2"}.union(*(each.names for each in self.observables.values()))
        return {name: column for name, column in self.data.kinematics.items() if name in used}

    def observable(self, form: Form, name: str, kinematics: Mapping[str, Array]) -> Node:
        node = evaluate_definitions(name, self.observables, partial(_look_up, form, kinematics))
        return graph.spread(node, len(kinematics["x"]))

    def predict(self, form: Form) -> Node:
        groups = {
            name: np.flatnonzero(self.data.observables == name)
            for name in dict.fromkeys(self.data.observables.tolist())
        }
        parts = [self._at_points(form, name, rows) for name, rows in groups.items()]
        return graph.take(graph.concatenate(parts), np.concatenate([*groups.values()]).argsort())

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        return self.observable(form, name, {k: v[rows] for k, v in self.data.kinematics.items()})


def _look_up(form: Form, kinematics: Mapping[str, Array], name: str) -> Any:
    if name in form.names:
        return form.at(name, kinematics["x"])
    return form.parameters[name] if name in form.parameters else kinematics[name]
