"""Theories: from PDFs to predictions. They need not be linear."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.form import Form, evaluate_definitions
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.quadrature import gauss_legendre

_NODES_PER_BIN = 16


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

    edges: Array
    luminosities: Mapping[str, float]

    def _at_points(self, form: Form, name: str, rows: Array) -> Node:
        nodes, weights = gauss_legendre(self.edges, _NODES_PER_BIN)
        from scipy.sparse import csr_array

        starts = np.arange(len(nodes) + 1) * _NODES_PER_BIN
        entries = self.luminosities[name] * weights.ravel()
        integrate = csr_array((entries, np.arange(nodes.size), starts))
        return graph.linear([(integrate, self.observable(form, name, {"x": nodes.ravel()}))])


def _look_up(form: Form, kinematics: Mapping[str, Array], name: str) -> Any:
    if name in form.names:
        return form.at(name, kinematics["x"])
    return form.parameters[name] if name in form.parameters else kinematics[name]
