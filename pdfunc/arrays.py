"""Names for the array shapes that travel between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = dict[str, Any]
"""Column name -> a sequence, or one value that stands for the whole column."""


def stack_tables(tables: list[Table]) -> Table:
    """Join tables end to end. A column that a table lacks is left empty there."""
    columns: dict[str, list[Any]] = {name: [] for table in tables for name in table}
    for table in tables:
        length = max((len(cells) for cells in table.values() if np.ndim(cells)), default=1)
        for name, column in columns.items():
            cells = table.get(name)
            column.extend(list(table[name]) if np.ndim(cells) else [cells] * length)  # type: ignore[arg-type]
    return columns
