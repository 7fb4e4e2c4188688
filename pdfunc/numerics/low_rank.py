"""Cheaper forms of a table: one for a chain of them, and two narrow ones for a smooth kernel."""

from typing import Any

import numpy as np
from scipy import sparse

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ERROR = 1e-9  # of each entry, so that a sum is as accurate whatever the table multiplies
_MOST_WORK = 2e8
_LEAST_GAIN = 1.5


def collapsed(output: Node) -> Node:
    """The same values, with all its last linear steps as one table for each other node."""
    tables, terms, offset = {output: sparse.eye_array(output.size, format="csr")}, [], graph.ZERO
    for node in reversed(graph.walk([output])):
        if (table := tables.pop(node, None)) is None:
            continue
        if node.is_constant:
            offset += graph.linear([(table, node)])
        elif not (steps := _linear_steps(node)):
            is_dense = 4 * (table != 0).sum() > np.prod(table.shape)
            matrix = sparse.csr_array(table)
            terms.append((matrix.toarray() if is_dense else matrix, node))
        else:
            for step, argument in steps:
                tables[argument] = table @ step + tables.get(argument, 0)
    return graph.linear(terms) + offset


def _linear_steps(node: Node) -> list[tuple[Any, Node]]:
    """Matrices whose products with these nodes add up to `node`, if it is built so."""
    if node.operation == "linear":
        return list(zip(node.payload, node.arguments, strict=True))
    factors: list[tuple[Any, Node]] = []
    if node.operation in ("add", "subtract"):
        factors = list(zip((1, 1 if node.operation == "add" else -1), node.arguments, strict=True))
    elif node.operation == "multiply":
        number, other = sorted(node.arguments, key=lambda each: not each.is_constant)
        factors = [(number.payload, other)] if number.is_constant else []
    rows = np.arange(node.size)
    return [
        (sparse.csr_array((c * np.ones(node.size), (rows, rows % each.size))), each)
        for c, each in factors
    ]


def factored(node: Node) -> Node:
    """The same values. Where `node` is a sum of dense tables of low rank, they cost less."""
    if node.operation == "add":
        return graph.apply("add", *map(factored, node.arguments))
    if node.operation != "linear":
        return node
    terms = []
    for table, argument in zip(node.payload, node.arguments, strict=True):
        if isinstance(table, np.ndarray) and (found := _factors(table)):
            table, argument = found[0], graph.linear([(found[1], argument)])
        terms.append((table, argument))
    return graph.linear(terms)


def _factors(table: Array) -> tuple[Array, Array] | None:
    if table.size * min(table.shape) > _MOST_WORK or not np.isfinite(table).all():
        return None
    by_column = np.abs(table).max(axis=0)
    scaled = table / np.where(by_column > 0, by_column, 1)
    by_row = np.abs(scaled).max(axis=1, keepdims=True)
    left, sizes, right = np.linalg.svd(scaled / np.where(by_row > 0, by_row, 1), False)
    left, right = by_row * left * sizes, right * by_column
    most = int(table.size / sum(table.shape) / _LEAST_GAIN)
    most = min(most, int(np.sum(sizes > 1e-15 * sizes[0])))
    least = int(np.sum(sizes > _ERROR * np.sqrt(table.size)))
    for rank in range(max(least, 1), most + 1):
        if (np.abs(left[:, :rank] @ right[:rank] - table) <= _ERROR * np.abs(table)).all():
            return left[:, :rank], right[:rank]
    return None
