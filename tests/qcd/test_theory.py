"""The `theory` block, on a small closure test."""

import shutil

import numpy as np
import pytest

import pdfunc
from pdfunc.config.theory.qcd import QcdConfig
from pdfunc.errors import InputError
from pdfunc.formats.theory import table_store
from pdfunc.studies.export.lhapdf import write_lhapdf_set
from tests.qcd.support import SMALL_MODEL, problem_of, small_config, true_form
from tests.support import parameters_of, write_table

pytestmark = pytest.mark.slow


@pytest.fixture
def lose_the_extra(monkeypatch, tmp_path):
    """Call it to move to a machine with no hoppet and an empty cache."""

    def lose():
        monkeypatch.setattr(table_store, "find_spec", lambda name: None)
        monkeypatch.setattr(table_store, "cache_directory", lambda: tmp_path / "empty")

    return lose


def test_leading_order_is_the_parton_model(tmp_path):
    """Two separate tables, of DIS and of evolution, must agree; the rows come in mixed order."""
    names = ["F2d_over_F2p", "F2p", "sigma_cc_ep", "F2d", "sigma_cc_em", "sigma_red_p"]
    x, y = np.array([2e-6, 0.03, 0.3, 0.8]), 0.4
    columns = {"x": x.repeat(6), "observable": names * 4, "Q2": 30, "y": y, "value": 1, "error": 1}
    config = small_config(tmp_path, data={"sets": [write_table(tmp_path / "t.csv", **columns)]})
    theory, form = problem_of(config).model.theory, true_form()

    def total(*names):
        return sum(theory.pdf(form, name, x, 30.0).payload for name in names)

    others = 4 * total("xcplus") + total("xsplus", "xbplus")
    proton = (4 * total("xuplus") + total("xdplus") + others) / 9
    deuteron = (2.5 * total("xuplus", "xdplus") + others) / 9
    positron = total("xubar", "xcbar") + (1 - y) ** 2 * total("xd", "xs")
    electron = total("xu", "xc") + (1 - y) ** 2 * total("xdbar", "xsbar")
    expected = np.column_stack([deuteron / proton, proton, positron, deuteron, electron, proton])
    np.testing.assert_allclose(theory.predict(form).payload, expected.ravel(), rtol=2e-4)


def test_reduced_cross_section_is_heras_without_the_z(tmp_path):
    """At NLO, where FL takes more than 3% from F2. At this scale the Z is negligible."""
    names = ["sigma_red_p", "sigma_nc_ep", "sigma_nc_em", "F2p"]
    columns = {"x": 0.01, "observable": names, "Q2": 5, "y": 0.8, "value": 1, "error": 1}
    data = {"sets": [write_table(tmp_path / "t.csv", **columns)]}
    theory = problem_of(small_config(tmp_path, data=data, theory={"order": "NLO"})).model.theory
    reduced, positron, electron, f2 = theory.predict(true_form()).payload
    assert reduced == pytest.approx((positron + electron) / 2, rel=1e-4)
    assert reduced < 0.97 * f2


def test_closure_returns_the_truth_and_evolves_derived_quantities(fit, tmp_path):
    derived = {"total": "xSigma + xg", "momentum": {"integral": "total", "x": [1e-7, 1]}}
    run = fit(small_config(tmp_path, derived=derived, bands={"points": 5, "Q2": [100]}))
    np.testing.assert_allclose(parameters_of(run, "hessian")[0][:3], [-0.1, 3, 0.2], rtol=1e-4)
    momentum = run.table("bands").query("quantity == 'momentum'")
    assert momentum["Q2"].tolist() == [1.9, 100]
    np.testing.assert_allclose(momentum["mean"], 1, atol=2e-4)


def test_a_run_gives_observables_at_new_kinematics(fit, tmp_path):
    run, x = fit(small_config(tmp_path)), [0.003, 0.3]
    charges = {"xu": 4, "xubar": 4, "xc": 8, "xd": 1, "xdbar": 1, "xs": 2, "xb": 2}
    partons = sum(k / 9 * run.values("hessian", name, x, 77.0) for name, k in charges.items())
    assert run.values("hessian", "F2p", x, 77.0) == pytest.approx(partons, rel=1e-3)
    with pytest.raises(InputError, match="also needs 'y'"):
        run.band("hessian", "sigma_nc_ep", x, 77.0)


