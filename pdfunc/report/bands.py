"""Data with bands, PDFs with bands, and their ratios to the truth (Figs. 1, 2 and 8)."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdfunc.report.curves import Panel, pages, split_panels
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import Plot, add_legend, line_style, panels, set_scale
from pdfunc.run.reader import RunReader

_TRUTH: dict[str, Any] = {"color": "black", "linewidth": 0.8}
_DATA: dict[str, Any] = {"color": "0.15", "marker": "o", "markersize": 2.5, "linestyle": "none"}
_UNRELIABLE: dict[str, Any] = {"marker": "x", "markersize": 4, "linestyle": "none"}


def band_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("bands"):
        return
    table = run.table("bands")
    data = run.table("data")[["dataset", "point", "value", "total_error"]]
    table = table.merge(data.astype({"point": float}), how="left", on=["dataset", "point"])
    shown = "the median and the central 68% interval"
    if "median" not in table:  # a run of version 0.1.0
        mean, std, shown = table["mean"], table["std"], "bands of one standard deviation"
        table = table.assign(lower=mean - std, median=mean, upper=mean + std)
    table["is_unreliable"] = table.get("status", "ok") == "unreliable"
    which = " in the first trial" if run.kind == "coverage" else ""
    reference = "the truth" if table["truth"].notna().any() else f"the {run.labels[0]} result"
    groups = (
        ("observables", "Data and predictions", ["observable"]),
        ("pdfs", "PDFs", ["pdf", "derived"]),
    )
    for name, title, roles in groups:
        for page, found in pages(name, split_panels(table, *roles)):
            caption = f"{title}{which}, with {shown}."
            yield Plot(page, caption, partial(draw_bands, found, run.labels, ratio=False))
            caption = f"{title}{which}, divided by {reference}."
            yield Plot(f"{page}-ratio", caption, partial(draw_bands, found, run.labels, ratio=True))
    numbers = table[table["x"].isna()]
    if len(numbers):
        rows = [
            [
                row["quantity"],
                "" if pd.isna(row["Q2"]) else f"{row['Q2']:g}",
                row["method"],
                with_error(row["mean"], row["std"]),
                f"{row['median']:.4g} [{row['lower']:.4g}, {row['upper']:.4g}]",
                row.get("status") or run.summary["methods"][row["method"]]["status"],
            ]
            for row in numbers.to_dict("records")
        ]
        header = ["quantity", "Q2", "method", "mean ± std", "median [68% interval]", "status"]
        yield TextTable("Derived numbers", header, rows)


def draw_bands(found: list[Panel], labels: list[str], *, ratio: bool) -> Figure:
    figure, all_axes = panels(len(found))
    has_truth = found[0].rows["truth"].notna().any()
    for axes, panel in zip(all_axes, found, strict=True):
        curves = panel.by_method()
        first = curves[0]
        unit = (
            first["truth" if has_truth else "median"].to_numpy() if ratio else np.ones(len(first))
        )
        unit = np.where(unit == 0, np.nan, unit)
        position = first["position"].to_numpy()
        for index, rows in enumerate(curves):
            interval = rows[["lower", "median", "upper"]].to_numpy().T / unit
            _draw_interval(axes, position, interval, line_style(index), 0.3 / (1 + len(curves)))
            if (marked := rows["is_unreliable"].to_numpy()).any():
                ends = interval[::2, marked].T
                axes.plot(position[marked], ends, **line_style(index) | _UNRELIABLE)
        if has_truth:
            axes.plot(position, first["truth"] / unit, **_TRUTH)
        if first["value"].notna().any():
            errors = first["total_error"] / np.abs(unit)
            faint = 0.45 if ratio or len(first) > 100 else 1.0
            axes.errorbar(
                position,
                first["value"] / unit,
                errors,
                elinewidth=0.6,
                alpha=faint,
                zorder=1,
                **_DATA,
            )
        panel.label(
            axes,
            f"ratio to {'truth' if has_truth else labels[0]}"
            if ratio
            else first["quantity"].iloc[0],
        )
        if ratio:
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, 0.0), min(high, 2.0))
        else:
            set_scale(axes, "y", first["value"], span=30)
    extra = {"truth": _TRUTH} if has_truth else {}
    if any(panel.rows["is_unreliable"].any() for panel in found):
        extra["unreliable"] = _UNRELIABLE | {"color": "black"}
    add_legend(
        figure, labels, **extra, **({"data": _DATA} if found[0].rows["value"].notna().any() else {})
    )
    return figure


def draw_band(
    axes: Axes,
    position: Any,
    mean: Any,
    std: Any,
    style: dict[str, Any],
    *,
    edges: bool = True,
    alpha: float = 0.15,
) -> None:
    _draw_interval(axes, position, (mean - std, mean, mean + std), style, alpha, edges=edges)


def _draw_interval(
    axes: Axes,
    position: Any,
    interval: Any,
    style: dict[str, Any],
    alpha: float,
    *,
    edges: bool = True,
) -> None:
    lower, centre, upper = interval
    if len(position) == 1:
        reach = np.abs(np.sort([lower, upper], axis=0) - np.asarray(centre))
        axes.errorbar(position, centre, reach, marker="s", capsize=6, color=style["color"])
        return
    axes.fill_between(position, lower, upper, color=style["color"], alpha=alpha, linewidth=0)
    axes.plot(position, centre, **style)
    if edges:
        axes.plot(position, np.column_stack([lower, upper]), linewidth=0.6, **style)
