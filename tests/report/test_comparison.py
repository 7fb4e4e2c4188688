"""Runs and published sets laid over each other."""

import numpy as np
import pytest

import pdfunc
from pdfunc.errors import InputError
from pdfunc.report.charts import Area, Line
from pdfunc.report.comparison import compare
from pdfunc.report.overlays import runs_and_sets
from tests.qcd.support import small_config
from tests.report.support import marks, plots
from tests.support import CASES


def compared(*paths):
    runs, sets = runs_and_sets(paths, pdfunc.load)
    return plots(compare(runs, sets)[runs[0]])


def test_a_run_on_another_grid_is_divided_at_its_own_points(fit):
    plain = fit({"methods": ["hessian"], "closure": {"level": 0}})
    wide = {"methods": {"hessian": {"tolerance": 2}}, "bands": {"x": [0.2, 0.95], "points": 7}}
    other = fit(wide | {"closure": {"level": 0}})
    ratio, errors = compared(plain, other)["comparison-ratio"].draw.charts[0].graphs
    band, x = marks(ratio, Area)[1], np.linspace(0.2, 0.95, 7)
    mean, std = plain.band("hessian", "q1", x)
    np.testing.assert_allclose(band.x, x)
    np.testing.assert_allclose(band.high[:-1], 1 + 2 * (std / mean)[:-1], rtol=1e-3)
    assert np.isnan(band.high[-1])  # beyond the divisor's grid
    np.testing.assert_allclose(marks(errors, Line)[1].y, 200 * std / mean, rtol=1e-3)


def test_coverage_runs_are_compared_only_with_each_other(fit, coverage):
    runs = [coverage({"name": name, "methods": ["hessian"]}, 3) for name in "ab"]
    (plot,) = compared(*runs, fit({"methods": ["hessian"]})).values()
    assert [label for label, _ in plot.draw.legend] == ["a: hessian", "b: hessian", "68.3%"]


def test_other_scales_are_evolved_and_a_run_agrees_with_its_own_export(fit, tmp_path):
    pytest.importorskip("hoppet")
    bands = {"points": 5, "Q2": [50], "M": [100, 1000]}
    derived = {"du": "xdv / xuv", "LW": {"luminosity": ["xu", "xdbar"]}, "own": "Bg * xg"}
    run = fit(small_config(tmp_path, bands=bands, derived=derived))
    other = fit(small_config(tmp_path, name="other"))
    exported = pdfunc.export(run, "hessian", "lhapdf", tmp_path / "mine")
    found = compared(run, other, exported)
    plot = found["comparison-ratio-Q2-50"]
    assert plot.draw.legend[2][0] == "mine"
    own, evolved, published = marks(plot.draw.charts[0].graphs[0], Area)
    np.testing.assert_allclose(evolved.high, own.high, rtol=1e-6)
    np.testing.assert_allclose(published.high, own.high, rtol=2e-3)
    np.testing.assert_allclose(published.high - published.low, own.high - own.low, rtol=0.02)
    by_title = {chart.title: chart.graphs[0] for chart in plot.draw.charts}
    assert len(marks(by_title["own"], Area)) == 1  # a set has no such parameter
    for graph in by_title["du"], found["comparison-ratio-derived"].draw.charts[0].graphs[0]:
        own, published = marks(graph, Area)
        np.testing.assert_allclose(published.high, own.high, rtol=2e-3)


def test_what_cannot_be_overlaid_is_named(fit, tmp_path):
    run, published = fit({"methods": ["hessian"]}), CASES / "lhapdf_one_subgrid" / "toy"
    for paths, words in (
        ((run, published), "toy has nothing to be laid over"),
        ((run, "CT99"), "CT99 is not a run directory, and there is no set"),
        ((run, tmp_path), "has no manifest.json"),
        ((published, published), "give a run directory too"),
    ):
        with pytest.raises(InputError, match=words):
            pdfunc.plot(*paths)
    assert not (run.path / "figures").exists()
