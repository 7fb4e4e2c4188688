"""Whether the data sets agree: their chi2 and pulls, the remedies' findings, and the scans."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdfunc.report.canvas import Canvas
from pdfunc.report.charts import Area, Chart, Graph, Line, Mark, Points, heights
from pdfunc.report.curves import MOST_SETS
from pdfunc.report.overview import TextTable, read_rows, with_error
from pdfunc.report.scales import Scale, finite
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import GUIDE, Plot, line_style, shortened, styled
from pdfunc.run.reader import RunReader

_MOST_SHIFTS, _MOST_NAMED, _FEWEST_DRAWN = 30, 16, 5


def tension_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("datasets"):
        return
    first, sets = run.labels[0], run.table("datasets")
    yield from _chi2_plot(sets[sets["method"] == first])
    yield _goodness(sets)
    if run.has_table("published"):
        yield _published(run.table("published"))
    pulls = run.table("pulls")
    caption = (
        f"Pulls: data less the mean of {first} and the fitted systematic shifts, over the "
        "uncorrelated error. Left, in the order of the data; right, against a unit normal."
    )
    yield Plot("pulls", caption, _pulls(pulls[pulls["method"] == first]))
    if (shifts := _named_shifts(run, first)) is not None:
        caption = f"{first}: fitted shifts of the correlated systematics, over their prior errors."
        if len(shifts) > _MOST_SHIFTS:
            caption += f" The largest {_MOST_SHIFTS} of {len(shifts)}."
            shifts = shifts.loc[shifts["shift"].abs().sort_values().index[::-1][:_MOST_SHIFTS]]
        columns = shifts["source"], shifts["shift"].to_numpy(), shifts["error"].to_numpy()
        yield Plot("shifts", caption, partial(draw_rows, *columns, "shift", ideal=0))
    if run.has_table("scales"):
        yield _scales(run.table("scales"))
    if run.has_table("rivals"):
        yield _rivals(run.table("rivals"))
    rays = read_rows(run, "eigendirections") if run.has_table("eigendirections") else []
    if limited := [ray for ray in rays if ray.get("limited_by")]:
        yield _limits(limited)


def _named_shifts(run: RunReader, label: str) -> pd.DataFrame | None:
    """The modes of a covariance matrix are no systematics that anyone would know."""
    if not run.has_table("shifts"):
        return None
    table = run.table("shifts")
    table = table[(table["method"] == label) & ~table["source"].str.startswith("covariance (")]
    return table if len(table) else None


def _chi2_plot(sets: pd.DataFrame) -> Iterator[Plot]:
    sets = sets[sets["points"] > 0]
    if len(sets) < _FEWEST_DRAWN:
        return
    caption = f"{sets['method'].iloc[0]}: χ² per point of each data set, ± √(2 / points)."
    if len(sets) > MOST_SETS:
        caption += f" The {MOST_SETS} that are fitted worst."
        excess = (sets["chi2"] - sets["points"]) / np.sqrt(sets["points"])
        sets = sets.loc[excess.sort_values(ascending=False).index[:MOST_SETS]]
    chi2, points = sets[["chi2", "points"]].to_numpy(float).T
    columns = sets["dataset"], chi2 / points, np.sqrt(2 / points)
    yield Plot("chi2", caption, partial(draw_rows, *columns, "χ² per point", ideal=1))


def _text(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def _goodness(table: pd.DataFrame) -> TextTable:
    forms = {"points": "d", "chi2": ".2f", "degrees_of_freedom": ".1f", "p_value": ".2g"}
    forms |= {"mean_pull": "+.2f", "rms_pull": ".2f"}
    return TextTable(
        "Agreement with each data set",
        ["method", "data set", *(key.replace("_", " ") for key in forms)],
        _by_set(table, forms),
        "At each method's central prediction, with the errors as reported. "
        "A p value below 0.01 is a sign of tension.",
    )


def _published(table: pd.DataFrame) -> TextTable:
    forms = {"points": "d", "chi2": ".2f", "chi2_with_uncertainty": ".2f", "p_value": ".2g"}
    header = ["method", "data set", "points", "chi2", "with the set's uncertainty", "p value"]
    return TextTable("The published set against the data", header, _by_set(table, forms))


def _by_set(table: pd.DataFrame, forms: dict[str, str]) -> list[list[str]]:
    return [
        [row["method"], row["dataset"], *(_text(row[key], form) for key, form in forms.items())]
        for row in table.to_dict("records")
    ]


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


def _pulls(pulls: pd.DataFrame) -> Sheet:
    values = pulls["pull"].to_numpy(float)
    marks: list[Mark] = []
    groups = pulls.groupby("dataset", sort=False).indices
    names = sorted(groups, key=lambda name: groups[name][0])
    edge = min(max(4.0, 1.05 * np.abs(finite(values)).max(initial=0)), 50)
    for index, name in enumerate(names):
        rows, style = groups[name], line_style(index)
        size = 3 if len(values) < 300 else 1.5
        dot = {"color": style["color"], "marker": "o", "markersize": size, "markeredgewidth": 0}
        mean = np.full(2, values[rows].mean())
        marks += [Points(rows, values[rows], dot), Line(rows[[0, -1]], mean, style)]
    graph = Graph("pull, and each set's mean", Scale(-edge, edge), marks, [-1, 1])
    by_point = Chart("", "point", Scale(-1, len(values), is_whole=True), [graph])
    counts, edges = np.histogram(finite(values), np.linspace(-edge, edge, 25))
    grid, area = np.linspace(-edge, edge, 200), counts.sum() * (edges[1] - edges[0])
    tops = counts.repeat(2)
    spread: list[Mark] = [
        Area(edges.repeat(2)[1:-1], 0 * tops, tops, {"color": "0.75"}),
        Line(grid, area * np.exp(-(grid**2) / 2) / np.sqrt(2 * np.pi), GUIDE),
    ]
    graph = Graph("points", Scale(0, 1.1 * heights(spread).max() or 1, is_whole=True), spread)
    legend = styled(map(str, names)) if len(names) <= _MOST_NAMED else []
    charts = [by_point, Chart("", "pull", Scale(-edge, edge), [graph])]
    return Sheet(charts, legend, heights=(2.6,), width=3.8)


def draw_rows(names: Any, values: Any, errors: Any, label: str, ideal: float) -> Figure:
    """A value with its error for each name, beside a line at the `ideal`."""
    names = [shortened(str(name), 48) for name in names]
    left, height = 0.25 + 0.085 * max(map(len, names)), 0.19 * len(names) + 0.1
    canvas, rows = Canvas(left + 4.2, height + 0.65), -np.arange(len(names), dtype=float)
    y = Scale(rows[-1] - 0.7, 0.7, has_ticks=False)
    bars = np.column_stack([values - errors, values + errors])
    dots = line_style(0) | {"marker": "o", "markersize": 3.5}
    marks: list[Mark] = [
        Line(np.full(2, ideal), np.array([y.low, y.high]), GUIDE),
        Points(np.asarray(values), rows, dots, bins=bars),
    ]
    x = Scale.around(finite(bars, values, ideal - 0.5, ideal + 0.5), np.inf)
    canvas.graph((left, 0.5, 4, height), x, Graph("", y, marks), left=True, below=True)
    for name, share in zip(names, y.share(rows), strict=True):
        canvas.outlines(left - 0.06, 0.455 + height * share, name, 1)
    canvas.text(left + 2, 0.13, label)
    return canvas.finish()
