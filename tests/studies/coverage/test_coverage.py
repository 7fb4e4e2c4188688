import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm, t, truncnorm

from tests.support import CONFIGS, write_table

REPLICAS = 100
METHODS = {
    "hessian": {},
    "replicas": {"replicas": REPLICAS},
    "cv": {"method": "replicas", "replicas": REPLICAS, "partition_fraction": 0.6},
}
HESSIAN = {"methods": {"hessian": {}}}
EXPECTED = {
    "hessian": 2 * norm.cdf(1) - 1,
    "replicas": 2 * t.cdf(1 / np.sqrt(1 + 1 / REPLICAS), REPLICAS - 1) - 1,
}


def assert_covers(result, expected):
    assert abs(result["coverage"] - expected) < 3 * result["coverage_error"]


def assert_plain_methods_cover(results):
    for label, expected in EXPECTED.items():
        assert_covers(results[label], expected)
        assert results[label]["coverage_error"] < 0.015
        assert results[label]["expected_coverage"] == pytest.approx(expected)
        assert results[label]["verdict"] == "consistent"
        assert results[label]["worst_point"] is None
        assert (
            abs(results[label]["normalised_bias"] - 1) < 3 * results[label]["normalised_bias_error"]
        )
        assert abs(results[label]["xi"] - 0.683) < 3 * results[label]["xi_error"]


@pytest.mark.slow
def test_the_papers_toy(coverage):
    run = coverage({"data": {"toy": {"points": 50}}, "methods": METHODS}, 600)
    results = run.summary["methods"]
    assert_plain_methods_cover(results)
    cv = results["cv"]
    assert_covers(cv, 0.87)
    assert 1.4 < cv["width_ratio"] < 1.7
    assert cv["verdict"] == "too wide"
    calibration = cv["calibration"]
    assert abs(calibration["factor"] - 1 / 1.53) < 3 * calibration["factor_error"]
    # The factor's own error counts as much again as that of the held-out trials.
    assert (
        abs(calibration["held_out_coverage"] - 0.683)
        < 3 * np.sqrt(2) * calibration["held_out_error"]
    )
    assert set(run.table("coverage")["quantity"]) == {"sigma1", "sigma2", "q1", "q2"}


@pytest.mark.slow
def test_the_talks_toy(coverage):
    methods = {label: METHODS[label] for label in EXPECTED}
    run = coverage(CONFIGS / "events.yaml", 600, overrides={"methods": methods})
    assert_plain_methods_cover(run.summary["methods"])


@pytest.mark.slow
def test_measured_data_keep_their_covariance_and_take_their_best_fit_as_the_truth(coverage):
    run = coverage(CONFIGS / "bcdms.yaml", 200, overrides={"methods": METHODS})
    results = run.summary["methods"]
    assert run.table("parameters")["truth"][0] == pytest.approx(4.348, abs=1e-3)
    assert_covers(results["hessian"], EXPECTED["hessian"])
    assert_covers(results["cv"], 0.87)
    assert 1.4 < results["cv"]["width_ratio"] < 1.7


def test_errors_taken_from_the_fluctuated_data_spoil_the_coverage(coverage):
    run = coverage(HESSIAN | {"data": {"toy": {"points": 50, "error_from": "data"}}}, 300)
    sigma1 = run.table("verdicts").set_index("quantity").loc["sigma1"]
    assert abs(sigma1["coverage"] - 0.45) < 3 * sigma1["error"] + 0.005
    assert sigma1["verdict"] == "too narrow"


def test_a_normal_prior_is_measured_again_in_each_trial(coverage):
    changes = {"model.parameters.a1.prior": {"normal": [0.9, 0.01]}, "closure.priors": "redrawn"}
    run = coverage(HESSIAN, 400, overrides=changes)
    a1 = run.table("verdicts").set_index("quantity").loc["a1"]
    assert abs(a1["coverage"] - 0.683) < 3 * a1["error"]


def test_the_first_trial_is_the_fit(fit, coverage):
    config = {"methods": METHODS}
    assert coverage(config, 3).table("bands").equals(fit(config).table("bands"))


@pytest.mark.slow
def test_the_numbers_do_not_depend_on_the_workers(fit, coverage):
    config = {"methods": METHODS}
    assert (
        coverage(config, 120, workers=2)
        .table("coverage")
        .equals(coverage(config, 120).table("coverage"))
    )
    config = {"methods": {"replicas": {"replicas": 200_000}}}
    assert fit(config, workers=2).table("bands").equals(fit(config).table("bands"))


def test_flagged_trials_stay_in_the_estimate(coverage, tmp_path):
    """With the truth one sigma from a bound, the posterior is often cut by over 27%."""
    config = HESSIAN | {
        "model": {"pdfs": {"f": "m"}, "parameters": {"m": {"range": [0, 10], "truth": 0.999}}},
        "data": {"sets": [write_table(tmp_path / "d.csv", x=0.5, value=1, error=1)]},
    }
    result = coverage(config, 400).summary["methods"]["hessian"]
    assert result["status"] == "unreliable"
    nearest = brentq(lambda m: np.ptp(truncnorm.ppf(norm.cdf([-1, 1]), -m, 10)) - 2 / 1.27, 0, 3)
    assert abs(result["flagged"] - 400 * norm.cdf(nearest - 1)) < 4 * np.sqrt(400 / 4)
    assert_covers(result, norm.cdf(1))
