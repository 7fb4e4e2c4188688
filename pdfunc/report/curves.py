"""Split a table of bands or coverages into panels, each with one curve for each method."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from pdfunc.report.style import MOST_PANELS, set_scale


@dataclass(frozen=True)
class Panel:
    title: str
    rows: pd.DataFrame
    """Sorted by their column `position`."""
    axis: str
    """What `position` is: x or, where points share an x, their rank."""

    def by_method(self) -> list[pd.DataFrame]:
        return [rows for _, rows in self.rows.groupby("order")]

    def label(self, axes: Axes, y_label: str) -> None:
        axes.set(title=self.title, xlabel=self.axis, ylabel=y_label)
        if self.axis == "x":
            set_scale(axes, "x", self.rows["position"])


def split_panels(table: pd.DataFrame, *roles: str) -> list[Panel]:
    """A panel for each quantity and data set, or each quantity and scale."""
    table = table.assign(order=pd.factorize(table["method"])[0])
    table = table[table["role"].isin(roles) & table["x"].notna()]
    scale = table["Q2"].where(table["role"] != "observable")
    found = []
    for (quantity, dataset, q2), rows in table.groupby(
        ["quantity", "dataset", scale], sort=False, dropna=False
    ):
        title = (
            str(quantity)
            if pd.isna(dataset) or dataset in ("", quantity)
            else f"{quantity}, {dataset}"
        )
        title += "" if pd.isna(q2) else f" at Q² = {q2:g} GeV²"
        rows = rows.sort_values(["x", "Q2"], kind="stable")
        if rows.duplicated(["method", "x"]).any():
            position, axis = rows.groupby("order").cumcount(), "points, in order of x, then Q²"
        else:
            position, axis = rows["x"], "x"
        found.append(Panel(title, rows.assign(position=position), axis))
    return found


def pages(name: str, found: list[Panel]) -> list[tuple[str, list[Panel]]]:
    """Figures of a readable size, named `name`, `name-2`, ..."""
    starts = range(0, len(found), MOST_PANELS)
    return [
        (f"{name}-{page}" if start else name, found[start : start + MOST_PANELS])
        for page, start in enumerate(starts, 1)
    ]
