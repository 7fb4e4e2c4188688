"""Observables that the config defines."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.model.data.points import OWN_ROW, Data
from pdfunc.model.forms.base import Form
from pdfunc.model.scope import Place, size_of
from pdfunc.model.theories.base import Theory
from pdfunc.model.theories.observables import Observable, ObservableScope, by_label
from pdfunc.model.theories.rules import Rules
from pdfunc.model.theories.sketch import Sketch
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import Integral

_SKETCHED_POINTS = 2000


@dataclass(frozen=True)
class ExpressionTheory(Theory):
    """Observables of the PDFs, the parameters and the kinematics (Eq. 28)."""

    observables: Mapping[str, Observable]
    """Ordered so that each uses only those before it."""
    data: Data
    pdf_variables: Mapping[str, tuple[str, ...]]
    rules: Rules = field(default_factory=Rules, kw_only=True)
    taken: Mapping[str, Place] = field(default_factory=dict, kw_only=True)

    @property
    def observable_names(self) -> tuple[str, ...]:
        return tuple(n for n, each in self.observables.items() if OWN_ROW not in each.variables)

    @property
    def can_predict(self) -> bool:
        return all(each.can_predict for each in self.observables.values())

    def variables(self, pdf: str) -> tuple[str, ...]:
        return self.pdf_variables[pdf]

    def columns(self, observable: str) -> tuple[str, ...]:
        used = self.observables[observable].variables
        return tuple(self.data.variables) if OWN_ROW in used else used

    @property
    def pointwise_kinematics(self) -> dict[str, Array] | None:
        if not all(each.is_pointwise for each in self.observables.values()):
            return None
        used = {"x", "Q2"}.union(*(each.variables for each in self.observables.values()))
        return {name: column for name, column in self.data.kinematics.items() if name in used}

    def prepared(self, form: Form, likely: Array, possible: Array) -> Self:
        places = {
            name: self.place(rows[:: 1 + len(rows) // _SKETCHED_POINTS])
            for name, rows in self.groups.items()
        }
        sketch = Sketch(self.observables, places, self.pdf_variables, form.parameters, likely[0])
        with under("model"):
            reach = sketch.reach if self.pointwise_kinematics is None else {}
        return replace(self, rules=Rules(form, likely, possible, sketch.stand_in), taken=reach)

    @property
    def reach(self) -> Mapping[str, Place]:
        return self.taken

    def scope(self, form: Form, place: Place) -> ObservableScope:
        given = self.observables, form.parameters, place
        return ObservableScope(*given, form, self.pdf_variables, self.rules)

    def pdf_at(self, form: Form, name: str, place: Place, scale: float | None) -> Node:
        if scale is not None and "Q2" not in self.pdf_variables[name]:
            raise InputError("a PDF at another Q2 needs a `theory` with QCD evolution")
        place = place if scale is None else {"Q2": np.array([scale]), **place}
        return form.on(name, {variable: place[variable] for variable in self.pdf_variables[name]})

    def observable(self, form: Form, name: str, kinematics: Mapping[str, Array]) -> Node:
        scope = replace(self.scope(form, kinematics), is_checked=True)
        return graph.spread(scope(name), size_of(kinematics))

    @cached_property
    def groups(self) -> dict[str, Array]:
        """Each measured observable -> its rows of the data."""
        names = dict.fromkeys(self.data.observables.tolist())
        return {name: np.flatnonzero(self.data.observables == name) for name in names}

    def place(self, rows: Array) -> Place:
        return {name: column[rows] for name, column in self.data.kinematics.items()}

    def predict(self, form: Form) -> Node:
        parts = [self._at_points(form, name, rows) for name, rows in self.groups.items()]
        order = np.concatenate([*self.groups.values()]).argsort()
        return graph.take(graph.concatenate(parts), order)

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        return graph.spread(self.scope(form, self.place(rows))(name), len(rows))

    def integrals(self, form: Form) -> dict[str, Integral]:
        if self.pointwise_kinematics is not None:
            return {}
        scopes = [self.scope(form, self._fitted_place(rows)) for rows in self.groups.values()]
        for name, scope in zip(self.groups, scopes, strict=True):
            scope(name)
        return by_label(scopes)

    def _fitted_place(self, rows: Array) -> Place:
        """Where the predictions for some rows take their observable."""
        return self.place(rows)
