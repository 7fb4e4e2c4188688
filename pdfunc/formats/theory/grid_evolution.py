"""From a grid to weights of the partons at the starting scale.

For two hadrons, a bin's table is the sum over scales and orders of alpha_s^n E' W E: W is the
grid's matrix in (parton, x), and the operator E evolves from the start to that scale.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.qcd.evolution import GRID, HIGHEST_Q2, Evolution
from pdfunc.model.qcd.flavours import GLUON, PARTONS
from pdfunc.numerics.splines import SplineGrid

START = SplineGrid(GRID.lowest, 45, 6.0)
"""The nodes at the starting scale. Each table uses them from a little below its lowest x."""
_MARGIN = 2
_FEWEST_NODES = 8
_REMEMBERED_SCALES = 64


@dataclass(frozen=True)
class _Bin:
    orders: Array
    channels: Array
    scales: Array
    nodes: tuple[Array, ...]
    entries: Array


class GridEvolver:
    def __init__(self, grid: Mapping[str, Array], evolution: Evolution) -> None:
        self._grid, self._evolution = grid, evolution
        count = evolution.scheme.starting_flavours
        self._active = slice(GLUON - count, GLUON + count + 1)

    def evolved(self, bins: Array) -> dict[str, Array]:
        """`x`, and `weights[bin, parton, x, (parton, x)]` for the partons active at the start."""
        parts = list(self._bins(bins))
        lowest = min(self._checked_lowest_x(*each) for each in zip(bins, parts, strict=True))
        below = np.searchsorted(START.x, lowest, "right") - 1
        first = int(np.clip(below - _MARGIN, 0, START.count - _FEWEST_NODES))
        start = SplineGrid(float(START.x[first]), START.count - first, START.stretch)
        from_start = start.basis(GRID.x)

        @lru_cache(_REMEMBERED_SCALES)
        def operator(scale: float) -> Array:
            whole = self._evolution.operator(scale, self._evolution.scheme.flavours_at(scale))
            reduced = whole[:, :, self._active].reshape(-1, GRID.count) @ from_start
            return reduced.reshape(len(PARTONS), GRID.count, -1)

        hadrons = len(self._grid["shape"]) - 4
        side = (self._active.stop - self._active.start, start.count)
        weights = np.zeros((len(bins), *side * hadrons), np.float32 if hadrons == 2 else float)
        # In the order of their scales, so that each operator is made once.
        for row in np.argsort([part.scales.min(initial=np.iinfo(int).max) for part in parts]):
            total = np.zeros([side[0] * side[1]] * hadrons)
            for scale, values, nodes in self._slices(parts[row]):
                total += self._contracted(values, nodes, operator(scale))
            weights[row] = total.reshape(side * hadrons)
        return {"x": START.x[first:], "weights": weights}

    def _bins(self, bins: Array) -> Iterator[_Bin]:
        """The orders beyond the evolution's are left out."""
        shape, powers = self._grid["shape"], self._grid["powers"]
        places, size = np.cumsum(self._grid["steps"]), shape[1:].prod()
        limits = list(pairwise(np.searchsorted(places, size * np.arange(shape[0] + 1))))
        is_kept = powers - powers.min() < self._evolution.scheme.loops
        for index in bins:
            own = slice(*limits[index])
            where = np.array(np.unravel_index(places[own] - index * size, shape[1:]))
            kept = is_kept[where[0]]
            orders, channels, scales, *nodes = where[:, kept]
            yield _Bin(orders, channels, scales, tuple(nodes), self._grid["entries"][own][kept])

    def _checked_lowest_x(self, index: int, part: _Bin) -> float:
        x = self._grid["x"][np.concatenate(part.nodes)]
        for name, values, low, high in (
            ("x", x, GRID.lowest, 1 + 1e-9),
            ("Q2", self._grid["scales"][part.scales], self._evolution.scheme.lowest, HIGHEST_Q2),
        ):
            for value in values[(values < low) | (values > high)][:1]:
                raise InputError(
                    f"bin {index} needs the PDFs at {name} = {value:.3g}, and the evolution "
                    f"spans {low:g} to {high:g}; cut that point with data.cuts"
                )
        return float(x.min(initial=1))

    def _slices(self, part: _Bin) -> Iterator[tuple[float, Array, list[Array]]]:
        """For each scale: its Q2, values[channel, x, (x)] summed over orders, and those x."""
        for index in np.unique(part.scales):
            own = part.scales == index
            factorisation, renormalisation = self._grid["scales"][index].tolist()
            flavours = self._evolution.scheme.flavours_at(renormalisation)
            couplings = self._evolution.alpha_s(renormalisation, flavours) ** self._grid["powers"]
            nodes, places = zip(
                *(np.unique(each[own], return_inverse=True) for each in part.nodes), strict=True
            )
            values = np.zeros((len(self._grid["mixtures"]), *map(len, nodes)))
            entries = part.entries[own] * couplings[part.orders[own]]
            np.add.at(values, (part.channels[own], *places), entries)
            yield factorisation, values, list(nodes)

    def _contracted(self, values: Array, nodes: list[Array], operator: Array) -> Array:
        mixtures = self._grid["mixtures"]
        if len(nodes) == 1:
            return np.tensordot(mixtures.T @ values @ self._reading[nodes[0]], operator, 2)
        first, second = (self._reading[each] @ operator for each in nodes)
        mixtures = mixtures * np.reshape(values.any(axis=(1, 2)), (-1, 1, 1))
        halfway = np.zeros_like(first)
        for p, q in np.argwhere(mixtures.any(axis=0)):
            halfway[p] += np.tensordot(mixtures[:, p, q], values, 1) @ second[q]
        is_used = mixtures.any(axis=(0, 2))
        return np.tensordot(first[is_used], halfway[is_used], ((0, 1), (0, 1)))

    @cached_property
    def _reading(self) -> Array:
        """[the grid's x, node]: from x f on the evolution's nodes to the f that a grid needs."""
        x = np.clip(self._grid["x"], GRID.lowest, 1)
        return GRID.basis(x) / x[:, None]
