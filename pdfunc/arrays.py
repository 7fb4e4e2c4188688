"""Names for the array shapes that travel between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = dict[str, Any]
"""Column name -> a sequence, or one value that stands for the whole column."""


def distinct_rows(columns: list[Array]) -> tuple[Array, Array]:
    """The first of each distinct row, in sorted order, and each row's number among those."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, ranks = np.unique(column, return_inverse=True)
        _, first, numbers = np.unique(numbers * len(values) + ranks, True, True)
    return first, numbers


def stack_tables(tables: list[Table]) -> Table:
    """Join tables end to end. A column that a table lacks is left empty there."""
    columns: dict[str, list[Any]] = {name: [] for table in tables for name in table}
    for table in tables:
        given = {
            name: cells.tolist() if isinstance(cells, np.ndarray | np.generic) else cells
            for name, cells in table.items()
        }
        lists = {name: c for name, c in given.items() if isinstance(c, list | tuple | range)}
        length = max(map(len, lists.values()), default=1)
        for name, column in columns.items():
            column.extend(lists[name] if name in lists else [given.get(name)] * length)
    return columns
