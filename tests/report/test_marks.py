"""Notes and unreliable parameters reach every place where a user looks."""

from dataclasses import replace

import numpy as np
import pytest

import pdfunc
from pdfunc.methods.hessian import Hessian
from pdfunc.methods.method_run import MethodRun
from pdfunc.report import page
from pdfunc.report.bands import band_section
from pdfunc.report.corner import corner_section
from pdfunc.report.overview import late_in_series
from pdfunc.report.remarks import remarks
from tests.report.support import TableRun
from tests.support import CASES

CONFIG = {"methods": {"hessian": {}, "replicas": {"replicas": 50}}}


@pytest.fixture
def marked(monkeypatch):
    def merge(self, experiment, parts):
        marks = {"unreliable_parameters": ["b1"], "notes": ["a plain sentence."]}
        return replace(parts[0], summary=parts[0].summary | marks)

    monkeypatch.setattr(Hessian, "merge", merge)


def test_in_a_fit(marked, cli, fit):
    run = fit(CONFIG)
    table = run.table("parameters").query("status == 'unreliable'")
    assert table[["method", "parameter"]].to_numpy().tolist() == [["hessian", "b1"]]
    assert run.table("comparison").query("status == 'unreliable'")["quantity"].tolist() == ["b1"]
    printed = cli("resume", run.path)
    assert printed.exit_code == 0
    for words in (
        "(error unreliable)",
        "errors of b1 are unreliable",
        "hessian: a plain sentence.",
    ):
        assert words in printed.stdout
    (corner,) = corner_section([run])
    assert "hessian is left out for b1" in corner.caption
    assert [len(chart.graphs[0].marks) for chart in corner.draw.charts[::5]] == [3, 2, 3, 3]
    exported = cli("export", run.path, "--method", "hessian", "--format", "csv", "--to", "a.csv")
    assert "errors of b1 are unreliable" in exported.stderr


@pytest.mark.parametrize(
    ("rows", "problems", "expected"),
    [
        ({"q2": [0, 3], "sigma1": [1], "q1": []}, ("curved",), [1, 0, 3]),
        ({}, ("curved",), []),
        (None, (), []),
        (None, ("curved",), "all"),
    ],
)
def test_each_row_of_a_band_has_a_status(monkeypatch, fit, rows, problems, expected):
    finish = MethodRun.finish

    def judged(self, parts):
        ensemble, band = finish(self, parts)
        summary = {} if rows is None else {"unreliable_rows": rows}
        return replace(ensemble, summary=summary, flags=problems), band

    monkeypatch.setattr(MethodRun, "finish", judged)
    run = fit({"methods": {"hessian": {}}})
    bands = run.table("bands")
    bands["row"], is_marked = bands.groupby("quantity").cumcount(), bands["status"] != "ok"
    if expected == "all":
        assert set(bands["status"]) == {"unreliable"}
    else:
        assert bands["row"][is_marked].tolist() == expected
        assert bands["quantity"][is_marked].tolist() == ["sigma1", "q2", "q2"][: len(expected)]
    marks = next(band_section([run])).draw.charts[1].graphs[0].marks
    crosses = [x for mark in marks if mark.style.get("marker") == "x" for x in mark.x]
    flagged = bands["x"][is_marked & (bands["quantity"] == "q2")].tolist()
    assert crosses == 2 * ([*flagged[::3], flagged[-1]] if expected == "all" else flagged)


def test_in_a_coverage_run(marked, coverage, monkeypatch):
    monkeypatch.setattr(page, "SECTIONS", {"Summary": page.SECTIONS["Summary"]})  # figures are slow
    run = coverage(CONFIG, 5)
    table = run.table("verdicts").query("verdict == 'unreliable'")
    assert table[["method", "quantity"]].to_numpy().tolist() == [["hessian", "b1"]]
    assert "hessian: a plain sentence." in remarks(run)
    assert "errors of b1 are unreliable" in pdfunc.plot(run).read_text(encoding="utf-8")


def test_figures_draw_the_interval_and_the_comparison_sees_the_curves(fit):
    run = fit(CASES / "skewed_ratio.yaml")
    drawn = [line.y for line in next(band_section([run])).draw.charts[-1].graphs[0].marks[5:8]]
    rows = run.table("bands").query("method == 'replicas' and quantity == 'du'")
    np.testing.assert_allclose(drawn, rows[["median", "lower", "upper"]].T)
    comparison = run.summary["methods"]["replicas"]["comparison"]
    assert (comparison["verdict"], comparison["width_ratio_in"]) == ("real", "du")
    assert comparison["width_ratio"] > 3


def test_a_shared_reason_is_said_once_and_a_long_series_is_cut():
    class Flagged(TableRun):
        result = {"failed": 0, "problems": ["too few"]}
        summary = {"methods": {"a": result, "b": result}}

    assert list(remarks(Flagged())) == ["a, b are unreliable: too few."]
    names = ["a1", "a2", *(f"e{k}" for k in range(1, 50)), "alpha_s"]
    kept = [name for name, is_late in zip(names, late_in_series(names), strict=True) if not is_late]
    assert kept == ["a1", "a2", "e1", "e2", "e3", "alpha_s"]
