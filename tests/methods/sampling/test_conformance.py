"""What every parametric method must get right: a linear model with correlated errors."""

import numpy as np
import pytest
from scipy import stats

from tests.support import write_table

METHODS = {
    "hessian": {},
    "replicas": {"replicas": 10_000},
    "hmc": {},
    "hmc_pymc": {"method": "hmc", "sampler": "pymc", "chains": 2, "tune": 100},
    "hmc_local": {"method": "hmc", "sampler": "local"},
    "emcee": {},
    "emcee_stretch": {"method": "emcee", "move": "stretch"},
    "metropolis": {},
    "nested": {"live_points": 150, "runs": 2},
    "nested_guided": {"method": "nested", "guided": True, "runs": 2},
    "metropolis_guided": {"method": "metropolis", "guided": True},
}
X = np.linspace(0.05, 0.95, 12)
DESIGN = np.vander(X, 3, increasing=True)
ERRORS = 0.1 + 0.1 * X
SHIFTS = np.array([np.full(12, 0.3), 0.2 * np.sin(7 * X)])
COVARIANCE = np.diag(ERRORS**2) + SHIFTS.T @ SHIFTS
VALUES = np.random.default_rng(5).multivariate_normal(DESIGN @ [1, -2, 3], COVARIANCE)
HALF_RANGE = 15
# As strong as the data, and off their best fit, so that dropping or doubling one shows.
NORMAL_PRIORS = {"a": (1.4, 0.3), "c": (2.2, 0.5)}


def exact(priors):
    """The posterior's mean and covariance, and ln Z by Bayes' theorem at that mean."""
    centres, widths = np.transpose([priors.get(name, (0, np.inf)) for name in "abc"])
    weighted = np.linalg.solve(COVARIANCE, DESIGN).T
    covariance = np.linalg.inv(weighted @ DESIGN + np.diag(widths**-2))
    mean = covariance @ (weighted @ VALUES + centres / widths**2)
    log_prior = sum(
        stats.norm(*priors[name]).logpdf(value) if name in priors else -np.log(2 * HALF_RANGE)
        for name, value in zip("abc", mean, strict=True)
    )
    log_likelihood = stats.multivariate_normal(DESIGN @ mean, COVARIANCE).logpdf(VALUES)
    log_posterior = stats.multivariate_normal(mean, covariance).logpdf(mean)
    return mean, covariance, log_likelihood + log_prior - log_posterior


@pytest.mark.parametrize("priors", [{}, NORMAL_PRIORS], ids=["flat", "normal"])
@pytest.mark.parametrize("label", METHODS)
def test_a_linear_gaussian_problem_gives_its_analytic_posterior(fit, tmp_path, label, priors):
    table = write_table(
        tmp_path / "d.csv", x=X, value=VALUES, error=ERRORS, add_u=SHIFTS[0], add_v=SHIFTS[1]
    )
    flat = {"range": [-HALF_RANGE, HALF_RANGE]}
    parameters = {n: {"prior": {"normal": priors[n]}} if n in priors else flat for n in "abc"}
    run = fit(
        {
            "model": {"observables": {"y": "a + b*x + c*x^2"}, "parameters": parameters},
            "data": {"sets": [table]},
            "methods": {label: METHODS[label]},
        }
    )
    result, ensemble = run.summary["methods"][label], run.ensemble(label)
    assert result["status"] == "ok"
    mean, covariance, log_evidence = exact(priors)
    effective = 1e10 if label == "hessian" else result.get("ess", result["members"])
    noise = 4 / np.sqrt(effective)

    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    deviations = ensemble.deviations(ensemble.parameters) @ whiten.T
    assert whiten @ (ensemble.parameter_band().mean - mean) == pytest.approx(0, abs=noise)
    assert deviations.T @ deviations == pytest.approx(np.eye(3), abs=np.sqrt(2) * noise)
    band = run.table("bands").query("quantity == 'y'")[: len(X)]
    widths = np.sqrt(np.diag(DESIGN @ covariance @ DESIGN.T))
    assert band["std"].to_numpy() == pytest.approx(widths, rel=noise)
    if "ess" in result:
        error = result["log_evidence_error"]
        assert error < 0.03
        assert result["log_evidence"] == pytest.approx(log_evidence, abs=3.5 * error)
