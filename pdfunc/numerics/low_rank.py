"""A table with a smooth kernel, such as cos(nu x), as the product of two narrow ones."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ERROR = 1e-9  # of each entry, so that a sum is as accurate whatever the table multiplies
_MOST_WORK = 2e8
_LEAST_GAIN = 1.5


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
    least = np.count_nonzero(sizes > _ERROR * np.sqrt(table.size))
    for rank in range(max(least, 1), min(most, np.count_nonzero(sizes > 1e-15 * sizes[0])) + 1):
        if (np.abs(left[:, :rank] @ right[:rank] - table) <= _ERROR * np.abs(table)).all():
            return left[:, :rank], right[:rank]
    return None
