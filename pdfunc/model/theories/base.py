"""Theories: from PDFs to predictions. They need not be linear."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form, evaluate_definitions
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import Integral
from pdfunc.numerics.quadrature import Rule


class Theory(ABC):
    """Built for one set of points, and applied to any form: fitted, true or a network."""

    @abstractmethod
    def predict(self, form: Form) -> Node:
        """One entry for each data point, in the data's order."""

    def pdf_names(self, form: Form) -> tuple[str, ...]:
        """Every PDF that `pdf` knows."""
        return form.names

    def banded(self, form: Form, scale: float | None) -> tuple[str, ...]:
        """The PDFs that get bands at one scale."""
        return self.pdf_names(form)

    def pdf(self, form: Form, name: str, x: Array, scale: float | None) -> Node:
        """A PDF at Q2 = `scale`; None stands for the scale at which the form is written."""
        if scale is not None:
            raise InputError("a PDF at another Q2 needs a `theory` with QCD evolution")
        return form.at(name, x)

    def penalties(self, form: Form) -> list[Node]:
        """Entries whose squares add to chi2 but that are not measurements, such as positivity."""
        return []

    def integrals(self, form: Form) -> dict[str, Integral]:
        """Those inside the predictions, by what a message calls them, to be checked at a result."""
        return {}


@dataclass(frozen=True)
class ExpressionTheory(Theory):
    """Observables as expressions of the PDFs, the parameters and the kinematics (Eq. 28)."""

    observables: Mapping[str, Expression]
    data: Data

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


@dataclass(frozen=True)
class BinnedTheory(ExpressionTheory):
    """Expected counts: each observable integrated over the same bins, times its luminosity."""

    rule: Rule
    """With a row for each bin."""
    luminosities: Mapping[str, float]

    def integral(self, form: Form, *names: str) -> Integral:
        return Integral(
            self.rule, lambda at: [self.observable(form, name, {"x": at.nodes}) for name in names]
        )

    def integrals(self, form: Form) -> dict[str, Integral]:
        return {f"a bin's integral of {n}": self.integral(form, n) for n in self.luminosities}

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        return self.integral(form, name).values()[0] * self.luminosities[name]


def _look_up(form: Form, kinematics: Mapping[str, Array], name: str) -> Any:
    if name in form.names:
        return form.at(name, kinematics["x"])
    return form.parameters[name] if name in form.parameters else kinematics[name]
