import numpy as np
import pytest
from scipy import optimize, stats

from tests.measurements import Line, constant
from tests.support import parameters_of

METHODS = {"hessian": {"likelihood": "empirical_bayes"}}


@pytest.mark.parametrize("shift", [0, 0.02])
def test_the_scales_maximise_the_evidence_found_by_quadrature(fit, tmp_path, shift):
    line = Line(tmp_path, offset=4, shift=shift)
    grid = np.stack(np.meshgrid(np.linspace(-1, 3, 101), np.linspace(-1, 5, 101)), axis=-1)

    def cost(scales):
        normal = stats.multivariate_normal(line.values, line.covariance(scales))
        return -np.log(normal.pdf(grid @ line.design.T).sum())

    ends = [optimize.minimize(cost, start, bounds=[(1, 20)] * 3) for start in 1 + 4 * np.eye(3)]
    scales = min(ends, key=lambda end: end.fun).x
    replicas = {"replicas": {"replicas": 5000, "likelihood": "empirical_bayes"}}
    run = fit(line.config(METHODS | replicas))
    assert run.ok
    assert scales[1] > 3
    assert [*run.summary["methods"]["hessian"]["scales"].values()] == pytest.approx(
        scales, rel=2e-3
    )
    mean, covariance = line.solve(scales=scales)
    expected = np.array([mean, np.sqrt(np.diag(covariance))])
    assert parameters_of(run, "hessian") == pytest.approx(expected, rel=2e-3)
    assert parameters_of(run, "replicas") == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("sigmas", [0.5, 5, 20])
def test_two_measurements_get_the_common_scale_of_the_particle_data_group(fit, tmp_path, sigmas):
    run = fit(constant(tmp_path, METHODS, value=[0, sigmas * 5], error=[3, 4]))
    assert run.ok
    assert run.table("scales")["scale"].to_numpy() == pytest.approx(max(sigmas, 1))
    assert parameters_of(run, "hessian")[1, 0] == pytest.approx(2.4 * max(sigmas, 1))


def test_a_toss_up_between_two_sets_is_flagged(fit, tmp_path):
    values = np.r_[np.linspace(-1, 1, 5), np.linspace(9, 11, 5)]
    config = constant(tmp_path, METHODS, dataset=np.repeat(["A", "B"], 5), value=values, error=1)
    assert "blame on another" in fit(config).summary["methods"]["hessian"]["problems"][0]


def test_a_nonlinear_model_finds_an_understated_error(fit):
    closure = {"understate": {"sigma1": 1 / 3}}
    run = fit({"data": {"toy": {"points": 400}}, "closure": closure, "methods": METHODS})
    scales = run.summary["methods"]["hessian"]["scales"]
    assert scales == pytest.approx({"sigma1": 3, "sigma2": 1}, rel=0.12)
