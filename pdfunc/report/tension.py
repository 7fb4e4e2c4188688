"""Whether the data sets agree: their chi2 and pulls, the remedies' findings, and the scans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdfunc.report.overview import TextTable, read_rows, with_error
from pdfunc.report.style import Plot, add_legend, line_style, panels
from pdfunc.run.reader import RunReader

_MOST_SHIFTS = 30


def tension_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("datasets"):
        return
    yield _goodness(run.table("datasets"))
    pulls = run.table("pulls")
    caption = (
        "Pulls: data less the central prediction and the fitted systematic shifts, over the "
        "uncorrelated error. Left, in the order of the data; right, against a unit normal."
    )
    yield Plot("pulls", caption, partial(draw_pulls, pulls[pulls["method"] == run.labels[0]]))
    if run.has_table("shifts"):
        shifts = run.table("shifts")
        shifts = shifts[shifts["method"] == run.labels[0]]
        caption = "Fitted shifts of the correlated systematics, in units of their prior errors."
        if len(shifts) > _MOST_SHIFTS:
            caption += f" The largest {_MOST_SHIFTS} of {len(shifts)}."
            shifts = shifts.loc[shifts["shift"].abs().sort_values().index[::-1][:_MOST_SHIFTS]]
        yield Plot("shifts", caption, partial(draw_shifts, shifts))
    if run.has_table("scales"):
        yield _scales(run.table("scales"))
    if run.has_table("rivals"):
        yield _rivals(run.table("rivals"))
    rays = read_rows(run, "eigendirections") if run.has_table("eigendirections") else []
    if limited := [ray for ray in rays if ray.get("limited_by")]:
        yield _limits(limited)


def _text(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def _goodness(table: pd.DataFrame) -> TextTable:
    forms = {"points": "d", "chi2": ".2f", "degrees_of_freedom": ".1f", "p_value": ".2g"}
    forms |= {"mean_pull": "+.2f", "rms_pull": ".2f"}
    rows = [
        [row["method"], row["dataset"], *(_text(row[key], form) for key, form in forms.items())]
        for row in table.to_dict("records")
    ]
    return TextTable(
        "Agreement with each data set",
        ["method", "data set", *(key.replace("_", " ") for key in forms)],
        rows,
        "At each method's central prediction, with the errors as reported. "
        "A p value below 0.01 is a sign of tension.",
    )


def _scales(table: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["method"],
            row["dataset"],
            with_error(row["scale"], 0 if pd.isna(row.get("std")) else row["std"]),
        ]
        for row in table.to_dict("records")
    ]
    return TextTable("Scales of the uncorrelated errors", ["method", "data set", "scale"], rows)


def _rivals(table: pd.DataFrame) -> TextTable:
    rows = [
        [
            row["method"],
            str(row["rival"]),
            f"{row['chi2']:.2f} / {row['points']}",
            _text(row["laplace_log_evidence"], ".2f"),
            with_error(row.get("log_evidence"), row.get("log_evidence_error")),
        ]
        for row in table.to_dict("records")
    ]
    return TextTable(
        "Each rival, fitted with all unlisted data sets",
        ["method", "rival", "chi2 / points", "ln Z, Laplace", "ln Z, sampled"],
        rows,
        "Evidences of different data have different units, so their ratio ranks nothing.",
    )


def _limits(rays: list[dict[str, str]]) -> TextTable:
    rows = defaultdict(list)
    for ray in rays:
        cell = f"{float(ray['tolerance']):.2f} ({ray['limited_by']})"
        rows[ray["method"], ray.get("rival", ""), ray["direction"]].append(cell)
    return TextTable(
        "Tolerances, and the data set that limits each",
        ["method", "direction", "+", "-"],
        [[f"{method} {rival}".strip(), k, *pair] for (method, rival, k), pair in rows.items()],
    )


def draw_pulls(pulls: pd.DataFrame) -> Figure:
    figure, (by_point, spread) = panels(2)
    groups = dict(list(pulls.reset_index().groupby("dataset", sort=False)))
    size = 3 if len(pulls) < 300 else 1.2
    for index, rows in enumerate(groups.values()):
        colour = line_style(index)["color"]
        by_point.plot(rows.index, rows["pull"], "o", markersize=size, color=colour)
        by_point.plot(rows.index[[0, -1]], [rows["pull"].mean()] * 2, **line_style(index))
    by_point.axhspan(-1, 1, color="0.92", zorder=0)
    by_point.set(xlabel="point", ylabel="pull, and each set's mean", title=pulls["method"].iloc[0])
    finite = pulls["pull"][np.isfinite(pulls["pull"])].to_numpy()
    edge = max(4.0, np.abs(finite).max(initial=0))
    edges, grid = np.linspace(-edge, edge, 25), np.linspace(-edge, edge, 200)
    spread.hist(finite, edges.tolist(), color="0.75")
    area = len(finite) * (edges[1] - edges[0])
    spread.plot(grid, area * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), color="black")
    spread.set(xlabel="pull", ylabel="points")
    add_legend(figure, map(str, list(groups)[:16]))
    return figure


def draw_shifts(shifts: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(6, 1.2 + 0.2 * len(shifts)), layout="constrained")
    axes, rows = figure.add_subplot(), np.arange(len(shifts))
    axes.axvspan(-1, 1, color="0.92")
    colour = line_style(0)["color"]
    axes.errorbar(shifts["shift"], rows, xerr=shifts["error"], fmt="o", markersize=3, color=colour)
    axes.set_yticks(rows, shifts["source"].tolist())
    axes.set(xlabel="shift", ylim=(len(shifts) - 0.4, -0.6), title=shifts["method"].iloc[0])
    return figure
