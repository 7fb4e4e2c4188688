"""Correlations, as maps from -1 to 1."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.report.style import Plot, shortened
from pdfunc.report.typeset import symbol, write

_MOST_NAMED = 45
_COLOURS = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1}


def parameter_correlations(label: str, ensemble: Ensemble) -> Plot:
    deviations = ensemble.deviations(ensemble.parameters)
    with np.errstate(all="ignore"):
        deviations = deviations / np.linalg.norm(deviations, axis=0)
    caption = f"{label}: the correlations of all parameters."
    if ensemble.unreliable_parameters:
        caption += " Those whose errors are unreliable are grey."
        deviations[:, np.isin(ensemble.parameter_names, ensemble.unreliable_parameters)] = np.nan
    draw = partial(draw_matrix, deviations.T @ deviations, ensemble.parameter_names)
    return Plot("parameter-correlations", caption, draw)


def draw_matrix(matrix: Array, names: Sequence[str]) -> Figure:
    side = float(np.clip(0.2 * len(names), 3.2, 7))
    figure = Figure(figsize=(side + 2, side + 1.2))
    wide, tall = figure.get_size_inches()
    axes = figure.add_axes((1 / wide, 1 / tall, side / wide, side / tall), facecolor="0.7")
    image = axes.imshow(matrix, interpolation="none", **_COLOURS)  # type: ignore[arg-type]
    bar = figure.add_axes(((side + 1.15) / wide, 1 / tall, 0.15 / wide, side / tall))
    figure.colorbar(image, bar, label="correlation", ticks=[-1, 0, 1])
    axes.tick_params(length=0)
    if len(names) > _MOST_NAMED:
        axes.set(xlabel="parameter, counted from 0")
        return figure
    axes.set(xticks=[], yticks=[])
    for index, name in enumerate(names):
        label = symbol(shortened(name, 12))
        write(axes.text(-0.7, index, "", ha="right", va="center", size=9), label)
        write(
            axes.text(index, len(names) - 0.3, "", ha="center", va="top", rotation=90, size=9),
            label,
        )
    return figure
