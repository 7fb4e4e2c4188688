"""Data beside the predictions, and their ratio with and without the fitted shifts (Fig. 1)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdfunc.arrays import Array
from pdfunc.report.axis_names import AxisNames, axis_names
from pdfunc.report.bands import band_legend, band_marks
from pdfunc.report.charts import Along, Chart, Graph, Mark, Note, Points, heights, is_function
from pdfunc.report.curves import MOST_SETS, in_parts
from pdfunc.report.reach import reach_plots
from pdfunc.report.rows import (
    INTERVAL,
    POINT,
    bin_edges,
    flagged_labels,
    read_bands,
    read_data,
    variables,
    what_bands_are,
    which_trial,
)
from pdfunc.report.scales import Scale, finite
from pdfunc.report.sheet import Sheet
from pdfunc.report.slices import Slice, Slicing, slicing
from pdfunc.report.style import GUIDE, Legend, Plot, Style
from pdfunc.report.typeset import symbol
from pdfunc.run.reader import RunReader

DATA: Style = {"color": "0.1", "marker": "o", "markersize": 2.4, "linestyle": "none", "zorder": 3}
UNSHIFTED: Style = DATA | {"color": "0.62", "markerfacecolor": "white", "zorder": 1.8}
_NO_SHIFT = 1e-6  # of an error
_WIDEST, _MOST_COLUMNS = 10.0, 7


@dataclass(frozen=True)
class _Set:
    """One observable of one data set."""

    title: str
    points: pd.DataFrame
    """With `theory`, by which ratios are divided, `truth` and `shift`."""
    bands: Array
    """[method, lower / centre / upper, point]"""
    is_unreliable: Array
    """[method, point]"""
    cut: Slicing
    names: AxisNames

    @cached_property
    def label(self) -> str:
        return self.names.of_values(*self.points[["quantity", "dataset"]].iloc[0])

    @cached_property
    def is_shifted(self) -> bool:
        return bool((self.points["shift"].abs() > _NO_SHIFT * self.points["error"]).any())


def data_section(runs: Sequence[RunReader]) -> Iterator[Plot]:
    run = runs[0]
    if not (run.has_table("bands") and run.has_table("data")):
        return
    table, data = read_bands(run), read_data(run)
    table = table[table["role"] == "observable"]
    if data.empty or table.empty:
        return
    first = run.labels[table["order"][table["median"].notna()].to_numpy().min(initial=0)]
    sets, omission = _sets(run, data, table, first)
    labels = flagged_labels(run)

    def plot(name: str, own: list[_Set], sheet: Sheet) -> Plot:
        names = [each.points["dataset"].iloc[0] for each in own]
        caption = (
            f"{names[0] if len(own) == 1 else 'Data'}{which_trial(run)}: the data with their "
            f"total errors, and the predictions with {what_bands_are(table)}. Below: all divided "
            f"by the mean of {first}."
        )
        rows = table[table["dataset"].isin(names)]
        legend: Legend = [*band_legend(rows, labels), ("data", DATA)]
        if any(each.is_shifted for each in own):
            legend.append(("without the fitted shifts", UNSHIFTED))
            caption += (
                " There, black points are moved by the fitted shifts of the correlated "
                "systematics, and have their uncorrelated errors; grey ones are as measured."
            )
        return Plot(name, caption + omission, replace(sheet, legend=legend))

    for suffix, own in in_parts([each for each in sets if len(each.cut.slices) == 1]):
        yield plot(f"observables{suffix}", own, Sheet([*map(_whole, own)], [], "", (1.7, 0.85)))
    for number, each in enumerate(each for each in sets if len(each.cut.slices) > 1):
        # The number keeps apart names that differ only in case, or not at all.
        yield plot(f"data-{number + 1:02}-{each.points['dataset'].iloc[0]}", [each], _sliced(each))
    yield from reach_plots(data)


def _sets(
    run: RunReader, data: pd.DataFrame, table: pd.DataFrame, first: str
) -> tuple[list[_Set], str]:
    """Of too many sets, those that are fitted worst."""
    places = pd.MultiIndex.from_frame(data[POINT].astype({"point": float}))

    def at_points(rows: pd.DataFrame, label: str) -> pd.DataFrame:
        own = rows[rows["method"] == label].astype({"point": float})
        return own.set_index(POINT).reindex(places)

    results = [at_points(table, label) for label in run.labels]
    bands = np.array([each[INTERVAL].to_numpy(float).T for each in results])
    is_unreliable = np.array([each["status"] == "unreliable" for each in results])
    own = results[run.labels.index(first)]
    pulls = at_points(run.table("pulls"), first) if run.has_table("pulls") else own
    data = data.assign(theory=own["mean"].to_numpy(), truth=own["truth"].to_numpy())
    data["shift"] = pulls["shift"].fillna(0).to_numpy() if "shift" in pulls else 0.0
    groups: list[Any] = list(data.groupby(["dataset", "quantity"], sort=False).indices.items())
    groups.sort(key=lambda group: group[1][0])
    omission = ""
    if len(groups) > MOST_SETS:
        omission = f" Of {len(groups)} data sets, the {MOST_SETS} that are fitted worst are drawn."
        plain = (data["value"] - data["theory"]) / data["total_error"]
        excess = np.square(pulls.get("pull", plain).to_numpy()) - 1
        groups.sort(key=lambda group: -excess[group[1]].sum() / math.sqrt(len(group[1])))
    sets, known = [], axis_names(run)
    for (dataset, quantity), rows in groups[:MOST_SETS]:
        points, title = data.iloc[rows], dataset if dataset != quantity else symbol(dataset)
        names = known.get(dataset, AxisNames())
        cut = slicing(points, variables(own.iloc[rows]), names.units)
        sets.append(_Set(title, points, bands[..., rows], is_unreliable[:, rows], cut, names))
    return sets, omission


def _marks(data: _Set, part: Slice) -> tuple[Along, list[Mark], list[Mark]]:
    """Where the points stand, and the marks of the values and of the ratios."""
    rows, points = part.points, data.points
    x, value, error, total, theory, truth, shift = (
        points[name].to_numpy(float)[rows]
        for name in (data.cut.axis, "value", "error", "total_error", "theory", "truth", "shift")
    )
    edges = bin_edges(points, data.cut.axis)
    bins = None if edges is None else edges.to_numpy()[rows]
    # Without a variable, a prediction is a box, which its measurement does not hide.
    boxes = np.add.outer(x, [-0.3, 0.3]) if data.cut.axis == "point" else bins
    along = Along(x, part.is_curve and is_function(x, theory), boxes)
    both: list[list[Mark]] = []
    for unit in (np.ones(len(x)), np.where(theory == 0, np.nan, theory)):
        both.append([])
        for order, (band, flags) in enumerate(zip(data.bands, data.is_unreliable, strict=True)):
            both[-1] += band_marks(along, band[:, rows] / unit, flags[rows], order, len(data.bands))
        if np.isfinite(truth).any():
            both[-1].append(along.line(truth / unit, GUIDE))

    def measured(y: Array, bar: Array, unit: Any, style: Style) -> Points:
        return Points(x, y / unit, style, (y - bar) / unit, (y + bar) / unit, bins)

    values, ratios = both
    values.append(measured(value, total, 1, DATA))
    ratios.append(measured(value, total, unit, UNSHIFTED if data.is_shifted else DATA))
    if data.is_shifted:
        ratios.append(measured(value - shift, error, unit, DATA))
    return along, values, ratios


def _scales(values: list[Mark], ratios: list[Mark], above: float = 0.0) -> tuple[Scale, Scale]:
    """The data set the ranges, with the central predictions."""
    centres = finite(*(getattr(mark, "y", []) for mark in values if isinstance(mark, Points)))
    scale = Scale.around(centres, 60, 0.1, above)
    if not scale.is_log:
        scale = Scale.around(heights(values), np.inf, above=above)
    points = [mark for mark in ratios if isinstance(mark, Points)]
    return scale, Scale.about(1, heights(points) - 1, most=1, kept=0.9)


def _chart(data: _Set, title: str, x: Scale, y: tuple[Scale, Scale], *marks: list[Mark]) -> Chart:
    graphs = [Graph(data.label, y[0], marks[0]), Graph("ratio", y[1], marks[1], [1])]
    return Chart(title, symbol(data.cut.axis, data.names.units), x, graphs)


def _horizontal(data: _Set, alongs: list[Along]) -> Scale:
    x = finite(*(each.x if each.bins is None else each.bins for each in alongs))
    return Scale.of_points(x.round()) if data.cut.axis == "point" else Scale.of_places(x)


def _whole(data: _Set) -> Chart:
    along, values, ratios = _marks(data, data.cut.slices[0])
    x, y = _horizontal(data, [along]), _scales(values, ratios)
    chart = _chart(data, data.title, x, y, values, ratios)
    return replace(chart, title="") if chart.title == chart.graphs[0].label else chart


def _sliced(data: _Set) -> Sheet:
    """A panel for each slice. A row shares its vertical scales."""
    slices = data.cut.slices
    found = [_marks(data, part) for part in slices]
    rows = math.ceil(
        len(slices) / min(_MOST_COLUMNS, max(3, math.ceil((1.5 * len(slices)) ** 0.5)))
    )
    columns = math.ceil(len(slices) / rows)
    x, charts = _horizontal(data, [along for along, _, _ in found]), []
    for start in range(0, len(slices), columns):
        row = found[start : start + columns]
        all_values = [mark for _, values, _ in row for mark in values]
        y = _scales(all_values, [mark for _, _, ratios in row for mark in ratios], above=0.2)
        for part, (_, values, ratios) in zip(slices[start:], row, strict=False):
            charts.append(_chart(data, "", x, y, [*values, Note(part.title)], ratios))
    width = min(2.8, _WIDEST / columns)
    tall = max(0.95, 0.6 * width)
    return Sheet(charts, [], data.title, (tall, 0.6 * tall), width, packed=columns)
