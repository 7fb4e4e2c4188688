"""What a panel shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.report.scales import Scale, finite
from pdfunc.report.style import Style


@dataclass(frozen=True)
class Line:
    """It breaks at NaN. Markers in its style stand at its vertices."""

    x: Array
    y: Array
    style: Style


@dataclass(frozen=True)
class Area:
    x: Array
    low: Array
    high: Array
    style: Style


@dataclass(frozen=True)
class Points:
    """With vertical bars from `low` to `high`, and horizontal ones over bins[point, 2]."""

    x: Array
    y: Array
    style: Style
    low: Array | None = None
    high: Array | None = None
    bins: Array | None = None
    is_warning: bool = False
    """Beyond the frame, a point is an arrowhead at its edge, but a warning keeps its shape."""


@dataclass(frozen=True)
class Cells:
    """A colour for each of values[y, x], from -1 to 1. NaN is grey."""

    x: Array
    y: Array
    values: Array


@dataclass(frozen=True)
class Note:
    """A line of text in the upper left corner."""

    text: str


Mark = Line | Area | Points | Cells | Note


@dataclass(frozen=True)
class Graph:
    label: str
    scale: Scale
    marks: Sequence[Mark]
    guides: Sequence[float] = ()
    """The heights of thin lines across it."""


@dataclass(frozen=True)
class Chart:
    """Graphs above one another, along one horizontal axis."""

    title: str
    label: str
    scale: Scale
    graphs: Sequence[Graph]


@dataclass(frozen=True)
class Along:
    """Places on the horizontal axis, and how values at them are best shown."""

    x: Array
    is_curve: bool = True
    bins: Array | None = None

    def line(self, y: Any, style: Style) -> Mark:
        if self.bins is not None:
            return Line(self._steps(), _stepped(y), style)
        if self.is_curve and len(self.x) > 1:
            return Line(self.x, np.asarray(y), style)
        return Points(self.x, np.asarray(y), self._dot(style))

    def band(
        self, interval: Any, style: Style, shade: float = 0.15, *, edges: bool = True
    ) -> list[Mark]:
        """For the lower ends, the centres and the upper ends."""
        low, centre, high = map(np.asarray, interval)
        shading = {"color": style["color"], "alpha": shade}
        if self.bins is not None:
            area = Area(self._steps(), _stepped(low), _stepped(high), shading)
        elif self.is_curve and len(self.x) > 1:
            area = Area(self.x, low, high, shading)
        else:
            return [Points(self.x, centre, self._dot(style), low, high)]
        thin = style | {"linewidth": 0.6}
        ends = [self.line(end, thin) for end in (low, high) if edges]
        return [area, self.line(centre, style), *ends]

    def _steps(self) -> Array:
        assert self.bins is not None
        return np.column_stack([self.bins, self.x * np.nan]).ravel()

    def _dot(self, style: Style) -> Style:
        size = 4 if len(self.x) < 10 else 2.5 if len(self.x) < 100 else 1.6
        return {"color": style["color"], "marker": "s", "markersize": size, "markeredgewidth": 0}


def is_function(x: Array, y: Array) -> bool:
    """Whether a line can join them: x is in order, and where it repeats, so does y."""
    same = np.diff(x) == 0
    return x[0] < x[-1] and np.allclose(y[1:][same], y[:-1][same], rtol=1e-3, atol=0)


def _stepped(values: Any) -> Array:
    return np.outer(values, [1, 1, np.nan]).ravel()


def heights(marks: Sequence[Mark]) -> Array:
    """All that a scale must hold to show these marks whole."""
    found = (getattr(mark, name, None) for mark in marks for name in ("y", "low", "high"))
    return finite(*(each for each in found if each is not None))