def test_run_needs_neither_hoppet_nor_the_cache(fit, tmp_path, lose_the_extra):
    first = fit(small_config(tmp_path))
    expected = first.band("hessian", "xg", [0.1], 77.0)
    lose_the_extra()
    moved = pdfunc.load(shutil.move(first.path, tmp_path / "moved"))
    again = fit(moved.path / "config.yaml")
    for run in (moved, again):
        np.testing.assert_array_equal(run.band("hessian", "xg", [0.1], 77.0), expected)
    write_lhapdf_set(again, again.config, "hessian", tmp_path / "set")
    assert len(list((tmp_path / "set").iterdir())) == 1 + 7


@pytest.mark.parametrize(
    "change",
    [{"theory.alpha_s": 0.119}, {"theory.order": "NLO"}, {"data.cuts": "x > 0.01"}],
    ids=str,
)
def test_changed_settings_never_use_a_stored_table(fit, tmp_path, lose_the_extra, change):
    run = fit(small_config(tmp_path))
    lose_the_extra()
    with pytest.raises(InputError, match=r"pip install .*\[qcd\]"):
        fit(run.path / "config.yaml", overrides=change)


def test_cached_table_starts_no_process(tmp_path, monkeypatch):
    problem_of(small_config(tmp_path))
    monkeypatch.setattr(table_store, "subprocess", None)
    assert len(problem_of(small_config(tmp_path)).data) == 12


def test_death_of_hoppet_is_a_refusal():
    scheme = vars(QcdConfig(order="LO").scheme)
    grid = {"lowest": 1e-2, "count": 20, "stretch": 5}
    request = {"scheme": scheme, "grid": grid, "sin2_theta_w": 0.23, "observables": ["F2p"]}
    with pytest.raises(InputError, match="hoppet failed"):
        table_store.TableStore().get("dis", request | {"points": [[1e-6, 10, 0]]})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": 1e-8}, "x = 1e-08, off the grid"),
        ({"x": 1.0}, "x = 1, off the grid"),
        ({"Q2": 0.5}, "Q2 = 0.5, off the grid"),
        ({"Q2": 1e12}, "Q2 = 1e+12, off the grid"),
        ({"observable": "sigma_nc_ep", "y": 1.5}, "y = 1.5, off the grid"),
        ({"observable": "sigma_nc_ep"}, "needs a column y"),
        ({"observable": "F2n"}, "did you mean"),
    ],
)
def test_bad_points_are_refused(refusal, tmp_path, columns, message):
    point = {"x": 0.1, "Q2": 10, "value": 1, "error": 0.1, "observable": "F2p"} | columns
    data = {"sets": [write_table(tmp_path / "point.csv", **point)]}
    assert message in refusal(small_config(tmp_path, data=data))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": SMALL_MODEL | {"pdfs": SMALL_MODEL["pdfs"] | {"xc": "x"}}}, "give charm"),
        ({"model": SMALL_MODEL | {"observables": {"F2p": "xg"}}}, "gives the observables"),
        ({"bands": {"Q2": [0.5]}}, "outside the range of the evolution"),
        ({"bands": {"Q2": [10], "x": [1e-9, 0.5]}}, "evolved PDFs need"),
        ({"theory": {"order": "LO", "mb": 1.2}}, "must lie above mc"),
        ({"theory": {"order": "LO", "positivity": {"pdfs": ["gluon"]}}}, "unknown flavour"),
        ({"data": {"toy": {}}}, "needs data.sets"),
    ],
)
def test_bad_settings_are_refused(refusal, tmp_path, changes, message):
    assert message in refusal(small_config(tmp_path, **changes))


def test_model_without_evolution_has_no_other_scale(fit):
    with pytest.raises(InputError, match="needs a `theory`"):
        fit({"methods": {"hessian": {}}}).band("hessian", "q1", [0.5], 10.0)
