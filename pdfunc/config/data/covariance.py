"""The `covariance` key, of one set or of all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from pdfunc.arrays import Array
from pdfunc.errors import InputError, suggest, under
from pdfunc.formats.data.matrices import read_matrix
from pdfunc.formats.data.reading import Sizes, in_quadrature
from pdfunc.model.data.covariance import correlation_of, lacks_uncorrelated, with_matrix
from pdfunc.model.data.points import Data
from pdfunc.model.data.rounding import is_set_by_rounding
from pdfunc.options import ONE_OR_MANY, InputPath, Options, short_for

_ALL = "error"
_Labels = Annotated[list[str], Field(min_length=1), ONE_OR_MANY]


@dataclass(frozen=True)
class Applied:
    """A matrix as it entered the covariance, to be checked once every other error is there."""

    path: Path
    matrix: Array
    rounding: Array
    units: Array

    def refuse_rounding(self, data: Data) -> None:
        """`data` holds the points that the matrix covers."""
        total = data.dense_covariance(data.values)
        if is_set_by_rounding(total, self.matrix, self.rounding, self.units):
            raise InputError(
                f"{self.path}: the covariance is singular but for the rounding of its entries, "
                "which would set the error of some sum of points; in a normalised distribution, "
                "cut one point: `row > 0`. Otherwise get the matrix with more digits or, if its "
                f"entries are not rounded, write {{path: {self.path.name}, exact: true}}",
                ("covariance",),
            )


class CovarianceConfig(Options):
    path: InputPath
    replaces_error: bool | None = None
    """Whether the matrix already holds the uncorrelated errors. Needed where it might."""
    correlation_of: _Labels | None = None
    """The file holds correlations, of `error` or of a HEPData table's errors with these labels."""
    exact: bool = False
    """The entries are not rounded, however few their digits."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.correlation_of and self.replaces_error is not None:
            raise InputError("give `correlation_of` or `replaces_error`, not both")
        return self

    def applied(
        self, data: Data, kept: Array, place: str, labelled: Mapping[str, Sizes]
    ) -> tuple[Data, Applied]:
        """`kept` marks the points of `data` among the rows before cuts.

        `labelled` holds the parts of the uncorrelated errors at those rows, if they have labels.
        """
        with under("covariance"):
            matrix, rounding = read_matrix(self.path, is_correlation=bool(self.correlation_of))
            if len(matrix) == len(kept):
                matrix, rounding = matrix[np.ix_(kept, kept)], rounding[np.ix_(kept, kept)]
            if len(matrix) != len(data):
                raise InputError(
                    f"{self.path}: has {len(matrix)} rows, but there are {len(kept)} points "
                    f"before the cuts and {len(data)} after them"
                )
            if self.correlation_of:
                parts = {label: (a[kept], b[kept]) for label, (a, b) in labelled.items()}
                data, sizes = _taken_out(data, parts, self.correlation_of)
            else:
                data, sizes = self._without_doubles(data, matrix), (1.0, 0.0)
        units = sizes[0] + sizes[1] * data.values
        applied = Applied(self.path, matrix, rounding * (not self.exact), units)
        return with_matrix(data, matrix, place, *sizes), applied

    def _without_doubles(self, data: Data, matrix: Array) -> Data:
        if self.replaces_error is None and _could_hold_errors(matrix, data):
            raise InputError(
                f"{self.path} is large enough to hold the uncorrelated errors already, and "
                f"they would count twice; write {{path: {self.path.name}, replaces_error: "
                "true} if it does, and false if it is to be added to them"
            )
        if self.replaces_error:
            return replace(data, errors=0 * data.errors, prediction_errors=0 * data.errors)
        return data


def _taken_out(data: Data, parts: dict[str, Sizes], labels: list[str]) -> tuple[Data, Any]:
    """The data without these uncorrelated errors, and their size: absolute part, and share."""
    if labels == [_ALL] and _ALL not in parts:
        parts = {_ALL: (data.errors, data.prediction_errors)}
    for label in labels:
        if label not in parts:
            message = f"no uncorrelated error is labelled '{label}'; "
            raise InputError(message + suggest(label, [_ALL, *parts]), ("correlation_of",))
    plain, share = in_quadrature([parts[label] for label in sorted({*labels})], len(data))
    if not (plain.any() or share.any()):
        message = "the points have no uncorrelated error for the correlations to multiply"
        raise InputError(message, ("correlation_of",))
    # The two parts of a source add linearly, so where a point has both they must shrink.
    share = np.where(data.values < 0, -share, share)
    linear = plain + share * data.values
    shrink = np.hypot(plain, share * data.values) / np.where(linear > 0, linear, 1)
    shrink[linear == 0] = 1
    errors, shares = in_quadrature([v for k, v in parts.items() if k not in labels], len(data))
    return replace(data, errors=errors, prediction_errors=shares), (plain * shrink, share * shrink)


def _could_hold_errors(matrix: Array, data: Data) -> bool:
    """Whether a covariance remains when the errors, less a tenth for rounding, are taken out."""
    widths, correlation = correlation_of(matrix)
    if lacks_uncorrelated(data).all() or not widths.any():
        return False
    covered = widths > 0  # a matrix over all sets may concern only some of them
    shares = 0.9 * data.uncorrelated_errors(data.values)[covered] / widths[covered]
    rest = correlation[np.ix_(covered, covered)] - np.diag(shares**2)
    return bool(shares.any() and np.linalg.eigvalsh(rest)[0] > 0)


Covariance = Annotated[CovarianceConfig, short_for("path")]
