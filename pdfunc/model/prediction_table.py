"""Predictions that are a dense table times the PDFs: the table can absorb the covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node


@dataclass(frozen=True)
class PredictionTable:
    predictions: Node
    constraints: list[Node]
    program: Program

    @classmethod
    def find(
        cls, predictions: Node, constraints: list[Node], program: Program
    ) -> "PredictionTable | None":
        """None unless the predictions are such a table, with more points than columns."""
        if predictions.operation != "linear" or predictions in graph.walk(constraints):
            return None
        is_dense = all(isinstance(block, np.ndarray) for block in predictions.payload)
        columns = sum(argument.size for argument in predictions.arguments)
        return (
            cls(predictions, constraints, program)
            if is_dense and columns < predictions.size
            else None
        )

    @cached_property
    def table(self) -> Array:
        return np.hstack(self.predictions.payload)

    @cached_property
    def _square(self) -> tuple[Node, Program]:
        """The same model with a square table, compiled once for every table put into it."""
        blocks = self._blocks(np.eye(self.table.shape[1]))
        node = graph.linear(list(zip(blocks, self.predictions.arguments, strict=True)))
        rows = graph.concatenate([node, *self.constraints])
        return node, Program(rows, self.program.parameter_count)

    def with_table(self, table: Array) -> Program:
        """The program with another table, of the same shape or square."""
        is_square = len(table) < self.predictions.size
        node, program = self._square if is_square else (self.predictions, self.program)
        return program.with_matrices(node, self._blocks(table))

    def _blocks(self, table: Array) -> list[Array]:
        ends = np.cumsum([argument.size for argument in self.predictions.arguments])
        return np.split(table, ends[:-1], axis=1)
