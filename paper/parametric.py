"""Sec. III: the toy, and four methods with its true form."""

from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure

from paper.common import (
    DATA,
    TRUTH,
    at,
    curve,
    differences,
    draw_data,
    draw_methods,
    draw_truth,
)
from pdfunc.report.overview import TextTable
from pdfunc.report.style import Plot, add_legend, line_style, panels
from pdfunc.run.reader import RunReader

_METHODS = {"replicas": "DR", "hmc": "HMC", "nested": "NS", "hessian": "Hessian"}
_FACES = {1: "0.15", 2: "white"}


def figures_1_and_2(run: RunReader) -> Iterator[Plot | TextTable]:
    yield Plot("figure1", "The toy's PDFs, and one data set.", partial(_draw_toy, run))
    yield Plot("figure2", "Four methods on that data set.", partial(_draw_fits, run))
    yield differences(run, "pdf")
    tolerances = run.summary["methods"]["hessian"]["posterior_tolerances"]
    rows = [["T_k of Eq. 25, best constrained first", ", ".join(f"{t:.3f}" for t in tolerances)]]
    for pdf in ("q1", "q2"):
        ours, plain = (at(curve(run, each, pdf), 0.9)["std"] for each in ("hessian", "hessian_t1"))
        rows.append([f"width of {pdf} at x = 0.9, over that with T = 1", f"{ours / plain:.3f}"])
    yield TextTable("Tolerances", ["quantity", "value"], rows)


def non_gaussian(run: RunReader) -> Iterator[TextTable]:
    pdfs, rows = ("skewed", "curved"), []
    for label in run.labels[1:]:
        ratios = (
            curve(run, label, pdf)["std"].to_numpy() / curve(run, "nested", pdf)["std"]
            for pdf in pdfs
        )
        rows.append([label, *(f"{each.min():.2f} to {each.max():.2f}" for each in ratios)])
    yield TextTable("Widths along x, over the posterior's", ["rule", *pdfs], rows)


def _draw_toy(run: RunReader) -> Figure:
    figure, (pdfs, observables) = panels(2)
    for i, face in _FACES.items():
        style = line_style(i - 1) | {"linewidth": 1.5}
        draw_truth(pdfs, run, f"q{i}", label=f"q{i}", **style)
        draw_truth(observables, run, f"smooth{i}", label=f"sigma{i}", **style)
        draw_data(observables, run, f"sigma{i}", markerfacecolor=face, label=f"sigma{i} data")
    for axes, label in ((pdfs, "quark distribution"), (observables, "cross section")):
        axes.set(xlabel="x", ylabel=label)
        axes.legend()
    return figure


def _draw_fits(run: RunReader) -> Figure:
    figure, all_axes = panels(6, columns=2)
    figure.set_figheight(7.5)
    for i, face in _FACES.items():
        draw_data(all_axes[0], run, f"sigma{i}", markerfacecolor=face)
        for column, (name, quantity) in enumerate((("sigma", "smooth"), ("q", "q"))):
            draw_methods(all_axes[column], run, _METHODS, f"{quantity}{i}")
            row = at(curve(run, "hessian", f"{quantity}{i}"), 0.2)
            where = (row["x"], row["truth"])
            shift = (8, 8) if i == 2 else (-14, -26)
            all_axes[column].annotate(f"{name}{i}", where, shift, textcoords="offset points")
            draw_methods(all_axes[2 * i + column], run, _METHODS, f"{quantity}{i}", ratio=True)
            all_axes[2 * i + column].set_ylabel(f"{name}{i} / truth")
    all_axes[0].set_ylabel("cross section")
    all_axes[1].set_ylabel("quark distribution")
    add_legend(figure, _METHODS.values(), truth=TRUTH, data=DATA)
    return figure
