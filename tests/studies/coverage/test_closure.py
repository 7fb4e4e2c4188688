"""Closure tests that can fail, derived quantities, verdicts and calibration."""

import numpy as np
import pytest
from scipy.special import beta
from scipy.stats import norm

from pdfunc.studies.coverage.estimators import Outcomes
from tests.studies.coverage.test_coverage import assert_covers
from tests.support import CONFIGS, parameters_of, write_table

TRUTH = [0.5, 2.5, 0.1, 3.0]
BOTH = {"methods": {"hessian": {}, "replicas": {"replicas": 50}}}


def test_levels(fit):
    runs = [fit(BOTH | {"closure": {"level": level}}) for level in range(3)]
    np.testing.assert_allclose(parameters_of(runs[0], "hessian")[0], TRUTH, atol=1e-6)
    assert runs[0].summary["methods"]["hessian"]["chi2"] < 1e-9
    assert runs[1].table("data").equals(runs[2].table("data"))
    widths = [parameters_of(run, "replicas")[1] for run in runs]
    assert np.max(widths[:2]) < 1e-6 < 0.02 < widths[2].min()


@pytest.fixture
def constant(tmp_path):
    """Four points of error 1 and a shared shift of 0.5: the mean has a variance of 1/4 + 1/4."""
    table = write_table(tmp_path / "A.csv", x=[1, 2, 3, 4], value=0, error=1, add_shift=0.5)
    model = {"pdfs": {"f": "m"}, "parameters": {"m": {"start": 0, "truth": 3}}}
    return {"model": model, "data": {"sets": [table]}, "methods": {"hessian": {}}}


@pytest.mark.parametrize(
    ("closure", "reported_variance", "bias"),
    [
        ({"understate": {"shift": 0}}, 1 / 4, 0),
        ({"understate": {"shift": 0.5}}, 1 / 4 + 1 / 16, 0),
        ({"understate": {"A": 0.2}}, 1 / 100 + 1 / 4, 0),
        ({"shift": {"A": 1}}, 1 / 2, 1),
    ],
)
@pytest.mark.slow
def test_planted_faults_lower_the_coverage_as_they_must(
    coverage, constant, closure, reported_variance, bias
):
    result = coverage(constant | {"closure": closure}, 600).summary["methods"]["hessian"]
    width = np.sqrt(reported_variance)
    assert_covers(result, np.diff(norm.cdf([-width, width], bias, np.sqrt(1 / 2)))[0])
    assert result["normalised_bias"] == pytest.approx(
        np.sqrt(1 / 2 + bias**2) / width, abs=3 * result["normalised_bias_error"]
    )


def test_a_truth_of_another_form_is_found_out(coverage):
    run = coverage(
        CONFIGS / "parametrisation_bias.yaml", 60, overrides={"methods": {"hessian": {}}}
    )
    assert run.summary["methods"]["hessian"]["verdict"] == "too narrow"
    q1 = run.table("bands").query("quantity == 'q1'")
    x = q1["x"].to_numpy()
    np.testing.assert_allclose(
        q1["truth"], x**0.5 * (1 - x) ** 2.5 * (1 - 1.5 * np.sqrt(x) + 2 * x)
    )


@pytest.mark.slow
def test_derived_quantities_are_computed_for_each_member(fit, coverage):
    config = BOTH | {"derived": {"ratio": "q2/q1", "moment": {"integral": "x*q1"}}}
    run = fit(config)
    a1, b1, a2, b2 = run.ensemble("replicas").parameters.T
    bands = run.table("bands").query("method == 'replicas'").groupby("quantity").first()
    for name, values in (
        ("moment", beta(a1 + 2, b1 + 1)),
        ("ratio", 0.1 ** (a2 - a1) * 0.9 ** (b2 - b1)),
    ):
        np.testing.assert_allclose(
            bands.loc[name, ["mean", "std"]].astype(float), [values.mean(), values.std(ddof=1)]
        )
    moment = coverage(config, 300).table("verdicts").query("quantity == 'moment'")
    assert len(moment) == 2
    np.testing.assert_array_less(np.abs(moment["coverage"] - 0.68), 3 * moment["error"])


@pytest.mark.parametrize("members", [None, 20])
@pytest.mark.parametrize(
    ("scale", "verdict"), [(1, "consistent"), (0.8, "too narrow"), (1.25, "too wide")]
)
def test_verdicts_over_fifty_seeds(members, scale, verdict):
    """A correct method for a cubic, whose four parameters correlate its points as the toy's do."""
    design = np.linalg.qr(np.vander(np.linspace(0, 1, 30), 4))[0].T
    right = 0
    for seed in range(50):
        random = np.random.default_rng(seed)
        mean = random.normal(size=(500, 4)) @ design
        std = np.broadcast_to(np.linalg.norm(design, axis=0), mean.shape)
        if members:
            replicas = random.normal(size=(members, 500, 4)) @ design
            mean, std = mean + replicas.mean(axis=0), replicas.std(axis=0, ddof=1)
        right += Outcomes(mean, scale * std, np.zeros(30), members).verdict() == verdict
    assert right >= 45


def test_fit_applies_the_factors_of_a_coverage_run(fit, coverage):
    wide = {"hessian": {"tolerance": 2}, "replicas": {"replicas": 50, "partition_fraction": 0.4}}
    plain = {"methods": wide, "seed": 5}
    measured = coverage({"methods": wide}, 40)
    config = plain | {"calibration": str(measured.path)}
    more = {"methods.replicas.replicas": 200}
    plain, calibrated = fit(plain, overrides=more), fit(config, overrides=more)
    for label, result in measured.summary["methods"].items():
        factor = result["calibration"]["factor"]
        assert factor < 0.8
        for name in ("bands", "parameters"):
            before, after = (
                r.table(name).query(f"method == {label!r}") for r in (plain, calibrated)
            )
            np.testing.assert_allclose(after["std"], factor * before["std"])
            np.testing.assert_array_equal(after["mean"], before["mean"])
        assert calibrated.band(label, "q1").std == pytest.approx(
            factor * plain.band(label, "q1").std
        )
    assert fit(calibrated.path / "config.yaml").table("bands").equals(calibrated.table("bands"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("data.toy.points=11", "another data layout"),
        ("data.toy.error=0.2", "another data layout"),
        ("model.parameters.a1.range=[-1, 2]", "another model"),
        ("methods.replicas.partition_fraction=0.5", "another partition_fraction"),
    ],
)
def test_factors_of_another_setting_are_refused(coverage, refusal, change, cause):
    config = BOTH | {"calibration": str(coverage(BOTH, 4).path)}
    assert cause in refusal(config, "--set", change)
