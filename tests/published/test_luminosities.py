"""Luminosities and correlations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import simpson

from tests.published.support import rows, set_config
from tests.qcd.support import small_config, true_form

ENERGY = 8000
PAIRS = {
    "gg": [("xg", "xg")],
    "gq": [("xg", "xSigma"), ("xSigma", "xg")],
    "qqbar": [p for q in "udscb" for p in [(f"x{q}", f"x{q}bar"), (f"x{q}bar", f"x{q}")]],
    "udbar": [("xu", "xdbar"), ("xdbar", "xu")],
}


def directly(theory, pairs, mass):
    """(1/s) times the integral of dx/x f_a(x) f_b(tau/x), by Simpson's rule."""
    tau, form = (mass / ENERGY) ** 2, true_form()
    x = np.geomspace(tau, 1, 801)

    def density(name, x):
        return theory.pdf(form, name, x.clip(max=1), mass**2).payload / x

    return (
        simpson(sum(density(a, x) * density(b, tau / x) for a, b in pairs), x=np.log(x)) / ENERGY**2
    )


def test_luminosities_against_direct_integration(tmp_path, fit):
    channels = {name: name for name in PAIRS} | {"udbar": ["xu", "xdbar"]}
    derived = {name: {"luminosity": each, "sqrt_s": ENERGY} for name, each in channels.items()}
    bands = {"M": [10, 3000], "points": {"M": 3, "x": 2}}
    run = fit(small_config(tmp_path, derived=derived | {"ratio": "gg / qqbar"}, bands=bands))
    found = {name: rows(run, "hessian", f"quantity == '{name}'") for name in [*PAIRS, "ratio"]}
    for name, pairs in PAIRS.items():
        expected = [directly(run.problem.model.theory, pairs, mass) for mass in found[name].M]
        assert_allclose(found[name]["mean"], expected, 2e-4)
    assert_allclose(found["ratio"]["mean"], found["gg"]["mean"].values / found["qqbar"]["mean"])
    assert found["ratio"].Q2.isna().all()
    assert_allclose(run.band("hessian", "gg", {"M": 3000}).std, found["gg"]["std"].iloc[-1])


def test_correlations_against_numpy(own_sets, tmp_path, fit):
    derived = {"L": {"luminosity": "gg"}, "first": {"correlation": ["L", "b"]}}
    derived["second"] = {"correlation": ["xuv", "e1"]}
    config = set_config(tmp_path, own_sets[1] / "replicas", ["published", "reweighting"])
    run = fit(config | {"derived": derived}, overrides={"bands.points": {"M": 3, "x": 4}})
    table = run.table("correlations")
    for label in "published", "reweighting":
        values = np.hstack([run.values(label, "L"), run.values(label, "b")])
        covariance = np.cov(values.T, aweights=run.ensemble(label).weights)
        expected = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        own = table.query(f"method == '{label}' and name == 'first'")
        assert_allclose(own.correlation, expected[:3, 3:].ravel(), atol=1e-9)
        assert own.point_b.tolist() == [0, 1] * 3
    second = table.query("name == 'second'").groupby("method").correlation.count()
    assert second.to_dict() == {"published": 0, "reweighting": 8}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"derived": {"r": {"correlation": ["xg", "xuw"]}}}, "derived.r.correlation: 'xuw' has no"),
        ({"derived": {"L": {"luminosity": "gg"}}, "bands": {"M": [1, 100]}}, "bands.M: a lumin"),
        ({"derived": {"L": {"luminosity": ["xg", "g"]}}}, "unknown flavour 'g'"),
    ],
)
def test_refusals(tmp_path, refusal, changes, words):
    assert words in refusal(small_config(tmp_path, **changes))
