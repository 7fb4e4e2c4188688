"""Correlations: between two quantities along their variables, and among the parameters."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.report.canvas import Canvas
from pdfunc.report.charts import Cells, Chart, Graph
from pdfunc.report.curves import Panel, pages
from pdfunc.report.overview import TextTable
from pdfunc.report.rows import flagged_labels, in_order
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.slices import main_variable
from pdfunc.report.style import MOST_PANELS, Plot, line_style, shortened, styled
from pdfunc.report.typeset import in_words, of_quantity, symbol
from pdfunc.run.reader import RunReader

_MOST_NAMED, _MOST_PARAMETERS = 50, 250
_MOST_MAPS = 12


class _Side(NamedTuple):
    """One of the two quantities, at one scale or in one data set."""

    quantity: str
    where: str
    axis: str | None
    """None for one number."""
    at: Array

    @property
    def name(self) -> str:
        return f"{self.quantity} ({self.where})" if self.where else self.quantity

    @property
    def label(self) -> str:
        return of_quantity(self.axis or "", self.quantity)

    @property
    def scale(self) -> Scale:
        return Scale.of_points(self.at) if self.axis == "point" else Scale.of_places(self.at, 0)


def correlation_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("correlations"):
        return
    table, labels = in_order(run.table("correlations"), run.labels), flagged_labels(run)
    numbers, panels, maps = [], [], []
    for name, rows, a, b in _blocks(table):
        if a.axis and b.axis:
            maps.append(_maps(name, rows, a, b, labels))
        elif a.axis or b.axis:
            a, b = (a, b) if a.axis else (b, a)
            title = f"{a.quantity if a.where == b.where else a.name} with {b.name}"
            panels.append(Panel(name, title, rows.assign(at=a.at), "at", str(a.axis)))
        else:
            pairs = zip(rows["order"], rows["correlation"], strict=True)
            numbers += [[name, a.name, b.name, labels[k], f"{value:+.3f}"] for k, value in pairs]
    for page in pages(panels):
        charts = [*map(_line_chart, page.panels)]
        caption = f"The correlation of a curve with one number.{page.omission}"
        yield Plot(f"correlations{page.suffix}", caption, Sheet(charts, styled(labels)))
    more = f" Only {_MOST_MAPS} of {len(maps)} maps are drawn." * (len(maps) > _MOST_MAPS)
    for number, plot in enumerate(maps[:_MOST_MAPS], 1):
        yield Plot(f"correlation-{number}-{plot.name}", plot.caption + more, plot.draw)
    if numbers:
        yield TextTable("Correlations", ["name", "of", "with", "method", "correlation"], numbers)


def _blocks(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, _Side, _Side]]:
    """Two quantities that both evolve are paired only at equal scales."""
    places = {}
    for end in ("_a", "_b"):
        dataset = table[f"dataset{end}"].fillna("").astype(str)
        scale = table[f"Q2{end}"].where(dataset == "")
        words = {value: in_words({"Q2": value}) for value in scale.dropna().unique()}
        places[f"where{end}"] = dataset + scale.map(words).fillna("").astype(str)
    table = table.assign(**places).dropna(subset="correlation")
    for name, own in table.groupby("name", sort=False):
        is_equal = (own["where_a"] == own["where_b"]) & (own["where_a"] != "")
        own = own[is_equal] if is_equal.any() else own
        for _, rows in own.groupby(["quantity_a", "quantity_b", *places], sort=False):
            yield str(name), rows, _side(rows, "_a"), _side(rows, "_b")


def _side(rows: pd.DataFrame, end: str) -> _Side:
    own = rows[[name for name in rows if str(name).endswith(end)]]
    own = own.rename(columns=lambda name: name.removesuffix(end))
    points = own.drop(columns="where").drop_duplicates()
    axis: str | None = main_variable(points)
    if len(points) == 1:
        axis = None
    elif points[axis].duplicated().any():  # as DIS data are, in x
        axis = "point" if points["point"].notna().all() else axis
    at = own[axis].to_numpy(float) if axis else np.zeros(len(own))
    return _Side(str(own["quantity"].iloc[0]), own["where"].iloc[0], axis, at)


def _line_chart(panel: Panel) -> Chart:
    marks = [along.line(rows["correlation"], line_style(k)) for k, along, rows in panel.curves]
    return panel.chart(Graph("correlation", Scale(-1.05, 1.05), marks, [0]))


def _maps(name: str, rows: pd.DataFrame, a: _Side, b: _Side, labels: list[str]) -> Plot:
    charts = []
    groups: list[Any] = list(rows.assign(a=a.at, b=b.at).groupby("order"))
    for order, own in groups[:MOST_PANELS]:
        matrix = own.pivot_table("correlation", index="b", columns="a")
        x, y = matrix.columns.to_numpy(float), matrix.index.to_numpy(float)
        graph = Graph(b.label, b.scale, [Cells(x, y, matrix.to_numpy())])
        charts.append(Chart(labels[order], a.label, a.scale, [graph]))
    heading = ", ".join(dict.fromkeys(filter(None, [a.where, b.where])))
    caption = f"The correlation of {a.name}, across, with {b.name}, upwards."
    return Plot(name, caption, Sheet(charts, [], heading, (2.7,), has_colour_bar=True))


def parameter_correlations(label: str, ensemble: Ensemble) -> Plot:
    deviations = ensemble.deviations(ensemble.parameters)
    with np.errstate(all="ignore"):
        deviations = deviations / np.linalg.norm(deviations, axis=0)
    caption = f"{label}: the correlations of all parameters."
    if ensemble.unreliable_parameters:
        caption += " Those whose errors are unreliable are grey."
        deviations[:, np.isin(ensemble.parameter_names, ensemble.unreliable_parameters)] = np.nan
    if deviations.shape[1] > _MOST_PARAMETERS:
        caption += f" Only the first {_MOST_PARAMETERS} are drawn."
    deviations, names = deviations[:, :_MOST_PARAMETERS], ensemble.parameter_names
    draw = partial(_draw_matrix, deviations.T @ deviations, names[:_MOST_PARAMETERS])
    return Plot("parameter-correlations", caption, draw)


def _draw_matrix(matrix: Array, names: Sequence[str]) -> Figure:
    side, margin = float(np.clip(0.16 * len(names), 3.2, 7)), 1.0
    canvas, at = Canvas(margin + side + 1, margin + side + 0.2), np.arange(float(len(names)))
    is_named = len(names) <= _MOST_NAMED
    x = Scale(-0.5, len(at) - 0.5, is_whole=True, has_ticks=not is_named)
    graph = Graph("", x, [Cells(at, at, matrix)])
    canvas.graph((margin, margin, side, side), x, graph, left=True, below=True)
    canvas.colour_bar((margin + side + 0.6, margin, 0.15, side))
    for name, place in zip(names, margin + side * x.share(at), strict=True) if is_named else ():
        label = symbol(shortened(name, 12))
        canvas.outlines(margin - 0.05, place - 0.04, label, 1)
        canvas.outlines(place + 0.04, margin - 0.05, label, 1, turned=True)
    canvas.text(margin + side / 2, margin - 0.4, "" if is_named else "parameter, counted from 0")
    return canvas.finish()
