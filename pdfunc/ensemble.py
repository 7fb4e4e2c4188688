"""What every method returns: members, and the rule that combines them into a band."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table

_CELLS_PER_CHUNK = 2**16  # a chunk of values stays in the processor's cache


class Band(NamedTuple):
    mean: Array
    std: Array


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
    problems: tuple[str, ...] = ()
    """Why the result is unreliable, in words for the user."""
    failed: int = 0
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

    @property
    def members(self) -> Array:
        """What a member is: its parameters or, without any, its values."""
        return self.parameters if self.values is None else self.values

    @property
    def widening(self) -> float:
        """The calibration factor that every width from this ensemble is multiplied by."""
        return float(self.summary.get("calibration_factor", 1.0))

    def calibrated(self, values: Array) -> Array:
        """values[member, quantity], moved so that their own spread includes `widening`."""
        centre = values[0] if self.weights is None else self.weights @ values
        return values if self.widening == 1 else centre + self.widening * (values - centre)

    def thinned(self, count: int) -> "Ensemble":
        """At most `count` samples of equal weight, by systematic resampling."""
        if self.weights is None or (
            len(self.weights) <= count and np.unique(self.weights).size < 2
        ):
            return self
        chosen = np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)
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

    def deviations(self, values: Array) -> Array:
        """Rows D such that D.T @ D is the covariance of `values[member, quantity]`."""
        if self.kind == "eigenvectors":
            assert self.scale is not None
            return self.widening * self.scale[:, None] * (values[1::2] - values[2::2]) / 2
        assert self.weights is not None
        shares = self.weights / (1 - self.weights @ self.weights)
        return self.widening * np.sqrt(shares)[:, None] * (values - self.weights @ values)

    def parameter_band(self) -> Band:
        return self.band(self.parameters)
