"""PDFs with their bands, ratios and relative errors (Figs. 2 and 8)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdfunc.arrays import Array
from pdfunc.report.charts import Along, Area, Chart, Graph, Mark, Points, heights
from pdfunc.report.curves import Panel, curve_pages, is_number
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.rows import (
    FLAG,
    INTERVAL,
    flagged_labels,
    read_bands,
    what_bands_are,
    which_trial,
)
from pdfunc.report.scales import Scale, finite
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import GUIDE, UNRELIABLE, Legend, Plot, line_style, styled
from pdfunc.report.typeset import symbol
from pdfunc.run.reader import RunReader

_LOGARITHMIC_SPAN, _MOST_CROSSES = 300, 18
_SMALL_ERROR = 1e-9  # of the value: what a sum rule or the form leaves of a band


def band_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if run.has_table("bands"):
        table = read_bands(run)
        yield from band_plots("pdfs", f"PDFs{which_trial(run)}", table, flagged_labels(run))
        yield from derived_numbers(table)


def band_plots(
    name: str, title: str, table: pd.DataFrame, labels: list[str], remark: str = ""
) -> Iterator[Plot]:
    """The bands at each scale, and their ratios. `labels` name the values of `order`."""
    table = table[(table["role"] != "observable") & table["median"].notna()]
    for page in curve_pages(table):
        rows = pd.concat([panel.rows for panel in page.panels])
        legend = band_legend(rows, labels)
        caption = f"{title}{page.at}, with {what_bands_are(rows)}.{page.omission}{remark}"
        if absent := [name for k, name in enumerate(labels) if k not in set(rows["order"])]:
            caption += f" Nothing is known here of {', '.join(absent)}."
        charts = [_values(panel) for panel in page.panels]
        yield Plot(f"{name}{page.suffix}", caption, Sheet(charts, legend, page.heading))
        panels = [panel for panel in page.panels if _has_ratio(panel.rows)]
        if not panels:
            continue
        is_several = rows["order"].nunique() > 1
        charts = [_ratios(panel, labels, with_errors=is_several) for panel in panels]
        first = labels[rows["order"].min()].removesuffix(FLAG)
        reference = "the truth" if rows["truth"].notna().any() else f"the centre of {first}"
        caption = f"{title}{page.at}, divided by {reference}."
        caption += " Below: half the width of each band, over its own centre." * is_several
        sheet = Sheet(charts, legend, page.heading, (1.4, 0.85) if is_several else (1.6,))
        yield Plot(f"{name}-ratio{page.suffix}", caption, sheet)


def band_legend(rows: pd.DataFrame, labels: list[str]) -> Legend:
    present = set(rows["order"][rows["median"].notna()])
    legend = [each for order, each in enumerate(styled(labels)) if order in present]
    if rows["truth"].notna().any():
        legend.append(("truth", GUIDE))
    if rows["is_unreliable"].any():
        legend.append(("unreliable here", UNRELIABLE | {"color": "black"}))
    return legend


def band_marks(
    along: Along, interval: Array, is_unreliable: Array, order: int, count: int
) -> list[Mark]:
    """One of `count` bands, with crosses on its edges where it is unreliable."""
    style = line_style(order)
    marks = along.band(interval, style, 0.4 / (1 + count))
    if is_unreliable.any():
        # Every cross would hide the band, but each stretch keeps its ends.
        is_inner = np.r_[False, is_unreliable[:-1]] & np.r_[is_unreliable[1:], False]
        is_turn = np.arange(len(along.x)) % (len(along.x) // _MOST_CROSSES + 1) == 0
        marked = is_unreliable & (is_turn | ~is_inner)
        x, ends = np.tile(along.x[marked], 2), interval[::2, marked].ravel()
        marks.append(Points(x, ends, UNRELIABLE | {"color": style["color"]}, is_warning=True))
    return marks


def _marks(panel: Panel, unit: Any = None) -> list[Mark]:
    """`unit` gives what values at x are divided by."""
    curves = panel.curves
    marks = []
    for order, along, rows in curves:
        with np.errstate(all="ignore"):
            interval = np.array([rows[name] for name in INTERVAL]) / (unit(along.x) if unit else 1)
        marks += band_marks(along, interval, rows["is_unreliable"], order, len(curves))
    return marks


def _values(panel: Panel) -> Chart:
    marks, (_, along, first) = _marks(panel), panel.curves[0]
    if np.isfinite(first["truth"]).any():
        marks.append(along.line(first["truth"], GUIDE))
    centres = finite(panel.rows["median"], first["truth"])
    widths = finite(panel.rows["upper"] - panel.rows["lower"], [0])
    scale = Scale.around(centres, _LOGARITHMIC_SPAN if panel.axis != "x" else np.inf)
    if len(centres) and not scale.is_log:
        # A band that explodes somewhere leaves the frame, and does not flatten the curve.
        room = max(np.ptp(centres), 3 * np.quantile(widths, 0.75))
        shown = heights(marks).clip(centres.min() - room, centres.max() + room)
        scale = Scale.around(shown, np.inf)
    name = symbol(panel.quantity)
    return panel.chart(Graph(name, scale, marks), title="" if panel.title == name else None)


def _has_ratio(rows: pd.DataFrame) -> bool:
    """Not a PDF that is zero or fixed, such as charm below its threshold."""
    size = _SMALL_ERROR * rows["median"].abs()
    is_apart = (rows["median"] - rows["truth"]).abs() > size
    differs = (rows["upper"] - rows["lower"] > size) | is_apart | (rows["order"].nunique() > 1)
    return bool((differs & (size > 0)).any())


def _ratios(panel: Panel, labels: list[str], *, with_errors: bool) -> Chart:
    order, along, first = panel.curves[0]
    has_truth = np.isfinite(first["truth"]).any()
    reference = first["truth" if has_truth else "median"]
    marks = _marks(panel, lambda x: _interpolated(along.x, reference, x))
    name = "truth" if has_truth else labels[order].removesuffix(FLAG)
    graphs = [Graph(f"ratio to {name}", _ratio_scale(marks), marks, [1])]
    if with_errors:
        lines = []
        for order, own, rows in panel.curves:
            lower, centre, upper = (rows[name] for name in INTERVAL)
            with np.errstate(all="ignore"):
                if (upper > lower).any():
                    lines.append(own.line(50 * (upper - lower) / abs(centre), line_style(order)))
        top = Scale.about(0, heights(lines), most=100).high
        graphs.append(Graph("error (%)", Scale(0, top), lines))
    return panel.chart(*graphs)


def _ratio_scale(marks: list[Mark]) -> Scale:
    """It also holds most of any one band that lies apart from the others, within a factor of 2."""
    scale = Scale.about(1, heights(marks) - 1, most=1)
    distances = [np.abs(heights([mark]) - 1) for mark in marks if isinstance(mark, Area)]
    reach = min(1, 1.2 * max((np.quantile(d, 0.7) for d in distances if len(d)), default=0))
    return Scale(1 - reach, 1 + reach) if 1 + reach > scale.high else scale


def _interpolated(x: Array, y: Array, at: Array) -> Array:
    """Another run may have another grid. Beyond this one, and at a zero, there is no ratio."""
    is_known = np.isfinite(y)
    if np.array_equal(x, at):
        values = y
    elif is_known.sum() < 2:
        values = at * np.nan
    else:
        from scipy.interpolate import CubicSpline

        x, y = x[is_known], y[is_known]
        # A power law is a straight line in logarithms.
        spread = np.log if x[0] > 0 else np.asarray
        there, back = (np.log, np.exp) if (y > 0).all() else (np.asarray, np.asarray)
        values = back(CubicSpline(spread(x), there(y), extrapolate=False)(spread(at)))
    changes_sign = np.r_[False, values[1:] * values[:-1] < 0]
    return np.where((values == 0) | changes_sign, np.nan, values)


def derived_numbers(table: pd.DataFrame, title: str = "Derived numbers") -> Iterator[TextTable]:
    numbers = table[is_number(table) & table["mean"].notna()]
    rows = [
        [
            row["quantity"],
            "" if pd.isna(row["Q2"]) else f"{row['Q2']:g}",
            row["method"],
            with_error(row["mean"], row["std"]),
            f"{row['median']:.4g} [{row['lower']:.4g}, {row['upper']:.4g}]",
            row["status"],
        ]
        for row in numbers.to_dict("records")
    ]
    if rows:
        header = ["quantity", "Q² [GeV²]", "method", "mean ± std", "median [68% interval]"]
        yield TextTable(title, [*header, "status"], rows)
