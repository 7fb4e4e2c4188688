"""Data are drawn against their own variables, with and without the fitted shifts."""

import numpy as np
import pandas as pd
import pytest

from pdfunc.report.axis_names import AxisNames
from pdfunc.report.charts import Area, Note, Points
from pdfunc.report.data import DATA, UNSHIFTED, data_section
from pdfunc.report.typeset import Math
from tests.measurements import constant
from tests.report.support import marks, measured, plots, rows


def notes(sheet):
    return [m.text for c in sheet.charts for m in c.graphs[0].marks if isinstance(m, Note)]


def test_dis_stands_against_x_in_panels_of_the_scale():
    x, scale = (each.ravel() for each in np.meshgrid([0.3, 1e-3, 0.02], [5.0, 50.0]))
    found = plots(data_section([measured(rows("F2p", dataset="A", x=x, Q2=scale), x * scale)]))
    sheet = found["data-01-A"].draw
    assert notes(sheet) == ["Q² = 5 GeV²", "Q² = 50 GeV²"]
    (points,) = marks(sheet.charts[1].graphs[0], Points, **DATA)
    np.testing.assert_allclose([points.x, points.y], [[1e-3, 0.02, 0.3], [0.05, 1, 15]])
    assert sheet.charts[1].scale.is_log
    assert (sheet.charts[1].label, sheet.charts[1].graphs[0].label) == ("$x$", "$F_2^p$")
    (reach,) = found["reach"].draw.charts[0].graphs[0].marks
    np.testing.assert_array_equal([reach.x, reach.y], [x, scale])


def test_collider_data_keep_their_bins_and_charges_and_get_a_reach():
    low, high = np.tile([0, 1, 1.5], 2), np.tile([1, 1.5, 3], 2)
    place = {"y": (low + high) / 2, "y_low": low, "y_high": high, "m_W2": 6400.0, "sqrts": 8000.0}
    other = rows("top", dataset="top", m_t2=[3e4], sqrts=[8000.0])
    table = pd.concat([rows("W", dataset="W", **place), other], ignore_index=True)
    found = plots(data_section([measured(table, 2.0)]))
    sheet = found["data-01-W"].draw
    assert notes(sheet) == ["points 0 to 2", "points 3 to 5"]
    graph = sheet.charts[0].graphs[0]
    assert marks(graph, Points)[0].bins.tolist() == [[0, 1], [1, 1.5], [1.5, 3]]
    (band,) = marks(graph, Area)
    assert band.x[np.isfinite(band.x)].tolist() == [0, 1, 1, 1.5, 1.5, 3]
    reach = found["reach"].draw.charts[0].graphs[0].marks[0]
    assert reach.x[[0, 6]] == pytest.approx(0.01 * np.exp([-0.5, 0.5]))


def test_data_without_x_take_their_own_variable():
    nu, z = (each.ravel() for each in np.meshgrid(np.arange(1.0, 6), [1.0, 2.0]))
    one = plots(data_section([measured(rows("M", dataset="M", nu=nu[:5]), 2.0)]))
    assert ([*one], one["observables"].draw.charts[0].label) == (["observables"], r"$\nu$")
    (two,) = data_section([measured(rows("M", dataset="M", nu=nu, z=z), 2.0)])
    assert notes(two.draw) == ["$z$ = 1", "$z$ = 2"]


def test_a_column_that_the_theory_ignores_is_no_axis():
    run = measured(rows("M", dataset="M", nu=[1.0, 2.0, 2.0, 3.0]), 2.0)
    run.tables["data"].insert(7, "serial", [4, 3, 2, 1])
    (plot,) = data_section([run])
    assert plot.draw.charts[0].label == r"$\nu$"
    assert len(marks(plot.draw.charts[0].graphs[0], Area)) == 1


def test_a_point_with_only_edges_stands_in_its_bin():
    table = rows("n", dataset="n", z_low=[0.0, 1.0], z_high=[1.0, 4.0])
    (plot,) = data_section([measured(table, 2.0)])
    (points,) = marks(plot.draw.charts[0].graphs[0], Points)
    assert (points.x.tolist(), points.bins.tolist()) == ([0.5, 2.5], [[0, 1], [1, 4]])


def test_the_shifted_data_are_those_of_the_closed_form(fit, tmp_path):
    """A source s moves only the first of two measurements of m: s = 10 * 4^2 / (4^2 + 2 * 3^2)."""
    columns = {"dataset": "A", "value": [30, 20], "error": 3, "add_s": [4, 0]}
    run = fit(constant(tmp_path, {"hessian": {}}, **columns))
    shift = 10 * 16 / 34
    mean = (30 - shift + 20) / 2
    ratio = plots(data_section([run]))["observables"].draw.charts[0].graphs[1]
    (moved,), (plain,) = marks(ratio, Points, **DATA), marks(ratio, Points, **UNSHIFTED)
    np.testing.assert_allclose(mean * moved.y, [30 - shift, 20], rtol=1e-6)
    np.testing.assert_allclose(mean * (moved.high - moved.y), [3, 3], rtol=1e-6)
    np.testing.assert_allclose(mean * plain.high, [35, 23], rtol=1e-6)


def test_of_many_sets_the_worst_are_drawn():
    table = pd.concat([rows("f", dataset=f"s{k}", x=[0.1, 0.2]) for k in range(200)])
    found = plots(data_section([measured(table, 2 + np.arange(200).repeat(2) / 100)]))
    titles = {chart.title for plot in found.values() for chart in plot.draw.charts}
    assert titles == {f"s{k}" for k in range(140, 200)}
    assert all("Of 200 data sets" in plot.caption for plot in found.values())


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (r"$10^{4*y_{bin}} d\sigma/dM$ (fb)", r"$ d\sigma/dM$ (fb)"),
        (r"$\unknown{$", ""),
    ],
)
def test_a_package_names_its_observable_if_that_can_be_set(given, shown):
    names = AxisNames(observable=given)
    assert names.of_values("SET_A", "SET_A") == shown
    assert not isinstance(names.of_values("$mine$", "SET_A"), Math)
