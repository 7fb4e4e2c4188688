"""Rewrites of a graph with placeholders: merging its linear steps, and its gradient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.derivatives import partial_derivatives

_DENSE_SHARE = 0.25


@dataclass(frozen=True)
class _Affine:
    """offset + the sum of matrix @ node."""

    terms: dict[Node, Any]
    offset: Array

    @classmethod
    def of(cls, node: Node) -> "_Affine":
        if node.is_constant:
            return cls({}, node.payload)
        return cls({node: _diagonal(np.ones(node.size))}, np.zeros(node.size))

    def __add__(self, other: "_Affine") -> "_Affine":
        terms = dict(self.terms)
        for node, matrix in other.terms.items():
            terms[node] = terms[node] + matrix if node in terms else matrix
        return _Affine(terms, self.offset + other.offset)

    def mapped(self, matrix: Any) -> "_Affine":
        return _Affine({n: matrix @ m for n, m in self.terms.items()}, matrix @ self.offset)

    def spread(self, size: int) -> "_Affine":
        return self if len(self.offset) == size else self.mapped(np.ones((size, 1)))

    def node(self) -> Node:
        if not self.terms:
            return graph.constant(self.offset)
        (first, matrix), *others = self.terms.items()
        is_square = not others and matrix.shape[0] == matrix.shape[1]
        if is_square and (matrix != 0).sum() == np.count_nonzero(matrix.diagonal()):
            total = first * _shortest(matrix.diagonal())
        else:
            total = graph.linear([_term(matrix, node) for node, matrix in self.terms.items()])
        return graph.spread(total + _shortest(self.offset), len(self.offset))


def _shortest(values: Array) -> Array:
    return values[:1] if np.all(values == values[0]) else values


def _diagonal(values: Array, rows: int | None = None, start: int = 0) -> Any:
    """A diagonal block that begins in row `start` of `rows`."""
    count = len(values)
    starts = np.clip(np.arange((rows or count) + 1) - start, 0, count)
    return sparse.csr_array((values, np.arange(count), starts), (rows or count, count))


def _compact(matrix: Any) -> Any:
    if (matrix != 0).sum() < _DENSE_SHARE * np.prod(matrix.shape):
        return sparse.csr_array(matrix)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _used_columns(matrix: Any) -> Array:
    return np.flatnonzero((matrix != 0).sum(axis=0))


def _term(matrix: Any, node: Node) -> tuple[Any, Node]:
    """A dense block among empty columns becomes a selection, and then a dense matrix."""
    used = _used_columns(matrix)
    if len(used) and isinstance(block := _compact(matrix[:, used]), np.ndarray):
        return block, graph.take(node, used)
    return sparse.csr_array(matrix), node


def _narrowed(part: _Affine, rows: int) -> _Affine:
    """As a node of its own, if a matrix of so many `rows` would be far larger merged with it."""
    columns = sum(len(_used_columns(matrix)) for matrix in part.terms.values())
    entries = sum((matrix != 0).sum() for matrix in part.terms.values())
    is_narrow = rows * columns > 2 * (rows * len(part.offset) + entries)
    return _Affine.of(part.node()) if is_narrow else part


def _affine(output: Node, keeps_narrows: bool = True) -> _Affine:
    done: dict[Node, _Affine] = {}
    for node in graph.walk([output]):
        parts = [done[argument] for argument in node.arguments]
        if node.operation == "linear":
            parts = [
                (
                    _narrowed(part, len(m)) if keeps_narrows and isinstance(m, np.ndarray) else part
                ).mapped(m)
                for part, m in zip(parts, node.payload, strict=True)
            ]
        elif node.operation == "concatenate":
            starts = np.cumsum([0, *(argument.size for argument in node.arguments)])
            parts = [
                part.mapped(_diagonal(np.ones(len(part.offset)), node.size, start))
                for part, start in zip(parts, starts, strict=False)
            ]
        elif node.operation in ("add", "subtract"):
            parts = [part.spread(node.size) for part in parts]
            if node.operation == "subtract":
                parts[1] = parts[1].mapped(_diagonal(-np.ones(node.size)))
        elif node.operation == "multiply" and not all(part.terms for part in parts):
            factor, other = sorted(parts, key=lambda part: len(part.terms))
            parts = [other.spread(node.size).mapped(_diagonal(factor.spread(node.size).offset))]
        else:
            rebuilt = graph.rebuilt(node, [part.node() for part in parts]) if parts else node
            parts = [_Affine.of(graph.spread(rebuilt, node.size))]
        done[node] = sum(parts[1:], parts[0])
    return done[output]


def is_linear(output: Node) -> bool:
    return all(node.operation == "placeholder" for node in _affine(output, False).terms)


def whitened(output: Node, whitener: Whitener) -> Node:
    """`output` whitened, with each run of linear steps as one matrix, and no concatenation.

    Correlations go inside the matrices, or stay in low-rank form where that is cheaper.
    """
    affine = _affine(output)
    scaled = affine.mapped(_diagonal(1 / whitener.errors))
    modes = len(whitener.basis)
    if not modes:
        return scaled.node()
    corrections = whitener.basis.T * (1 / whitener.stretch - 1)
    added = sum(output.size * len(_used_columns(m)) - (m != 0).sum() for m in scaled.terms.values())
    if added < 2 * modes * output.size:
        return (scaled + scaled.mapped(whitener.basis).mapped(corrections)).node()
    node = scaled.node()
    return node + graph.linear([(corrections, graph.linear([(whitener.basis, node)]))])


def gradients(output: Node, seed: Node) -> dict[Any, Node]:
    """seed @ d output / d leaf, by a placeholder's name or a parameter's number. No calls."""
    adjoints = {output: seed}

    def add(node: Node, share: Node) -> None:
        adjoints[node] = adjoints.get(node, graph.ZERO) + share

    for node in reversed(graph.walk([output])):
        if node not in adjoints or not node.arguments:
            continue
        adjoint = adjoints[node]
        if node.operation == "linear":
            for matrix, argument in zip(node.payload, node.arguments, strict=True):
                add(argument, graph.linear([(_compact(matrix.T), adjoint)]))
            continue
        if node.operation == "concatenate":
            ends = np.cumsum([part.size for part in node.arguments])
            for part, end in zip(node.arguments, ends, strict=True):
                add(
                    part,
                    graph.take(graph.spread(adjoint, node.size), np.arange(end - part.size, end)),
                )
            continue
        for leaf, slope in partial_derivatives(node).items():
            is_spread = leaf.size < node.size
            share = adjoint * slope
            add(leaf, graph.linear([(np.ones((1, node.size)), share)]) if is_spread else share)
    return {
        node.payload: graph.spread(adjoint, node.size)
        for node, adjoint in adjoints.items()
        if node.operation in ("placeholder", "parameter")
    }
