"""How well bands hold the truth, from each trial's mean and width.

Points within a trial are correlated, so every error here comes from the spread over trials.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv, ndtr, ndtri, stdtr

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import ONE_SIGMA, Ensemble
from pdfunc.model.problem import Problem
from pdfunc.studies.coverage.verdicts import FALSE_ALARMS, Hits, judge, significance

HELD_OUT = slice(1, None, 2)
"""The trials that verify a calibration; the others find it."""
_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, ONE_SIGMA, 0.8, 0.9, 0.95, 0.99)
_MOST_POINTS, _MOST_MEMBERS = 200, 200  # enough for the leading components, and cheap
_EXPLAINED = 0.95
_BOOTSTRAPS = 200
_LOW_BY_CHANCE = 0.01
_SIGNIFICANT = 2.5  # standard errors: a correct method is given a factor once in 80 runs


def expected_coverage(members: int | None, width: Any = 1.0) -> Any:
    """Of mean +- width x std for a perfect method whose band comes from so many members."""
    if members is None:
        return 2 * ndtr(width) - 1
    return 2 * stdtr(members - 1, width / np.sqrt(1 + 1 / members)) - 1


@cache
def expected_interval_coverage(members: int | None) -> float:
    """Of the central interval of so many normal members: 1 - 2 E[Phi(its lower end)].

    That end lies between the members of rank k and k + 1. Phi of the latter is Beta(k + 1, R - k),
    and the ratio of the two is a uniform number to the power 1 / k.
    """
    if members is None:
        return ONE_SIGMA
    rank, part = divmod(max((1 - ONE_SIGMA) / 2 * (members + 1), 1), 1)
    uniform = (np.arange(400) + 0.5) / 400
    above = betaincinv(rank + 1, members - rank, uniform)
    below = np.outer(uniform ** (1 / rank), above)
    return float(1 - 2 * ndtr((1 - part) * ndtri(below) + part * ndtri(above)).mean())


def spread_points(count: int) -> Array:
    """The data points that enter the principal components: all, or an even selection."""
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).round().astype(int))


def member_covariance(problem: Problem, ensemble: Ensemble) -> Array:
    """Of the predictions at `spread_points`; zero if the ensemble has no finite band."""
    points = spread_points(len(problem.data))
    few = ensemble.thinned(_MOST_MEMBERS)
    values = problem.model.evaluate(few.parameters) if few.values is None else few.values
    with np.errstate(all="ignore"):
        deviations = few.deviations(values[:, points])
        covariance = deviations.T @ deviations
    return covariance if np.isfinite(covariance).all() else np.zeros_like(covariance)


def mean_and_error(values: Array) -> tuple[Any, Any]:
    """Over the first axis, the trials. Entries that are not finite are left out."""
    values = np.where(np.isfinite(values), values, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        count = np.isfinite(values).sum(axis=0)
        return np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1) / np.sqrt(count)


@dataclass(frozen=True)
class Outcomes:
    """One method's bands [trial, quantity] against the truth."""

    mean: Array
    std: Array
    truth: Array
    """[quantity], or [trial, quantity] if each trial has its own."""
    members: int | None = None
    in_interval: Array | None = None
    """Whether each central interval holds the truth; None if they are mean ± std."""

    def __getitem__(self, columns: Any) -> "Outcomes":
        inside = None if self.in_interval is None else self.in_interval[:, columns]
        mean, std = self.mean[:, columns], self.std[:, columns]
        return Outcomes(mean, std, self.truth[..., columns], self.members, inside)

    def of_trials(self, trials: Any) -> "Outcomes":
        inside = None if self.in_interval is None else self.in_interval[trials]
        truth = self.truth[trials] if self.truth.ndim > 1 else self.truth
        return Outcomes(self.mean[trials], self.std[trials], truth, self.members, inside)

    @property
    def has_truth(self) -> Array:
        """For each quantity, whether every trial has one."""
        return np.asarray(np.isfinite(np.atleast_2d(self.truth)).all(axis=0))

    def band_hits(self) -> Hits:
        return Hits(np.abs(self.pulls) <= 1, expected_coverage(self.members))

    def interval_hits(self) -> Hits:
        if self.in_interval is None:
            return self.band_hits()
        return Hits(self.in_interval, expected_interval_coverage(self.members))

    @cached_property
    def pulls(self) -> Array:
        """Infinite where there is no band, which then counts as a miss."""
        with np.errstate(all="ignore"):
            pulls = np.where(self.mean == self.truth, 0, (self.mean - self.truth) / self.std)
        return np.where(np.isnan(pulls) | np.isnan(self.std), np.inf, pulls)

    def coverage(self, width: float = 1.0, trials: Any = slice(None)) -> tuple[float, float]:
        """Averaged over the quantities, with its error."""
        mean, error = mean_and_error((np.abs(self.pulls[trials]) <= width).mean(axis=1))
        return float(mean), float(error)

    def pointwise(self) -> Table:
        coverage, error = mean_and_error(np.abs(self.pulls) <= 1)
        pull, pull_error = mean_and_error(self.pulls)
        in_interval, interval_error = mean_and_error(self.interval_hits().inside)
        known, truths = np.where(self.has_truth, 1, np.nan), np.atleast_2d(self.truth)
        return {
            "coverage": coverage * known,
            "error": error * known,
            "width": mean_and_error(self.std)[0],
            "bias": mean_and_error(self.mean - self.truth)[0],
            "pull_mean": pull,
            "pull_std": pull_error * np.sqrt(np.isfinite(self.pulls).sum(axis=0)),
            "truth": np.where((truths == truths[0]).all(axis=0), truths[0], np.nan),
            "interval_coverage": in_interval * known,
            "interval_error": interval_error * known,
        }

    def by_level(self) -> Table:
        """Coverage of the band widened to each nominal level."""
        widths = ndtri((1 + np.array(_LEVELS)) / 2)
        coverage, error = zip(*map(self.coverage, widths), strict=True)
        expected = expected_coverage(self.members, widths)
        return {"nominal": _LEVELS, "expected": expected, "coverage": coverage, "error": error}

    def verdict(self, false_alarms: float = FALSE_ALARMS) -> str:
        """On mean ± std, with the columns taken as the points of one curve."""
        return judge([self.band_hits()], false_alarms).verdicts[0]

    def worst_point(self) -> tuple[int, float] | None:
        """The quantity that is covered least, and how often, if that is too seldom for chance."""
        hits, trials = (np.abs(self.pulls) <= 1).sum(axis=0), len(self.mean)
        chance = len(hits) * bdtr(hits.min(), trials, expected_coverage(self.members))
        return (int(hits.argmin()), hits.min() / trials) if chance < _LOW_BY_CHANCE else None

    def calibration(self) -> dict[str, float]:
        """The factor that gives 68.3% on the even trials, and its coverage on the odd ones.

        It is 1 unless the trials show, beyond their noise, that the bands are off that way.
        """
        fitted = np.abs(self.pulls[::2])
        with np.errstate(invalid="ignore"):
            measured = float(np.quantile(fitted, ONE_SIGMA, method="inverted_cdf"))
        thinned = fitted[:, spread_points(fitted.shape[1])]
        factor_error = _bootstrap(
            lambda rows: np.quantile(thinned[rows], ONE_SIGMA, method="inverted_cdf"), len(fitted)
        )
        (excess,) = significance(self.band_hits().inside.mean(axis=1, keepdims=True), ONE_SIGMA)
        factor = measured if excess * np.sign(1 - measured) > _SIGNIFICANT else 1.0
        coverage, error = self.coverage(factor, HELD_OUT)
        return {
            "factor": factor,
            "measured_factor": measured,
            "factor_error": float(factor_error),
            "held_out_coverage": coverage,
            "held_out_error": error,
        }

    def closure_estimators(self, covariance: Array, *, mixed: bool) -> dict[str, Any]:
        """NNPDF's normalised bias and xi, on the leading components of the mean covariance.

        With `mixed` data sets, whose units may differ, those of the correlation matrix.
        """
        chosen = self[spread_points(self.mean.shape[1])]
        offsets = (chosen.mean - chosen.truth)[np.isfinite(chosen.std).all(axis=1)]
        widths = np.sqrt(np.diag(covariance))
        if not len(offsets) or not widths.any():
            return {}
        units = np.where(widths > 0, widths, 1) if mixed else np.ones(len(widths))
        variances, axes = np.linalg.eigh(covariance / len(offsets) / np.outer(units, units))
        variances, axes = variances[::-1], axes[:, ::-1]
        count = int(np.searchsorted(variances.cumsum(), _EXPLAINED * variances.sum())) + 1
        z = offsets / units @ axes[:, :count] / np.sqrt(variances[:count])
        squares, inside = np.square(z).mean(axis=1), (np.abs(z) < 1).mean(axis=1)
        return {
            "components": count,
            "normalised_bias": np.sqrt(squares.mean()),
            "normalised_bias_error": _bootstrap(lambda rows: np.sqrt(squares[rows].mean()), len(z)),
            "xi": inside.mean(),
            "xi_error": _bootstrap(lambda rows: inside[rows].mean(), len(z)),
        }


def _bootstrap(statistic: Callable[[Array], Any], trials: int) -> Any:
    resamples = np.random.default_rng(0).integers(trials, size=(_BOOTSTRAPS, trials))
    with np.errstate(invalid="ignore"):
        return np.std([statistic(rows) for rows in resamples], ddof=1)
