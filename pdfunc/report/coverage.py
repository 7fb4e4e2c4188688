"""Coverage against x (Fig. 9) and against the nominal level, band widths, and pulls."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pdfunc.report.charts import Along, Chart, Graph, Mark, Points, heights
from pdfunc.report.curves import Page, Panel, Rows, curve_pages, observable_pages
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.rows import flagged_labels, in_order, with_kinematics
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import GUIDE, Plot, line_style, styled
from pdfunc.run.reader import RunReader

ONE_SIGMA_PERCENT = 68.27
_SHARE = "the share of trials whose {} holds the truth, with its error."
_NEGLIGIBLE = 1e-9  # of the truth


def coverage_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("coverage"):
        return
    table = in_order(with_kinematics(run.table("coverage"), run), run.labels)
    labels = flagged_labels(run)
    found = coverage_pages(table)
    yield from coverage_plots("coverage", "Coverage", found, labels)
    if "interval_coverage" in table and not table["interval_coverage"].equals(table["coverage"]):
        own = table.assign(coverage=table["interval_coverage"], error=table["interval_error"])
        yield from coverage_plots(
            "coverage-intervals", "Coverage", coverage_pages(own), labels, "central 68% interval"
        )
    reference = run.labels.index(run.summary.get("reference", run.labels[0]))
    for page in found if len(labels) > 1 else ():
        caption = f"The mean width of each band{page.at}, relative to {run.labels[reference]}."
        charts = [_widths(panel, reference) for panel in page.panels]
        yield Plot(f"widths{page.suffix}", caption, _sheet(charts, labels, page))
    for page in found:
        caption = f"Pulls{page.at}, (mean - truth) / std: their mean and spread. Ideal: 0 ± 1."
        yield Plot(
            f"pulls{page.suffix}", caption, _sheet([*map(_pulls, page.panels)], labels, page)
        )
    yield Plot(
        "coverage-levels",
        "Coverage of the observables when each band is widened to a nominal level.",
        _levels(in_order(run.table("coverage_levels"), run.labels), labels),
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
        applied = "along x" if calibration.get("along_x") else with_error(calibration["factor"], 0)
        rows.append(
            [
                label,
                with_error(result.get("normalised_bias"), result.get("normalised_bias_error")),
                with_error(result.get("xi"), result.get("xi_error")),
                with_error(
                    calibration.get("measured_factor", calibration["factor"]),
                    calibration["factor_error"],
                ),
                applied,
                with_error(calibration["held_out_coverage"], calibration["held_out_error"], 100),
            ]
        )
    header = ["method", "normalised bias", "xi", "measured factor", "applied", "then covers, %"]
    note = (
        "Ideal: a bias of 1 and xi of 0.683. The factor is found on half of the trials, and its "
        "coverage measured on the other half. One that is only noise is not applied."
    )
    return TextTable("Closure estimators", header, rows, note)


def coverage_pages(table: pd.DataFrame) -> list[Page]:
    """Without the rows that have no band or no truth, or that the form fixes."""
    tiny = _NEGLIGIBLE * table["truth"].abs().fillna(0)
    is_fixed = (table["width"] <= tiny) & (table["bias"].abs() <= tiny)
    table = table[table["bias"].notna() & table["coverage"].notna() & ~is_fixed]
    return [*curve_pages(table), *observable_pages(table, "coverage")]


def coverage_plots(
    name: str, title: str, found: list[Page], labels: list[str], band: str = "mean ± std"
) -> Iterator[Plot]:
    for page in found:
        lowest = min(100 * panel.rows["coverage"].min() - 8 for panel in page.panels)
        scale = Scale(float(np.clip(lowest, -3, 40)), 103)
        charts = [_coverage(panel, scale) for panel in page.panels]
        sheet = Sheet(charts, [*styled(labels), ("68.3%", GUIDE)], page.heading)
        caption = f"{title}{page.at}: {_SHARE.format(band)}{page.omission}"
        yield Plot(f"{name}{page.suffix}", caption, sheet)


def _sheet(charts: list[Chart], labels: list[str], page: Page) -> Sheet:
    return Sheet(charts, styled(labels), page.heading)


def _spreads(panel: Panel, centre: str, spread: str, factor: float, *, edges: bool) -> list[Mark]:
    marks = []
    for order, along, rows in panel.curves:
        y, error = factor * rows[centre], factor * rows[spread]
        if along.is_curve or len(y) < 30:
            marks += along.band((y - error, y, y + error), line_style(order), edges=edges)
        else:  # hundreds of bars would hide the points
            marks.append(along.line(y, line_style(order)))
    return marks


def _coverage(panel: Panel, scale: Scale) -> Chart:
    marks = _spreads(panel, "coverage", "error", 100, edges=False)
    return panel.chart(Graph("coverage (%)", scale, marks, [ONE_SIGMA_PERCENT]))


def _widths(panel: Panel, reference: int) -> Chart:
    widths = {
        place: width
        for order, along, rows in panel.curves
        for place, width in zip(_places(along, rows), rows["width"], strict=True)
        if order == reference and width > 0
    }
    marks = []
    for order, along, rows in panel.curves:
        unit = np.array([widths.get(place, np.nan) for place in _places(along, rows)])
        marks.append(along.line(rows["width"] / unit, line_style(order)))
    scale = Scale(0, max(1.5, Scale.about(0, heights(marks)).high))
    return panel.chart(Graph("relative width", scale, marks))


def _places(along: Along, rows: Rows) -> Iterator[tuple[float, float]]:
    return zip(along.x, np.nan_to_num(rows["point"]), strict=True)


def _pulls(panel: Panel) -> Chart:
    marks = _spreads(panel, "pull_mean", "pull_std", 1, edges=True)
    reach = max(2.0, Scale.about(0, heights(marks)).high)
    return panel.chart(Graph("pull", Scale(-reach, reach), marks, [-1, 1]))


def _levels(table: pd.DataFrame, labels: list[str]) -> Sheet:
    ends = np.array([0.0, 100.0])
    marks = [Along(ends).line(ends, GUIDE)]
    for order, (_, rows) in enumerate(table.groupby("order")):
        x, y, error = 100 * rows[["nominal", "coverage", "error"]].to_numpy(float).T
        style = line_style(order)
        dots = Points(x, y, style | {"marker": "o", "markersize": 2.5}, y - error, y + error)
        marks += [Along(x).line(y, style), dots]
    graph = Graph("coverage (%)", Scale(0, 102), marks)
    chart = Chart("", "nominal level (%)", Scale(0, 100), [graph])
    return Sheet([chart], [*styled(labels), ("ideal", GUIDE)], heights=(3.4,), width=4.2)
