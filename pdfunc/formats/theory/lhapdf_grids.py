"""LHAPDF's interpolation and extrapolation (arXiv:1412.7420), for all members at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError

INTERPOLATORS = ("logcubic", "log", "cubic", "linear")
EXTRAPOLATORS = ("continuation", "nearest", "error")


class Subgrid(NamedTuple):
    """A range of Q in which the PDFs are smooth."""

    x: Array
    energies: Array
    """Q, in GeV."""
    values: Array
    """x f[..., x, Q, parton]. A set has its members first."""


@dataclass(frozen=True)
class Grid:
    subgrids: Sequence[Subgrid]
    interpolator: str = "logcubic"
    extrapolator: str = "continuation"
    floor: float | Array = -np.inf
    """The least x f that is returned, for all partons or for each."""

    @property
    def scales(self) -> tuple[float, float]:
        """The range of Q2."""
        return self.subgrids[0].energies[0] ** 2, self.subgrids[-1].energies[-1] ** 2

    def subgrid(self, scale: float) -> Subgrid:
        """A threshold belongs to the subgrid above it."""
        above = (grid for grid in reversed(self.subgrids) if grid.energies[0] ** 2 <= scale)
        return next(above, self.subgrids[0])

    def at(self, x: Array, scale: float) -> Array:
        """x f[member, x, parton] at Q2 = `scale`."""
        (low, high), knots = self.scales, self.subgrid(scale).x
        if self.extrapolator == "error" and not (low <= scale <= high and np.all(x >= knots[0])):
            raise InputError(
                f"the set forbids extrapolation beyond x >= {knots[0]:g} and "
                f"{low:g} <= Q2 <= {high:g}"
            )
        if self.extrapolator != "continuation":
            values = self._inside(np.maximum(x, knots[0]), min(max(scale, low), high))
        elif scale < low:
            values = self._below_lowest_scale(x, scale)
        else:
            values = self._continued_in_x(x, scale)
        return np.maximum(values, self.floor)

    def sum_at(self, partons: Array, x: Array, scale: float) -> Array:
        """[member, x]: the first partons with these weights. The others are not interpolated."""
        (used,) = np.nonzero(partons)
        subgrids = [grid._replace(values=grid.values[..., used]) for grid in self.subgrids]
        floor = np.asarray(self.floor)[used] if np.ndim(self.floor) else self.floor
        return replace(self, subgrids=subgrids, floor=floor).at(x, scale) @ partons[used]

    def _inside(self, x: Array, scale: float) -> Array:
        """Linear in the values, so the members share its weights."""
        grid = self.subgrid(scale)
        variable = np.log if self.interpolator.startswith("log") else np.asarray
        is_cubic = self.interpolator.endswith("cubic") and len(grid.energies) > 2
        in_scale = weights(variable(grid.energies**2), variable([scale]), is_cubic)[0]
        (used,) = np.nonzero(in_scale)
        on_knots = sum(in_scale[k] * grid.values[..., k, :] for k in used)
        last = grid.x[-1]
        in_x = weights(variable(grid.x), variable(np.minimum(x, last)), is_cubic)
        if last < 1:  # LHAPDF has no answer beyond the last knot; x f must reach 0 at x = 1
            in_x *= np.clip((1 - x) / (1 - last), 0, 1)[:, None]
        return in_x @ on_knots

    def _continued_in_scale(self, x: Array, scale: float) -> Array:
        before, last = self.subgrids[-1].energies[-2:] ** 2
        if scale <= last:
            return self._inside(x, scale)
        steps = np.log(scale / last) / np.log(before / last)
        return _continued(self._inside(x, last), self._inside(x, before), steps)

    def _continued_in_x(self, x: Array, scale: float) -> Array:
        first, second = edge = self.subgrid(scale).x[:2]
        values = self._continued_in_scale(np.maximum(x, first), scale)
        if (is_below := x < first).any():
            ends = self._continued_in_scale(edge, scale)
            steps = np.log(x[is_below, None] / first) / np.log(second / first)
            values[..., is_below, :] = _continued(ends[..., :1, :], ends[..., 1:, :], steps)
        return values

    def _below_lowest_scale(self, x: Array, scale: float) -> Array:
        """A power of Q2, which goes from the slope at the edge to 1 as Q2 goes to 0."""
        low = self.scales[0]
        edge, near = self._continued_in_x(x, low), self._continued_in_x(x, 1.01 * low)
        slope = np.divide(near - edge, 0.01 * edge, out=np.ones_like(edge), where=abs(edge) >= 1e-5)
        ratio = scale / low
        return edge * ratio ** (np.maximum(slope, -2.5) * ratio + 1 - ratio)


def weights(knots: Array, points: Array, is_cubic: bool) -> Array:
    """[point, knot]. The cubic is Hermite's, with the mean of the two chords as a knot's slope."""
    unit, widths = np.eye(len(knots)), np.diff(knots)[:, None]
    left = np.clip(np.searchsorted(knots, points, "right") - 1, 0, len(knots) - 2)
    t = (points - knots[left])[:, None] / widths[left]
    straight = (1 - t) * unit[left] + t * unit[left + 1]
    if not is_cubic:
        return straight
    chords = np.diff(unit, axis=0) / widths
    slopes = (np.r_[chords[:1], chords] + np.r_[chords, chords[-1:]]) / 2
    bend = (1 - t) * (slopes[left] - chords[left]) - t * (slopes[left + 1] - chords[left])
    return straight + widths[left] * t * (1 - t) * bend


def _continued(edge: Array, inner: Array, steps: Array) -> Array:
    """A straight line through two knots: in ln(x f) where both are clearly positive."""
    is_positive = (edge > 1e-3) & (inner > 1e-3)
    ratio = np.divide(inner, edge, out=np.ones_like(edge), where=is_positive)
    with np.errstate(over="ignore"):
        return np.where(is_positive, edge * ratio**steps, edge + steps * (inner - edge))
