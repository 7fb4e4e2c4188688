"""An integrand whose rows share their nodes, as tables times functions of the node alone.

cos(nu x) q(x) then costs q once at each node, and not once for each nu as well.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pdfunc.arrays import Array, distinct_rows
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_MOST_TERMS = 16
_DENSE_SHARE = 0.25

_Terms = dict[tuple[Node, Node], Any]
"""(function of the row, any other function) -> the numbers that multiply them."""


class Separated:
    """values[entry], where each entry has a row, and a place that other rows share."""

    def __init__(self, values: Node, rows: Array, places: Array) -> None:
        self._rows, self._places = rows, places
        nodes = graph.walk([values], elementwise_only=True)
        self._by_row, self._by_place = _functions_of(rows, nodes), _functions_of(places, nodes)
        found: dict[Node, _Terms] = {}
        for node in nodes:
            found[node] = self._split(node, [found.get(each, {}) for each in node.arguments])
        self._terms = found[values]

    def _split(self, node: Node, parts: list[_Terms]) -> _Terms:
        if node.is_constant:
            return {(graph.ONE, graph.ONE): node.payload}
        whole: _Terms = {(graph.ONE, node): 1.0}
        if node in self._by_place:
            return whole
        if node in self._by_row:
            return {(node, graph.ONE): 1.0}
        terms = _combined(node.operation, parts)
        # Splitting what stays a function of both would only compute it several times.
        is_useful = terms and all(f in self._by_place or self._is_of_place(f) for _, f in terms)
        return terms if is_useful and len(terms) <= _MOST_TERMS else whole

    def _is_of_place(self, node: Node) -> bool:
        """For a product or ratio of nodes that are known."""
        if node not in self._by_place:
            self._by_place |= _functions_of(self._places, graph.walk([node], elementwise_only=True))
        return node in self._by_place

    def alike(self, pairs: Array, weights: Array, tolerance: Array) -> tuple[Array, Array, Array]:
        """Pairs[first or second, pair] of entries that differ by a number alone need one leader.

        Gives the leaders, each pair's number among them, and its first value over its leader's.
        ln(first / second) may differ from the leader's by `tolerance[pair]`.
        """
        ((of_row, rest), numbers), *others = self._terms.items()
        if others or of_row != graph.ONE or rest not in self._by_place:
            each = np.arange(pairs.shape[1])
            return each, each, np.ones(len(each))
        kernel = weights * np.broadcast_to(numbers, len(self._rows))[pairs]
        with np.errstate(all="ignore"):
            steps = np.round(np.log(np.abs(kernel[0] / kernel[1])) / tolerance)
            # A pair with a zero stands alone.
            alone = np.where(np.isfinite(steps), -1, np.arange(len(steps)))
            leaders, led_by = distinct_rows([*self._places[pairs], np.nan_to_num(steps), alone])
            return leaders, led_by, np.where(alone < 0, kernel[0] / kernel[0, leaders[led_by]], 1)

    def sums(self, entries: Array, targets: Array, weights: Array, count: int) -> Node:
        """result[targets[i]] += weights[i] * values[entries[i]]. A target lies in one row."""
        rows = np.zeros(count, int)
        rows[targets] = _ranks(self._rows)[entries]
        blocks: dict[Node, list[tuple[Any, Node]]] = {}
        for (of_row, rest), numbers in self._terms.items():
            small = self._by_place.get(rest, rest if rest.size == 1 else None)
            columns = entries if small is None else self._places[entries] % small.size
            operand = rest if small is None else small
            with np.errstate(all="ignore"):
                products = weights * np.broadcast_to(numbers, len(self._rows))[entries]
            matrix = csr_array((products, (targets, columns)), (count, operand.size))
            is_dense = matrix.nnz > _DENSE_SHARE * count * operand.size
            blocks.setdefault(of_row, []).append(
                (matrix.toarray() if is_dense else matrix, operand)
            )
        total = graph.ZERO
        for of_row, terms in blocks.items():
            factor = _functions_of(self._rows, graph.walk([of_row], elementwise_only=True))[of_row]
            total += graph.linear(terms) * (graph.take(factor, rows) if factor.size > 1 else factor)
        return graph.spread(total, count)


def _combined(operation: str, parts: list[_Terms]) -> _Terms:
    """Empty for an operation that does not keep terms apart."""
    terms: Iterable[tuple[tuple[Node, Node], Any]] = ()
    if operation in ("add", "subtract"):
        sign = 1 if operation == "add" else -1
        terms = [*parts[0].items(), *((key, sign * c) for key, c in parts[1].items())]
    elif operation == "multiply" or (operation == "divide" and len(parts[1]) == 1):
        on_numbers = np.multiply if operation == "multiply" else np.divide
        terms = (
            ((graph.apply(operation, a, b), graph.apply(operation, f, g)), on_numbers(c, d))
            for (a, f), c in parts[0].items()
            for (b, g), d in parts[1].items()
        )
    result: _Terms = {}
    with np.errstate(all="ignore"):
        for key, numbers in terms:
            result[key] = result.get(key, 0) + numbers
    return result


def _ranks(index: Array) -> Array:
    return np.cumsum(np.bincount(index) > 0)[index] - 1


def _functions_of(index: Array, nodes: list[Node]) -> dict[Node, Node]:
    """Those that are equal wherever `index` is -> the same with one entry for each index."""
    ranks = _ranks(index)
    chosen = np.empty(ranks.max() + 1, int)
    chosen[ranks] = np.arange(len(ranks))

    def follows(values: Array) -> bool:
        return np.array_equal(values[chosen][ranks], values, equal_nan=True)

    found: dict[Node, Node] = {}
    for node in nodes:
        if node.size == 1:
            found[node] = node
        elif node.is_constant and follows(node.payload):
            found[node] = graph.constant(node.payload[chosen])
        elif node.operation in graph.ELEMENTWISE and all(a in found for a in node.arguments):
            found[node] = graph.apply(node.operation, *(found[a] for a in node.arguments))
        elif (taken := _taken(node)) is not None and follows(taken):
            found[node] = graph.take(node.arguments[0], taken[chosen])
    return found


def _taken(node: Node) -> Array | None:
    """The indices, if `graph.take` made it."""
    if node.operation != "linear" or len(node.arguments) > 1:
        return None
    (matrix,) = node.payload
    if isinstance(matrix, np.ndarray) or (np.diff(matrix.indptr) != 1).any():
        return None
    return matrix.indices if (matrix.data == 1).all() else None
