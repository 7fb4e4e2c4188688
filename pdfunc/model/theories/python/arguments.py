"""A function's arguments as one vector: its parameters, then each PDF at its nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdfunc.arrays import Array


@dataclass(frozen=True)
class Arguments:
    """A block is one parameter, or one PDF."""

    parameters: tuple[str, ...]
    pdfs: Mapping[str, int]
    """Name -> its number of nodes."""
    data: Mapping[str, Array]
    lower: Array
    """Of each parameter."""
    upper: Array

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.parameters, *self.pdfs)

    @cached_property
    def sizes(self) -> Array:
        return np.array([1] * len(self.parameters) + [*self.pdfs.values()], int)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def blocks(self) -> dict[str, slice]:
        ends = zip(self.starts.tolist(), np.cumsum(self.sizes).tolist(), strict=True)
        return {name: slice(*each) for name, each in zip(self.names, ends, strict=True)}

    def unpack(self, point: Array) -> tuple[dict[str, float], dict[str, Array], dict[str, Array]]:
        """Copies, which the function may change."""
        return (
            dict(zip(self.parameters, point[: len(self.parameters)].tolist(), strict=True)),
            {name: point[self.blocks[name]].copy() for name in self.pdfs},
            {name: column.copy() for name, column in self.data.items()},
        )

    def views(self, point: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters and the PDFs, for a vector of any library."""
        parameters = {name: point[place] for place, name in enumerate(self.parameters)}
        return parameters, {name: point[self.blocks[name]] for name in self.pdfs}

    def largest(self, points: Array) -> Array:
        """The largest finite magnitude in each block, for points[..., input]."""
        return np.maximum.reduceat(np.abs(finite(points)), self.starts, axis=-1)

    def is_in_range(self, point: Array) -> bool:
        values = point[: len(self.parameters)]
        return not ((values < self.lower) | (values > self.upper)).any()


def finite(values: Array) -> Array:
    """With 0 for the rest: a PDF may be infinite at a node that the function does not use."""
    return np.where(np.isfinite(values), values, 0)
