"""A theory's tables as one table times the partons and a few squares of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.flavours import PARTONS, blocks
from pdfunc.model.qcd.tables import Process
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.quadratic_forms import Squares


@dataclass(frozen=True)
class Lines:
    """One for each point, then one for each row of each table of the processes kept `apart`.

    A process is kept apart if its own arithmetic joins its tables. Its points' lines are zero.
    """

    processes: Sequence[Process]
    apart: tuple[bool, ...]

    @property
    def points(self) -> int:
        return sum(len(process.rows) for process in self.processes)

    @property
    def count(self) -> int:
        return 1 + max(int(lines.max()) for each in self.of_tables() for lines in each)

    def of_tables(self) -> list[list[Array]]:
        """[process][table]: the lines that it adds to."""
        end, found = self.points, []
        for process, is_apart in zip(self.processes, self.apart, strict=True):
            if is_apart:
                ends = end + np.cumsum([0, *(len(table.weights) for table in process.tables)])
                found.append([*map(np.arange, ends[:-1], ends[1:])])
                end = ends[-1]
            else:
                found.append([process.rows] * len(process.tables))
        return found

    def kept_apart(self) -> list[tuple[Process, list[Array]]]:
        each = zip(self.processes, self.of_tables(), self.apart, strict=True)
        return [(process, lines) for process, lines, is_apart in each if is_apart]


@dataclass(frozen=True)
class Expansion:
    """Each line is offsets + slopes @ v + squares(v - centre), for the partons v at `nodes`."""

    lines: Lines
    nodes: Array
    centre: Array
    offsets: Array
    slopes: Array
    squares: Squares | None

    @classmethod
    def exact(cls, processes: Sequence[Process], nodes: Array) -> Self:
        lines = Lines(processes, tuple(len(process.tables) > 1 for process in processes))
        slopes = np.zeros((lines.count, len(PARTONS) * len(nodes)))
        quadratic: list[tuple[Array, Array, Array]] = []
        for process, places in zip(processes, lines.of_tables(), strict=True):
            for table, own in zip(process.tables, places, strict=True):
                if not table.is_hadronic:
                    slopes[np.ix_(own, table.columns(nodes))] = table.flat
                elif table.weights.any():
                    quadratic.append((table.flat, own, table.columns(nodes)))
        squares = Squares.exact(quadratic, slopes.shape) if quadratic else None
        return cls(lines, nodes, np.zeros(slopes.shape[1]), np.zeros(len(slopes)), slopes, squares)

    def __call__(self, members: Array) -> Array:
        """predictions[member, point] for members[member, parton and node]."""
        values = self.offsets + members @ self.slopes.T
        if self.squares:
            values += self.squares(members - self.centre)
        for process, lines in self.lines.kept_apart():
            values[:, process.rows] = process.combine([values[:, each] for each in lines])
        return values[:, : self.lines.points]

    def node(self, form: Form) -> Node:
        """One matrix times few numbers, however many points there are."""
        features, points = self._features(form), np.arange(self.lines.points)
        terms = self._terms(form, features, points)
        if apart := self.lines.kept_apart():
            others = np.arange(len(points), len(self.slopes))
            operands = _sum(self._terms(form, features, others), len(others))
            joined = [
                process.combine(
                    [graph.take(operands, each - len(points)) for each in lines],
                    partial(graph.apply, "abs"),
                )
                for process, lines in apart
            ]
            rows = np.concatenate([process.rows for process, _ in apart])
            scatter = csr_array(
                (np.ones(len(rows)), (rows, np.arange(len(rows)))), (len(points), len(rows))
            )
            terms.append((scatter, graph.concatenate(joined)))
        return _sum(terms, len(points))

    def _features(self, form: Form) -> Node | None:
        if (squares := self.squares) is None:
            return None
        reduced = applied(squares.basis, form, self.nodes) - squares.basis @ self.centre
        along = graph.linear([(squares.factors, reduced)])
        return graph.linear([(squares.shares, along * along)])

    def _terms(self, form: Form, features: Node | None, chosen: Array) -> list[tuple[Any, Node]]:
        slopes = self.slopes[chosen]
        terms = blocks(form, slopes.reshape(len(slopes), len(PARTONS), -1), self.nodes)
        if self.squares and features and abs(loadings := self.squares.loadings[chosen]).sum():
            terms.append((loadings, features))
        if (offsets := self.offsets[chosen]).any():
            terms.append((offsets[:, None], graph.ONE))
        return terms


def applied(weights: Array, form: Form, x: Array) -> Node:
    """weights[point, parton, x] times the form's partons."""
    return _sum(blocks(form, weights.reshape(len(weights), len(PARTONS), -1), x), len(weights))


def _sum(terms: list[tuple[Any, Node]], size: int) -> Node:
    return graph.linear(terms) if terms else graph.constant(np.zeros(size))
