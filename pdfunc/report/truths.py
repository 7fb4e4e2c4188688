"""Coverage runs with many truths: results for each, and the histograms of their ranks."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pdfunc.report.charts import Area, Chart, Graph, Line, Mark, Note
from pdfunc.report.coverage import coverage_pages, coverage_plots
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.rows import flagged_labels, in_order
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import Plot, Style, line_style, styled
from pdfunc.report.typeset import symbol
from pdfunc.run.reader import RunReader

_MOST_HISTOGRAMS, _COLUMNS, _MOST_TRUTHS = 25, 5, 8
_CHANCE: Style = {"color": "0.88"}


def truth_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if run.has_table("ranks"):
        yield from _ranks(in_order(run.table("ranks"), run.labels), flagged_labels(run))
    if run.has_table("truths"):
        yield _table(run.table("truths"))
        for label, rows in run.table("truth_coverage").groupby("method", sort=False):
            yield from _each_truth(str(label), rows)


def _table(table: pd.DataFrame) -> TextTable:
    rows = [
        [row["method"], str(row["name"]), str(row["trials"])]
        + [with_error(row[key], row[f"{key}_error"], 100) for key in ("pdf_coverage", "coverage")]
        + [row["verdict"], "" if pd.isna(row["verdict_in"]) else str(row["verdict_in"])]
        for row in table.to_dict("records")
    ]
    header = ["method", "truth", "trials", "PDFs %", "observables %", "bands are", "where"]
    return TextTable("Coverage of each truth", header, rows)


def _each_truth(label: str, rows: pd.DataFrame) -> Iterator[Plot]:
    means = rows.groupby("name", sort=False)["coverage"].mean()
    title = f"{label}, coverage of each truth"
    if len(means) > _MOST_TRUTHS:
        title = f"{label}, coverage of the {_MOST_TRUTHS} truths that it holds least often"
        means = means.nsmallest(_MOST_TRUTHS)
    rows = rows.assign(order=means.index.get_indexer(pd.Index(rows["name"])))
    rows = rows[rows["order"] >= 0]
    curves = rows[rows["role"] != "observable"]
    found = coverage_pages(curves) or coverage_pages(rows)
    yield from coverage_plots(f"truths-{label}", title, found, [*map(str, means.index)])


def _ranks(table: pd.DataFrame, labels: list[str]) -> Iterator[Plot]:
    groups = list(table.groupby(["quantity", "role"], sort=False))
    caption = (
        "The rank of the truth within each posterior. A right one is flat, and most bins lie in "
        "the grey range of two standard deviations. A U is a posterior that is too narrow, an "
        "arch one that is too wide, and a slope one that is biased."
    )
    if len(groups) > _MOST_HISTOGRAMS:
        caption += f" Of {len(groups)} quantities, the {_MOST_HISTOGRAMS} least flat."
        groups = sorted(groups, key=lambda group: group[1]["p_value"].min())[:_MOST_HISTOGRAMS]
    if not groups:
        return
    expected = table["expected"].max()
    noise = 2 * np.sqrt(expected * (1 - (table["upper"] - table["lower"]).iloc[0]))
    scale = Scale(0, 1.3 * max(table["count"].max(), expected + noise), is_whole=True)
    ends, charts = np.array([0.0, 1.0]), []
    for (quantity, _), rows in groups:
        marks: list[Mark] = [
            Area(ends, 0 * ends + expected - noise, 0 * ends + expected + noise, _CHANCE)
        ]
        for order, own in rows.groupby("order"):
            x = own[["lower", "upper"]].to_numpy().ravel()
            marks.append(Line(x, own["count"].to_numpy().repeat(2), line_style(int(str(order)))))
        marks.append(Note(symbol(str(quantity))))
        charts.append(Chart("", "rank", Scale(-0.04, 1.04), [Graph("trials", scale, marks)]))
    columns = -(-len(charts) // -(-len(charts) // _COLUMNS))
    yield Plot("ranks", caption, Sheet(charts, styled(labels), "", (1.5,), 1.9, columns))
