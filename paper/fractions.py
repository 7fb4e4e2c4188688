"""Sec. IV.1: a network's band against the partition fraction."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from paper.common import bootstrap, cells, curve
from pdfunc.arrays import Array
from pdfunc.report.overview import TextTable
from pdfunc.report.style import Plot, add_legend, panels, set_scale
from pdfunc.report.sweep import PREDICTED, PREDICTION, ordered_styles
from pdfunc.report.sweep_table import SweepTable, predicted_width
from pdfunc.run.reader import RunReader

_FRACTION, _POINTS = "methods.network.partition_fraction", "data.toy.points"
_REFERENCE = 0.5


def figure_6(run: RunReader) -> Iterator[Plot | TextTable]:
    fractions = SweepTable(run).values[_FRACTION]
    yield Plot("figure6", "The width of sigma1 at each f.", partial(_draw_widths, run, fractions))
    widths = np.array([curve(each, "network", "sigma1")["std"] for each in run.combinations])
    largest = (widths / widths[fractions.index(_REFERENCE)]).max(axis=1)
    rows = [
        ["summed over x", *cells(*_totals(run.combinations, fractions))],
        ["largest at any x", *(f"{each:.2f}" for each in largest)],
    ]
    yield _table(fractions, rows)
    yield _means(run, fractions)
    yield _stopped_untrained(run, fractions)


def _means(run: RunReader, fractions: list[float]) -> TextTable:
    curves = [curve(each, "network", "sigma1") for each in run.combinations]
    reference = curves[fractions.index(_REFERENCE)]
    shifts = np.array([abs(each["mean"] - reference["mean"]) / reference["std"] for each in curves])
    rows = [
        [name, *(f"{each:.2f}" for each in values)]
        for name, values in (("median", np.median(shifts, axis=1)), ("largest", shifts.max(axis=1)))
    ]
    title = "Distance of sigma1's mean from that at f = 0.5, in its standard deviations"
    return TextTable(title, ["f", *map(str, fractions)], rows)


def _stopped_untrained(run: RunReader, fractions: list[float]) -> TextTable:
    row = ["% of replicas", *(f"{100 * each:.1f}" for each in run.table("sweep")["kept_untrained"])]
    title = "Networks kept while their training chi2 per point is above 10"
    return TextTable(title, ["f", *map(str, fractions)], [row])


def figure_7(run: RunReader) -> Iterator[Plot | TextTable]:
    swept = SweepTable(run)
    fractions, sizes = swept.values[_FRACTION], swept.values[_POINTS]
    pairs = list(zip(swept.settings, run.combinations, strict=True))
    totals = np.array(
        [_totals([each for s, each in pairs if s[_POINTS] == size], fractions) for size in sizes]
    )
    caption = "The total width of sigma1, over that at f = 0.5."
    yield Plot("figure7", caption, partial(_draw_totals, sizes, fractions, totals))
    rows = [[f"{size} points", *cells(*each)] for size, each in zip(sizes, totals, strict=True)]
    yield _table(fractions, rows)


def _totals(runs: list[RunReader], fractions: list[float]) -> tuple[Array, Array]:
    """Replica r has the same noise at every f, so they are resampled together."""
    curves = [run.ensemble("network").arrays["curves"][:, 0] for run in runs]

    def ratios(rows: Array) -> Array:
        totals = np.array([each[rows].std(axis=0).sum() for each in curves])
        return totals / totals[fractions.index(_REFERENCE)]

    return bootstrap(ratios, min(map(len, curves)))


def _predicted(fractions: Any) -> Array:
    return predicted_width(fractions) / predicted_width(_REFERENCE)


def _table(fractions: list[float], rows: list[list[str]]) -> TextTable:
    predicted = [f"from {PREDICTION}", *(f"{each:.2f}" for each in _predicted(fractions))]
    header = ["f", *map(str, fractions)]
    return TextTable("Width of sigma1, over that at f = 0.5", header, [*rows, predicted])


def _styles(fractions: list[float]) -> dict[str, dict[str, Any]]:
    names = (f"f = {fraction}" for fraction in fractions)
    return dict(zip(names, ordered_styles(len(fractions)), strict=True))


def _draw_widths(run: RunReader, fractions: list[float]) -> Figure:
    figure, (axes,) = panels(1)
    figure.set_size_inches(6.5, 4.5)
    for each, style in zip(run.combinations, _styles(fractions).values(), strict=True):
        rows = curve(each, "network", "sigma1")
        axes.plot(rows["x"], rows["std"], **style)
    axes.set(xlabel="x", ylabel="standard deviation of sigma1")
    set_scale(axes, "y", axes.lines[0].get_ydata(), span=1)
    add_legend(figure, [], **_styles(fractions))
    return figure


def _draw_totals(sizes: list[int], fractions: list[float], totals: Array) -> Figure:
    figure, (by_size, by_fraction) = panels(2)
    figure.set_figheight(4.2)
    for column, style in enumerate(_styles(fractions).values()):
        by_size.errorbar(sizes, *totals[:, :, column].T, marker="o", markersize=3, **style)
    for size, each, marker in zip(sizes, totals, "os^vD", strict=False):
        style = {"color": "0.2", "linestyle": "none", "markerfacecolor": "none", "elinewidth": 0.6}
        by_fraction.errorbar(fractions, *each, marker=marker, label=f"{size} points", **style)
    smooth = np.linspace(min(fractions), max(fractions))
    by_fraction.plot(smooth, _predicted(smooth), label=f"from {PREDICTION}", **PREDICTED)
    by_size.set(xlabel="data points", ylabel="total uncertainty, ratio to f = 0.5")
    by_fraction.set(xlabel="partition fraction f", ylim=by_size.get_ylim())
    by_fraction.legend()
    add_legend(figure, [], **_styles(fractions))
    return figure
