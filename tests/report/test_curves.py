"""PDFs, coverages and correlations along their variables, and the drawing itself."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from pdfunc.report.bands import band_section
from pdfunc.report.calibration import calibration_section
from pdfunc.report.canvas import Canvas
from pdfunc.report.charts import Area, Cells, Graph, Line
from pdfunc.report.correlations import correlation_section
from pdfunc.report.forms import form_section
from pdfunc.report.scales import Scale
from pdfunc.report.style import RC
from pdfunc.report.truths import truth_section
from pdfunc.report.typeset import Math, symbol
from tests.report.support import TableRun, marks, plots, rows

X = np.geomspace(1e-3, 0.5, 6)


def test_each_scale_has_its_figure_and_a_zero_has_no_ratio():
    parts = [rows(name, "pdf", x=X, Q2=scale) for scale in (2, 10) for name in ("xg", "xc")]
    table = pd.concat(parts, ignore_index=True)
    size = np.where((table["quantity"] == "xc") & (table["Q2"] == 2), 0, 1)
    found = plots(band_section([TableRun(bands=table.assign(mean=size, std=0.1 * size))]))
    assert {name: len(plot.draw.charts) for name, plot in found.items()} == {
        "pdfs": 2,
        "pdfs-ratio": 1,
        "pdfs-Q2-10": 2,
        "pdfs-ratio-Q2-10": 2,
    }
    assert "the mean and one standard deviation" in found["pdfs"].caption
    (band,) = marks(found["pdfs-ratio"].draw.charts[0].graphs[0], Area)
    np.testing.assert_allclose([band.low, band.high], [[0.9] * 6, [1.1] * 6])


def test_a_pdf_of_two_variables_is_drawn_against_each():
    x, kt = (each.ravel() for each in np.meshgrid(X, [1.0, 2.0, 3.0]))
    run = TableRun(bands=rows("f", "pdf", x=x, kT=kt).assign(mean=x * kt, std=0.1))
    charts = next(band_section([run])).draw.charts
    assert [chart.label for chart in charts] == 3 * ["$x$"] + 3 * ["$k_T$"]
    assert charts[1].title == "$f$, $k_T$ = 2"
    np.testing.assert_allclose(marks(charts[1].graphs[0], Line)[0].y, 2 * X)


def test_correlations_are_maps_lines_or_numbers():
    def block(name, a, b, value):
        a, b = (each.drop(columns=["method", "role"]) for each in (a, b))
        both = a.add_suffix("_a").merge(b.add_suffix("_b"), how="cross")
        return both.assign(method="m", name=name, correlation=value(both))

    gluon = pd.concat([rows("xg", "pdf", x=X, Q2=scale) for scale in (2, 10)])
    number = rows("total", "derived", Q2=[np.nan])
    table = pd.concat(
        [
            block("map", gluon, gluon, lambda t: t["x_a"] - t["x_b"] / 2),
            block("line", number, gluon.head(6), lambda t: t["x_b"]),
            block("one", number, number, lambda t: 1.0),
        ],
        ignore_index=True,
    )
    line, *maps, numbers = correlation_section([TableRun(correlations=table)])
    np.testing.assert_allclose(line.draw.charts[0].graphs[0].marks[0].y, X)
    assert [plot.name for plot in maps] == ["correlation-1-map", "correlation-2-map"]
    np.testing.assert_allclose(maps[0].draw.charts[0].graphs[0].marks[0].values, X - X[:, None] / 2)
    assert numbers.rows == [["one", "total", "total", "m", "+1.000"]]


def test_each_truth_the_factors_and_the_ranks_are_drawn_from_their_tables(coverage):
    truths = [{"parameters": {"b1": value}, "name": f"b{value}"} for value in (2, 3)]
    run = coverage({"methods": ["hessian"], "closure": {"truths": truths}}, 6)
    sheet = plots(truth_section([run]))["truths-hessian"].draw
    stored = run.table("truth_coverage").query("name == 'b3' and quantity == 'q2'")
    assert [label for label, _ in sheet.legend[:2]] == ["b2", "b3"]
    np.testing.assert_allclose(
        marks(sheet.charts[1].graphs[0], Line)[1].y, 100 * stored["coverage"]
    )
    line, knots = next(calibration_section([run])).draw.charts[1].graphs[0].marks
    stored = run.table("factors").query("quantity == 'q2'")
    np.testing.assert_allclose([knots.x, knots.y], stored[["x", "factor"]].T)
    np.testing.assert_allclose(np.interp(knots.x, line.x, line.y), knots.y, rtol=0.01)
    run = coverage({"methods": ["hessian"], "closure": {"truths": "prior"}}, 6)
    (line,) = marks(plots(truth_section([run]))["ranks"].draw.charts[-1].graphs[0], Line)
    np.testing.assert_allclose(line.y[::2], run.table("ranks")["count"].tail(10))


def test_marks_land_on_their_values_and_stay_in_their_frame():
    area = Area(np.array([1.0, 10.0]), np.full(2, 3.0), np.full(2, 99.0), {"color": "lime"})
    cells = Cells(np.array([0.25, 0.75]), np.array([0.5]), np.array([[-1.0, 1.0]]))
    with matplotlib.rc_context(RC):
        canvas, sides = Canvas(5, 4), {"left": True, "below": True}
        canvas.graph((1, 1, 2, 2), Scale(1, 100, True), Graph("", Scale(0, 4), [area]), **sides)
        canvas.graph((3.5, 1, 1, 1), Scale(0, 1), Graph("", Scale(0, 1), [cells]), **sides)
        image = FigureCanvasAgg(canvas.finish())
        image.draw()
    pixels, dots = np.asarray(image.buffer_rgba())[::-1, :, :3].astype(int), image.figure.dpi
    y, x = np.nonzero((pixels == [0, 255, 0]).all(axis=-1)) / np.array(dots)
    assert [x.min(), x.max(), y.min(), y.max()] == pytest.approx([1, 2, 2.5, 3], abs=0.03)
    blue, red = pixels[int(1.5 * dots), [int(3.75 * dots), int(4.25 * dots)]]
    assert (blue.argmax(), red.argmax()) == (2, 0)


def test_only_known_names_become_mathematics():
    known = {"xubar": r"$x\bar{u}$", "xdv": "$xd_v$", "sigma1": r"$\sigma_{1}$", "xT3": "$xT_{3}$"}
    assert {name: symbol(name) for name in known} == known
    assert symbol("Q2") == "$Q^2$ [GeV²]"
    for name in ("$a$", "my_pdf", r"\alpha", "a^", "Auv"):
        assert (symbol(name), isinstance(symbol(name), Math)) == (name, False)


def test_each_form_of_an_average_keeps_its_own_band_and_status():
    forms = {"method": "m", "name": ["plain", "bent"], "weight": [0.2, 0.8], "chi2": [9.0, 3.0]}
    forms = pd.DataFrame(forms | {"log_evidence": [1.0, 2.4], "status": ["ok", "unreliable"]})
    parts = [rows("q", "pdf", x=X).assign(mean=k + 1.0, std=0.1) for k in range(2)]
    bands = pd.concat(parts, ignore_index=True)
    bands.insert(1, "name", forms["name"].repeat(6).to_numpy())
    table, values, _ = form_section([TableRun(forms=forms, form_bands=bands)])
    assert table.rows[1] == ["m", "bent", "0.800", "2.4", "3", "unreliable"]
    assert [label for label, _ in values.draw.legend[:2]] == ["plain", "bent (unreliable)"]
    assert [area.high[0] for area in marks(values.draw.charts[0].graphs[0], Area)] == [1.1, 2.1]
