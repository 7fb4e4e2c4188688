"""Split a table of bands or coverages into panels, and those into figures of a readable size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pdfunc.arrays import Array
from pdfunc.report.charts import Along, Chart, Graph, is_function
from pdfunc.report.rows import variables
from pdfunc.report.scales import Scale
from pdfunc.report.slices import main_variable
from pdfunc.report.style import MOST_PANELS
from pdfunc.report.typeset import UNITS, in_words, settings, symbol

T = TypeVar("T")
Rows = dict[str, Array]
"""Columns as arrays, which are far quicker to slice than a frame."""
MOST_SETS = 60
_MOST_PAGES, _MOST_SCALES, _CUTS = 5, 6, 3


@dataclass(frozen=True)
class Panel:
    """The rows of one quantity along one variable. Each value of their `order` is a curve."""

    quantity: str
    title: str
    rows: pd.DataFrame
    axis: str
    """A column of the rows."""
    axis_name: str = ""

    @cached_property
    def curves(self) -> list[tuple[int, Along, Rows]]:
        table = {str(name): column.to_numpy() for name, column in self.rows.items()}
        x, found = table[self.axis].astype(float), []
        for order in np.unique(table["order"]):
            rows = np.flatnonzero(table["order"] == order)
            rows = rows[x[rows].argsort(kind="stable")]
            height = table["width"][rows] if "width" in table else x[rows] * np.nan
            along = Along(x[rows], self.axis != "point" and is_function(x[rows], height))
            found.append((int(order), along, {name: each[rows] for name, each in table.items()}))
        return found

    def chart(self, *graphs: Graph, title: str | None = None) -> Chart:
        x = np.concatenate([along.x for _, along, _ in self.curves])
        is_curve = all(along.is_curve for _, along, _ in self.curves)
        scale = Scale.of_places(x, 0 if is_curve else 0.06)
        scale = Scale.of_points(x) if self.axis == "point" else scale
        name = self.axis_name or self.axis
        is_luminosity = name == "M" and "role" in self.rows and self.rows["x"].isna().all()
        label = symbol(name, UNITS | {"M": "GeV"} if is_luminosity else UNITS)
        return Chart(self.title if title is None else title, label, scale, graphs)


@dataclass(frozen=True)
class Page:
    """The panels of one figure."""

    suffix: str
    """Of its file's name."""
    panels: list[Panel]
    scale: float | None = None
    omission: str = ""
    """A sentence on what no page shows."""

    @property
    def heading(self) -> str:
        return settings({"Q2": self.scale}) if self.scale else ""

    @property
    def at(self) -> str:
        return f" at {in_words({'Q2': self.scale})}" if self.scale else ""


def in_parts(items: Sequence[T], most: int = MOST_PANELS) -> list[tuple[str, list[T]]]:
    """Parts of nearly one size, with the suffixes of their files: none, -2, -3, ..."""
    parts = np.array_split(range(len(items)), -(-len(items) // most)) if items else []
    return [
        (f"-{number}" if number > 1 else "", [items[index] for index in part])
        for number, part in enumerate(parts, 1)
    ]


def pages(
    found: list[Panel], suffix: str = "", scale: float | None = None, omission: str = ""
) -> list[Page]:
    if len(found) > (most := _MOST_PAGES * MOST_PANELS):
        omission += f" Only the first {most} of {len(found)} panels are drawn."
    return [Page(suffix + own, part, scale, omission) for own, part in in_parts(found[:most])]


def curve_pages(table: pd.DataFrame) -> list[Page]:
    """PDFs and derived curves, with figures of their own for each scale."""
    table = table[table["role"].isin(["pdf", "derived"]) & ~is_number(table)]
    # list() alone would ask for the length, which fails on a NaN key in pandas 2.
    scales = list(iter(table.groupby("Q2", sort=False, dropna=False)))
    omission = f" Only {_MOST_SCALES} scales are drawn." if len(scales) > _MOST_SCALES else ""
    found = []
    for number, (key, rows) in enumerate(scales[:_MOST_SCALES]):
        scale: Any = None if pd.isna(key) else key
        groups = rows.groupby("quantity", sort=False)
        panels = [panel for name, own in groups for panel in _cuts(str(name), own)]
        suffix = "" if number == 0 else f"-Q2-{scale:.10g}" if scale else "-derived"
        found += pages(panels, suffix, scale, omission)
    return found


def is_number(table: pd.DataFrame) -> pd.Series:
    """Whether each row is a derived quantity with one value, such as an integral."""
    names = [name for name in variables(table) if name != "Q2"]
    return (table["role"] != "observable") & table[names].isna().all(axis=1)


def _cuts(quantity: str, rows: pd.DataFrame) -> Iterator[Panel]:
    """A function of several variables is drawn against each, at a few values of the others."""
    names = [name for name in variables(rows) if name != "Q2"]
    axes = [name for name in names if rows[name].nunique() > 1] or names[:1]
    for axis in axes:
        others = [name for name in names if name != axis]
        if not others:
            yield Panel(quantity, symbol(quantity), rows, axis)
            continue
        grids = [np.unique(rows[name].dropna()) for name in others]
        shares = (np.arange(_CUTS) + 0.5) / _CUTS
        places = [tuple(grid[int(share * len(grid))] for grid in grids) for share in shares]
        for place in dict.fromkeys(places):
            own = rows[(rows[others].to_numpy() == place).all(axis=1)]
            if len(own):
                title = settings(dict(zip(others, place, strict=True)), before=quantity)
                yield Panel(quantity, title, own, axis)


def observable_pages(table: pd.DataFrame, worst_by: str | None = None) -> list[Page]:
    """A panel for each data set and observable. Of too many, those lowest in `worst_by`."""
    table = table[table["role"] == "observable"]
    groups: list[Any] = list(table.groupby(["dataset", "quantity"], sort=False))
    omission = ""
    if worst_by and len(groups) > MOST_SETS:
        omission = f" Of {len(groups)} data sets, the {MOST_SETS} with the lowest {worst_by}."
        groups = sorted(groups, key=lambda group: group[1][worst_by].mean())[:MOST_SETS]
    panels = [
        Panel(quantity, _set_title(dataset, quantity, table), rows, main_variable(rows))
        for (dataset, quantity), rows in groups
    ]
    return pages(panels, "-observables", omission=omission)


def _set_title(dataset: str, quantity: str, table: pd.DataFrame) -> str:
    """The set's name, with the observable's if the set has several."""
    if dataset in ("", quantity):
        return symbol(quantity)
    is_mixed = table["quantity"][table["dataset"] == dataset].nunique() > 1
    return f"{dataset}: {quantity}" if is_mixed else dataset
