"""Simulated data: the paper's toy (`data.toy`) and the talk's binned events (`data.events`)."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.labels import described, extent
from pdfunc.model.scope import mesh, size_of
from pdfunc.options import Count, Interval, OpenOptions, Options, Positive

Points = Annotated[Count, Field(le=limits.POINTS)]


class ToyConfig(OpenOptions):
    """Evenly spaced points with relative errors (Sec. III.1). Any other key is a variable."""

    __pydantic_extra__: dict[str, Interval]
    open_types: ClassVar[tuple[type, ...]] = (list, tuple)
    points: Points = 10
    """For each observable, along each variable."""
    x: Interval | None = None
    """By default [0.1, 0.9], unless other variables are given."""
    error: Positive = 0.1
    error_from: Literal["truth", "data"] = "truth"
    observables: list[str] | None = None
    """Those measured; all by default."""
    experiments: list[str] | None = None
    """Data sets that each measure every observable. By default an observable is a data set."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        given = ({"x": self.x} if self.x else {}) | self.__pydantic_extra__
        return given or {"x": (0.1, 0.9)}

    def layout(self, observables: list[str]) -> Data:
        axes = {name: np.linspace(*ends, self.points) for name, ends in self.ranges.items()}
        one = _layout(mesh(axes), observables)
        if not self.experiments:
            return one
        return Data.join([replace(one, datasets=np.full(len(one), n)) for n in self.experiments])

    def with_errors(self, data: Data, expected: Array) -> Data:
        if not expected.all():
            point = np.flatnonzero(expected == 0)[0]
            raise InputError(
                f"{data.observables[point]} is 0 at {described(extent(data.variables, [point]))}, "
                "so a relative error would be 0; narrow the range",
                (next(iter(self.ranges)),),
            )
        if self.error_from == "data":
            return replace(data, value_errors=np.full(len(data), self.error))
        return replace(data, errors=self.error * np.abs(expected))


class EventsConfig(Options):
    """Counts in equal bins, compared with the model's bin integrals."""

    count: Annotated[Positive, Field(le=limits.EVENTS)] = 10_000
    """Expected for each observable, at the truth."""
    bins: Points = 20
    x: Interval = (0.0, 1.0)
    observables: list[str] | None = None

    @property
    def edges(self) -> Array:
        return np.linspace(*self.x, self.bins + 1)

    def layout(self, observables: list[str]) -> Data:
        return _layout({"x": (self.edges[1:] + self.edges[:-1]) / 2}, observables)

    def with_errors(self, data: Data, expected: Array) -> Data:
        """From the expected counts: an empty bin would otherwise have no error."""
        if not np.all(expected > 0):
            raise InputError("some bin expects no events at the truth; narrow the range", ("x",))
        return replace(data, errors=np.sqrt(expected))


def _layout(place: dict[str, Array], observables: list[str]) -> Data:
    """The points, before their values and errors are known."""
    labels = np.repeat(observables, size_of(place))
    zeros = np.zeros(len(labels))
    kinematics = {name: np.tile(each, len(observables)) for name, each in place.items()}
    return Data.uncorrelated(zeros, zeros, {"x": zeros * np.nan} | kinematics, labels)
