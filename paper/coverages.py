"""Sec. IV.2: how often bands hold the truth, and what errors taken from the data do to that."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from paper.common import at, curve, draw_band
from pdfunc.report.coverage import ONE_SIGMA_PERCENT
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import GUIDE, Plot, add_legend, panels
from pdfunc.run.reader import RunReader

_BLUE, _RED = "#0072B2", "#C1272D"
_FIGURE_9: dict[str, tuple[str, dict[str, Any]]] = {
    "replicas": ("DR", {"color": _BLUE, "linestyle": "-"}),
    "replicas_cv": ("DR with CV, f = 0.6", {"color": _BLUE, "linestyle": "--"}),
    "network_f0.2": ("NN, f = 0.2", {"color": _RED, "linestyle": ":"}),
    "network_f0.6": ("NN, f = 0.6", {"color": _RED, "linestyle": "-"}),
    "network_preprocessed": ("NN, f = 0.6, preprocessed", {"color": _RED, "linestyle": "-."}),
}
_X = (0.1, 0.5, 0.9)


def _percent(row: Any) -> str:
    return with_error(row["coverage"], row["error"], 100)


def figure_9(run: RunReader, longer: RunReader) -> Iterator[Plot | TextTable]:
    """The methods that the `longer` run has too are drawn from that."""
    few, many = (each.manifest["trials"] for each in (run, longer))
    caption = f"Coverage of sigma1, in {many} trials for replicas and {few} for networks."
    yield Plot("figure9", caption, partial(_draw_coverage, run, longer))
    yield from by_method(run)


def by_method(run: RunReader) -> Iterator[TextTable]:
    rows = []
    for label, result in run.summary["methods"].items():
        points = curve(run, label, "sigma1", "coverage")
        rows.append(
            [label, _percent(curve(run, label, "sigma1", "verdicts").iloc[0])]
            + [_percent(at(points, x)) for x in _X]
            + [_percent(at(curve(run, label, "sigma2", "coverage"), _X[0]))]
            + [with_error(result["width_ratio"], result["width_ratio_error"])]
        )
    header = ["method", "all x", *(f"x = {x}" for x in _X), "sigma2, x = 0.1", "width ratio"]
    yield TextTable(f"Coverage of sigma1 (%) in {run.manifest['trials']} trials", header, rows)


def _draw_coverage(run: RunReader, longer: RunReader) -> Figure:
    figure, (axes,) = panels(1)
    figure.set_size_inches(6.5, 4.3)
    for label, (_, style) in _FIGURE_9.items():
        rows = curve(longer if label in longer.labels else run, label, "sigma1", "coverage")
        draw_band(axes, rows["x"], 100 * rows["coverage"], 100 * rows["error"], style, edges=False)
    axes.axhline(ONE_SIGMA_PERCENT, **GUIDE)
    axes.set(xlabel="x", ylabel="bands of sigma1 that hold the truth (%)")
    axes.set_ylim(min(55, axes.get_ylim()[0]), 101)
    add_legend(figure, [], **dict(_FIGURE_9.values()), **{"68.3%": GUIDE})
    return figure


def errors_from_data(run: RunReader) -> Iterator[TextTable]:
    rows = []
    for settings, each in zip(run.summary["sweep"], run.combinations, strict=True):
        trials, points = each.arrays("trials/hessian"), settings["data.toy.points"]
        biases = (trials["mean"][:, :points] / trials["truth"][:points] - 1).mean(axis=1)
        bias = with_error(biases.mean(), biases.std(ddof=1) / np.sqrt(len(biases)), 100)
        coverage = _percent(curve(each, "hessian", "sigma1", "verdicts").iloc[0])
        rows.append([*map(str, settings.values()), bias, coverage])
    header = ["error_from", "points", "bias (%)", "coverage (%)"]
    yield TextTable(f"sigma1 in {run.manifest['trials']} trials", header, rows)
