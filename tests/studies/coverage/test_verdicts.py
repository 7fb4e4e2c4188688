"""The headline of `coverage`, priors in trials, and what calibration refuses."""

import json
import shutil

import numpy as np
import pytest
import yaml
from scipy.stats import norm

import pdfunc
from pdfunc.ensemble import Ensemble
from pdfunc.methods.hessian import Hessian
from pdfunc.studies.coverage.estimators import Outcomes, expected_interval_coverage
from pdfunc.studies.coverage.scorecard import Scorecard
from tests.support import CASES, ROOT, TOY10

pytestmark = pytest.mark.slow

HESSIAN = {"methods": {"hessian": {}}}
X = np.linspace(0, 1, 40)
CURVES = [("F", "observable"), ("G", "observable"), ("u", "pdf"), ("d", "pdf"), ("r", "derived")]
LABELS = {
    "quantity": [name for name, _ in CURVES for _ in X] + ["moment"],
    "role": [role for _, role in CURVES for _ in X] + ["derived"],
    "x": [*np.tile(X, len(CURVES)), None],
    "dataset": [None] * (len(X) * len(CURVES) + 1),
    "Q2": [None] * (len(X) * len(CURVES) + 1),
}


def linear_outcomes(seed, trials, members=None):
    """An exact method for five cubics and a number, all linear in eight parameters."""
    basis, mixing = np.polynomial.legendre.legvander(2 * X - 1, 3), np.random.default_rng(0)
    design = np.vstack([basis @ mixing.normal(size=(4, 8)) for _ in CURVES] + [np.ones(8)]).T
    random = np.random.default_rng([1, seed])
    mean, truth = random.normal(size=(trials, 8)) @ design, np.zeros(design.shape[1])
    if members is None:
        return Outcomes(mean, np.tile(np.linalg.norm(design, axis=0), (trials, 1)), truth)
    values = mean + random.normal(size=(members, trials, 8)) @ design
    lower, upper = np.quantile(values, norm.cdf([-1, 1]), axis=0, method="weibull")
    inside = (lower <= 0) & (upper >= 0)
    return Outcomes(values.mean(axis=0), values.std(axis=0, ddof=1), truth, members, inside)


def summary_of(outcomes):
    return Scorecard(outcomes, LABELS).summary()


@pytest.mark.parametrize(("trials", "members"), [(20, None), (150, None), (100, 10)])
def test_an_exact_method_is_seldom_blamed(trials, members):
    runs = 100
    verdicts = [summary_of(linear_outcomes(s, trials, members))["verdict"] for s in range(runs)]
    assert sum(verdict.startswith("too") for verdict in verdicts) <= 0.05 * runs
    assert ("consistent" in verdicts) == (trials > 20)


def test_a_miss_in_part_of_a_pdf_is_found_and_placed():
    outcomes = linear_outcomes(0, 300)
    outcomes.std[:, 80:88] *= 0.5
    found = summary_of(outcomes)
    assert (found["verdict"], found["verdict_in"]) == ("too narrow", "u, x = 0 to 0.179")
    assert found["observable_verdict"] == found["derived_verdict"] == "consistent"


def test_a_wide_part_does_not_excuse_a_narrow_one():
    outcomes = linear_outcomes(0, 300)
    outcomes.std[:, 120:140] *= 2
    outcomes.std[:, 140:160] *= 0.55
    found = summary_of(outcomes)
    assert abs(found["pdf_coverage"] - 0.683) < 3 * found["pdf_coverage_error"]
    places = [(each["verdict"], each["in"]) for each in found["findings"]]
    assert places == [("too narrow", "d, x = 0.513 to 1"), ("too wide", "d, x = 0 to 0.487")]


def test_one_derived_number_decides_the_headline():
    outcomes = linear_outcomes(0, 300)
    outcomes.std[:, -1] *= 0.6
    assert summary_of(outcomes)["verdict_in"] == "moment"


def test_what_the_form_fixes_or_the_method_does_not_give_is_not_judged():
    outcomes = linear_outcomes(0, 300)
    outcomes.mean[:, 119] = outcomes.std[:, 119] = 0  # a PDF at x = 1
    outcomes.truth[-1], outcomes.mean[:, -1], outcomes.std[:, -1] = 1, 1 + 1e-15, 1e-16
    outcomes.mean[:, 120:160] = outcomes.std[:, 120:160] = np.nan
    assert summary_of(outcomes)["verdict"] == "consistent"


@pytest.mark.parametrize("members", [2, 5, 10, 30])
def test_the_expected_coverage_of_few_members(members):
    values = np.random.default_rng(members).normal(size=(members, 100_000))
    lower, _, upper = Ensemble.of_samples(values, ()).parameter_interval()
    held = norm.cdf(upper) - norm.cdf(lower)
    error = held.std() / np.sqrt(len(held))
    assert expected_interval_coverage(members) == pytest.approx(held.mean(), abs=4 * error)


def test_a_pdf_that_misses_beyond_the_data_is_the_headline(cli):
    output = cli("coverage", CASES / "hidden_pdf.yaml", "--trials", 100, "--workers", 1).stdout
    assert "too narrow (q, x = 0.001 to 0.0" in output
    run = pdfunc.load(output.splitlines()[-1])
    for result in run.summary["methods"].values():
        assert (result["verdict"], result["observable_verdict"]) == ("too narrow", "consistent")
        assert abs(result["pdf_coverage"] - 0.35) < 3 * result["pdf_coverage_error"]
        assert result["derived_coverage"] < 0.1
        assert result["calibrated_verdict"] == "too narrow"
    pdf = run.table("coverage").query("method == 'replicas' and role == 'pdf'")
    assert pdf["coverage"].mean() == pytest.approx(result["pdf_coverage"])
    assert pdf["interval_coverage"].mean() == pytest.approx(result["pdf_interval_coverage"])


