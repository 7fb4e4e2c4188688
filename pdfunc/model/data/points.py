"""Measured or simulated points, with everything that builds their covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from pdfunc.arrays import Array, distinct_rows
from pdfunc.numerics.fitting.whitening import Whitener

if TYPE_CHECKING:
    from pdfunc.model.data.sampled import SampledErrors

_PER_POINT = ("values", "datasets", "observables", "errors", "prediction_errors", "value_errors")
OWN_ROW, OWN_ROWS = "own row", "own rows"
POSITIONS = ("row", "rows", OWN_ROW, OWN_ROWS)
"""Columns that count: a point's index in its source before cuts, and that source's length; and the
same among the rows of its own data set and observable."""
EVERY_COLUMN = "*"
"""Among the columns asked of a source: all that hold numbers, and x need not be one."""


@dataclass(frozen=True)
class Data:
    values: Array
    kinematics: dict[str, Array]
    """Always has x. NaN marks a point whose table lacks the column. It also has the POSITIONS."""
    datasets: Array
    observables: Array
    errors: Array
    """Uncorrelated and absolute. The next two are added to it in quadrature."""
    prediction_errors: Array
    """Uncorrelated, as a share of the prediction."""
    value_errors: Array
    """Uncorrelated, as a share of the measured value."""
    sources: tuple[str, ...]
    additive: Array
    """[point, source]: the absolute shift for one standard deviation of the source."""
    multiplicative: Array
    """[point, source]: a further shift, as a share of the prediction."""
    notes: tuple[str, ...] = ()
    """Sentences for the summary, on what was done to the sets that a user might not expect."""
    made_errors: tuple[str, ...] = ()
    """The sets whose uncorrelated errors are not the experiment's, but made from its covariance."""
    planned: tuple[str, ...] = ()
    """The data sets that have no measured values."""
    sampled: "SampledErrors | None" = None
    """What the errors were made of, if some come from samples."""

    @classmethod
    def uncorrelated(
        cls, values: Array, errors: Array, kinematics: dict[str, Array], labels: Array
    ) -> "Data":
        """Points with absolute errors only; `labels` names both data set and observable."""
        zeros, empty = np.zeros(len(values)), np.zeros((len(values), 0))
        return cls(values, kinematics, labels, labels, errors, zeros, zeros, (), empty, empty)

    @classmethod
    def join(cls, parts: Sequence["Data"]) -> "Data":
        """Points end to end. Sources of the same name are one source."""
        sources = list(dict.fromkeys(name for part in parts for name in part.sources))
        column_of = {name: column for column, name in enumerate(sources)}
        shifts = np.zeros((2, sum(map(len, parts)), len(sources)))
        start = 0
        for part in parts:
            columns = [column_of[name] for name in part.sources]
            shifts[:, start : start + len(part), columns] = part.additive, part.multiplicative
            start += len(part)
        kinematics = {
            name: np.concatenate([p.kinematics.get(name, np.full(len(p), np.nan)) for p in parts])
            for name in dict.fromkeys(name for part in parts for name in part.kinematics)
        }
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in _PER_POINT
        }
        return cls(
            **joined,
            kinematics=kinematics,
            sources=tuple(sources),
            additive=shifts[0],
            multiplicative=shifts[1],
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            made_errors=tuple(name for part in parts for name in part.made_errors),
            sampled=None,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dataset_names(self) -> list[str]:
        return list(dict.fromkeys(self.datasets.tolist()))

    @property
    def nonzero_values(self) -> Array:
        """A first reference for relative errors: a measured zero would have none at all."""
        return np.where(self.values == 0, np.abs(self.values).mean() or 1, self.values)

    @property
    def variables(self) -> dict[str, Array]:
        """The kinematics that some point has, without the POSITIONS."""
        return {
            name: column
            for name, column in self.kinematics.items()
            if name not in POSITIONS and not np.isnan(column).all()
        }

    def numbered(self) -> "Data":
        """With the POSITIONS, for all the points of one source."""
        labels = [
            np.unique(each, return_inverse=True)[1] for each in (self.datasets, self.observables)
        ]
        groups = distinct_rows(labels)[1]
        sizes, ranks = np.bincount(groups), groups.argsort(kind="stable").argsort()
        own = ranks - (sizes.cumsum() - sizes)[groups], sizes[groups]
        columns = np.array([np.arange(len(self)), np.full(len(self), len(self)), *own], float)
        return replace(
            self, kinematics=self.kinematics | dict(zip(POSITIONS, columns, strict=True))
        )

    @property
    def is_planned(self) -> Array:
        return np.isin(self.datasets, self.planned)

    @property
    def depends_on_prediction(self) -> bool:
        return bool(self.prediction_errors.any() or self.multiplicative.any())

    def select(self, keep: Array) -> "Data":
        return replace(
            self,
            **{name: getattr(self, name)[keep] for name in _PER_POINT},
            kinematics={name: column[keep] for name, column in self.kinematics.items()},
            additive=self.additive[keep],
            multiplicative=self.multiplicative[keep],
        )

    def widened(self, factor: float) -> "Data":
        """With every error multiplied."""
        names = ("errors", "prediction_errors", "value_errors", "additive", "multiplicative")
        wider = {name: factor * getattr(self, name) for name in names if factor != 1}
        return replace(self, **wider)

    def with_sources(self, keep: Array) -> "Data":
        return replace(
            self,
            sources=tuple(compress(self.sources, keep)),
            additive=self.additive[:, keep],
            multiplicative=self.multiplicative[:, keep],
        )

    def uncorrelated_errors(self, reference: Array) -> Array:
        """`reference` is the prediction that relative errors scale with (t0)."""
        relative = np.hypot(self.prediction_errors * reference, self.value_errors * self.values)
        return np.hypot(self.errors, relative)

    def shifts(self, reference: Array) -> Array:
        return self.additive + self.multiplicative * reference[:, None]

    def total_errors(self, reference: Array) -> Array:
        correlated = np.linalg.norm(self.shifts(reference), axis=1)
        return np.hypot(self.uncorrelated_errors(reference), correlated)

    def dense_covariance(self, reference: Array) -> Array:
        shifts = self.shifts(reference)
        return np.diag(self.uncorrelated_errors(reference) ** 2) + shifts @ shifts.T

    def covariance(self, reference: Array) -> Whitener:
        return Whitener.of(self.uncorrelated_errors(reference), self.shifts(reference))
