"""Traces of the samplers, and Bayes factors between their evidences."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from pdfunc.ensemble import Ensemble
from pdfunc.report.overview import TextTable, read_rows, with_error
from pdfunc.report.style import MOST_PANELS, Plot, line_style, name_axes, panels
from pdfunc.run.reader import RunReader

_MOST_CHAINS = 8
_MOST_POINTS = 500
# Kass and Raftery, J. Am. Stat. Assoc. 90 (1995) 773: the ln B from which each word applies.
_STRENGTHS = {5.0: "very strong", 3.0: "strong", 1.0: "positive"}


class _Evidence(NamedTuple):
    run: RunReader
    label: str
    result: dict[str, Any]


def sampler_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    fits = [fit for run in runs if run.kind == "fit" for fit in run.combinations or [run]]
    yield from _bayes_factors(fits)
    run = runs[0]
    for label in run.labels if run.kind == "fit" and not run.combinations else ():
        ensemble = run.ensemble(label)
        if "chain" in ensemble.arrays:
            caption = f"{label}: the first chains, after tuning. Chains that mixed look alike."
            yield from _traces(label, caption, _draw_chains, ensemble)
        elif "log_volume" in ensemble.arrays:
            caption = (
                f"{label}: the points in the order they were replaced, as the prior volume X "
                "shrank. The darker a point, the more it weighs in the posterior."
            )
            yield from _traces(label, caption, _draw_dead_points, ensemble)


def _traces(label: str, caption: str, draw: Any, ensemble: Ensemble) -> Iterator[Plot]:
    columns = np.arange(count := len(ensemble.parameter_names))
    if count > MOST_PANELS:
        caption += f" Of {count} parameters, the {MOST_PANELS} that move most slowly."
        members = ensemble.parameters
        with np.errstate(all="ignore"):
            pace = np.square(np.diff(members, axis=0)).mean(axis=0) / members.var(axis=0)
        columns = np.sort(np.nan_to_num(pace).argsort(kind="stable")[:MOST_PANELS])
    if count:
        yield Plot(f"trace-{label}", caption, partial(draw, ensemble, columns))


def _draw_chains(ensemble: Ensemble, columns: Sequence[int]) -> Figure:
    figure, all_axes = panels(len(columns))
    rival = ensemble.arrays.get("rival", 0 * ensemble.arrays["chain"])
    keys = np.column_stack([ensemble.arrays["chain"], rival])
    for index, key in enumerate(np.unique(keys, axis=0)[:_MOST_CHAINS]):
        chain = ensemble.parameters[(keys == key).all(axis=1)]
        shown = np.arange(0, len(chain), -(-len(chain) // _MOST_POINTS))
        for axes, column in zip(all_axes, columns, strict=True):
            colour = line_style(index)["color"]
            axes.plot(shown, chain[shown, column], color=colour, linewidth=0.4, alpha=0.7)
            axes.set_xmargin(0)
            name_axes(axes, "sample", ensemble.parameter_names[column])
    return figure


def _draw_dead_points(ensemble: Ensemble, columns: Sequence[int]) -> Figure:
    figure, all_axes = panels(len(columns))
    assert ensemble.weights is not None
    shown = slice(None, None, -(-len(ensemble.weights) // (8 * _MOST_POINTS)))
    for axes, column in zip(all_axes, columns, strict=True):
        axes.scatter(
            -ensemble.arrays["log_volume"][shown],
            ensemble.parameters[shown, column],
            c=ensemble.weights[shown] / ensemble.weights.max(),
            s=2,
            cmap="Blues",
            vmin=-0.4,
            rasterized=True,
        )
        name_axes(axes, "\N{MINUS SIGN}ln X", ensemble.parameter_names[column])
    return figure


def _bayes_factors(fits: list[RunReader]) -> Iterator[TextTable]:
    """One table for each set of data that has several evidences."""
    by_data: dict[tuple[Any, ...], list[_Evidence]] = {}
    for run in fits:
        for label, result in run.summary["methods"].items():
            if result.get("log_evidence") is not None:
                by_data.setdefault(_measurements(run), []).append(_Evidence(run, label, result))
    for evidences in by_data.values():
        if len(evidences) > 1:
            yield _bayes_table(evidences)
    alone = [each[0] for each in by_data.values() if len(each) == 1]
    if alone and len(by_data) > 1:
        yield TextTable(
            "Evidences without a Bayes factor",
            ["run", "method", "ln Z"],
            [_row(each) for each in alone],
            "No other run has the same data, and evidences of different data cannot be compared.",
        )


def _measurements(run: RunReader) -> tuple[Any, ...]:
    """Names, order and errors belong to the model: two models may differ in them."""
    return tuple(sorted((row["x"], row["value"]) for row in read_rows(run, "data")))


def _row(evidence: _Evidence) -> list[str]:
    run, label, result = evidence
    name = run.path.resolve().relative_to(run.whole.path.resolve().parent)
    return [str(name), label, with_error(result["log_evidence"], result["log_evidence_error"])]


def _bayes_table(evidences: list[_Evidence]) -> TextTable:
    best, *others = sorted(evidences, key=lambda each: -each.result["log_evidence"])
    rows = [[*_row(best), "", ""]]
    for other in others:
        log_factor = best.result["log_evidence"] - other.result["log_evidence"]
        error = math.hypot(best.result["log_evidence_error"], other.result["log_evidence_error"])
        words = (word for least, word in _STRENGTHS.items() if log_factor >= least)
        strength = next(words, "none") if log_factor > 2 * error else "none"
        if best.result["problems"] or other.result["problems"]:
            strength = "unreliable"
        rows.append([*_row(other), with_error(log_factor, error), strength])
    return TextTable(
        "Bayes factors",
        ["run", "method", "ln Z", "ln B", "evidence against it"],
        rows,
        "B is the first row's evidence over this row's. It depends on the priors' widths.",
    )
