"""Predictions that are a table times fewer numbers: the table can absorb the covariance.

Those numbers are the PDFs at some nodes, and one for each point that is not linear in them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node

Terms = list[tuple[Any, Node]]


@dataclass(frozen=True)
class PredictionTable:
    terms: Terms
    """Matrices and what they act on. The sparse ones come first, where QR keeps them sparse."""
    constraints: list[Node]
    parameter_count: int
    _programs: dict[int, tuple[Node, Program]] = field(default_factory=dict, repr=False)
    """By the number of rows: each is compiled once for every table that is put into it."""

    @classmethod
    def find(
        cls, predictions: Node, constraints: list[Node], parameter_count: int
    ) -> "PredictionTable | None":
        """None unless the predictions are such a table, with more points than columns."""
        terms = _merged(_terms(predictions))
        terms.sort(key=lambda term: isinstance(term[0], np.ndarray))
        if not terms or not isinstance(terms[-1][0], np.ndarray):
            return None
        is_narrow = sum(argument.size for _, argument in terms) < predictions.size
        return cls(terms, constraints, parameter_count) if is_narrow else None

    @cached_property
    def table(self) -> Array:
        return np.hstack([m if isinstance(m, np.ndarray) else m.toarray() for m, _ in self.terms])

    def rows(self, table: Array) -> Node:
        """The predictions and the constraints, with another table of any number of rows."""
        terms = [
            (block, each) for block, (_, each) in zip(self._blocks(table), self.terms, strict=True)
        ]
        return graph.concatenate([graph.linear(terms), *self.constraints])

    def _blocks(self, table: Array) -> list[Array]:
        return np.split(table, np.cumsum([each.size for _, each in self.terms])[:-1], axis=1)

    def with_table(self, table: Array) -> Program:
        """`rows`, compiled."""
        if len(table) not in self._programs:
            # No other node can equal this one, so that it alone has its matrices replaced.
            node = graph.linear([(np.full((len(table), a.size), np.nan), a) for _, a in self.terms])
            rows = graph.concatenate([node, *self.constraints])
            self._programs[len(table)] = node, Program(rows, self.parameter_count)
        node, program = self._programs[len(table)]
        return program.with_matrices(node, self._blocks(table))


def _terms(node: Node) -> Terms:
    """`node` as a sum of matrix @ argument, or nothing if it is not built so.

    A selection of rows is a table too, and so is a sum of tables with weights that vary.
    """
    parts = sorted(node.arguments, key=lambda argument: argument.size)
    if node.operation == "add" and parts[0].size == node.size:
        left, right = map(_terms, parts)
        return left + right if left and right else []
    if node.operation == "multiply" and parts[0].size == 1:
        return [(matrix, parts[0] * argument) for matrix, argument in _terms(parts[1])]
    if node.operation != "linear":
        return []
    first = node.payload[0]
    if len(parts) == 1 and not isinstance(first, np.ndarray):
        return [_used(first @ matrix, argument) for matrix, argument in _terms(parts[0])]
    return list(zip(node.payload, node.arguments, strict=True))


def _used(matrix: Any, argument: Node) -> tuple[Any, Node]:
    if isinstance(matrix, np.ndarray):
        return matrix, argument
    columns = np.unique(matrix.indices)
    return matrix[:, columns], graph.take(argument, columns)


def _merged(terms: Terms) -> Terms:
    """Equal sparse matrices act once, on the sum of their arguments."""
    merged: dict[Any, tuple[Any, Node]] = {}
    for place, (matrix, argument) in enumerate(terms):
        if isinstance(matrix, np.ndarray):
            merged[place] = matrix, argument
        elif argument.size:
            key = (*(each.tobytes() for each in (matrix.indptr, matrix.indices, matrix.data)),)
            merged[key] = matrix, merged.get(key, (None, graph.ZERO))[1] + argument
    return list(merged.values())
