"""Everything that gets a band: observables at the data's points, PDFs, and derived quantities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.data import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.form import Form
from pdfunc.model.theory import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.quadrature import integral, tanh_sinh


@dataclass(frozen=True)
class Derived:
    """An expression of x, PDFs and parameters, or its integral over `interval`."""

    expression: Expression
    interval: tuple[float, float] | None = None
    evolves: bool = False
    """Whether it gets bands at every scale, and not only at the first."""


class Curve(NamedTuple):
    name: str
    role: str
    x: Array | None
    """None for a single number."""
    scale: float | None
    node: Node


@dataclass(frozen=True)
class Quantities:
    """The rows of a band: one for each data point, then the curves on the grid."""

    x: Array
    scales: tuple[float | None, ...] = (None,)
    derived: Mapping[str, Derived] = field(default_factory=dict)

    def on_grid(self, theory: Theory, form: Form, name: str, x: Array, scale: float | None) -> Node:
        """A PDF, parameter or derived quantity at `x`; one entry if x does not enter."""
        if name in self.derived:
            derived = self.derived[name]
            nodes, weights = tanh_sinh(*derived.interval) if derived.interval else (x, None)
            node = derived.expression.evaluate(
                lambda used: self.on_grid(theory, form, used, nodes, scale)
            )
            return node if weights is None else integral(node, weights)
        if name == "x":
            return graph.constant(x)
        return (
            form.parameters[name] if name in form.parameters else theory.pdf(form, name, x, scale)
        )

    def curves(self, theory: Theory, form: Form) -> Iterator[Curve]:
        for scale in self.scales:
            roles = dict.fromkeys(theory.banded(form, scale), "pdf") | {
                name: "derived"
                for name, each in self.derived.items()
                if each.evolves or scale == self.scales[0]
            }
            for name, role in roles.items():
                node = self.on_grid(theory, form, name, self.x, scale)
                is_number = role == "derived" and node.size < len(self.x)
                yield Curve(name, role, None if is_number else self.x, scale, node)

    def node(self, theory: Theory, form: Form) -> Node:
        curves = [curve.node for curve in self.curves(theory, form)]
        return graph.concatenate([theory.predict(form), *curves])

    def labels(self, theory: Theory, form: Form, data: Data) -> Table:
        """The columns that say what each row is."""
        point = np.zeros(len(data), int)
        for name in data.dataset_names:
            rows = data.datasets == name
            point[rows] = np.arange(rows.sum())
        points = {
            "quantity": data.observables,
            "role": "observable",
            "dataset": data.datasets,
            "point": point,
            "x": data.kinematics["x"],
            "Q2": data.kinematics.get("Q2"),
        }
        curves = [
            {"quantity": curve.name, "role": curve.role, "x": curve.x, "Q2": curve.scale}
            for curve in self.curves(theory, form)
        ]
        return stack_tables([points, *curves])
