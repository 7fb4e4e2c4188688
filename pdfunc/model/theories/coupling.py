"""The strong coupling as a parameter: a polynomial through the theory at a few fixed values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import ClassVar, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import Evolution, Scheme
from pdfunc.model.theories.base import Theory
from pdfunc.model.theories.qcd import QcdTheory
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node
from pdfunc.numerics.splines import chebyshev_nodes

COUPLING = "alpha_s"
_ERROR = 2e-4  # of the polynomial, by the bound below
_NODES = range(3, 9)
_RUNNING = 0.77  # d(1 / alpha_s) / d ln Q2, on average from the Landau pole to the Z


def coupling_nodes(scheme: Scheme, low: float, high: float) -> Array:
    """Chebyshev nodes, enough for the range.

    With n of them the error falls as rho^-n, where rho is the size of the largest Bernstein
    ellipse without a singularity: the coupling that puts the Landau pole at the starting scale.
    """
    middle = (low + high) / 2
    pole = 1 / max(_RUNNING * np.log(scheme.alpha_s_scale / scheme.start), 0.5 / middle)
    distance = max((pole - middle) / (high - middle), 1)
    rho = distance + np.sqrt(distance**2 - 1)
    for count in _NODES:
        if rho**-count < _ERROR:
            return chebyshev_nodes(low, high, count).round(9)  # so that 0.118 is 0.118
    raise InputError(
        "tables cannot be interpolated over so wide a range, or so near the Landau pole; "
        "narrow it, as in [0.11, 0.125] at the Z mass"
    )


@dataclass(frozen=True)
class FreeCoupling(Theory):
    theories: Sequence[QcdTheory]
    """One for each node."""
    assumed: float
    """The coupling of PDFs that have none among their parameters, such as an LHAPDF truth."""

    expects_power_laws: ClassVar[bool] = True

    def _weights(self, form: Form) -> list[Node]:
        """Lagrange's."""
        value = form.parameters.get(COUPLING, graph.constant(self.assumed))
        nodes = [theory.evolution.scheme.alpha_s for theory in self.theories]
        return [
            prod(((value - b) / (a - b) for b in nodes if b != a), start=graph.ONE) for a in nodes
        ]

    def _mixed(self, form: Form, nodes: Iterable[Node]) -> Node:
        pairs = zip(self._weights(form), nodes, strict=True)
        return sum((weight * node for weight, node in pairs), graph.ZERO)

    @property
    def evolves(self) -> Evolution:
        return self.theories[0].evolution

    def evolutions(self, form: Form) -> list[tuple[Evolution, Node]]:
        return list(zip((t.evolution for t in self.theories), self._weights(form), strict=True))

    @property
    def table_bytes(self) -> int:
        return sum(theory.table_bytes for theory in self.theories)

    def predict(self, form: Form) -> Node:
        return self._mixed(form, (theory.predict(form) for theory in self.theories))

    def predict_members(self, form: Form, members: Array) -> Array:
        weights = Program(
            graph.concatenate(self._weights(form)), members.shape[1], derivatives=False
        )
        each = [theory.predict_members(form, members) for theory in self.theories]
        return np.einsum("mk,kmp->mp", weights(members), each)

    def approximated_in(self, form: Form) -> Node | None:
        """The weights, then the inputs that all nodes share."""
        inputs = self.theories[0].approximated_in(form)
        return None if inputs is None else graph.concatenate([*self._weights(form), inputs])

    def near(self, form: Form, inputs: Array, data: Data, fineness: float) -> Self:
        own = inputs[:, len(self.theories) :]
        return replace(self, theories=[t.near(form, own, data, fineness) for t in self.theories])

    def errors(self, inputs: Array) -> Array:
        weights, own = np.hsplit(inputs, [len(self.theories)])
        return np.einsum("mk,kmp->mp", weights, [theory.errors(own) for theory in self.theories])

    @property
    def observable_names(self) -> tuple[str, ...]:
        return self.theories[0].observable_names

    def observable(self, form: Form, name: str, kinematics: Mapping[str, Array]) -> Node:
        return self._mixed(
            form, (each.observable(form, name, kinematics) for each in self.theories)
        )

    def pdf_names(self, form: Form) -> tuple[str, ...]:
        return self.theories[0].pdf_names(form)

    def banded(self, form: Form, scale: float | None) -> tuple[str, ...]:
        return self.theories[0].banded(form, scale)

    def pdf(self, form: Form, name: str, x: Array, scale: float | None) -> Node:
        if scale in (None, self.evolves.scheme.start):
            return self.theories[0].pdf(form, name, x, scale)
        return self._mixed(form, (theory.pdf(form, name, x, scale) for theory in self.theories))

    def penalties(self, form: Form) -> list[Node]:
        rule = self.theories[0].positivity
        return rule.penalties(self, form) if rule else []