def test_a_skewed_band_is_too_wide_where_its_interval_is_right(coverage):
    run = coverage(CASES / "skewed_ratio.yaml", 150, overrides={"methods": {"replicas": {}}})
    last = run.table("coverage").query("quantity == 'du'").iloc[-1]
    assert last["coverage"] > 0.85
    assert abs(last["interval_coverage"] - 0.683) < 3 * last["interval_error"]


def test_few_trials_are_inconclusive(cli):
    output = cli("coverage", CASES / "truth_parameters.yaml", "--trials", 12, "--workers", 1).stdout
    assert "inconclusive" in output
    assert "12 trials cannot tell" in output


def test_a_prior_stays_as_written_when_the_truth_is_given(coverage):
    def verdict(**overrides):
        run = coverage(CASES / "wrong_prior.yaml", 120, overrides=overrides)
        return run.summary["methods"]["hessian"]["verdict"]

    assert verdict() == "too narrow"
    assert verdict(**{"closure.priors": "redrawn"}) == "consistent"


@pytest.mark.parametrize(("priors", "scatter"), [(None, 0.001), ("fixed", 0)])
def test_a_prior_is_redrawn_about_a_best_fit(coverage, priors, scatter):
    config = yaml.safe_load((CASES / "misfit.yaml").read_text())
    config["data"]["sets"] = [str(CASES / "misfit.csv")]
    config["model"]["parameters"]["b"]["prior"] = {"normal": [3, 0.001]}
    run = coverage(config | {"closure": {"priors": priors}}, 100)
    assert run.arrays("trials/hessian")["mean"][:, -1].std() == pytest.approx(scatter, abs=3e-4)


def test_a_form_that_misses_the_measured_data_is_not_vouched_for(cli):
    output = cli("coverage", CASES / "misfit.yaml", "--trials", 100, "--workers", 1).stdout
    assert "chi2 = 376.8 for 27 degrees of freedom" in output
    run = pdfunc.load(output.splitlines()[-1])
    assert run.summary["methods"]["hessian"]["verdict"] == "inconclusive"
    refused = cli("fit", CASES / "misfit.yaml", "--set", f"calibration={run.path.absolute()}")
    assert refused.exit_code == 2
    assert "chi2 = 376.8" in refused.stderr


def test_a_given_truth_does_not_calibrate_a_misfit_either(coverage, fit):
    truth = {f"model.parameters.{p}.truth": v for p, v in zip("Nab", (2, 0.5, 3), strict=True)}
    run = coverage(CASES / "misfit.yaml", 4, overrides=truth)
    with pytest.raises(pdfunc.InputError, match="27 degrees of freedom"):
        fit(CASES / "misfit.yaml", overrides=truth | {"calibration": str(run.path)})


@pytest.mark.parametrize("command", ["fit", "coverage"])
def test_a_planted_truth_must_reach_the_data(refusal, command):
    text = (CASES / "unused_truth.yaml").read_text()
    assert "reaches no data point" in refusal(text, command=command)
    typo = HESSIAN | {"closure": {"truth": {"parameters": {"a11": 0.7}}}}
    assert "a11" in refusal(typo, command=command)


def test_a_truth_may_change_parameters_alone(coverage):
    run = coverage(CASES / "truth_parameters.yaml", 120)
    assert run.table("parameters")["truth"].tolist() == [0.7, 2.5, 0.1, 3.0]
    assert set(run.table("verdicts")["verdict"]) == {"consistent"}


def test_a_level_makes_fit_use_pseudodata_and_stored_configs_repeat(fit):
    def values(run):
        return run.table("data")["value"].tolist()

    measured, pseudo = fit(TOY10 | HESSIAN), fit(TOY10 | HESSIAN | {"closure": {"level": 2}})
    assert not np.isclose(values(measured), values(pseudo)).any()
    assert values(fit(TOY10 | HESSIAN | {"closure": {"priors": "fixed"}})) == values(measured)
    for run in (measured, pseudo):
        assert values(fit(run.path / "config.yaml")) == values(run)
    old = pdfunc.load(ROOT / "tests/run/format1/fit")
    assert old.problem.data.values == pytest.approx(values(old))


def test_a_factor_that_is_only_noise_is_not_applied(coverage, fit):
    run = coverage(HESSIAN, 30)
    found = run.summary["methods"]["hessian"]["calibration"]
    assert found["measured_factor"] != found["factor"] == 1
    calibrated = fit(HESSIAN | {"calibration": str(run.path)})
    assert calibrated.table("bands").equals(fit(HESSIAN).table("bands"))


def test_a_factor_for_an_older_rule_is_refused(coverage, refusal, monkeypatch):
    path = coverage(HESSIAN, 4).path / "calibration.json"
    config, stored = HESSIAN | {"calibration": str(path)}, json.loads(path.read_text())
    with monkeypatch.context() as patch:
        patch.setattr(Hessian, "revision", Hessian.revision + 1)
        assert "has since changed" in refusal(config)
    del stored["methods"]["hessian"]["options"]["curvature"]
    path.write_text(json.dumps(stored))
    assert "has since changed" in refusal(config)


def test_a_run_of_format_1_prints_and_its_factors_are_refused(cli, tmp_path):
    old = shutil.copytree(ROOT / "tests/run/format1/coverage", tmp_path / "old")
    assert "consistent" in cli("resume", old).stdout
    refused = cli("fit", old / "config.yaml", "--set", f"calibration={old}")
    assert refused.exit_code == 2
    assert "run coverage on this config" in refused.stderr
