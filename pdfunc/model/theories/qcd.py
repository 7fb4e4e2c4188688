"""Predictions from tables that act on the partons at the starting scale."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, Evolution
from pdfunc.model.qcd.expansion import Expansion, applied
from pdfunc.model.qcd.flavours import FLAVOURS, PARTONS, combination, flavour_names, partons_from
from pdfunc.model.qcd.reduction import Reduction, needs_reduction
from pdfunc.model.qcd.tables import PartonTable, Process, exact_predictions, shared_nodes
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node

__all__ = ["PartonTable", "Positivity", "Process", "QcdTheory"]

_HEAVY = {"xc": 4, "xb": 5}


@dataclass(frozen=True)
class Positivity:
    names: Sequence[str]
    x: Array
    scale: float | None
    tolerance: float

    def penalties(self, theory: Theory, form: Form) -> list[Node]:
        """min(x f, 0) / tolerance at each point."""
        pdfs = (theory.pdf(form, name, self.x, self.scale) for name in self.names)
        return [(pdf - graph.apply("abs", pdf)) / (2 * self.tolerance) for pdf in pdfs]


@dataclass(frozen=True)
class QcdTheory(Theory):
    processes: Sequence[Process]
    evolution: Evolution
    starting_bands: tuple[str, ...]
    """The flavours that get bands at the starting scale, the same for every form."""
    positivity: Positivity | None = None
    reduced: Reduction | None = None
    """What a fit uses in place of large hadronic tables. Without it, nothing is left out."""
    computed: Mapping[str, Callable[[Mapping[str, Array]], list[Process]]] = field(
        default_factory=dict
    )
    """Observable -> its tables at any kinematics."""

    expects_power_laws: ClassVar[bool] = True

    @property
    def evolves(self) -> Evolution:
        return self.evolution

    @property
    def _tables(self) -> list[PartonTable]:
        return [table for process in self.processes for table in process.tables]

    @property
    def table_bytes(self) -> int:
        return sum(table.weights.nbytes for table in self._tables)

    @cached_property
    def _nodes(self) -> Array:
        return shared_nodes(self._tables)

    @cached_property
    def _expansion(self) -> Expansion:
        if self.reduced:
            return self.reduced.expansion
        return Expansion.exact(self.processes, self._nodes)

    def predict(self, form: Form) -> Node:
        """Known PDFs always get the whole tables."""
        if (partons := self._partons(form)).is_constant:
            found = exact_predictions(self.processes, self._nodes, partons.payload[None])
            return graph.constant(found[0])
        return self._expansion.node(form)

    def predict_members(self, form: Form, members: Array) -> Array:
        partons = Program(self._partons(form), members.shape[1], derivatives=False)(members)
        return exact_predictions(self.processes, self._nodes, partons)

    def _partons(self, form: Form) -> Node:
        each = (combination(form, FLAVOURS[name], self._nodes) for name in PARTONS)
        return graph.concatenate([graph.spread(node, len(self._nodes)) for node in each])

    def approximated_in(self, form: Form) -> Node | None:
        return self._partons(form) if needs_reduction(self._tables) else None

    def near(self, form: Form, inputs: Array, data: Data, fineness: float) -> Self:
        span = partons_from(flavour_names(form.names))
        reduced = Reduction.near(self.processes, self._nodes, inputs, span, data, fineness)
        return replace(self, reduced=reduced)

    def errors(self, inputs: Array) -> Array:
        assert self.reduced is not None
        return self.reduced.errors(inputs)

    @property
    def observable_names(self) -> tuple[str, ...]:
        return tuple(self.computed)

    def observable(self, form: Form, name: str, kinematics: Mapping[str, Array]) -> Node:
        return replace(self, processes=self.computed[name](kinematics), reduced=None).predict(form)

    def pdf_names(self, form: Form) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*FLAVOURS, *form.names]))

    def banded(self, form: Form, scale: float | None) -> tuple[str, ...]:
        if self._is_start(scale) or scale is None:
            return self.starting_bands
        count = self.evolution.scheme.flavours_at(scale)
        heavy = (name for name, needs in _HEAVY.items() if count >= needs)
        return tuple(dict.fromkeys([*self.starting_bands, *heavy]))

    def pdf(self, form: Form, name: str, x: Array, scale: float | None) -> Node:
        if self._is_start(scale) or scale is None:
            if name in form.names:
                return form.at(name, x)
            return graph.spread(combination(form, FLAVOURS[name], x), len(x))
        if name not in FLAVOURS:
            raise InputError(
                f"{name} is not a flavour, so it exists only at the starting scale; "
                f"use {', '.join(flavour_names(form.names))} or another flavour"
            )
        if (own := form.tabulated(FLAVOURS[name], x, scale)) is not None:
            return own
        return applied(self.evolution.weights(FLAVOURS[name], x, scale), form, GRID.x)

    def _is_start(self, scale: float | None) -> bool:
        return scale == self.evolution.scheme.start

    def penalties(self, form: Form) -> list[Node]:
        return self.positivity.penalties(self, form) if self.positivity else []
