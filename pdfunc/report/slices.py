"""Choose the variable that a data set is drawn against, and the one that makes its panels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdfunc.arrays import Array
from pdfunc.report.rows import bin_edges, variables
from pdfunc.report.typeset import between, in_words, settings

_MOST_SLICES = 49
_POINTS_A_RANGE, _MOST_RANGES = 12, 12
_FEW = 4


@dataclass(frozen=True)
class Slice:
    title: str
    points: Array
    """Positions among the set's points, ordered along the axis."""
    is_curve: bool
    """Whether a line may join the predictions."""


@dataclass(frozen=True)
class Slicing:
    axis: str
    across: str | None
    """The variable that differs from one slice to the next."""
    slices: list[Slice]


def slicing(points: pd.DataFrame, needed: Collection[str], units: Mapping[str, str]) -> Slicing:
    """Panels of Q2 if the points lie on a grid in it, or else of any variable in which they do.

    Fixed-target data have a grid in x only, and so are drawn against Q2, as is the custom.
    Variables that the theory has not `needed` count only if no other tells the points apart.
    """
    counts = _varying(points)
    counts = {name: n for name, n in counts.items() if name in needed} or counts
    if not counts:
        return Slicing("point", None, [Slice("", np.arange(len(points)), False)])
    grids = [name for name, n in counts.items() if n <= min(_MOST_SLICES, len(points) / 2)]
    grids.sort(key=lambda name: (name != "Q2", counts[name]))
    across = next((name for name in grids if _others_vary(points, name, [*counts])), None)
    axis = _best(points, {name: n for name, n in counts.items() if name != across})
    position = points[axis].to_numpy()
    if across:
        values = points[across].to_numpy()
        parts = [np.flatnonzero(values == value) for value in np.unique(values)]
        titles = [_title(points.iloc[part[:1]], across, units) for part in parts]
    elif "Q2" in counts and axis == "x" and len(points) >= 2 * _POINTS_A_RANGE:
        return Slicing(axis, "Q2", _ranges(points["Q2"].to_numpy(), position))
    else:
        parts = _restarts(position)
        numbers = points["point"].to_numpy(int)
        titles = [f"points {numbers[part[0]]} to {numbers[part[-1]]}" for part in parts]
    # Neutrino data in x and Q2 come at a few values of y, on which they depend strongly.
    is_smooth = across is not None or len(counts) == 1
    is_smooth &= not (axis == "Q2" and "y" in points and 1 < points["y"].nunique() <= _FEW)
    slices = [
        _slice(title if len(parts) > 1 else "", part, position, is_smooth)
        for title, part in zip(titles, parts, strict=True)
    ]
    return Slicing(axis, across, slices)


def main_variable(points: pd.DataFrame) -> str:
    """The axis for all of a set's points in one panel."""
    counts = _varying(points)
    return _best(points, counts) if counts else "point"


def _varying(points: pd.DataFrame) -> dict[str, int]:
    """How many values each variable takes, of those that tell the points apart."""
    counts = {name: points[name].nunique() for name in variables(points)}
    counts = {name: n for name, n in counts.items() if n > 1 and points[name].notna().all()}
    if {"x", "Q2"} <= set(counts):
        return {name: counts[name] for name in ("Q2", "x")}  # y and W2 follow from these
    return counts


def _best(points: pd.DataFrame, counts: dict[str, int]) -> str:
    return max(counts, key=lambda k: (k == "x", bin_edges(points, k) is not None, counts[k]))


def _others_vary(points: pd.DataFrame, name: str, names: list[str]) -> bool:
    return len(points[names].drop_duplicates()) >= 1.5 * points[name].nunique()


def _slice(title: str, part: Array, position: Array, is_smooth: bool) -> Slice:
    part = part[position[part].argsort(kind="stable")]
    return Slice(title, part, is_smooth and len(part) > 1)


def _title(point: pd.DataFrame, name: str, units: Mapping[str, str]) -> str:
    if (edges := bin_edges(point, name)) is not None:
        low, high = edges.iloc[0]
        return between(name, low, high, units)
    # Dozens of scales would be slow to typeset.
    return (in_words if name == "Q2" else settings)({name: point[name].iloc[0]}, units)


def _ranges(scale: Array, position: Array) -> list[Slice]:
    count = min(_MOST_RANGES, len(scale) // _POINTS_A_RANGE)
    slices = []
    for part in np.array_split(scale.argsort(kind="stable"), count):
        title = between("Q2", scale[part[0]], scale[part[-1]])
        slices.append(_slice(title, part, position, False))
    return slices


def _restarts(position: Array) -> list[Array]:
    """A table of W+ and then W- runs through the same rapidities twice."""
    parts = np.split(np.arange(len(position)), np.flatnonzero(np.diff(position) < 0) + 1)
    repeats = len(np.unique(position)) < len(position)
    if repeats and len(parts) <= _FEW and min(map(len, parts)) > 2:
        return parts
    return [np.arange(len(position))]
