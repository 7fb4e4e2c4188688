"""Coverage against x (Fig. 9) and against the nominal level, band widths, and pulls."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdfunc.report.bands import draw_band
from pdfunc.report.curves import Panel, pages, split_panels
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import Plot, add_legend, line_style, panels
from pdfunc.run.reader import RunReader

IDEAL: dict[str, Any] = {"color": "black", "linewidth": 0.8}
ONE_SIGMA_PERCENT = 68.27
_ROLES = ("observable", "pdf", "derived")


def coverage_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("coverage"):
        return
    table = run.table("coverage")
    found = split_panels(table, *_ROLES)
    views = (
        (
            "coverage",
            draw_coverage,
            "The share of trials whose mean ± std holds the truth, with its error.",
        ),
        ("widths", _draw_widths, f"The mean width of each band, relative to {run.labels[0]}."),
        ("pulls", _draw_pulls, "Pulls, (mean - truth) / std: mean and spread. Ideal: 0 ± 1."),
    )
    for name, draw, caption in views:
        for page, chosen in pages(name, found):
            yield Plot(page, caption, partial(draw, chosen, run.labels))
    if "interval_coverage" in table and not table["interval_coverage"].equals(table["coverage"]):
        table = table.assign(coverage=table["interval_coverage"], error=table["interval_error"])
        caption = "The share of trials whose central 68% interval holds the truth, with its error."
        for page, chosen in pages("coverage-intervals", split_panels(table, *_ROLES)):
            yield Plot(page, caption, partial(draw_coverage, chosen, run.labels))
    yield Plot(
        "coverage-levels",
        "Coverage of the observables when each band is widened to a nominal level.",
        partial(_draw_levels, run.table("coverage_levels"), run.labels),
    )
    yield _estimator_table(run)
    rows = [
        [
            row["method"],
            row["quantity"],
            with_error(row["coverage"], row["error"], 100),
            with_error(row.get("interval_coverage"), row.get("interval_error"), 100),
            row["verdict"],
            with_error(row["calibrated_coverage"], row["calibrated_error"], 100),
        ]
        for row in run.table("verdicts").to_dict("records")
    ]
    yield TextTable(
        "Each quantity",
        ["method", "quantity", "mean ± std, %", "interval, %", "bands are", "once calibrated, %"],
        rows,
    )


def _estimator_table(run: RunReader) -> TextTable:
    rows = []
    for label, result in run.summary["methods"].items():
        calibration = result["calibration"]
        rows.append(
            [
                label,
                with_error(result.get("normalised_bias"), result.get("normalised_bias_error")),
                with_error(result.get("xi"), result.get("xi_error")),
                with_error(
                    calibration.get("measured_factor", calibration["factor"]),
                    calibration["factor_error"],
                ),
                with_error(calibration["factor"], 0),
                with_error(calibration["held_out_coverage"], calibration["held_out_error"], 100),
            ]
        )
    header = ["method", "normalised bias", "xi", "measured factor", "applied", "then covers, %"]
    note = (
        "Ideal: a bias of 1 and xi of 0.683. The factor is found on half of the trials, and its "
        "coverage measured on the other half. One that is only noise is not applied."
    )
    return TextTable("Closure estimators", header, rows, note)


def draw_coverage(found: list[Panel], labels: list[str]) -> Figure:
    figure, all_axes = panels(len(found))
    lowest = min(50, *(100 * panel.rows["coverage"].min() - 5 for panel in found))
    for axes, panel in zip(all_axes, found, strict=True):
        for index, rows in enumerate(panel.by_method()):
            coverage, error = 100 * rows[["coverage", "error"]].to_numpy().T
            draw_band(axes, rows["position"], coverage, error, line_style(index), edges=False)
        axes.axhline(ONE_SIGMA_PERCENT, **IDEAL)
        axes.set_ylim(max(lowest, -1), 101)
        panel.label(axes, "coverage (%)")
    add_legend(figure, labels, **{"68.3%": IDEAL})
    return figure


def _draw_widths(found: list[Panel], labels: list[str]) -> Figure:
    figure, all_axes = panels(len(found))
    for axes, panel in zip(all_axes, found, strict=True):
        curves = panel.by_method()
        unit = curves[0]["width"].replace(0, np.nan).to_numpy()
        marker = "s" if len(unit) == 1 else None
        for index, rows in enumerate(curves):
            axes.plot(rows["position"], rows["width"] / unit, marker=marker, **line_style(index))
        axes.set_ylim(0, min(1.1 * axes.get_ylim()[1], 10))
        panel.label(axes, "relative width")
    add_legend(figure, labels)
    return figure


def _draw_pulls(found: list[Panel], labels: list[str]) -> Figure:
    figure, all_axes = panels(len(found))
    for axes, panel in zip(all_axes, found, strict=True):
        for index, rows in enumerate(panel.by_method()):
            draw_band(
                axes, rows["position"], rows["pull_mean"], rows["pull_std"], line_style(index)
            )
        for level in (-1, 1):
            axes.axhline(level, **IDEAL)
        panel.label(axes, "pull")
    add_legend(figure, labels)
    return figure


def _draw_levels(table: pd.DataFrame, labels: list[str]) -> Figure:
    figure, (axes,) = panels(1)
    figure.set_figheight(4.6)
    for index, (_, rows) in enumerate(table.groupby("method", sort=False)):
        percent = 100 * rows[["nominal", "coverage", "error"]].to_numpy().T
        axes.errorbar(*percent, marker="o", markersize=2.5, **line_style(index))
    axes.plot([0, 100], [0, 100], **IDEAL)
    axes.set(xlabel="nominal level (%)", ylabel="coverage (%)", xlim=(0, 100), ylim=(0, 101))
    add_legend(figure, labels, ideal=IDEAL)
    return figure
