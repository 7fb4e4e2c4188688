import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.stats import norm

from pdfunc.methods.resampling import replica_noise
from tests.support import CONFIGS, experiment_of, write_table


def one_point(tmp_path, expression, parameter, value, replicas=20_000):
    table = write_table(tmp_path / "d.csv", x=0.5, value=value, error=1.0)
    return {
        "model": {"pdfs": {"t": expression}, "parameters": {"c": parameter}},
        "data": {"sets": [table]},
        "methods": {"replicas": {"replicas": replicas}},
    }


def within_binomial_error(hits, expected):
    return abs(hits.mean() - expected) < 4 * np.sqrt(expected * (1 - expected) / hits.size)


def test_each_replica_is_the_minimum_that_scipy_finds_within_the_bounds(fit):
    changes = {"methods": {"replicas": {"replicas": 40}}, "model.parameters.bd.range": [0, 5.2]}
    experiment = experiment_of(CONFIGS / "bcdms.yaml", changes)[1]
    objective, bounds = experiment.objective, experiment.problem.parameters
    found = fit(CONFIGS / "bcdms.yaml", overrides=changes).ensemble("replicas").parameters
    exact = [
        least_squares(
            lambda p, noise=noise: objective.residuals(p[None])[0] - noise,
            experiment.minima.best,
            bounds=(bounds.lower, bounds.upper),
            ftol=1e-12,
        ).x
        for noise in replica_noise(experiment, 0, 40)
    ]
    assert 5 < (found[:, 4] == 5.2).sum() < 35
    np.testing.assert_array_less(np.abs(found - exact) / found.std(axis=0), 0.05)


def test_negative_pseudodata_are_kept(fit, tmp_path):
    c = fit(one_point(tmp_path, "c", {"start": 1}, 0.5)).ensemble("replicas").parameters
    assert within_binomial_error(c < 0, norm.cdf(-0.5))


@pytest.mark.parametrize("value", [0.5, -0.5])
@pytest.mark.parametrize("limits", [[0, 5], [-5, 5]])
def test_a_quadratic_model_piles_up_at_zero(fit, tmp_path, value, limits):
    run = fit(one_point(tmp_path, "c^2", {"range": limits}, value, 4000))
    ensemble = run.ensemble("replicas")
    assert ensemble.failed == 0
    assert within_binomial_error(ensemble.parameters**2 < 0.03, norm.cdf(0.03 - value))


def test_replicas_reach_a_rival_minimum(fit, tmp_path):
    """x c + c^2 at x = +-0.1: the sign of c rests on a difference that is mostly noise."""
    table = write_table(tmp_path / "two.csv", x=[-0.1, 0.1], value=[99.6, 100.4], error=1.0)
    config = one_point(tmp_path, "x*c + c^2", {"range": [-20, 20]}, 0, 4000)
    c = fit(config | {"data": {"sets": [table]}}).ensemble("replicas").parameters
    assert within_binomial_error(c < 0, norm.cdf(-0.8 / np.sqrt(2)))


def test_replicas_that_cannot_be_fitted_are_counted(fit, tmp_path):
    """Pseudodata below 0 drive c to where the model is not defined."""
    run = fit(one_point(tmp_path, "log(c) - log(c) + c", {"start": 1}, 1.0, 500))
    result = run.summary["methods"]["replicas"]
    assert result["failed"] + result["members"] == 500
    assert result["failed"] > 40
    assert result["status"] == "unreliable"


def test_a_flat_direction_marks_its_parameters_and_leaves_the_pdfs_ok(fit):
    changes = {
        "model.pdfs.q1": "x**(a1 + c) * (1 - x)**b1",
        "model.parameters.c": {"range": [-1, 1], "truth": 0},
    }
    run = fit({"methods": {"hessian": {}, "replicas": {}}}, overrides=changes)
    for result in run.summary["methods"].values():
        assert result["status"] == "ok"
        assert result["unreliable_parameters"] == ["a1", "c"]
        assert "do not determine a1, c" in result["notes"][0]
    bands = run.table("bands").query("method == 'hessian'")
    plain = fit({"methods": ["hessian"]}).table("bands")
    assert bands["std"].to_numpy() == pytest.approx(plain["std"].to_numpy(), rel=0.03)


def test_more_replicas_extend_the_same_sequence(fit):
    methods = {n: {"method": "replicas", "replicas": int(n)} for n in ("300", "1200")}
    run = fit({"methods": methods})
    few, many = (run.ensemble(label).parameters for label in methods)
    np.testing.assert_array_equal(few, many[:300])
    assert len(np.unique(many, axis=0)) == 1200


def test_cross_validation_widens_bands_on_bcdms(fit):
    methods = {
        "hessian": {},
        "cv": {"method": "replicas", "replicas": 4000, "partition_fraction": 0.6},
    }
    table = fit(CONFIGS / "bcdms.yaml", overrides={"methods": methods}).table("comparison")
    assert 1.4 < table[table["role"] == "observable"]["width_ratio"].mean() < 1.7
