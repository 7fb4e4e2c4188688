"""Reduced hadronic tables, against the whole ones."""

from collections import Counter

import numpy as np
import pytest

from pdfunc.inference import approximation, objective
from pdfunc.inference.posterior import density_of, main_coordinates
from pdfunc.methods.method_run import MethodRun, apply_all
from pdfunc.methods.networks import method as networks
from pdfunc.methods.replicas import Replicas
from pdfunc.model.qcd import reduction
from tests.qcd.fk_support import convolved, write_grid
from tests.qcd.support import small_config, true_form
from tests.support import experiment_of, parameters_of, write_table

pytestmark = pytest.mark.slow

BINS = 80


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """A cross section and a ratio of two, measured at the truth with 3% of noise."""
    folder = tmp_path_factory.mktemp("reduction")
    pp = write_grid(folder / "pp.pineappl.lz4", bins=BINS)
    ppbar = write_grid(folder / "ppbar.pineappl.lz4", (2212, -2212), bins=BINS)
    above, below = (convolved(path, true_form()) for path in (pp, ppbar))
    noise = 1 + 0.03 * np.random.default_rng(0).normal(size=(2, BINS))
    columns = {"x": np.linspace(0.1, 0.3, BINS), "error": "3%", "observable": "Z"}
    sets = [
        write_table(folder / f"{name}.csv", value=values, **columns)
        for name, values in zip(("z", "ratio"), noise * [above, above / below], strict=True)
    ]
    tables = {"z": pp, "ratio": {"table": pp, "divide_by": ppbar}}
    theory = {"order": "LO", "fk_tables": tables}
    methods = {"hessian": {}, "replicas": {"replicas": 20}}
    return small_config(folder, data={"sets": sets}, theory=theory, methods=methods, closure={})


def test_a_fit_agrees_with_that_to_the_whole_tables(fit, config, monkeypatch):
    reduced = fit(config)
    monkeypatch.setattr(reduction, "_SMALL_TABLES", np.inf)
    whole = fit(config)
    for label in config["methods"]:
        assert "table_error" not in whole.summary["methods"][label]
        assert 0 < reduced.summary["methods"][label]["table_error"] < 0.05
        (mean, std), (exact_mean, exact_std) = (parameters_of(r, label) for r in (reduced, whole))
        assert (np.abs(mean - exact_mean) <= 0.02 * exact_std + 1e-12).all()
        np.testing.assert_allclose(std, exact_std, rtol=0.01, atol=1e-12)


def test_members_that_it_fails_are_fitted_again_or_flagged(config, monkeypatch):
    method = Replicas(method="replicas", replicas=20)
    experiment = experiment_of(config)[1]
    monkeypatch.setattr(approximation, "ALLOWED", 1e-12)
    first, _ = MethodRun.of(method, experiment).run()
    assert any("reduced hadronic tables are off" in flag for flag in first.flags)
    monkeypatch.setattr(approximation, "ALLOWED", first.summary["table_error"] / 1.5)
    last, [(result, _, _)] = apply_all([method], experiment)
    assert last.revisions
    assert not result.flags
    model = last.problem.model
    exact = model.theory.predict_members(model.form, result.parameters)
    errors = np.abs(model.program(result.parameters) - exact) / last.covariance.conditional_errors
    assert errors.max() == pytest.approx(result.summary["table_error"], rel=1e-3)


@pytest.mark.parametrize("trials", [None, 1])
def test_finer_tables_keep_a_networks_ranges(fit, coverage, config, monkeypatch, trials):
    calls = Counter()

    def counted(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: calls.update([name]) or function(*given))

    counted(networks, "iterate_ranges")
    counted(approximation, "refined")
    monkeypatch.setattr(approximation, "ALLOWED", 1e-12)
    monkeypatch.setattr(approximation, "_FINEST", 2)
    config = config | {"methods": {"network": {"replicas": 4, "epochs": 20}}}
    coverage(config, trials) if trials else fit(config)
    assert calls == {"iterate_ranges": 1, "refined": 1}


def test_the_backward_gradient_is_that_of_the_jacobian(config, monkeypatch):
    monkeypatch.setattr(objective, "_COSTLY_JACOBIAN", 0)
    changes = {"theory.positivity": True, "model.parameters.Bg.prior": {"normal": [0, 0.3]}}
    experiment = experiment_of(config, changes)[1]
    short = experiment.objective.compressed
    assert short.backward is not None
    coordinates = main_coordinates(short, experiment.minima)
    backward, forward = (density_of(each, coordinates) for each in (short, experiment.objective))
    for point in 3 * np.random.default_rng(0).normal(size=(3, 3)):
        value, gradient = backward.with_gradient(point)
        assert value == pytest.approx(backward(point[None])[0])
        np.testing.assert_allclose(gradient, forward.with_gradient(point)[1], rtol=1e-6)
