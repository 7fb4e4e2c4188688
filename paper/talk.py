"""The claims of N. Sato's talk at DIS 2018."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from paper.common import DATA, TRUTH, at, curve, differences, draw_band, draw_methods, goodness
from pdfunc.report.coverage import ONE_SIGMA_PERCENT
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import GUIDE, Plot, add_legend, line_style, panels
from pdfunc.report.sweep import PREDICTED, PREDICTION
from pdfunc.report.sweep_table import SweepTable, predicted_coverage, predicted_width
from pdfunc.run.reader import RunReader

_NAMES = {"hessian": "HESS", "nested": "NS", "replicas": "R", "replicas_cv": "R+CV, f = 0.5"}
_BINS, _FRACTION = "data.events.bins", "methods.replicas_cv.partition_fraction"
_STOPPING = "methods.replicas_cv.early_stopping"
_X = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97)


def methods(run: RunReader) -> Iterator[Plot | TextTable]:
    yield Plot("talk-methods", "Four methods on binned events.", partial(_draw_methods, run))
    yield differences(run, "pdf")


def tiny_network(run: RunReader) -> Iterator[Plot | TextTable]:
    yield Plot("talk-network", "Three methods on a 1-2-1 network.", partial(_draw_methods, run))
    yield from (goodness(run), differences(run, "pdf"), differences(run, "parameter"))


def _draw_methods(run: RunReader) -> Figure:
    figure, (values, ratios, widths) = panels(3)
    names: Mapping[str, str] = {label: _NAMES[label] for label in run.labels}
    for axes, ratio in ((values, False), (ratios, True)):
        draw_methods(axes, run, names, "f", ratio=ratio)
        axes.set_ylabel("f / truth" if ratio else "f")
    table = run.table("bands").query("role == 'pdf'").pivot(index="x", columns="method")["std"]
    for index, label in enumerate(names):
        widths.plot(table.index, table[label] / table[run.labels[0]], **line_style(index))
    widths.set(xlabel="x", ylabel=f"width over that of {names[run.labels[0]]}", ylim=(0, None))
    add_legend(figure, names.values(), truth=TRUTH)
    return figure


def fractions(run: RunReader) -> Iterator[Plot | TextTable]:
    caption = "Replicas with cross validation, against the training fraction."
    yield Plot("talk-fractions", caption, partial(_draw_fractions, run))
    rows = []
    for settings, each in zip(run.summary["sweep"], run.combinations, strict=True):
        result, fraction = each.summary["methods"]["replicas_cv"], settings[_FRACTION]
        rows.append(
            [
                *map(str, settings.values()),
                with_error(result["width_ratio"], result["width_ratio_error"]),
                f"{predicted_width(fraction):.2f}",
                with_error(result["coverage"], result["coverage_error"], 100),
                f"{100 * predicted_coverage(fraction):.1f}",
            ]
        )
    header = ["bins", "stopping", "f", "width ratio", PREDICTION, "coverage (%)", "predicted"]
    yield TextTable(f"Cross-validated replicas in {run.manifest['trials']} trials", header, rows)


def _draw_fractions(run: RunReader) -> Figure:
    figure, (widths, coverages) = panels(2)
    groups = (
        run.table("sweep").query("method == 'replicas_cv'").groupby([_BINS, _STOPPING], sort=False)
    )
    smooth = np.linspace(min(SweepTable(run).values[_FRACTION]), 1)
    for index, (_, rows) in enumerate(groups):
        for axes, name, unit in ((widths, "width_ratio", 1), (coverages, "coverage", 100)):
            measured = unit * rows[[name, f"{name}_error"]].to_numpy().T
            axes.errorbar(rows[_FRACTION], *measured, marker="o", ms=4, **line_style(index))
    widths.plot(smooth, predicted_width(smooth), **PREDICTED)
    coverages.plot(smooth, 100 * predicted_coverage(smooth), **PREDICTED)
    widths.axhline(1, **GUIDE)
    coverages.axhline(ONE_SIGMA_PERCENT, **GUIDE)
    widths.set(xlabel="training fraction f", ylabel="width over that of HESS", ylim=(0, None))
    coverages.set(xlabel="training fraction f", ylabel="coverage (%)")
    names = [f"{bins} bins, {'R+CV' if stops else 'split only'}" for (bins, stops), _ in groups]
    add_legend(figure, names, **{PREDICTION: PREDICTED, "a correct band": GUIDE})
    return figure


def forms(run: RunReader) -> Iterator[Plot | TextTable]:
    names = [settings["model"]["pdfs"]["f"] for settings in run.summary["sweep"]]
    yield Plot("talk-forms", "Five forms on one data set.", partial(_draw_forms, run, names))
    rows = []
    for name, each in zip(names, run.combinations, strict=True):
        bands = each.table("bands")
        errors = each.table("data")["total_error"].to_numpy()
        freedom = np.square(bands.query("role == 'observable'")["std"] / errors).sum()
        chosen = [at(bands.query("role == 'pdf'"), x) for x in _X]
        rows.append(
            [f"`{name}`", f"{each.summary['methods']['replicas']['chi2']:.1f}", f"{freedom:.2f}"]
            + [f"{100 * row['std'] / row['truth']:.1f}" for row in chosen]
        )
    header = ["form", "chi2", "sum of (band / error)^2", *(f"x = {x}" for x in _X)]
    yield TextTable("Widths in % of the truth; the data span x = 0.1 to 0.9", header, rows)


def _draw_forms(run: RunReader, names: list[str]) -> Figure:
    figure, (ratios, widths) = panels(2)
    figure.set_figheight(4)
    for index, each in enumerate(run.combinations):
        rows = curve(each, "replicas", "f")
        mean, std = rows["mean"] / rows["truth"], rows["std"] / rows["truth"]
        draw_band(ratios, rows["x"], mean, std, line_style(index), edges=False)
        widths.plot(rows["x"], 100 * std, **line_style(index))
    data = run.combination(0).table("data")
    truth = run.combination(0).table("bands").query("role == 'observable'")["truth"].to_numpy()
    ratios.plot(data["x"], data["value"] / truth, alpha=0.4, **DATA)
    ratios.axhline(1, **TRUTH)
    ratios.set(xlabel="x", ylabel="f / truth", ylim=(0.6, 1.4))
    widths.set(xlabel="x", ylabel="width (% of the truth)", ylim=(0, 20))
    add_legend(figure, names, data=DATA)
    return figure
