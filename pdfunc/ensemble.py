"""What every method returns: members, and the rule that combines them into a band."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.error_rules import ErrorRule

_CELLS_PER_CHUNK = 2**16  # a chunk of values stays in the processor's cache
_CELLS_SORTED = 2**24  # the most values that are held for sorting at one time
_CELLS_UNTHINNED, _MEMBERS_UNTHINNED = 2**22, 2**14  # the latter gives the ends to 1.2% of std

ONE_SIGMA = math.erf(1 / math.sqrt(2))
_LEVELS = np.array([1 - ONE_SIGMA, 1, 1 + ONE_SIGMA]) / 2


class Band(NamedTuple):
    mean: Array
    std: Array


class CentralInterval(NamedTuple):
    """The median, and the ends of the interval that leaves 15.87% on each side."""

    lower: Array
    median: Array
    upper: Array


@dataclass(frozen=True)
class Ensemble:
    """Weighted samples, or eigenvector pairs ordered centre, +1, -1, +2, -2, ..."""

    kind: Literal["samples", "eigenvectors"]
    parameters: Array
    """[member, parameter]. Members with no shared parameters have no columns, and `values`."""
    parameter_names: tuple[str, ...]
    weights: Array | None = None
    """Of samples: they sum to 1."""
    scale: Array | None = None
    """Of eigenvector pairs: the tolerance T_k over the step taken."""
    values: Array | None = None
    """[member, quantity], where the model's parameters do not give them."""
    rule: ErrorRule | None = None
    """Of a published set's members: it gives their band, in place of pairs and `scale`."""
    flags: tuple[str, ...] = ()
    """Why the result is unreliable, in words for the user."""
    failed: int = 0
    calibration_factor: float | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    """Extra entries for summary.json."""
    arrays: dict[str, Array] = field(default_factory=dict)
    """Extra arrays for the samples file."""
    tables: dict[str, Table] = field(default_factory=dict)
    """Extra rows for tables/<name>.csv; a `method` column is added to them."""

    @classmethod
    def of_samples(
        cls, parameters: Array, names: tuple[str, ...], weights: Array | None = None, **rest: Any
    ) -> "Ensemble":
        """Samples with the given weights, normalised here, or with equal ones."""
        weights = np.ones(len(parameters)) if weights is None else weights
        return cls("samples", parameters, names, weights=weights / (weights.sum() or 1), **rest)

    @classmethod
    def of_set(cls, rule: ErrorRule, values: Array) -> "Ensemble":
        """For values[member, quantity] of all members of a published set."""
        nothing = np.zeros((len(values), 0))
        if rule.error_type == "replicas":
            return cls.of_samples(nothing[1:], (), values=values[1:])
        return cls("eigenvectors", nothing, (), values=values, rule=rule)

    @classmethod
    def of_band(cls, mean: Array, std: Array) -> "Ensemble":
        """For a result that has no members. One pair stands in, and gives this band."""
        values, summary = np.array([mean, mean + std, mean - std]), {"members": 0}
        return cls("eigenvectors", values[:, :0], (), None, np.ones(1), values, summary=summary)

    @property
    def has_correlations(self) -> bool:
        """Whether its members say how its quantities move together."""
        return self.summary.get("members") != 0

    @property
    def members(self) -> Array:
        """What a member is: its parameters or, without any, its values."""
        return self.parameters if self.values is None else self.values

    @property
    def widening(self) -> float:
        """What every width from this ensemble is multiplied by."""
        return self.calibration_factor or 1.0

    @property
    def full_summary(self) -> dict[str, Any]:
        factor = self.calibration_factor
        return self.summary | ({"calibration_factor": factor} if factor else {})

    @property
    def unreliable_parameters(self) -> list[str]:
        """Those whose own errors mean little. Unless they were judged, a problem marks all."""
        unjudged = self.parameter_names if self.flags else ()
        return list(self.summary.get("unreliable_parameters", unjudged))

    def unreliable_rows(self, quantities: Sequence[str]) -> Array:
        """Whether each row's band is wrong, given the name of each row's quantity.

        Unless the rows were judged one by one, a problem of the method counts against all.
        """
        judged = self.summary.get("unreliable_rows")
        if judged is None:
            return np.full(len(quantities), bool(self.flags))
        names, is_wrong = np.array(quantities), np.zeros(len(quantities), bool)
        for name, rows in judged.items():
            is_wrong[np.flatnonzero(names == name)[list(rows)]] = True
        return is_wrong

    def centre(self, values: Array) -> Array:
        """The mean of `band`, for values[member, quantity]."""
        if self.rule:
            return self.rule.centre(values)
        return values[0] if self.weights is None else self.weights @ values

    def calibrated(self, values: Array) -> Array:
        """values[member, quantity], moved so that their own spread includes `widening`."""
        centre = self.centre(values)
        return values if self.widening == 1 else centre + self.widening * (values - centre)

    def thinned(self, count: int) -> "Ensemble":
        """At most `count` samples of equal weight, by systematic resampling."""
        if self.weights is None or (
            len(self.weights) <= count and np.unique(self.weights).size < 2
        ):
            return self
        chosen = _resampled(self.weights, count)
        return replace(
            self,
            parameters=self.parameters[chosen],
            values=None if self.values is None else self.values[chosen],
            weights=np.full(count, 1 / count),
        )

    def band(self, members: Array, function: Callable[[Array], Array] = np.asarray) -> Band:
        """Apply `function` to the rows of `members`, one row a member, then combine them.

        Eigenvectors follow Eqs. 20 and 23. Samples follow Eqs. 6, 10 and 26, with the unbiased
        variance, and are taken in chunks so that memory does not grow with their number.
        """
        with np.errstate(all="ignore"):
            if self.kind == "eigenvectors":
                values = function(members)
                if self.rule:  # as LHAPDF's errsymm
                    sides = self.widening * self.rule.sides(values)
                    return Band(self.centre(values), sides.mean(axis=0))
                return Band(values[0], np.linalg.norm(self.deviations(values), axis=0))
            assert self.weights is not None
            if len(members) == 0:
                nothing = np.full(function(members).shape[1], np.nan)
                return Band(nothing, nothing)
            origin = function(members[[self.weights.argmax()]])[0]
            first, second = np.zeros((2, len(origin)))
            chunk = max(1, _CELLS_PER_CHUNK // max(1, len(origin)))
            buffer = np.empty((min(chunk, len(members)), len(origin)))
            for start in range(0, len(members), chunk):
                weights = self.weights[start : start + chunk]
                shifted = buffer[: len(weights)]
                np.subtract(function(members[start : start + chunk]), origin, out=shifted)
                first += weights @ shifted
                second += weights @ np.square(shifted, out=shifted)
            variance = (second - first**2) / (1 - self.weights @ self.weights)
            return Band(origin + first, self.widening * np.sqrt(np.maximum(variance, 0)))

    def interval(
        self, members: Array, function: Callable[[Array], Array] = np.asarray
    ) -> CentralInterval:
        """As `band`. For eigenvectors it is centre ± std. Calibration widens it about the median.

        Very many samples of many quantities are thinned evenly first, which bounds the cost.
        """
        if self.rule:
            values = function(members)
            centre, (below, above) = self.centre(values), self.widening * self.rule.sides(values)
            return CentralInterval(centre - below, centre, centre + above)
        if self.weights is None or len(members) < 2:
            mean, std = self.band(members, function)
            return CentralInterval(mean - std, mean, mean + std)
        with np.errstate(all="ignore"):
            count, weights = function(members[:1]).shape[1], self.weights
            most = max(_MEMBERS_UNTHINNED, _CELLS_UNTHINNED // max(1, count))
            if len(members) > most:
                members, weights = members[_resampled(weights, most)], np.full(most, 1 / most)
            elif not weights.all():
                members, weights = members[weights > 0], weights[weights > 0]
            found = np.empty((len(_LEVELS), count))
            block, chunk = _CELLS_SORTED // len(members), max(8, _CELLS_PER_CHUNK // max(1, count))
            buffer = np.empty((min(block, count), len(members)))
            for first in range(0, count, block):
                columns, values = slice(first, first + block), buffer[: count - first]
                for start in range(0, len(members), chunk):
                    rows = slice(start, start + chunk)
                    values[:, rows] = function(members[rows])[:, columns].T
                found[:, columns] = _quantiles(values, weights)
            if self.widening != 1:
                found = found[1] + self.widening * (found - found[1])
            return CentralInterval(*found)

    def deviations(self, values: Array) -> Array:
        """Rows D such that D.T @ D is the covariance of `values[member, quantity]`."""
        if self.rule:
            return self.widening * self.rule.deviations(values)
        if self.kind == "eigenvectors":
            assert self.scale is not None
            return self.widening * self.scale[:, None] * (values[1::2] - values[2::2]) / 2
        assert self.weights is not None
        shares = self.weights / (1 - self.weights @ self.weights)
        return self.widening * np.sqrt(shares)[:, None] * (values - self.weights @ values)

    def correlations(self, values: Array, others: Array | None = None) -> Array:
        """[quantity, other] for values[member, quantity]. NaN where one of them does not vary."""
        units = []
        for each in values, values if others is None else others:
            deviations = self.deviations(each)
            widths = np.linalg.norm(deviations, axis=0)
            units.append(deviations / np.where(widths > 1e-9 * abs(each[0]), widths, np.nan))
        return np.clip(units[0].T @ units[1], -1, 1)

    def parameter_band(self) -> Band:
        return self.band(self.parameters)

    def parameter_interval(self) -> CentralInterval:
        return self.interval(self.parameters)


def _resampled(weights: Array, count: int) -> Array:
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)


def _quantiles(values: Array, weights: Array) -> Array:
    """[level, quantity] from values[quantity, member], which it may reorder.

    The k-th of R equal members stands at k / (R + 1), the chance that one more draw falls below
    it, so that few members still cover 68%. With weights, R is the effective number.
    """
    if np.ptp(weights) > 0:
        found, share = np.full((len(_LEVELS), len(values)), np.nan), weights @ weights
        for quantity in np.flatnonzero(~np.isnan(values).any(axis=1)):
            order = values[quantity].argsort()
            ordered = weights[order]
            positions = (ordered.cumsum() + (share - ordered) / 2) / (1 + share)
            found[:, quantity] = np.interp(_LEVELS, positions, values[quantity, order])
        return found
    values.sort(axis=1)  # vectorised, and so faster than a partition at six ranks
    ranks = np.clip(_LEVELS * (len(weights) + 1) - 1, 0, len(weights) - 1)
    below, above = values[:, np.floor(ranks).astype(int)], values[:, np.ceil(ranks).astype(int)]
    return np.where(np.isnan(values[:, -1]), np.nan, (below + ranks % 1 * (above - below)).T)
