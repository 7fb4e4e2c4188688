"""Widths, coverage and chi2 along the swept keys, and along x for each combination."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdfunc.report.charts import Graph, heights
from pdfunc.report.coverage import ONE_SIGMA_PERCENT
from pdfunc.report.curves import Page, curve_pages, observable_pages
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import GUIDE, MOST_PANELS, Plot, add_legend, line_style, panels, set_scale
from pdfunc.report.sweep_table import (
    SweepTable,
    as_text,
    predicted_coverage,
    predicted_width,
    unsplit_width,
)
from pdfunc.run.reader import RunReader

PREDICTED: dict[str, Any] = {"color": "0.35", "linestyle": (0, (1, 1)), "linewidth": 1.6}
PREDICTION = "√(2/f - 1)"
_MEASURES = {
    "width": "width of observables",
    "pdf_width": "width of PDFs",
    "chi2_per_point": "χ² per point",
    "coverage": "coverage (%)",
}
_ROWS_A_PAGE, _MOST_PAGES = 4, 5


def sweep_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    if not runs[0].combinations:
        return
    sweep = SweepTable(runs[0])
    measures = [name for name in _MEASURES if sweep.results[name].notna().any()]
    for key in filter(sweep.is_numbered, sweep.values):
        rows = [[sweep.shown(key, n), as_text(each)] for n, each in enumerate(sweep.values[key])]
        yield TextTable(f"Values of {key}", ["shown as", "value"], rows)
    for key, values in sweep.values.items():
        if len(values) > 1 and measures:
            yield from _plots_along(sweep, key, measures)
    if len(sweep.settings) <= MOST_PANELS:
        yield from _plots_along_x(sweep)
    yield _table(sweep, measures)


def _split_method(key: str) -> str | None:
    """The label of the method whose partition fraction this key is."""
    match key.split("."):
        case ["methods", label, "partition_fraction"]:
            return label
    return None


def _slices(sweep: SweepTable, key: str) -> list[tuple[str, pd.DataFrame]]:
    """The results along one key, for each setting of the others."""
    others = [each for each in sweep.values if each != key]
    titles = [sweep.describe(row, others) for row in sweep.results.to_dict("records")]
    return list(sweep.results.groupby(np.array(titles), sort=False))


def _plots_along(sweep: SweepTable, key: str, measures: list[str]) -> Iterator[Plot]:
    slices = _slices(sweep, key)
    caption = f"Along {key}. A width is the geometric mean of a band's standard deviations."
    if _split_method(key):
        caption += f" A split of the data is predicted to widen a band by {PREDICTION}."
    if len(slices) > (most := _ROWS_A_PAGE * _MOST_PAGES):
        caption += f" Only the first {most} settings of the other keys are drawn."
    for page, start in enumerate(range(0, len(slices), _ROWS_A_PAGE)[:_MOST_PAGES], 1):
        draw = partial(_draw_along, sweep, key, slices[start : start + _ROWS_A_PAGE], measures)
        yield Plot(f"sweep-{key}" + (f"-{page}" if start else ""), caption, draw)


def _draw_along(
    sweep: SweepTable, key: str, slices: list[tuple[str, pd.DataFrame]], measures: list[str]
) -> Figure:
    figure, all_axes = panels(len(slices) * len(measures), columns=len(measures))
    labels, is_numeric = sweep.run.labels, sweep.is_numeric(key)
    positions = np.array(sweep.values[key] if is_numeric else range(len(sweep.values[key])), float)
    extra: dict[str, Any] = {}
    for number, axes in enumerate(all_axes):
        (title, rows), measure = slices[number // len(measures)], measures[number % len(measures)]
        rows = rows.assign(position=positions[rows[f"step {key}"]]).sort_values("position")
        for index, label in enumerate(labels):
            own = rows[rows["method"] == label]
            style: dict[str, Any] = line_style(index) | (
                {} if is_numeric else {"linestyle": "none"}
            )
            beside = 0 if is_numeric else 0.4 * ((index + 0.5) / len(labels) - 0.5)
            errors = own.get(f"{measure}_error")
            axes.errorbar(own["position"] + beside, own[measure], errors, marker="o", ms=4, **style)
        axes.set(title=title, xlabel=sweep.short_name(key), ylabel=_MEASURES[measure])
        if (split := _split_method(key)) and measure != "chi2_per_point":
            _draw_prediction(axes, rows, split, measure)
            extra[PREDICTION] = PREDICTED
        if measure == "coverage":
            axes.axhline(ONE_SIGMA_PERCENT, **GUIDE)
            extra["68.3%"] = GUIDE
        else:
            set_scale(axes, "y", rows[measure], span=20)
        if is_numeric:
            set_scale(axes, "x", positions, span=20)
        else:
            names = [sweep.shown(key, step) for step in range(len(positions))]
            slant: Any = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 36 else {}
            axes.set_xticks(positions, names, **slant)
            axes.set_xlim(-0.5, len(positions) - 0.5)
    add_legend(figure, labels, **extra)
    return figure


def _draw_prediction(axes: Axes, rows: pd.DataFrame, label: str, measure: str) -> None:
    fractions = np.linspace(rows["position"].min(), rows["position"].max())
    if measure == "coverage":
        axes.plot(fractions, 100 * predicted_coverage(fractions), **PREDICTED)
        return
    unit, source = unsplit_width(rows, label, measure)
    axes.plot(fractions, unit * predicted_width(fractions), **PREDICTED)
    note = f"prediction scaled to {source}"
    axes.text(0.96, 0.94, note, transform=axes.transAxes, ha="right", va="top", fontsize=9)


def _plots_along_x(sweep: SweepTable) -> Iterator[Plot]:
    run, keys = sweep.run, [key for key, values in sweep.values.items() if len(values) > 1]
    firsts = sweep.results.drop_duplicates("index").to_dict("records")
    names = [sweep.describe(row, keys or [*sweep.values]) for row in firsts]
    table = (
        pd.concat(
            child.table("coverage" if run.kind == "coverage" else "bands").assign(combination=index)
            for index, child in enumerate(run.combinations)
        )
        .rename(columns={"std": "width"})
        .reset_index(drop=True)
    )
    for label, own in table.groupby("method", sort=False):
        # In these panels each curve is a combination, where elsewhere it is a method.
        own = own.dropna(subset="width").assign(order=lambda rows: rows["combination"])
        found = [*curve_pages(own), *observable_pages(own)]
        for measure in ("width", "coverage") if run.kind == "coverage" else ("width",):
            for page in found:
                caption = f"{label}: the {measure} of its band{page.at} in each combination."
                name = f"{measure}-by-x-{label}{page.suffix}"
                yield Plot(name, caption + page.omission, _combinations(page, names, measure))


def _combinations(page: Page, names: list[str], measure: str) -> Sheet:
    """A curve for each combination, coloured in their order."""
    styles, charts = ordered_styles(len(names)), []
    for panel in page.panels:
        factor = 100 if measure == "coverage" else 1
        marks = [along.line(factor * rows[measure], styles[k]) for k, along, rows in panel.curves]
        graph = Graph("width", Scale.around(heights(marks), 20), marks)
        if measure == "coverage":
            scale = Scale.around([*heights(marks), ONE_SIGMA_PERCENT], np.inf)
            graph = Graph(_MEASURES[measure], scale, marks, [ONE_SIGMA_PERCENT])
        charts.append(panel.chart(graph))
    return Sheet(
        charts, [(f"{n}: {name}", styles[n]) for n, name in enumerate(names)], page.heading
    )


def ordered_styles(count: int) -> list[dict[str, Any]]:
    colours = colormaps["turbo"](np.linspace(0.03, 0.97, count))
    return [line_style(index) | {"color": tuple(each)} for index, each in enumerate(colours)]


def _table(sweep: SweepTable, measures: list[str]) -> TextTable:
    results = sweep.results
    reference = results[results["is_reference"]].set_index("index")["width"]
    results = results.assign(ratio=results["width"] / results["index"].map(reference))
    columns = {name: _MEASURES[name] for name in measures}
    if len(sweep.run.labels) > 1:
        columns["ratio"] = "width / reference's"
    if any(map(_split_method, sweep.values)):
        results["predicted"] = predicted_width(results["fraction"])
        columns["predicted"] = PREDICTION
        if "coverage" in measures:
            results["covers"] = 100 * predicted_coverage(results["fraction"])
            columns["covers"] = "its coverage (%)"
    rows = [
        [str(row["index"])]
        + [sweep.shown(key, row[f"step {key}"]) for key in sweep.values]
        + [row["method"]]
        + [with_error(row[name], row.get(f"{name}_error", 0)) for name in columns]
        for row in results.to_dict("records")
    ]
    header = ["sweep/", *map(sweep.short_name, sweep.values), "method", *columns.values()]
    return TextTable("Band widths", header, rows)
