"""Gaussian processes, against the closed form with the exact kernel."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from pdfunc.errors import InputError
from pdfunc.inference.evidence import laplace_log_evidence
from pdfunc.methods import replicas
from tests.support import CASES, experiment_of, write_table

NU, ERROR = np.linspace(0.5, 10, 12), 0.01
ROOTS, WEIGHTS = special.roots_sh_legendre(200)
NODES, WEIGHTS = ROOTS**2, 2 * ROOTS * WEIGHTS
FOURIER = np.cos(np.outer(NU, NODES)) * WEIGHTS
VALUES = FOURIER @ (NODES**-0.2 * (1 - NODES) ** 3) / special.beta(0.8, 4)
GRID = np.linspace(0.05, 0.9, 7)
KERNELS = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
}


@pytest.fixture
def config(tmp_path):
    table = write_table(tmp_path / "m.csv", nu=NU, value=VALUES, error=ERROR)
    return {
        "model": {
            "pdfs": {"q": "x^-0.5 * (1 - x)^2 * (N + h)"},
            "processes": {"h": {"variable": "sqrt(x)", "amplitude": 0.5, "length": 0.4}},
            "observables": {"M": {"integral": "cos(nu*x) * q"}},
            "constraints": {"N": {"integral": "q", "equals": 1}},
        },
        "data": {"sets": [table]},
        "bands": {"x": [0.05, 0.9], "points": 7},
        "methods": {"hessian": {}},
    }


def exact(amplitude, length, kernel=KERNELS["gaussian"]):
    """ln Z, and the mean and std on GRID (Rasmussen and Williams, Eqs. 2.23, 2.24 and 2.30)."""
    x = np.r_[NODES, GRID]
    shape, weights = x**-0.5 * (1 - x) ** 2, np.r_[WEIGHTS, 0 * GRID]
    mean = shape / (weights @ shape)
    normalised = np.diag(shape) - np.outer(mean, weights * shape)
    distances = np.abs(np.sqrt(x)[:, None] - np.sqrt(x)) / length
    prior = amplitude**2 * normalised @ kernel(distances) @ normalised.T
    theory = np.pad(FOURIER, [(0, 0), (0, len(GRID))])
    law = stats.multivariate_normal(
        theory @ mean, theory @ prior @ theory.T + ERROR**2 * np.eye(len(NU))
    )
    gain = prior @ theory.T @ np.linalg.inv(law.cov)
    variance = np.diag(prior - gain @ theory @ prior)[len(NODES) :]
    return law.logpdf(VALUES), (mean + gain @ (VALUES - law.mean))[len(NODES) :], np.sqrt(variance)


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_equals_its_closed_form(config, fit, kernel):
    run = fit(config, overrides={"model.processes.h.kernel": kernel})
    (_, mean, std), band = exact(0.5, 0.4, KERNELS[kernel]), run.band("hessian", "q", GRID)
    # The series leaves out 1e-4 of the prior variance, and the data leave about 1e-2 of it.
    np.testing.assert_allclose((band.mean - mean) / std, 0, atol=0.01)
    np.testing.assert_allclose(band.std, std, rtol=0.01)
    assert run.summary["methods"]["hessian"]["status"] == "ok"


def mixture(amplitudes, lengths):
    found = [exact(amplitude, length) for length in lengths for amplitude in amplitudes]
    logs, means, stds = map(np.array, zip(*found, strict=True))
    weights = special.softmax(logs)
    std = np.sqrt(weights @ (stds**2 + (means - weights @ means) ** 2))
    return special.logsumexp(logs) - np.log(len(logs)), weights, weights @ means, std


def test_the_evidence_weighs_the_hyperparameters(config, fit):
    config["model"]["processes"]["h"] |= {"amplitude": [0.1, 5], "length": [0.3, 0.5]}
    run, amplitudes = fit(config), np.geomspace(0.1, 5, 21)
    lengths = np.geomspace(0.3, 0.5, 4)
    log_evidence, weights, _, of_mixture = mixture(amplitudes, lengths)
    typical = np.exp(weights @ np.log(np.tile(amplitudes, 4)))
    assert run.table("processes")["amplitude"][0] == pytest.approx(typical, rel=2e-3)
    found = laplace_log_evidence(experiment_of(config)[1])
    assert found == pytest.approx(log_evidence, abs=0.01)
    variances = weights.reshape(len(lengths), -1) @ amplitudes**2
    _, mean, std = exact(1, 1, lambda r: KERNELS["gaussian"](r[..., None] / lengths) @ variances)
    band = run.band("hessian", "q", GRID)
    np.testing.assert_allclose((band.mean - mean) / std, 0, atol=0.01)
    np.testing.assert_allclose(band.std, std, rtol=0.01)
    assert (band.std > of_mixture).all()


def test_hyperparameters_that_are_parameters_scale_the_same_series(config, fit):
    config["model"]["processes"]["h"] |= {"amplitude": "size", "length": "reach"}
    config["model"]["parameters"] = {
        name: {"range": [0.3, 0.7], "prior": {"normal": [centre, 1e-5]}}
        for name, centre in {"size": 0.6, "reach": 0.4}.items()
    }
    band = fit(config | {"search": {"starts": 1}}).band("hessian", "q", GRID)
    _, mean, std = exact(0.6, 0.4)
    np.testing.assert_allclose((band.mean - mean) / std, 0, atol=0.01)
    np.testing.assert_allclose(band.std, std, rtol=0.01)


def test_ranks_are_flat_unless_replicas_forget_to_redraw_the_prior(config, coverage, monkeypatch):
    config |= {"closure": {"truths": "prior"}, "methods": {"replicas": {"replicas": 30}}}
    assert coverage(config, 60).summary["methods"]["replicas"]["ranks"]["verdict"] == "flat"
    noise = replicas.replica_noise

    def of_data_only(*arguments):
        drawn = noise(*arguments)
        return drawn * (np.arange(drawn.shape[1]) < len(NU))

    monkeypatch.setattr(replicas, "replica_noise", of_data_only)
    assert coverage(config, 20).summary["methods"]["replicas"]["ranks"]["verdict"] == "not flat"


def test_a_range_that_holds_the_process_back_is_flagged(config, fit):
    run = fit(config, overrides={"model.processes.h.amplitude": [0.001, 0.005]})
    assert "larger amplitude of h" in run.summary["methods"]["hessian"]["problems"][0]


def test_every_member_obeys_the_sum_rules(fit):
    pytest.importorskip("hoppet")
    changes = {
        "model.pdfs.xuv": "x^0.7 * (1 - x)^3 * (N + h)",
        "model.parameters": {},
        "model.processes": {"h": {"amplitude": 1, "length": 3}},
        "closure.level": 2,
        "model.sum_rules": {"uv": "N"},
    }
    run = fit(
        CASES / "lhapdf_indented.yaml",
        overrides=changes | {"methods": {"replicas": {"replicas": 4}}},
    )
    t = np.linspace(1e-4, 1, 2001)
    values = run.values("replicas", "xuv", t**5)
    assert np.ptp(values, axis=0).max() > 1e-3
    np.testing.assert_allclose(integrate.simpson(5 * values / t, x=t), 2, rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"h.variable": "log(x)"}, "not finite at x = 0"),
        ({"h.variable": "nu"}, "x alone"),
        ({"h.amplitude": [0, 1]}, "begin above 0"),
        ({"h.length": "l"}, "no parameter 'l'"),
        ({"h.length": 0.001}, "the limit is"),
        ({"h.x": [0, 0.5]}, "outside its range"),
        ({"g": {}}, "unused"),
        ({"N": {}}, "taken"),
    ],
)
def test_refusals(config, fit, changes, message):
    with pytest.raises(InputError, match=message):
        fit(config, overrides={f"model.processes.{key}": value for key, value in changes.items()})
