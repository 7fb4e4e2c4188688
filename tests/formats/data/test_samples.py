"""Data as jackknife or bootstrap samples, and from Python."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pdfunc
from pdfunc.errors import InputError
from pdfunc.model.data.sampled import inflation
from tests.support import experiment_of, parameters_of

X = np.linspace(0.1, 0.9, 8)
ROOT = np.linalg.cholesky(0.01 * 0.8 ** np.abs(np.subtract.outer(range(8), range(8))))
MODEL = {"pdfs": {"q": "a + b*x"}, "parameters": {"a": {"start": 1}, "b": {"start": 1}}}
RAW = 1 + X + np.random.default_rng(1).standard_normal((14, 8)) @ ROOT.T
JACKKNIFE = (RAW.sum(axis=0) - RAW) / 13
POINTS = pd.DataFrame({"x": X})


def config_of(*sets, **data):
    return {"model": MODEL, "data": {"sets": sets} | data, "methods": ["hessian"]}


def data_of(*sets, **data):
    return experiment_of(config_of(*sets, **data))[1].problem.data


@pytest.mark.parametrize(("samples", "points", "fitted"), [(12, 8, 2), (30, 20, 4), (5, 2, 2)])
def test_the_factor_makes_plain_least_squares_cover(samples, points, fitted):
    generator, trials = np.random.default_rng(0), 10_000
    raw = generator.standard_normal((trials, samples, points))
    design = np.vander(np.linspace(0, 1, points), fitted)
    offsets = raw - raw.mean(axis=1, keepdims=True)
    weighted = design.T @ np.linalg.inv(offsets.mT @ offsets / samples / (samples - 1))
    covariance = np.linalg.inv(weighted @ design)
    pulls = np.matvec(covariance @ weighted, raw.mean(axis=1))[:, 0] / covariance[:, 0, 0] ** 0.5
    covered = np.mean(np.abs(pulls) < inflation(samples - 1, points, fitted))
    assert covered == pytest.approx(0.6827, abs=3.5 * 0.47 / np.sqrt(trials))


def test_every_spelling_gives_the_covariance_of_the_mean(tmp_path):
    np.savetxt(text := tmp_path / "samples.txt", JACKKNIFE.T)
    full = POINTS.assign(value=RAW.mean(axis=0), error=stats.sem(RAW))
    halves = [
        {"path": POINTS[part], "samples": {"jackknife": JACKKNIFE[:, part], "ensemble": "A"}}
        for part in (slice(3), slice(3, None))
    ]
    for sets in (
        [{"path": POINTS, "samples": {"measurements": RAW}}],
        [{"path": full, "samples": {"jackknife": text}}],
        halves,
    ):
        data = data_of(*sets, cuts="x > 0.15")
        assert data.values == pytest.approx(RAW.mean(axis=0)[1:])
        expected = inflation(13, 7, 2) ** 2 * np.cov(RAW.T[1:]) / 14
        assert data.dense_covariance(data.values) == pytest.approx(expected, rel=1e-6)


def test_a_bootstrap_knows_no_more_than_its_configurations():
    drawn = RAW[np.random.default_rng(2).integers(14, size=(20_000, 14))].mean(axis=1)
    data = data_of({"path": POINTS, "samples": {"bootstrap": drawn, "configurations": 14}})
    expected = inflation(13, 8, 2) * stats.sem(RAW)
    assert data.total_errors(data.values) == pytest.approx(expected, rel=0.02)


def test_trials_redraw_the_covariance_and_the_band_covers(coverage):
    run = coverage(config_of({"path": POINTS, "samples": {"jackknife": JACKKNIFE}}), 200)
    result, widths = run.summary["methods"]["hessian"], run.arrays("trials/hessian")["std"][:, 0]
    assert result["coverage"] == pytest.approx(0.6827, abs=3 * result["coverage_error"])
    assert stats.kstest((widths / np.median(widths)) ** 2 * 6.346, "chi2", (7,)).pvalue > 0.01


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([{"path": POINTS, "samples": {"jackknife": JACKKNIFE[:10]}}], "at most 7 points"),
        ([{"path": POINTS, "samples": {"jackknife": JACKKNIFE[:, 1:]}}], "table has 8 rows"),
        ([{"path": POINTS, "samples": {"measurements": RAW / RAW[:, :1]}}], "every sample"),
        ([{"path": POINTS, "samples": {"bootstrap": RAW}}], "goes with `configurations`"),
        ([{"path": POINTS.assign(value=2 - X), "samples": {"measurements": RAW}}], "order"),
        (
            [{"path": POINTS.assign(error=stats.sem(RAW)), "samples": {"measurements": JACKKNIFE}}],
            "0.0769 times the table's `error`",
        ),
        ([{"path": POINTS + k, "samples": {"measurements": RAW}} for k in (0, 1)], "`ensemble`"),
        ([{"x": X, "value": X[1:], "error": 1}], "data.sets.0: is not a table"),
    ],
)
def test_unclear_samples_are_refused(sets, message):
    with pytest.raises(InputError, match=message):
        data_of(*sets)


def test_tables_and_arrays_from_python_are_stored_with_the_run(fit):
    table = pd.DataFrame({"value": RAW[0]}, index=pd.Index(X, name="x"))
    columns = {"x": X, "value": pd.Series(RAW[1]), "error": 0.1}
    run = fit(config_of({"path": table, "covariance": pd.DataFrame(ROOT @ ROOT.T)}, columns))
    whiten, design = np.linalg.inv(ROOT), np.vander(X, 2, increasing=True)
    exact = np.linalg.lstsq(
        np.vstack([whiten @ design, design / 0.1]), np.r_[whiten @ RAW[0], RAW[1] / 0.1]
    )[0]
    assert parameters_of(run, "hessian")[0] == pytest.approx(exact)
    assert pdfunc.load(run.path).problem.data.dataset_names == ["set1", "set2"]
