"""Sums of products with numeric coefficients, so that equal terms cancel and merge exactly."""

from collections import defaultdict
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

Terms = dict[tuple[Node, ...], float]
"""The factors of each term -> its coefficient."""

_ROUNDING = 1e-13


def weighted_sum(parts: Iterable[tuple[float, Node]]) -> Node:
    """The sum of weight * node. A term that cancels is left out, however large it is."""
    terms = _collect(parts)
    return sum((prod(factors, start=graph.ONE) * c for factors, c in terms.items()), graph.ZERO)


def merge_proportional(blocks: Iterable[tuple[Array, Node]]) -> list[tuple[Array, Node]]:
    """The same sum of matrix @ node, with one block for nodes that differ by a number."""
    merged: dict[Any, tuple[Array, Node, float]] = {}
    for matrix, node in blocks:
        if (terms := _collect([(1.0, node)])) and matrix.any():
            size = terms[min(terms, key=lambda factors: [each.digest for each in factors])]
            shape = frozenset((factors, f"{c / size:.12e}") for factors, c in terms.items())
            total, first, unit = merged.get(shape, (np.zeros_like(matrix), node, size))
            merged[shape] = total + matrix * (size / unit), first, unit
    return [(matrix, node) for matrix, node, _ in merged.values()]


def _collect(parts: Iterable[tuple[float, Node]]) -> Terms:
    found: dict[tuple[Node, ...], list[float]] = defaultdict(list)
    stack = list(parts)
    while stack:
        weight, node = stack.pop()
        number, factors = _factorise(node)
        weight *= number
        if len(factors) == 1 and factors[0].operation in ("add", "subtract"):
            left, right = factors[0].arguments
            stack += [(weight, left), (weight if factors[0].operation == "add" else -weight, right)]
        else:
            found[factors].append(weight)
    return {
        factors: sum(weights)
        for factors, weights in found.items()
        if not abs(sum(weights)) <= _ROUNDING * max(map(abs, weights))
    }


def _factorise(node: Node) -> tuple[float, tuple[Node, ...]]:
    """A square is kept whole: x**64 would otherwise be 64 factors."""
    number, factors, stack = 1.0, [], [node]
    while stack:
        node = stack.pop()
        if node.operation == "multiply" and node.arguments[0] != node.arguments[1]:
            stack += node.arguments
        elif node.is_constant and (node.payload == node.payload[0]).all():
            number *= float(node.payload[0])
        else:
            factors.append(node)
    return number, tuple(sorted(factors, key=lambda factor: factor.digest))
