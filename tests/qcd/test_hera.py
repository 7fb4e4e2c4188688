"""The real fit."""

import numpy as np
import pytest
from scipy.special import beta

from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.numerics import graph
from tests.qcd.support import HERA, problem_of
from tests.support import CONFIGS

pytestmark = pytest.mark.slow


def test_best_fit_is_found_from_the_ranges(hera):
    assert np.isnan(hera.problem.parameters.start).all()
    result = hera.summary["methods"]["hessian"]
    assert result["points"] == 1145
    assert result["chi2"] == pytest.approx(1399.0, abs=0.5)


def test_the_hessian_is_marked_where_replicas_show_it_too_narrow(hera):
    """(1 - x)^CDbar is far from linear in CDbar = 3.7 ± 1.7 at large x."""
    bands = hera.table("bands").query("role == 'pdf'").assign(width=lambda t: t.upper - t.lower)
    hessian, replicas = (bands[bands.method == m].reset_index() for m in ("hessian", "replicas"))
    ratio, is_marked = hessian.width / replicas.width, hessian.status != "ok"
    assert (replicas.status == "ok").all()
    assert is_marked[ratio < 0.35].all()
    assert is_marked.any()
    assert (ratio[is_marked] < 0.7).all()


@pytest.mark.parametrize("label", ["hessian", "replicas"])
def test_every_member_obeys_the_sum_rules(hera, label):
    """Against Euler's beta function, with which this form has closed integrals."""
    ensemble, solved = hera.ensemble(label), ("Auv", "Adv", "Ag")
    values = hera.config.methods[label].evaluate(
        ensemble, hera.problem.model, lambda f: graph.concatenate([f.parameters[n] for n in solved])
    )
    columns = np.hstack([ensemble.parameters, values]).T
    p = dict(zip((*ensemble.parameter_names, *solved), columns, strict=True))

    def moment(norm, small, large, power):
        return p[norm] * beta(p[small] + power + 1, p.get(large, 25) + 1)

    def up(power):
        return moment("Auv", "Buv", "Cuv", power) + p["Euv"] * moment(
            "Auv", "Buv", "Cuv", power + 2
        )

    gluon = moment("Ag", "Bg", "Cg", 0) - moment("Agp", "Bgp", None, 0)
    ubar = moment("ADbar", "BDbar", "CUbar", 0) + p["DUbar"] * moment("ADbar", "BDbar", "CUbar", 1)
    sea = 2 * (0.6 * ubar + moment("ADbar", "BDbar", "CDbar", 0))
    np.testing.assert_allclose(up(-1), 2, atol=1e-6, rtol=0)
    np.testing.assert_allclose(moment("Adv", "Bdv", "Cdv", -1), 1, atol=1e-6, rtol=0)
    total = gluon + sea + up(0) + moment("Adv", "Bdv", "Cdv", 0)
    np.testing.assert_allclose(total, 1, atol=1e-6, rtol=0)


def test_solved_normalisations_are_reported(hera):
    table = hera.table("parameters").set_index(["method", "parameter"]).loc["hessian"]
    expected = 1 / beta(table["mean"]["Bdv"], table["mean"]["Cdv"] + 1)
    assert table["mean"]["Adv"] == pytest.approx(expected)
    assert (table["std"][["Auv", "Adv", "Ag"]] > 0).all()


def test_prediction_is_one_product_with_five_blocks(hera):
    assert [block.shape for block in hera.problem.model.predictions.payload] == [(1145, 30)] * 5


def test_band_at_any_scale_equals_the_listed_one(hera):
    table = hera.table("bands").query("method == 'replicas' and quantity == 'xb' and Q2 == 1e4")
    band = hera.band("replicas", "xb", table["x"], 1e4 * (1 + 1e-9))
    np.testing.assert_allclose(band, table[["mean", "std"]].T, rtol=1e-6)


@pytest.mark.parametrize("name", ["xg", "xuv", "xdbar", "xs"])
def test_evolution_begins_at_the_form(hera, name):
    x = np.geomspace(1e-6, 0.6, 30)
    written, evolved = (hera.band("hessian", name, x, q2) for q2 in (None, 1.9 + 1e-9))
    np.testing.assert_allclose(evolved, written, rtol=1e-3, atol=2e-6)


def test_positivity_removes_the_negative_gluon(hera, fit):
    x = np.geomspace(1e-5, 0.5, 40)
    assert hera.band("hessian", "xg", x).mean.min() < -1
    changes = {"theory.positivity": True, "methods": {"hessian": {}}, "search.starts": 4}
    run = fit(HERA, overrides=changes)
    assert run.band("hessian", "xg", x).mean.min() > -0.01
    assert run.summary["methods"]["hessian"]["chi2"] > 1399.5


@pytest.mark.parametrize("name", ["hera_methods", "hera_coverage"])
def test_other_examples_hold_the_same_problem(name):
    example, plain = (Config.of(Source.of(path)) for path in (CONFIGS / f"{name}.yaml", HERA))
    assert (example.model, example.data, example.theory) == (plain.model, plain.data, plain.theory)
    assert len(example.for_fit()[0].data) == 1145


def test_fixed_target_example_adds_deuterons_and_ratios():
    data = problem_of(CONFIGS / "hera_fixed_target.yaml").data
    assert {"F2p", "F2d", "F2d_over_F2p"} < set(data.observables)
