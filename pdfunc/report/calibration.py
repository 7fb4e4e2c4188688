"""The factors that calibrate each PDF along x: measured by a coverage run, or applied to a fit."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pdfunc.report.charts import Chart, Graph, Line, Mark, Points, heights
from pdfunc.report.curves import in_parts
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.rows import flagged_labels
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import Plot, line_style, styled
from pdfunc.report.typeset import symbol
from pdfunc.run.reader import RunReader

_POINTS = 100


def calibration_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    results = list(run.summary["methods"].values()) if not run.combinations else []
    measured = [each.get("calibration", {}).get("along_x") for each in results]
    caption = "The factor by which each band must widen to hold 68% of these truths."
    yield from _plots("factors", caption, measured, run)
    applied = [each.get("calibration_along_x") for each in results]
    caption = "The factor by which each band was widened. Beyond its ends, nothing was tested."
    yield from _plots("factors-applied", caption, applied, run)
    rows = [
        [label, name, with_error(each["coverage"], each["error"], 100)]
        for label, found in zip(run.labels, measured, strict=False)
        for name, each in (found["left_out"].items() if found else ())
    ]
    if rows:
        header = ["method", "truth", "PDFs %"]
        yield TextTable("Each truth, under the factors from the others", header, rows)


def _plots(name: str, caption: str, found: list[Any], run: RunReader) -> Iterator[Plot]:
    known = {order: each for order, each in enumerate(found) if each}
    pdfs = list(dict.fromkeys(pdf for each in known.values() for pdf in each["pdfs"]))
    legend = [styled(flagged_labels(run))[order] for order in known]
    for suffix, some in in_parts(pdfs):
        yield Plot(name + suffix, caption, Sheet([_chart(pdf, known) for pdf in some], legend))


def _chart(pdf: str, known: dict[int, Any]) -> Chart:
    from pdfunc.model.forms.scaled import Factors

    marks: list[Mark] = []
    for order, each in known.items():
        if pdf in each["pdfs"]:
            x, style = np.array(each["x"]), line_style(order)
            between = np.interp(np.linspace(0, len(x) - 1, _POINTS), range(len(x)), x)
            marks.append(Line(between, Factors(each["x"], each["pdfs"]).at(pdf, between), style))
            dots = style | {"marker": "o", "markersize": 3}
            marks.append(Points(x, np.array(each["pdfs"][pdf]), dots))
    places = np.concatenate([each["x"] for each in known.values()])
    graph = Graph("factor", Scale.around(np.r_[heights(marks), 1], 20), marks, [1])
    return Chart(symbol(pdf), symbol("x"), Scale.of_places(places, 0.03), [graph])
