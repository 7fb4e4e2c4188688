"""Reading curves from a run, drawing them, and errors by resampling."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pdfunc.arrays import Array
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import line_style
from pdfunc.run.reader import RunReader

TRUTH: dict[str, Any] = {"color": "black", "linewidth": 0.8}
DATA: dict[str, Any] = {"color": "0.15", "marker": "o", "markersize": 3, "linestyle": "none"}
_BOOTSTRAPS = 300


def curve(run: RunReader, label: str, quantity: str, table: str = "bands") -> pd.DataFrame:
    """A model without observables measures its PDFs: of these two roles, the PDF is meant."""
    rows = run.table(table)
    rows = rows[(rows["method"] == label) & (rows["quantity"] == quantity)]
    return rows[rows["role"] == rows["role"].iloc[-1]]


def at(rows: pd.DataFrame, x: float) -> pd.Series:
    """The row nearest to x."""
    return rows.loc[(rows["x"] - x).abs().idxmin()]


def draw_band(
    axes: Axes, x: Any, mean: Any, std: Any, style: dict[str, Any], *, edges: bool = True
) -> None:
    axes.fill_between(x, mean - std, mean + std, color=style["color"], alpha=0.15, linewidth=0)
    axes.plot(x, mean, **style)
    if edges:
        axes.plot(x, np.column_stack([mean - std, mean + std]), linewidth=0.6, **style)


def draw_data(axes: Axes, run: RunReader, observable: str, **style: Any) -> None:
    rows = run.table("data").query("quantity == @observable")
    axes.errorbar(rows["x"], rows["value"], rows["total_error"], elinewidth=0.7, **DATA | style)


def draw_truth(axes: Axes, run: RunReader, quantity: str, **style: Any) -> None:
    rows = curve(run, run.labels[0], quantity)
    axes.plot(rows["x"], rows["truth"], **TRUTH | style)


def draw_methods(
    axes: Axes, run: RunReader, labels: Mapping[str, str], quantity: str, *, ratio: bool = False
) -> None:
    """Each method's band, with the truth."""
    for index, label in enumerate(labels):
        rows = curve(run, label, quantity)
        unit = rows["truth"] if ratio else 1
        draw_band(axes, rows["x"], rows["mean"] / unit, rows["std"] / unit, line_style(index))
    axes.plot(rows["x"], rows["truth"] / unit, **TRUTH)
    axes.set_xlabel("x")


def bootstrap(statistic: Callable[[Array], Any], count: int) -> tuple[Array, Array]:
    """`statistic` of `count` trials or replicas, given their indices, and its error."""
    resamples = np.random.default_rng(0).integers(count, size=(_BOOTSTRAPS, count))
    values = np.array([statistic(rows) for rows in resamples])
    return np.asarray(statistic(np.arange(count))), values.std(axis=0, ddof=1)


def cells(values: Array, errors: Array) -> list[str]:
    return [with_error(value, error) for value, error in zip(values, errors, strict=True)]


def differences(run: RunReader, role: str) -> TextTable:
    """Each method against the reference, with Monte Carlo errors."""
    table = run.table("comparison").query("role == @role")
    rows = []
    for label, own in table.groupby("method", sort=False):
        ratios = own["width_ratio"]
        extremes = (own.loc[ratios.idxmin()], own.loc[ratios.idxmax()])
        shifted = own.loc[own["shift"].abs().idxmax()]
        rows.append(
            [label, f"{ratios.median():.3f}"]
            + [with_error(each["width_ratio"], each["width_ratio_error"]) for each in extremes]
            + [with_error(shifted["shift"], shifted["shift_error"])]
        )
    header = ["method", "median width ratio", "smallest", "largest", "largest shift / sigma"]
    return TextTable(f"Bands of each {role}, against {table['reference'].iloc[0]}", header, rows)


def goodness(run: RunReader) -> TextTable:
    rows = [
        [label, f"{result['chi2']:.2f} / {result['points']}"]
        for label, result in run.summary["methods"].items()
    ]
    return TextTable("The central prediction against the data", ["method", "chi2 / points"], rows)
