"""The parameters of all methods, overlaid."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from contourpy import contour_generator

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.report.charts import Chart, Graph, Line, Mark, heights
from pdfunc.report.correlations import parameter_correlations
from pdfunc.report.overview import late_in_series
from pdfunc.report.rows import flagged_labels
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import Plot, Style, line_style, styled
from pdfunc.report.typeset import symbol
from pdfunc.run.reader import RunReader

_MOST_PARAMETERS = 8
_MASSES = (0.955, 0.683)
_BINS = 48
_TRUTH: Style = {"color": "0.5", "linestyle": ":", "linewidth": 0.8}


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
    first = next(iter(drawable))
    names = drawable[first].parameter_names
    drawable = {
        k: each for k, each in drawable.items() if each.parameter_names[: len(names)] == names
    }
    drawn = np.array([_is_drawable(each)[: len(names)] for each in drawable.values()])
    bands = np.array(
        [np.array(each.parameter_band())[:, : len(names)] for each in drawable.values()]
    )
    mean, std = np.where(drawn, bands.swapaxes(0, 1), np.nan)
    limits = np.column_stack([np.fmin.reduce(mean - 3.7 * std), np.fmax.reduce(mean + 3.7 * std)])
    shown = np.flatnonzero(drawn.any(axis=0))
    caption = "Parameters, with contours that hold 68% and 95%. Dotted grey lines mark any truth."
    if is_part := len(shown) > _MOST_PARAMETERS:
        which = "on which the methods differ most" if len(drawable) > 1 else "that come first"
        caption += f" Of {len(names)} parameters, these are the {_MOST_PARAMETERS} {which}."
        # The range that holds all the bands exceeds the narrowest by a shift or by a width.
        excess = np.diff(limits[shown]).ravel() / np.fmin.reduce(std[:, shown])
        ranks = np.lexsort((-excess.round(6), np.array(late_in_series(names))[shown]))
        shown = np.sort(shown[ranks[:_MOST_PARAMETERS]])
    for label, ensemble in ensembles.items():
        if left_out := [names[k] for k in shown if names[k] in ensemble.unreliable_parameters]:
            caption += (
                f" {label} is left out for {', '.join(left_out)}, whose errors are unreliable."
            )
    truth = run.table("parameters").groupby("parameter")["truth"].first()[list(names)].to_numpy()

    def chart(j: int, i: int) -> Chart:
        chosen = [j] if i == j else [j, i]
        marks: list[Mark] = [
            _density(ensemble, chosen, limits[chosen], line_style(index))
            for index, ensemble in compress(drawable.items(), map(all, drawn[:, chosen]))
        ]
        y = Scale(0, 1.1 * heights(marks).max(initial=0) or 1, has_ticks=False)
        if i != j:
            y = Scale(*limits[i])
            marks.append(Line(limits[j], truth[[i, i]], _TRUTH))
        marks.append(Line(truth[[j, j]], np.array([y.low, y.high]), _TRUTH))
        graph = Graph("" if i == j else symbol(names[i]), y, marks)
        return Chart("", symbol(names[j]), Scale(*limits[j]), [graph])

    charts = [chart(j, i) if j <= i else None for i in shown.tolist() for j in shown.tolist()]
    side = max(1.25, 4.2 / len(shown))
    legend = [styled(flagged_labels(run))[index] for index in drawable]
    yield Plot("corner", caption, Sheet(charts, legend, "", (min(side, 2.6),), side, len(shown)))
    if is_part:
        yield parameter_correlations(run.labels[first], drawable[first])


def _is_drawable(ensemble: Ensemble) -> Array:
    is_reliable = np.isin(ensemble.parameter_names, ensemble.unreliable_parameters, invert=True)
    std = ensemble.parameter_band().std
    return np.asarray(is_reliable & (std > 0) & np.isfinite(std))


def _density(ensemble: Ensemble, chosen: list[int], limits: Array, style: Style) -> Line:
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
        density = _smoothed(counts, min(share, 0.35) * narrowest)
    density = density / (density.sum() or 1)
    if len(chosen) == 1:
        return Line(centres[0], density, style)
    ordered = np.sort(density.ravel())[::-1]
    levels = np.unique(
        ordered[np.searchsorted(ordered.cumsum(), _MASSES).clip(max=ordered.size - 1)]
    )
    contours = contour_generator(centres[0], centres[1], density.T, line_type="ChunkCombinedNan")
    parts = [contours.lines(level)[0][0] for level in levels]
    gap = np.full((1, 2), np.nan)
    points = np.vstack([gap, *(np.vstack([each, gap]) for each in parts if each is not None)])
    return Line(points[:, 0], points[:, 1], style | {"linewidth": 1.0})


def _smoothed(counts: Array, bins: float) -> Array:
    """By a normal kernel so many bins wide."""
    steps = np.arange(_BINS) / max(bins, 0.1)
    kernel = np.exp(-np.square(steps[:, None] - steps) / 2)
    return np.asarray(kernel @ counts @ kernel if counts.ndim == 2 else kernel @ counts)
