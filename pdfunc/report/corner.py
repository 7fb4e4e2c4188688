"""The parameters of all methods, overlaid."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.report.style import Plot, add_legend, line_style
from pdfunc.run.reader import RunReader

_MOST_PARAMETERS = 6
_MASSES = (0.955, 0.683)
_BINS = 48


def corner_section(runs: Sequence[RunReader]) -> Iterator[Plot]:
    run = runs[0]
    if run.kind != "fit" or run.combinations:
        return
    ensembles = {label: run.ensemble(label) for label in run.labels}
    drawable = {
        index: ensemble
        for index, ensemble in enumerate(ensembles.values())
        if ensemble.parameter_names and _is_drawable(ensemble).any()
    }
    if not drawable:
        return
    names = next(iter(drawable.values())).parameter_names
    truth = run.table("parameters").groupby("parameter")["truth"].first()[list(names)].to_numpy()
    shown = np.flatnonzero(np.any([_is_drawable(each) for each in drawable.values()], axis=0))
    caption = "Parameters, with contours that hold 68% and 95%. Dotted grey lines mark any truth."
    for label, ensemble in ensembles.items():
        if left_out := ", ".join(ensemble.unreliable_parameters):
            caption += f" {label} is left out for {left_out}, whose errors are unreliable."
    for page, columns in enumerate(np.array_split(shown, -(-len(shown) // _MOST_PARAMETERS)), 1):
        yield Plot(
            "corner" if page == 1 else f"corner-{page}",
            caption,
            partial(_draw_corner, drawable, run.labels, columns, truth),
        )


def _is_drawable(ensemble: Ensemble) -> Array:
    is_reliable = np.isin(ensemble.parameter_names, ensemble.unreliable_parameters, invert=True)
    std = ensemble.parameter_band().std
    return np.asarray(is_reliable & (std > 0) & np.isfinite(std))


def _draw_corner(
    ensembles: dict[int, Ensemble], labels: list[str], columns: Array, truth: Array
) -> Figure:
    count = len(columns)
    side = max(1.45 * count + 0.8, 4.5)
    figure = Figure(figsize=(side, side + 0.3))
    margins = {"left": 0.85 / side, "bottom": 0.8 / side, "right": 0.98, "top": 1 - 0.7 / side}
    grid = figure.add_gridspec(count, count, wspace=0.06, hspace=0.06, **margins)
    bands = np.array([ensemble.parameter_band() for ensemble in ensembles.values()])
    drawn = np.array([_is_drawable(ensemble) for ensemble in ensembles.values()])
    mean, std = np.where(drawn, bands[:, 0], np.nan), np.where(drawn, bands[:, 1], np.nan)
    limits = np.column_stack([np.fmin.reduce(mean - 3.7 * std), np.fmax.reduce(mean + 3.7 * std)])
    names = next(iter(ensembles.values())).parameter_names
    for row, i in enumerate(columns):
        for column, j in enumerate(columns[: row + 1]):
            axes = figure.add_subplot(grid[row, column])
            chosen = [j] if i == j else [j, i]
            for index, ensemble in compress(ensembles.items(), map(all, drawn[:, chosen])):
                _draw_density(axes, ensemble, chosen, limits[chosen], line_style(index))
            axes.axvline(truth[j], color="0.5", linestyle=":", linewidth=0.8)
            axes.set_xlim(limits[j])
            axes.xaxis.set_major_locator(MaxNLocator(3, prune="both"))
            if i == j:
                axes.set(yticks=[], ylim=(0, None))
            else:
                axes.axhline(truth[i], color="0.5", linestyle=":", linewidth=0.8)
                axes.set_ylim(limits[i])
                axes.yaxis.set_major_locator(MaxNLocator(3, prune="both"))
            axes.set(xlabel=names[j], ylabel="" if i == j else names[i])
            axes.tick_params(labelsize=9)
            axes.label_outer()
    add_legend(figure, labels)
    return figure


def _draw_density(
    axes: Axes, ensemble: Ensemble, chosen: list[int], limits: Array, style: dict[str, Any]
) -> None:
    edges = [np.linspace(low, high, _BINS + 1) for low, high in limits]
    centres = [(each[1:] + each[:-1]) / 2 for each in edges]
    members = ensemble.parameters[:, chosen]
    if ensemble.weights is None:
        deviations = ensemble.deviations(members)
        offsets = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1) - members[0]
        precision = np.linalg.pinv(deviations.T @ deviations)
        density = np.exp(-((offsets @ precision) * offsets).sum(axis=-1) / 2)
    else:
        counts = np.histogramdd(ensemble.calibrated(members), edges, weights=ensemble.weights)[0]
        # Smooth by a share of the narrowest width, so that contours hardly grow.
        steps = np.diff(limits).ravel() / _BINS
        narrowest = np.linalg.svd(ensemble.deviations(members) / steps, compute_uv=False)[-1]
        share = (ensemble.weights @ ensemble.weights) ** (1 / 6)
        density = gaussian_filter(counts, min(share, 0.35) * narrowest)
    density = density / (density.sum() or 1)
    if len(chosen) == 1:
        axes.plot(centres[0], density, **style)
        return
    ordered = np.sort(density.ravel())[::-1]
    levels = np.unique(
        ordered[np.searchsorted(ordered.cumsum(), _MASSES).clip(max=ordered.size - 1)]
    )
    axes.contour(
        *centres,
        density.T,
        levels,
        colors=style["color"],
        linestyles=style["linestyle"],
        linewidths=1.0,
    )
