"""Covariances that are singular, nearly so, or so only in their additive part."""

import numpy as np
import pytest

from pdfunc.errors import InputError
from pdfunc.formats.data import nnpdf
from tests.support import CASES, parameters_of, write_table


def normalised(count, seed):
    """The multinomial covariance of a histogram divided by its sum."""
    shares = np.random.default_rng(seed).dirichlet(np.full(count, 5))
    return shares, (np.diag(shares) - np.outer(shares, shares)) / 300


def test_the_case_is_refused_and_fits_with_a_point_cut(cli, fit):
    result = cli("fit", CASES / "rounded_singular.yaml")
    assert (result.exit_code, "cut one point" in result.stderr) == (2, True)
    run = fit(CASES / "rounded_singular.yaml", overrides={"data.cuts": "row < 5"})
    assert parameters_of(run, "hessian")[:, 0] == pytest.approx([0.1706, 0.0062], abs=5e-5)


@pytest.mark.parametrize("count", [3, 8, 30])
@pytest.mark.parametrize("form", ["%.2e", "%.3e", "%.5g", "%.7f", "%.9f", "float32", "correlation"])
def test_rounding_never_sets_an_error(load, tmp_path, count, form):
    for seed in range(8):
        values, matrix = normalised(count, seed)
        widths = np.sqrt(np.diag(matrix))
        covariance = {"path": "c.txt", "replaces_error": True}
        if form == "float32":
            np.save(tmp_path / "c.npy", matrix.astype(form))
            covariance["path"] = "c.npy"
        elif form == "correlation":
            np.savetxt(tmp_path / "c.txt", matrix / np.outer(widths, widths), fmt="%.2f")
            covariance = {"path": "c.txt", "correlation_of": "error"}
        else:
            np.savetxt(tmp_path / "c.txt", matrix, fmt=form)
        write_table(tmp_path / "t.csv", x=np.arange(count), value=values, error=widths)
        with pytest.raises(InputError, match=r"singular.*cut one point"):
            load("t.csv", covariance=covariance)
        if count < 30:
            largest = values.argmax()
            assert len(load("t.csv", covariance=covariance, cuts=f"row != {largest}")) == count - 1


def test_errors_below_the_rounding_do_not_help(load, tmp_path):
    values, matrix = normalised(6, 0)
    np.savetxt(tmp_path / "c.txt", matrix, fmt="%.3e")
    entry = {"path": "t.csv", "covariance": {"path": "c.txt", "replaces_error": False}}
    write_table(tmp_path / "t.csv", x=np.arange(6), value=values, error=1e-6)
    with pytest.raises(InputError, match="but for the rounding"):
        load(entry)
    write_table(tmp_path / "t.csv", x=np.arange(6), value=values, error=3e-3)
    assert len(load(entry)) == 6


def test_round_numbers_are_no_rounding(load, tmp_path):
    write_table(tmp_path / "t.csv", x=[1, 2], value=1)
    for text in ("0.01 0.005\n0.005 0.01", "0.04 0\n0 0.01", "0.0101 0.01\n0.01 0.0101"):
        (tmp_path / "c.txt").write_text(text)
        assert len(load("t.csv", covariance="c.txt")) == 2
    (tmp_path / "c.txt").write_text("1.01 2\n2 3.98")
    with pytest.raises(InputError, match="exact: true"):
        load("t.csv", covariance="c.txt")
    data = load("t.csv", covariance={"path": "c.txt", "exact": True})
    np.testing.assert_allclose(data.dense_covariance(data.values), [[1.01, 2], [2, 3.98]])


def test_correlated_percentages_scale_with_t0(fit, tmp_path):
    """With every error a share of t0 = a, the estimate is the plain mean, which `data` lowers."""
    table = write_table(tmp_path / "t.csv", x=[1, 2, 3], value=[0.8, 1.0, 1.5], error="10%")
    np.savetxt(tmp_path / "c.txt", 0.5 + 0.5 * np.eye(3))
    covariance = {"path": str(tmp_path / "c.txt"), "correlation_of": "error"}
    model = {"pdfs": {"f": "a"}, "parameters": {"a": {"start": 1}}}
    data = {"sets": [table], "covariance": covariance}
    run = fit({"model": model, "data": data, "methods": ["hessian"]})
    expected = [1.1, 0.11 * np.sqrt(2 / 3)]
    assert parameters_of(run, "hessian")[:, 0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "name",
    [
        "ATLAS_TTBAR_8TEV_LJ_DIF_YT-NORM",
        "ATLAS_TTBAR_8TEV_LJ_DIF_YTTBAR-NORM",
        "CMS_TTBAR_8TEV_2L_DIF_MTTBAR-YTTBAR-NORM",
        "CMS_TTBAR_8TEV_LJ_DIF_PTT-NORM",
        "CMS_TTBAR_8TEV_LJ_DIF_MTTBAR-NORM",
    ],
)
def test_sets_that_only_multiplicative_errors_make_regular(load, name):
    pytest.importorskip("nnpdf_data")
    published = nnpdf.read_arrays(nnpdf.cached_arrays(name, None), name).data
    data = load({"nnpdf": name, "observable": "f"})
    t0 = data.values * np.linspace(0.8, 1.3, len(data))
    shifts = published.additive + published.multiplicative * t0[:, None]
    whiten = data.covariance(t0).whiten
    np.testing.assert_allclose(whiten(whiten(shifts @ shifts.T).T), np.eye(len(data)), atol=3e-6)


def test_the_multiplicative_case_gives_generalised_least_squares(fit):
    pytest.importorskip("nnpdf_data")
    name = "ATLAS_TTBAR_8TEV_LJ_DIF_YT-NORM"
    published = nnpdf.read_arrays(nnpdf.cached_arrays(name, None), name).data
    a, error = parameters_of(fit(CASES / "multiplicative_only.yaml"), "hessian")[:, 0]
    shifts = published.additive + published.multiplicative * a
    weights = np.linalg.inv(shifts @ shifts.T).sum(axis=0)
    assert a == pytest.approx(weights @ published.values / weights.sum(), abs=0.01 * error)
    assert error == pytest.approx(weights.sum() ** -0.5, rel=1e-3)
