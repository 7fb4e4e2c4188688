import numpy as np
import pytest

from pdfunc.errors import InputError
from pdfunc.formats.data import nnpdf
from tests.support import CONFIGS, parameters_of

pytestmark = pytest.mark.skipif(not nnpdf.util.find_spec("nnpdf_data"), reason="needs nnpdf-data")
HERA = {
    "HERA_NC_318GEV_EP-SIGMARED": (377, "sigma_nc_ep"),
    "HERA_NC_300GEV_EP-SIGMARED": (70, "sigma_nc_ep"),
    "HERA_NC_251GEV_EP-SIGMARED": (254, "sigma_nc_ep"),
    "HERA_NC_225GEV_EP-SIGMARED": (204, "sigma_nc_ep"),
    "HERA_NC_318GEV_EM-SIGMARED": (159, "sigma_nc_em"),
    "HERA_CC_318GEV_EP-SIGMARED": (39, "sigma_cc_ep"),
    "HERA_CC_318GEV_EM-SIGMARED": (42, "sigma_cc_em"),
}
BCDMS = ["BCDMS_NC_NOTFIXED_P_EM-F2", "BCDMS_NC_NOTFIXED_D_EM-F2"]


def remove_the_package(monkeypatch):
    find_spec = nnpdf.util.find_spec
    monkeypatch.setattr(
        nnpdf.util,
        "find_spec",
        lambda name, *rest: None if name == "nnpdf_data" else find_spec(name, *rest),
    )


def test_hera_shares_169_multiplicative_sources(load):
    data = load(*HERA, observables=None, cuts="Q2 >= 3.5")
    for name, (count, observable) in HERA.items():
        assert data.observables[data.datasets == name].tolist() == [observable] * count
    assert len(data.sources) == 169
    assert not any("(set" in source for source in data.sources)
    assert not data.additive.any()


@pytest.mark.slow
def test_bcdms_by_name_fits_as_its_table_and_needs_no_package_again(fit, monkeypatch):
    only_hessian = {"methods": {"hessian": {}}}
    table = fit(CONFIGS / "bcdms.yaml", overrides=only_hessian)
    data = {"sets": BCDMS, "cuts": ["x >= 0.275", "35 <= Q2 <= 60"]}
    run = fit(CONFIGS / "bcdms.yaml", overrides=only_hessian | {"data": data})
    expected = parameters_of(table, "hessian")
    np.testing.assert_allclose(parameters_of(run, "hessian"), expected, rtol=1e-4)
    remove_the_package(monkeypatch)
    again = fit(run.path / "config.yaml")
    np.testing.assert_allclose(parameters_of(again, "hessian"), expected, rtol=1e-4)


def test_a_cached_set_reads_no_yaml(load, monkeypatch):
    first = load(BCDMS[0], observables=None)
    monkeypatch.delattr(nnpdf.yaml, "load")
    assert load(BCDMS[0], observables=None).values.tolist() == first.values.tolist()


def test_a_set_without_uncorrelated_errors_keeps_its_covariance(load):
    name = "ATLAS_TTBAR_8TEV_2L_DIF_MTTBAR"
    data = load({"nnpdf": name, "observable": "f"})
    with np.load(nnpdf.cached_arrays(name, None)) as arrays:
        expected = arrays["sizes"] @ arrays["sizes"].T
    whiten = data.covariance(data.values).whiten
    np.testing.assert_allclose(whiten(whiten(expected).T), np.eye(6), atol=1e-9)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("HERA_CC_318GEV_EP-SIGMA", "did you mean 'HERA_CC_318GEV_EP-SIGMARED'"),
        ("HERA_CC_319GEV_EP-SIGMARED", "did you mean 'HERA_CC_318GEV_EP-SIGMARED'"),
        ({"nnpdf": "../HERA_CC_318GEV_EP-SIGMARED"}, "no file or nnpdf-data set"),
        ({"nnpdf": BCDMS[0], "variant": "legasy"}, "did you mean 'legacy'"),
        (BCDMS[0] + "-HEPDATA", "give a `variant`: rzero, rqcd"),
    ],
)
def test_a_wrong_name_is_refused(load, entry, message):
    with pytest.raises(InputError, match=message):
        load(entry, observables=None)


def test_without_the_package_the_message_has_the_command(refusal, monkeypatch):
    remove_the_package(monkeypatch)
    assert 'pip install ".[qcd]"' in refusal({"data": {"sets": BCDMS}, "methods": ["hessian"]})


@pytest.mark.parametrize("name", ["ATLAS_WCHARM_7TEV_WM-YL", "CMS_WCHARM_7TEV_WPWM-TOT"])
def test_two_columns_of_one_named_type_are_independent(load, name):
    data = load({"nnpdf": name, "variant": "legacy_10", "observable": "f"})
    with np.load(nnpdf.cached_arrays(name, "legacy_10")) as arrays:
        sizes, kinds = arrays["sizes"], arrays["types"]
    named = [kind for kind in kinds if not kind.endswith("CORR")]
    assert len(set(named)) < len(named)
    is_diagonal = np.char.endswith(kinds, "UNCORR")
    correlated = sizes[:, ~is_diagonal & (kinds != "SKIP")]
    expected = correlated @ correlated.T + np.diag((sizes[:, is_diagonal] ** 2).sum(axis=1))
    whiten = data.covariance(data.values).whiten
    np.testing.assert_allclose(whiten(whiten(expected).T), np.eye(len(data)), atol=1e-8)
