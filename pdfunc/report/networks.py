"""How networks trained: loss histories (Fig. 4), members' curves (Fig. 5), exponents (Eq. 31)."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdfunc.arrays import Array
from pdfunc.report.overview import TextTable
from pdfunc.report.style import (
    MOST_PANELS,
    Plot,
    add_legend,
    line_style,
    name_axes,
    panels,
    set_scale,
)
from pdfunc.report.typeset import symbol, write
from pdfunc.run.reader import RunReader

_MOST_CURVES = 100
_MOST_EPOCHS = 2000
_KEPT: dict[str, Any] = {"color": "0.2", "linestyle": ":"}
_RANGE: dict[str, Any] = {"color": "0.2", "linestyle": "--", "linewidth": 0.8}
_COLUMNS = {
    "fit": "fits",
    "trainer": "trainer",
    "best_epoch": "epoch kept",
    "training_loss": "training",
    "validation_loss": "validation",
    "replica_chi2_per_point": "all points",
    "kept_untrained": "share kept untrained",
}


def network_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    results = {
        label: each for label, each in run.summary["methods"].items() if "best_epoch" in each
    }
    is_network = [
        label for label, each in run.summary["methods"].items() if each.get("method") == "network"
    ]
    which = " in the first trial" if run.kind == "coverage" else ""
    if results:
        rows = [[label, *(_cell(each[key]) for key in _COLUMNS)] for label, each in results.items()]
        note = (
            "Medians over replicas. Losses are chi2 per point, against each replica's pseudodata."
        )
        yield TextTable("Training", ["method", *_COLUMNS.values()], rows, note)
    for label in () if run.combinations else is_network:
        arrays = run.ensemble(label).arrays
        if len(arrays.get("loss_history", ())):
            caption = f"{label}: losses of the first replicas{which}, and the epoch that is kept."
            yield Plot(f"losses-{label}", caption, partial(draw_losses, arrays))
        if "curve_x" in arrays:
            caption = f"{label}: the networks' outputs{which}, one line for each replica."
            yield Plot(f"members-{label}", caption, partial(draw_members, arrays))
        if run.has_table("effective_exponents"):
            tables = [run.table(name) for name in ("effective_exponents", "preprocessing")]
            curves, ranges = (table[table["method"] == label] for table in tables)
            if len(curves) and "rival" not in curves.dropna(axis=1):
                caption = (
                    f"{label}: effective exponents{which} (median and 68%), with the ranges drawn "
                    "from. alpha means something only at the smallest x, and beta at the largest."
                )
                yield Plot(f"exponents-{label}", caption, partial(draw_exponents, curves, ranges))


def _cell(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.0f}" if value > 100 else f"{value:.3g}"


def draw_losses(arrays: dict[str, Array]) -> Figure:
    histories = arrays["loss_history"][:MOST_PANELS]
    has_validation = not np.array_equal(histories[:, 0], histories[:, 1])
    figure, all_axes = panels(len(histories))
    shown = np.unique(np.geomspace(1, histories.shape[2] - 1, _MOST_EPOCHS).round().astype(int))
    for replica, (axes, history) in enumerate(zip(all_axes, histories, strict=True)):
        for which in range(1 + has_validation):
            axes.plot(shown, history[which, shown], **line_style(which))
        axes.axvline(max(1, arrays["best_epoch"][replica]), **_KEPT)
        axes.set(title=f"replica {replica}", xlabel="epoch", ylabel="χ² per point")
        set_scale(axes, "x", shown)
        set_scale(axes, "y", history, span=10)
    add_legend(figure, ["training", "validation"][: 1 + has_validation], kept=_KEPT)
    return figure


def draw_members(arrays: dict[str, Array]) -> Figure:
    names = arrays["output_names"][:MOST_PANELS]
    figure, all_axes = panels(len(names))
    for index, (axes, name) in enumerate(zip(all_axes, names, strict=True)):
        x, curves = arrays["curve_x"][index], arrays["curves"][:_MOST_CURVES, index]
        faint = max(0.15, 1 / np.sqrt(len(curves)))
        axes.plot(x, curves.T, linewidth=0.6, alpha=faint, **line_style(0))
        name_axes(axes, "x", str(name))
        set_scale(axes, "x", x)
    return figure


def draw_exponents(curves: pd.DataFrame, ranges: pd.DataFrame) -> Figure:
    groups = list(curves.groupby("quantity", sort=False))[: MOST_PANELS // 2]
    last = ranges[ranges["round"] == ranges["round"].max()].set_index(["quantity", "exponent"])
    figure, all_axes = panels(2 * len(groups), columns=2)
    for index, axes in enumerate(all_axes):
        (name, rows), exponent = groups[index // 2], ("alpha", "beta")[index % 2]
        rows = rows.head(len(rows) // 2) if exponent == "alpha" else _upper_half(rows)
        low, median, high = (rows[f"{exponent}_{which}"] for which in ("low", "median", "high"))
        style = line_style(0)
        axes.fill_between(rows["x"], low, high, color=style["color"], alpha=0.2, linewidth=0)
        axes.plot(rows["x"], median, **style)
        for edge in last.loc[(name, exponent), ["low", "high"]]:
            axes.axhline(edge, **_RANGE)
        write(axes.title, symbol(str(name)))
        name_axes(axes, "x", exponent)
        set_scale(axes, "x", rows["x"])
    add_legend(figure, ["effective exponent"], range=_RANGE)
    return figure


def _upper_half(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["x"] >= (rows["x"].min() + rows["x"].max()) / 2]
