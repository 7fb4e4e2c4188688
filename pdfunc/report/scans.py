"""Each data set's chi2 along profiles and eigendirections, and the L2 sensitivities."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pdfunc.report.curves import Panel, pages
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import Plot, add_legend, line_style, panels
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
        caption = "The lowest chi2 at each value of a quantity, and each data set's part of it."
        yield from _plots("profiles", caption, found, "delta_chi2", "Δχ²")
    if run.has_table("eigenscans"):
        groups = run.table("eigenscans").groupby("direction")
        found = [
            _panel(f"direction {k}", rows, "step", "standard deviations") for k, rows in groups
        ]
        caption = (
            "Each data set's chi2 along the eigendirections, best constrained first. Sets whose "
            "minima lie far apart are in tension."
        )
        yield from _plots("eigenscans", caption, found, "delta_chi2", "Δχ²")
    if run.has_table("sensitivities"):
        table = run.table("sensitivities").dropna(subset=["sensitivity"])
        curves = table.dropna(subset=["x"]).groupby(["quantity", "Q2"], sort=False, dropna=False)
        found = [_panel(_title(name, q2), rows, "x", "x") for (name, q2), rows in curves]
        caption = (
            "L2 sensitivities: how a data set's chi2 changes when the quantity rises by one "
            "standard deviation. A set below zero pulls it up."
        )
        yield from _plots("sensitivities", caption, found, "sensitivity", "L2 sensitivity")
        if numbers := table[table["x"].isna()].to_dict("records"):
            rows = [
                [_title(row["quantity"], row["Q2"]), row["dataset"], f"{row['sensitivity']:+.2f}"]
                for row in numbers
            ]
            yield TextTable("L2 sensitivities", ["quantity", "data set", "sensitivity"], rows)


def _title(name: Any, scale: Any) -> str:
    return str(name) if pd.isna(scale) else f"{name} at Q² = {scale:g} GeV²"


def _panel(title: str, rows: pd.DataFrame, column: str, axis: str) -> Panel:
    return Panel(title, rows.assign(position=rows[column]), axis)


def _plots(name: str, caption: str, found: list[Panel], column: str, label: str) -> Iterator[Plot]:
    for page, some in pages(name, found):
        yield Plot(page, caption, partial(draw_parts, some, column, label))


def _intervals(table: pd.DataFrame) -> TextTable:
    rows = []
    for row in table.to_dict("records"):
        below, above = row["best"] - row["lower"], row["upper"] - row["best"]
        best = with_error(row["best"], (below + above) / 2).partition(" ±")[0]
        errors = ["" if pd.isna(each) else f"{each:+.3g}" for each in (-below, above)]
        flags = "" if pd.isna(row["problems"]) else row["problems"]
        rows.append([row["quantity"], f"{row['delta_chi2']:g}", best, *errors, flags])
    return TextTable("Profile intervals", ["quantity", "Δχ²", "best", "below", "above", ""], rows)


def draw_parts(found: list[Panel], column: str, label: str) -> Figure:
    """The data sets that vary most are named, and the rest are grey."""
    every = pd.concat([panel.rows for panel in found])
    every = every[every["dataset"] != _TOTAL]
    sizes = every[column].abs().groupby(every["dataset"], sort=False).max()
    named = sizes.index[sizes.rank(method="first", ascending=False) <= _MOST_NAMED].tolist()
    styles = {name: line_style(index) for index, name in enumerate(named)} | {_TOTAL: _TOTAL_STYLE}
    figure, all_axes = panels(len(found))
    for axes, panel in zip(all_axes, found, strict=True):
        axes.axhline(0, color="0.5", linewidth=0.5)
        for name, rows in panel.rows.groupby("dataset", sort=False):
            style, marker = styles.get(name, _OTHER_STYLE), "o" if len(rows) == 1 else ""
            axes.plot(rows["position"], rows[column], marker=marker, **style)
        panel.label(axes, label)
    extra = {"total": _TOTAL_STYLE} if column == "delta_chi2" else {}
    extra |= {"others": _OTHER_STYLE} if len(sizes) > len(named) else {}
    add_legend(figure, named, **extra)
    return figure
