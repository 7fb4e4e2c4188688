"""Each data set's chi2 along profiles and eigendirections, and the L2 sensitivities."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdfunc.report.charts import Along, Graph, heights
from pdfunc.report.curves import Page, Panel, curve_pages, is_number, pages
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import Plot, line_style, styled
from pdfunc.report.typeset import in_words
from pdfunc.run.reader import RunReader

_TOTAL = "(total)"
_TOTAL_STYLE: dict[str, Any] = {"color": "black", "linewidth": 2}
_OTHER_STYLE: dict[str, Any] = {"color": "0.75", "linewidth": 0.6, "zorder": 1}
_MOST_NAMED = 8


def scan_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if run.has_table("profiles"):
        yield _intervals(run.table("intervals"))
        groups = run.table("profiles").groupby("quantity", sort=False)
        found = [_panel("", rows, "value", str(name)) for name, rows in groups]
        caption = "The lowest χ² at each value of a quantity, and each data set's part of it"
        yield from _plots("profiles", caption, pages(found), "delta_chi2", "Δχ²")
    if run.has_table("eigenscans"):
        groups = run.table("eigenscans").groupby("direction")
        found = [
            _panel(f"direction {k}", rows, "step", "standard deviations") for k, rows in groups
        ]
        caption = (
            "Each data set's χ² along the eigendirections, best constrained first. Sets whose "
            "minima lie far apart are in tension"
        )
        yield from _plots("eigenscans", caption, pages(found), "delta_chi2", "Δχ²")
    if run.has_table("sensitivities"):
        table = run.table("sensitivities").dropna(subset=["sensitivity"])
        table = table[["dataset", *table.columns.drop("dataset")]]  # it is no kinematic variable
        caption = (
            "L2 sensitivities: how a data set's χ² changes when the quantity rises by one "
            "standard deviation. A set below zero pulls it up"
        )
        curves = curve_pages(table.assign(order=pd.factorize(table["dataset"])[0]))
        yield from _plots("sensitivities", caption, curves, "sensitivity", "L2 sensitivity")
        if numbers := table[is_number(table)].to_dict("records"):
            rows = [
                [_title(row["quantity"], row["Q2"]), row["dataset"], f"{row['sensitivity']:+.2f}"]
                for row in numbers
            ]
            yield TextTable("L2 sensitivities", ["quantity", "data set", "sensitivity"], rows)


def _title(name: Any, scale: Any) -> str:
    return str(name) if pd.isna(scale) else f"{name} at {in_words({'Q2': scale})}"


def _panel(title: str, rows: pd.DataFrame, column: str, axis: str) -> Panel:
    own = rows.assign(order=pd.factorize(rows["dataset"])[0])
    return Panel(title, title, own, column, axis)


def _plots(name: str, caption: str, found: list[Page], column: str, label: str) -> Iterator[Plot]:
    for page in found:
        yield Plot(name + page.suffix, f"{caption}.{page.omission}", _parts(page, column, label))


def _intervals(table: pd.DataFrame) -> TextTable:
    rows = []
    for row in table.to_dict("records"):
        below, above = row["best"] - row["lower"], row["upper"] - row["best"]
        best = with_error(row["best"], (below + above) / 2).partition(" ±")[0]
        errors = ["" if pd.isna(each) else f"{each:+.3g}" for each in (-below, above)]
        flags = "" if pd.isna(row["problems"]) else row["problems"]
        rows.append([row["quantity"], f"{row['delta_chi2']:g}", best, *errors, flags])
    return TextTable("Profile intervals", ["quantity", "Δχ²", "best", "below", "above", ""], rows)


def _parts(page: Page, column: str, label: str) -> Sheet:
    """The data sets that vary most are named, and the rest are grey."""
    every = pd.concat([panel.rows for panel in page.panels])
    every = every[every["dataset"] != _TOTAL]
    sizes = every[column].abs().groupby(every["dataset"], sort=False).max()
    named = sizes.index[sizes.rank(method="first", ascending=False) <= _MOST_NAMED].tolist()
    styles = {name: line_style(index) for index, name in enumerate(named)} | {_TOTAL: _TOTAL_STYLE}
    charts = []
    for panel in page.panels:
        marks = [
            Along(along.x).line(rows[column], styles.get(rows["dataset"][0], _OTHER_STYLE))
            for _, along, rows in panel.curves
        ]
        charts.append(panel.chart(Graph(label, Scale.around(heights(marks), np.inf), marks, [0])))
    extra = {"total": _TOTAL_STYLE} if column == "delta_chi2" else {}
    extra |= {"others": _OTHER_STYLE} if len(sizes) > len(named) else {}
    return Sheet(charts, [*styled(named), *extra.items()], page.heading)
