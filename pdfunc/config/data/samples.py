"""The `samples` key: a set's values and covariance from jackknife, bootstrap or plain samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.formats.data.matrices import read_numbers
from pdfunc.model.data.covariance import lacks_uncorrelated
from pdfunc.model.data.points import Data
from pdfunc.model.data.sampled import Estimate, SampledErrors
from pdfunc.options import Count, InputPath, Options

_SAME_ERROR = 0.25  # relative; two estimates from the same configurations differ by less
_SPARE = 2  # degrees of freedom beyond the points, below which the inverse has no mean
_DEPENDENT = 1e-6


@dataclass(frozen=True)
class Samples:
    deviations: Array
    """[sample, point], with deviations.T @ deviations the covariance of the mean."""
    freedom: float
    ensemble: str | None
    path: Path

    def select(self, keep: Array) -> Self:
        return replace(self, deviations=self.deviations[:, keep])


class SamplesConfig(Options):
    jackknife: InputPath | None = None
    """[sample, row of the table before cuts], each leaving out one configuration or one bin."""
    bootstrap: InputPath | None = None
    measurements: InputPath | None = None
    """Independent ones, whose mean is the value."""
    configurations: Annotated[Count, Field(ge=2)] | None = None
    """The independent ones that a bootstrap drew from."""
    ensemble: str | None = None
    """Sets with the same name have the same samples in the same order, and are correlated."""
    replaces_error: bool | None = None
    """Whether the table's `error` is that of the samples. By default, true if the two agree."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [self.jackknife, self.bootstrap, self.measurements].count(None) != 2:
            raise InputError("give one of `jackknife`, `bootstrap` and `measurements`")
        if (self.bootstrap is None) != (self.configurations is None):
            raise InputError(
                "`bootstrap` goes with `configurations`, the number of independent ones that it "
                "drew from: they limit how well the covariance is known"
            )
        return self

    def applied(self, data: Data) -> tuple[Data, Samples]:
        """`data` holds every row of the table, with NaN for values if it has none."""
        path = self.jackknife or self.bootstrap or self.measurements
        assert path is not None
        with under("samples"):
            samples = _oriented(path, read_numbers(path), data.values)
            if (count := len(samples)) < 2:
                raise InputError(f"{path}: has one sample, and so no errors")
            freedom, share = count - 1.0, 1 / count / (count - 1)
            if self.jackknife:
                share = (count - 1) / count
            elif drawn := self.configurations:  # the noise of resampling adds to that of the source
                freedom, share = 1 / (1 / freedom + 1 / (drawn - 1)), drawn / (drawn - 1) / freedom
            mean = samples.mean(axis=0)
            deviations = np.sqrt(share) * (samples - mean)
            errors = np.linalg.norm(deviations, axis=0)
            for row in np.flatnonzero((np.abs(data.values - mean) > 3 * errors) & (errors > 0))[:1]:
                raise InputError(
                    f"{path}: the mean for row {row} is {mean[row]:.6g}, but the table's value is "
                    f"{data.values[row]:.6g}; the samples must follow the table's order"
                )
            data = replace(data, values=np.where(np.isnan(data.values), mean, data.values))
            return self._without_doubles(data, errors), Samples(
                deviations, freedom, self.ensemble, path
            )

    def _without_doubles(self, data: Data, errors: Array) -> Data:
        if self.replaces_error is False or lacks_uncorrelated(data).all():
            return data
        ratio = np.median(errors / data.uncorrelated_errors(data.values))
        if self.replaces_error is None and abs(ratio - 1) > _SAME_ERROR:
            raise InputError(
                f"their errors are {ratio:.3g} times the table's `error`; check the kind of "
                "samples, or write `replaces_error: false` if `error` is a further uncertainty"
            )
        return replace(data, errors=0 * errors, prediction_errors=0 * errors)


def _oriented(path: Path, samples: Array, values: Array) -> Array:
    samples, rows = samples.reshape(len(samples), -1), len(values)
    fitting = [each for each in (samples, samples.T) if each.shape[1] == rows]
    if not fitting:
        raise InputError(f"{path}: has the shape {samples.shape}, and the table has {rows} rows")
    if len(fitting) > 1 and np.isnan(values).any():
        raise InputError(
            f"{path}: is square, so give the table a `value` to tell its two axes apart"
        )
    return min(fitting, key=lambda each: np.abs(each.mean(axis=0) - values).sum())


def sampled_errors(data: Data, found: Sequence[tuple[Array, Samples]]) -> SampledErrors:
    """From each set's rows in `data`, and its samples at those rows."""
    groups: dict[object, list[tuple[Array, Samples]]] = {}
    for index, (rows, samples) in enumerate(found):
        for _, other in found[:index]:
            is_alike = len(other.deviations) == len(samples.deviations)
            if is_alike and None in (other.ensemble, samples.ensemble):
                raise InputError(
                    f"{other.path} and {samples.path} have equally many samples; give each an "
                    "`ensemble`: the same one if they come from the same configurations"
                )
            if samples.ensemble and samples.ensemble == other.ensemble and not is_alike:
                raise InputError(f"the sets of ensemble {samples.ensemble} differ in their samples")
        groups.setdefault(samples.ensemble or index, []).append((rows, samples))
    used = (group for group in groups.values() if any(len(rows) for rows, _ in group))
    return SampledErrors(data, tuple(map(_estimate, used)))


def _estimate(group: list[tuple[Array, Samples]]) -> Estimate:
    rows, path = np.concatenate([rows for rows, _ in group]), group[0][1].path
    freedom = min(samples.freedom for _, samples in group)
    if len(rows) > (most := min(int(freedom) - _SPARE, limits.COVARIANCE_POINTS)):
        raise InputError(
            f"{path}: the samples give a covariance for at most {max(most, 0)} points, and "
            f"{len(rows)} pass the cuts; cut more, or take more samples"
        )
    deviations = np.hstack([samples.deviations for _, samples in group])
    root = np.linalg.qr(deviations).R.T
    for row in np.flatnonzero(np.abs(np.diag(root)) <= _DEPENDENT * np.linalg.norm(root, axis=1)):
        raise InputError(
            f"{path}: point {row} after the cuts is the same in every sample, or follows from "
            "those before it, as a normalisation makes it; cut it"
        )
    return Estimate(rows, root, freedom)
