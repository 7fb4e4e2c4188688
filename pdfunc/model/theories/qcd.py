"""Predictions from tables that act on the partons at the starting scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, Evolution
from pdfunc.model.qcd.flavours import FLAVOURS, blocks, combination, flavour_names
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.terms import merge_proportional

_HEAVY = {"xc": 4, "xb": 5}


@dataclass(frozen=True)
class PartonTable:
    x: Array
    weights: Array
    """[point, parton, x], or [point, parton, x, parton, x] for two hadrons. They multiply x f."""

    def predict(self, form: Form) -> Node:
        points = len(self.weights)
        second = blocks(form, self.weights, self.x)
        if not second:
            return graph.constant(np.zeros(points))
        if self.weights.ndim == 3:
            return graph.linear(second)
        from scipy.sparse import eye_array, kron

        nodes = len(self.x)
        stacked = np.stack([matrix for matrix, _ in second], axis=1)
        total = graph.ZERO
        for matrices, first in blocks(form, np.moveaxis(stacked, 4, 2), self.x):
            inner = [
                (matrices[:, k].swapaxes(1, 2).reshape(-1, nodes), node)
                for k, (_, node) in enumerate(second)
            ]
            repeated = graph.take(first, np.tile(np.arange(nodes), points))
            total += graph.linear(merge_proportional(inner) or inner) * repeated
        return graph.linear([(kron(eye_array(points), np.ones((1, nodes)), "csr"), total)])


@dataclass(frozen=True)
class Process:
    """Some of the data's points: a table, or the ratio of two."""

    rows: Array
    numerator: PartonTable
    denominator: PartonTable | None = None
    """It has one point for each row, or one for all."""

    def predict(self, form: Form) -> Node:
        node = self.numerator.predict(form)
        return node if self.denominator is None else node / self.denominator.predict(form)


@dataclass(frozen=True)
class Positivity:
    names: Sequence[str]
    x: Array
    scale: float | None
    tolerance: float


@dataclass(frozen=True)
class QcdTheory(Theory):
    processes: Sequence[Process]
    evolution: Evolution
    starting_bands: tuple[str, ...]
    """The flavours that get bands at the starting scale, the same for every form."""
    positivity: Positivity | None = None
    notes: tuple[str, ...] = ()
    """Sentences for the summary, on what the tables hold that the user might not expect."""

    expects_power_laws: ClassVar[bool] = True

    @property
    def evolves(self) -> Evolution:
        return self.evolution

    def predict(self, form: Form) -> Node:
        order = np.concatenate([process.rows for process in self.processes]).argsort()
        return graph.take(graph.concatenate([each.predict(form) for each in self.processes]), order)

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
        return PartonTable(GRID.x, self.evolution.weights(FLAVOURS[name], x, scale)).predict(form)

    def _is_start(self, scale: float | None) -> bool:
        return scale == self.evolution.scheme.start

    def penalties(self, form: Form) -> list[Node]:
        """min(x f, 0) / tolerance at each point."""
        if (rule := self.positivity) is None:
            return []
        pdfs = (self.pdf(form, name, rule.x, rule.scale) for name in rule.names)
        return [(pdf - graph.apply("abs", pdf)) / (2 * rule.tolerance) for pdf in pdfs]
