"""Correlated errors of any size and number, against exact or dense linear algebra."""

import time
from fractions import Fraction

import numpy as np
import pytest

from pdfunc.numerics.fitting.whitening import Whitener
from tests.support import CASES, parameters_of, write_table

LINE = {"pdfs": {"f": "a + b * x"}, "parameters": {"a": {"start": 1}, "b": {"start": 1}}}
HESSIAN = {"hessian": {}}


def test_a_huge_source_leaves_the_others(fit):
    run = fit(CASES / "huge_source.yaml")
    x, y, error, _, tilt = np.loadtxt(CASES / "huge_source.csv", delimiter=",", skiprows=1).T
    # A free offset stands for the huge source.
    design = np.vstack([np.c_[x, np.ones_like(x), tilt] / error[:, None], [0, 0, 1]])
    mean = np.linalg.lstsq(design, np.r_[y / error, 0])[0][0]
    std = np.linalg.inv(design.T @ design)[0, 0] ** 0.5
    assert std == pytest.approx(0.0211, abs=5e-5)
    assert parameters_of(run, "hessian").ravel() == pytest.approx([mean, std], rel=1e-6)


@pytest.mark.parametrize("size", [1, 3e2, 1e4, 1e8, 1e11])
def test_chi2_is_exact_beside_a_source_of_any_size(size):
    small, large, residuals = np.random.default_rng(1).normal(size=(3, 12))
    shifts = np.c_[small, size * large]
    u, v, r = ([Fraction(each) for each in column] for column in (*shifts.T, residuals))
    a, b, c, p, q = np.dot(u, u) + 1, np.dot(u, v), np.dot(v, v) + 1, np.dot(u, r), np.dot(v, r)
    exact = np.dot(r, r) - (c * p * p - 2 * b * p * q + a * q * q) / (a * c - b * b)
    found = residuals @ Whitener.of(np.ones(12), shifts).pulls(residuals)
    assert found == pytest.approx(float(exact), rel=1e-8)


def test_cost_follows_the_points_when_sources_are_many(fit, tmp_path):
    generator, x = np.random.default_rng(2), np.linspace(0.1, 0.9, 50)
    shifts, values = generator.normal(0, 2e-3, (50, 4000)), generator.normal(1 + x, 0.1)
    sources = {f"add_{k}": column for k, column in enumerate(shifts.T)}
    table = write_table(tmp_path / "many.csv", x=x, value=values, error=0.1, **sources)
    plain = write_table(tmp_path / "plain.csv", x=x, value=values, error=0.1, add_0=0.1)
    fit({"model": LINE, "data": {"sets": [plain]}, "methods": HESSIAN})  # it may compile
    start = time.process_time()
    run = fit({"model": LINE, "data": {"sets": [table]}, "methods": HESSIAN})
    assert time.process_time() - start < 10
    design, weights = np.c_[np.ones(50), x], np.linalg.inv(0.01 * np.eye(50) + shifts @ shifts.T)
    covariance = np.linalg.inv(design.T @ weights @ design)
    exact = [covariance @ design.T @ weights @ values, np.sqrt(np.diag(covariance))]
    np.testing.assert_allclose(parameters_of(run, "hessian"), exact, rtol=1e-6)


def test_pulls_under_a_matrix_are_each_points_residual_given_the_others(fit, tmp_path):
    """(C^-1 r)_i / sqrt((C^-1)_ii) has unit variance."""
    x = np.linspace(0.1, 0.9, 200)
    matrix = 0.01 * np.exp(-np.abs(x - x[:, None]) / 0.1)
    values = np.random.default_rng(3).multivariate_normal(1 + x, matrix, method="cholesky")
    np.save(tmp_path / "matrix.npy", matrix)
    data = {
        "sets": [write_table(tmp_path / "line.csv", x=x, value=values)],
        "covariance": str(tmp_path / "matrix.npy"),
    }
    run = fit({"model": LINE, "data": data, "methods": HESSIAN})
    (a, b), inverse = parameters_of(run, "hessian")[0], np.linalg.inv(matrix)
    pulls = run.table("pulls")["pull"].to_numpy()
    exact = inverse @ (values - a - b * x) / np.sqrt(np.diag(inverse))
    np.testing.assert_allclose(pulls, exact, atol=1e-5)
    assert pulls.std() == pytest.approx(1, abs=0.2)
