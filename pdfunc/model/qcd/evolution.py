"""DGLAP evolution to any scale, from a stored table of the evolution operator."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.qcd.flavours import GLUON, PARTONS
from pdfunc.numerics.splines import SplineGrid, chebyshev_nodes, lagrange_weights

GRID = SplineGrid(1e-7, 56, 12.0)
Z_MASS = 91.1876
HIGHEST_Q2 = 1e10
LOWEST_Q2 = 1.0
SOURCES = (GLUON, GLUON + 1)
"""The table evolves g and d. Symmetry gives the other partons of the starting scale."""
_NODES_IN_Q2 = {3: 5, 4: 7, 5: 11}  # by the number of flavours


def _time(scale: float | Array) -> Array:
    """The variable in which evolution is smoothest: about ln(1 / alpha_s)."""
    return np.log(np.log(np.asarray(scale) / 0.04))


def _scale(time: Array) -> Array:
    return 0.04 * np.exp(np.exp(time))


@dataclass(frozen=True)
class Scheme:
    """MS-bar with massless quarks, of which charm and bottom enter at their masses."""

    loops: int
    start: float
    """The Q2 at which the form is written."""
    alpha_s: float
    alpha_s_scale: float
    charm_mass: float
    bottom_mass: float

    @property
    def starting_flavours(self) -> int:
        return 3 + (self.start > self.charm_mass**2 * (1 + 1e-9))

    @property
    def regions(self) -> dict[int, tuple[float, float]]:
        """Number of flavours -> its range of Q2. No threshold is crossed downward."""
        edges = LOWEST_Q2, self.charm_mass**2, self.bottom_mass**2, HIGHEST_Q2
        return {n: ends for n, ends in enumerate(pairwise(edges), 3) if n >= self.starting_flavours}

    @property
    def lowest(self) -> float:
        return self.regions[self.starting_flavours][0]

    def flavours_at(self, scale: float) -> int:
        return next(count for count, (_, high) in self.regions.items() if scale <= high)

    def scales(self, flavours: int) -> Array:
        """The table's nodes in one region."""
        low, high = _time(np.array(self.regions[flavours]))
        return _scale(chebyshev_nodes(low, high, _NODES_IN_Q2[flavours]))

    def knots(self, flavours: int, count: int) -> Array:
        """An even grid over the part of a region that lies above the start, with exact ends."""
        low, high = np.maximum(self.regions[flavours], self.start)
        return np.r_[low, _scale(np.linspace(_time(low), _time(high), count)[1:-1]), high]


@dataclass(frozen=True)
class Evolution:
    scheme: Scheme
    path: Path
    """The table is large, so workers get only the scales that were asked for before."""
    _known: dict[float, Array] = field(default_factory=dict, compare=False, repr=False)

    def prepare(self, scale: float) -> None:
        if not self.scheme.lowest <= scale <= HIGHEST_Q2:
            raise InputError(
                f"Q2 = {scale:g} is outside the range of the evolution, "
                f"{self.scheme.lowest:g} to {HIGHEST_Q2:g} GeV2"
            )
        if scale not in self._known:
            self._known[scale] = self._table("operator", scale, self.scheme.flavours_at(scale))

    def weights(self, partons: Array, x: Array, scale: float) -> Array:
        """[x, parton, node]: from the starting partons on GRID to one combination at `scale`."""
        self.prepare(scale)
        if not np.all((x >= GRID.lowest) & (x <= 1)):
            raise InputError(
                f"evolved PDFs need {GRID.lowest:g} <= x <= 1, and x spans {x.min():g} to "
                f"{x.max():g} here; narrow it"
            )
        on_nodes = np.tensordot(partons, self._completed(self._known[scale]), 1)
        return np.tensordot(GRID.basis(x), on_nodes, 1)

    def operator(self, scale: float, flavours: int) -> Array:
        """[parton, node, starting parton, node]. At a threshold, `flavours` picks the side."""
        return self._completed(self._table("operator", scale, flavours))

    def alpha_s(self, scale: float, flavours: int) -> float:
        return float(self._table("alpha_s", scale, flavours))

    def _table(self, name: str, scale: float, flavours: int) -> Array:
        weights = lagrange_weights(_time(self.scheme.scales(flavours)), float(_time(scale)))
        return np.tensordot(weights, _load(self.path)[f"{name}{flavours}"], 1)

    def _completed(self, stored: Array) -> Array:
        """Massless quarks evolve alike: swap d for each other one, and conjugate the charge."""
        from_gluon, from_down = stored
        operator = np.zeros((len(PARTONS), GRID.count, len(PARTONS), GRID.count))
        operator[:, :, GLUON] = from_gluon
        for quark in range(1, self.scheme.starting_flavours + 1):
            order = np.arange(len(PARTONS))
            for sign in (1, -1):
                order[GLUON + sign], order[GLUON + sign * quark] = (
                    GLUON + sign * quark,
                    GLUON + sign,
                )
            operator[:, :, GLUON + quark] = from_down[order]
            operator[:, :, GLUON - quark] = from_down[order[::-1]]
        return operator


@lru_cache(maxsize=2)
def _load(path: Path) -> dict[str, Array]:
    with np.load(path) as file:
        return dict(file)
