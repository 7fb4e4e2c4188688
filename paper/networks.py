"""Sec. IV: networks on single data sets."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paper.common import (
    DATA,
    TRUTH,
    at,
    curve,
    draw_band,
    draw_data,
    draw_methods,
    draw_truth,
    goodness,
)
from pdfunc.arrays import Array
from pdfunc.report.networks import draw_losses
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import Plot, add_legend, line_style, panels
from pdfunc.run.reader import RunReader

_FIGURE_5 = {"without_cv": "NN without CV", "with_cv": "NN with CV, f = 0.4"}
_FIGURE_8 = {"replicas": "DR", "network": "NN", "network_preprocessed": "NN, preprocessed"}
_X = (0.1, 0.3, 0.5, 0.7, 0.9)


def figure_3(run: RunReader) -> Iterator[Plot | TextTable]:
    yield Plot("figure3", "A network after 100000 epochs.", partial(_draw_overfit, run))
    yield goodness(run)


def _draw_overfit(run: RunReader) -> Figure:
    figure, (axes,) = panels(1)
    arrays = run.ensemble("network").arrays
    axes.plot(arrays["curve_x"][0], arrays["curves"][0, 0], **line_style(0))
    _draw_truth_and_data(axes, run)
    add_legend(figure, ["NN"], truth=TRUTH, data=DATA)
    return figure


def _draw_truth_and_data(axes: Axes, run: RunReader) -> None:
    draw_truth(axes, run, "smooth1")
    draw_data(axes, run, "sigma1", markersize=2, alpha=0.6)
    axes.set(xlabel="x", ylabel="sigma1", title=f"{len(_errors(run))} points")


def _errors(run: RunReader) -> Array:
    return run.table("data").query("quantity == 'sigma1'")["total_error"].to_numpy()


def figures_4_and_5(run: RunReader) -> Iterator[Plot | TextTable]:
    arrays = run.combinations[-1].ensemble("with_cv").arrays
    first = arrays | {"loss_history": arrays["loss_history"][:1]}
    yield Plot("figure4", "The losses of the first replica.", partial(draw_losses, first))
    yield Plot("figure5", "With and without cross validation.", partial(_draw_validation, run))
    rows = []
    for each, label in product(run.combinations, _FIGURE_5):
        own, errors = curve(each, label, "sigma1"), _errors(each)
        widths, misses = own["std"] / errors, (own["mean"] - own["truth"]).abs() / errors
        epochs = np.quantile(each.ensemble(label).arrays["best_epoch"], [0.5, 0.16, 0.84])
        rows.append(
            [str(len(errors)), label]
            + [f"{v.median():.2f} ({v.min():.2f} to {v.max():.2f})" for v in (widths, misses)]
            + ["{:.0f} ({:.0f} to {:.0f})".format(*epochs)]
        )
    header = ["points", "method", "width / error", "distance / error", "epoch kept (68%)"]
    yield TextTable("sigma1 at the data: median and range", header, rows)
    yield _by_last_points(run.combinations[0])


def _by_last_points(run: RunReader) -> TextTable:
    """The points at the largest x have the smallest errors by far, so they steer the stopping."""
    arrays, x = run.ensemble("with_cv").arrays, run.table("data")["x"]
    trained = arrays["is_training"][:, x == x.max()].sum(axis=1)
    rows = [
        [str(count), str((trained == count).sum())]
        + [f"{np.median(arrays[n][trained == count]):.3g}" for n in ("best_epoch", "training_loss")]
        for count in np.unique(trained)
    ]
    header = ["points at x = 0.9 that train", "replicas", "epoch kept", "training chi2 / N there"]
    return TextTable(f"With cross validation on {len(_errors(run))} points: medians", header, rows)


def _draw_validation(run: RunReader) -> Figure:
    figure, all_axes = panels(len(run.combinations))
    for axes, each in zip(all_axes, run.combinations, strict=True):
        for index, label in enumerate(_FIGURE_5):
            arrays = each.ensemble(label).arrays
            values = arrays["curves"][:, 0]
            band = values.mean(axis=0), values.std(axis=0, ddof=1)
            draw_band(axes, arrays["curve_x"][0], *band, line_style(index))
        _draw_truth_and_data(axes, each)
    add_legend(figure, _FIGURE_5.values(), truth=TRUTH, data=DATA)
    return figure


def figure_8(run: RunReader) -> Iterator[Plot | TextTable]:
    yield Plot("figure8", "Networks (f = 0.6) and replicas.", partial(_draw_comparison, run))
    rows = []
    for label in [*_FIGURE_8][1:]:
        chosen = [at(curve(run, label, "sigma1", "comparison"), x) for x in _X]
        rows.append(
            [label, *(with_error(r["width_ratio"], r["width_ratio_error"]) for r in chosen)]
        )
    yield TextTable("Width of sigma1 over replicas'", ["method", *(f"x = {x}" for x in _X)], rows)


def _draw_comparison(run: RunReader) -> Figure:
    figure, (values, ratios) = panels(2)
    draw_data(values, run, "sigma1", markersize=2, alpha=0.5)
    draw_methods(values, run, _FIGURE_8, "sigma1")
    draw_methods(ratios, run, _FIGURE_8, "sigma1", ratio=True)
    values.set_ylabel("sigma1")
    ratios.set(ylabel="sigma1 / truth", ylim=(0.7, 1.3))
    add_legend(figure, _FIGURE_8.values(), truth=TRUTH, data=DATA)
    return figure
