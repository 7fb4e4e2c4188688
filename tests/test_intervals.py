"""Medians and central intervals, against numpy and closed forms."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pdfunc
from pdfunc import ensemble as module
from pdfunc.ensemble import Ensemble

LEVELS = stats.norm.cdf([-1, 0, 1])


def interval(values, weights=None, **rest):
    ensemble = Ensemble.of_samples(values, (), weights, **rest)
    return np.array(ensemble.parameter_interval())


@pytest.mark.parametrize("count", [2, 5, 10, 1001])
def test_equal_weights_give_weibull_quantiles(count, monkeypatch):
    monkeypatch.setattr(module, "_CELLS_SORTED", 3 * count)
    values = np.random.default_rng(1).lognormal(size=(count, 7))
    expected = np.quantile(values, LEVELS, axis=0, method="weibull")
    assert interval(values) == pytest.approx(expected)
    assert interval(values, 1 + 1e-12 * np.arange(count)) == pytest.approx(expected)


def test_weights_turn_a_grid_into_its_density():
    grid = np.random.default_rng(1).permutation(np.linspace(0, 30, 20_001))
    found = interval(grid[:, None], stats.gamma.pdf(grid, 2))
    assert found[:, 0] == pytest.approx(
        stats.gamma.ppf(LEVELS, 2), abs=2e-3
    )  # 1 / (2700 effective)


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 51)])
def test_a_quantity_that_some_member_lacks_has_no_interval(weights):
    values = np.random.default_rng(1).normal(size=(50, 2))
    values[3, 0] = np.nan
    assert np.isnan(interval(values, weights)).tolist() == [[True, False]] * 3


def test_calibration_widens_about_the_median():
    values = np.random.default_rng(1).lognormal(size=(100, 1))
    plain, wide = interval(values), interval(values, calibration_factor=2)
    assert wide - plain[1] == pytest.approx(2 * (plain - plain[1]))


def test_eigenvectors_give_centre_and_std():
    ensemble = Ensemble("eigenvectors", np.array([[1.0], [1.1], [0.9]]), ("a",), scale=np.r_[3.0])
    assert np.ravel(ensemble.parameter_interval()) == pytest.approx([0.7, 1, 1.3])
    wide = replace(ensemble, calibration_factor=2)
    assert np.ravel(wide.parameter_interval()) == pytest.approx([0.4, 1, 1.6])


def test_memory_does_not_grow_with_the_members():
    values = np.random.default_rng(1).normal(size=(1_000_000, 1))
    ensemble = Ensemble.of_samples(values, ("a",))
    tracemalloc.start()
    found = ensemble.interval(values, lambda rows: rows + np.zeros(200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
    assert np.array(found)[:, 0] == pytest.approx([-1, 0, 1], abs=0.03)


def test_a_skewed_ratio_has_a_positive_interval(tmp_path):
    run = pdfunc.fit(Path(__file__).parent / "cases/skewed_ratio.yaml", out=tmp_path, workers=1)
    found = np.ravel(run.interval("replicas", "du", [0.95]))
    assert found == pytest.approx([0.076, 0.25, 0.89], rel=0.15)
    bands = run.table("bands").query("method == 'replicas' and quantity == 'du'")
    again = run.interval("replicas", "du", bands["x"])
    assert pytest.approx(np.array(again)) == bands[["lower", "median", "upper"]].to_numpy().T
    assert (run.table("parameters").eval("lower < median < upper")).all()
