"""Where values stand along an axis, and which of them get a tick."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from pdfunc.arrays import Array
from pdfunc.report.style import is_logarithmic, minor_ticks
from pdfunc.report.typeset import power_of_ten, tick

_FAR = 50.0  # lengths of the axis
_FLAT = 1e-9
_CROWDED_SPAN = 15


def finite(*arrays: Any) -> Array:
    values = np.concatenate([np.empty(0), *map(np.ravel, arrays)]).astype(float)
    return values[np.isfinite(values)]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool = False
    is_whole: bool = False
    has_ticks: bool = True

    @classmethod
    def around(
        cls, values: Any, span: float = 50, margin: float = 0.06, above: float = 0.0
    ) -> "Scale":
        """It holds the values, with a `margin` and more room `above`, as shares of its length.

        It is logarithmic if they spread over more than a factor of `span`.
        """
        values = finite(values) if len(finite(values)) else np.zeros(1)
        ends, is_log = np.array([values.min(), values.max()]), is_logarithmic(values, span)
        ends = np.log10(ends) if is_log else ends
        if np.ptp(ends) <= _FLAT * np.abs(ends).max():
            ends = ends + np.array([-0.1, 0.1]) * (abs(ends[0]) or 1)
        ends = ends + np.ptp(ends) * np.array([-margin, margin + above])
        low, high = 10**ends if is_log else ends
        return cls(low, high, is_log)

    @classmethod
    def of_places(cls, places: Any, margin: float = 0.06) -> "Scale":
        """Logarithmic only if the places also crowd at the lower end."""
        places = finite(places)
        is_crowded = len(places) and np.median(places) < places.max() / 5
        return cls.around(places, _CROWDED_SPAN if is_crowded else np.inf, margin)

    @classmethod
    def of_points(cls, numbers: Array) -> "Scale":
        return cls(numbers.min() - 0.7, numbers.max() + 0.7, is_whole=True)

    @classmethod
    def about(
        cls, centre: float, distances: Any, most: float = np.inf, kept: float = 0.0
    ) -> "Scale":
        """Wide enough for all the `distances`, unless a few would flatten the rest.

        It holds at least the share `kept` of them.
        """
        distances = np.abs(finite(distances))
        if not distances.any():
            return cls(centre - 0.1, centre + 0.1)
        typical = np.quantile(distances, 0.75) or distances.max()
        reach = 1.1 * min(distances.max(), 3 * typical, max(most, typical))
        reach = max(reach, 1.1 * np.quantile(distances, kept), _FLAT * abs(centre))
        return cls(centre - reach, centre + reach)

    def share(self, values: Any) -> Array:
        """From 0 to 1 for values on the axis."""
        ends, values = np.array([self.low, self.high]), np.asarray(values, float)
        with np.errstate(all="ignore"):
            if self.is_log:
                ends, values = np.log(ends), np.log(np.maximum(values, 0))
            return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), -_FAR, _FAR))

    def major(self, count: int) -> Array:
        """About `count` round values, or fewer."""
        if not self.has_ticks:
            return np.empty(0)
        if self.is_log:
            low, high = np.log10([self.low, self.high])
            powers = np.arange(np.floor(low), np.ceil(high) + 1)
            if high - low < min(count / 3, 1.7):
                return np.outer(10**powers, [1, 2, 5]).ravel()
            return np.asarray(10 ** powers[powers % np.ceil((high - low) / (count + 0.5)) == 0])
        locator = MaxNLocator(
            count, steps=[1, 2, 5, 10], integer=self.is_whole, min_n_ticks=2 - self.is_whole
        )
        return np.asarray(locator.tick_values(self.low, self.high))

    @cached_property
    def minor(self) -> Array:
        return minor_ticks(self.low, self.high) if self.is_log else np.empty(0)

    def label(self, value: float) -> str:
        if abs(value) < _FLAT * (self.high - self.low) and not self.is_log:
            return "0"
        if self.is_log and not (self.low > 0.005 and self.high < 5000):
            return power_of_ten(value)
        if self.is_log or not 1e-3 < max(abs(self.low), abs(self.high)) < 1e5:
            return tick(value)
        return f"{value:.10g}".replace("-", "\N{MINUS SIGN}", 1)
