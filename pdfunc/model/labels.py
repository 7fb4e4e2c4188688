"""The columns that say where each row of a band lies."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table

IDENTITY = ("quantity", "role", "dataset", "point")
"""Every other label is a kinematic variable: x, Q2, then any further ones."""
_RESULTS = "method mean std lower median upper truth status value error total_error coverage"
_TAKEN = {*IDENTITY, *_RESULTS.split(), "bias", "pull", "shift", "prediction", "sensitivity"}


def column_of(variable: str) -> str:
    """Its header in a run's tables, where some names are taken by results."""
    return f"{variable}_" if variable in _TAKEN else variable


def as_columns(place: Mapping[str, Any]) -> Table:
    return {column_of(variable): values for variable, values in place.items()}


def variables_in(labels: Table) -> dict[str, Array]:
    """NaN where a row has none."""
    return {name: np.array(each, float) for name, each in labels.items() if name not in IDENTITY}


def extent(variables: Mapping[str, Array], rows: Array | list[int]) -> dict[str, list[float]]:
    """The least and the greatest value of each variable that some of these rows have."""
    known = {name: each[rows][np.isfinite(each[rows])] for name, each in variables.items()}
    return {name: [each.min(), each.max()] for name, each in known.items() if len(each)}


def described(ranges: Mapping[str, Iterable[float]]) -> str:
    """Such as: x = 0.1 to 0.3, kT = 0.5."""
    ends = {name: dict.fromkeys(f"{end:.3g}" for end in each) for name, each in ranges.items()}
    return ", ".join(f"{name} = {' to '.join(each)}" for name, each in ends.items())
