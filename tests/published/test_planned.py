"""Planned experiments: tables with errors and no values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.published.support import ERRORS, SCALE, X, rows, set_config
from tests.support import CONFIGS, write_table

MEASURED, MEASURED_ERRORS = np.array([2.1, 1.8]), np.array([0.2, 0.1])
MEAN, ERROR = 1.86, 125**-0.5
"""Of the two measurements."""


def constant_config(folder, planned=(), **changes):
    measured = write_table(folder / "old.csv", x=[0.1, 0.2], value=MEASURED, error=MEASURED_ERRORS)
    new = write_table(folder / "new.csv", x=[0.3, 0.4], error="5%", **dict(planned))
    before = {"method": "hessian", "likelihood": {"kind": "subset", "without": "new"}}
    return {
        "model": {"pdfs": {"q": "c"}, "parameters": {"c": {"range": [0, 5]}}},
        "data": {"sets": [measured, new]},
        "methods": {"before": before, "after": {"method": "hessian"}, "replicas": {}},
    } | changes


@pytest.mark.parametrize("planned", [{}, {"value": ""}], ids=["no column", "empty column"])
def test_before_and_after_against_closed_forms(tmp_path, fit, planned):
    run = fit(constant_config(tmp_path, planned, closure={"level": 0}))
    assert_allclose(run.table("data").value, [*MEASURED, MEAN, MEAN])
    after = (ERROR**-2 + 2 / (0.05 * MEAN) ** 2) ** -0.5
    found = run.table("parameters")
    assert_allclose(found[["mean", "std"]][:2], [[MEAN, ERROR], [MEAN, after]], 1e-4)
    assert found["std"][2] == pytest.approx(after, rel=4 / np.sqrt(2000))
    assert "pseudodata from the fit to the other sets: new" in run.summary["notes"][0]


def test_a_given_truth_moves_the_planned_points_alone(tmp_path, fit):
    overrides = {"model.parameters.c.truth": 4}
    values = fit(constant_config(tmp_path), overrides=overrides).table("data").value
    assert_allclose(values[:2], MEASURED)
    assert 0 < np.abs(values[2:] - 4).min() <= np.abs(values[2:] - 4).max() < 4 * 0.2


def test_coverage_takes_its_truth_from_the_measured_points(tmp_path, coverage):
    run = coverage(constant_config(tmp_path, methods=["hessian"]), 3)
    assert_allclose(run.table("parameters").truth, MEAN)
    assert run.summary["measured_fit"]["degrees_of_freedom"] == 1


def test_measurements_under_another_header_are_never_replaced(tmp_path, refusal):
    assert "if 'F2' is it" in refusal(constant_config(tmp_path, {"F2": [1.9, 2.0]}))
    assert "value is blank" in refusal(constant_config(tmp_path, {"value": ["1.9", ""]}))
    config = constant_config(tmp_path, methods=["hessian"])
    del config["data"]["sets"][0]
    assert "need a `truth`" in refusal(config)


def test_a_set_needs_no_measured_points(own_sets, tmp_path, fit, coverage):
    config = set_config(tmp_path, own_sets[1] / "hessian", ["published", "hessian"])
    write_table(tmp_path / "new.csv", x=X, Q2=SCALE, error=ERRORS, observable="F2p")
    run = fit(config | {"closure": {"level": 0}})
    before, after = (rows(run, label, "role == 'pdf'") for label in ("published", "hessian"))
    assert_allclose(after["mean"], before["mean"], 1e-6, 1e-9)
    assert np.nanmax(after["std"].values / before["std"]) < 1
    for result in coverage(config, 60).summary["methods"].values():  # each redraws the set's centre
        assert abs(result["pdf_coverage"] - 0.6827) < 3.5 * result["pdf_coverage_error"] < 0.2


def test_the_example_narrows_the_bands(fit):
    run = fit(CONFIGS / "impact.yaml")
    ratios = run.table("comparison").query("role == 'pdf'").width_ratio
    assert ratios.min() < ratios.max() < 0.9
    assert run.table("parameters")["mean"][0] == pytest.approx(4.348, abs=2e-3)  # BCDMS alone
