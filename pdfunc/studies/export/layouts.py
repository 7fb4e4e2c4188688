"""How a member's few numbers become the grid of an LHAPDF file."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pdfunc.arrays import Array
from pdfunc.formats.theory.lhapdf_grids import Subgrid
from pdfunc.formats.theory.lhapdf_members import COLUMNS, PDG_NUMBERS
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.model.qcd.evolution import GRID, Z_MASS, Evolution
from pdfunc.model.qcd.flavours import PARTONS, PROBED_FLAVOURS, PROBED_SCALE, PROBED_X
from pdfunc.numerics.splines import SplineGrid

_X = np.r_[SplineGrid(GRID.lowest, 119, GRID.stretch).x, 1.0]
_KNOTS_IN_Q = {3: 4, 4: 10, 5: 24}  # by the number of flavours
_NOT_INHERITED = ("SetDesc", "SetIndex", "NumMembers", "Error", "PdfType", "ForcePositive")


class Layout(Protocol):
    def probes(self) -> Array:
        """[entry, probe]: from a member's numbers to the PDFs that people use."""

    def info(self) -> dict[str, Any]:
        """The entries of the .info file on the grid and the theory."""

    def entries(self, member: Array) -> dict[str, Any]:
        """Those that may differ between members."""

    def subgrids(self, member: Array) -> Iterator[Subgrid]:
        """With a column for each of info's Flavors."""


@dataclass(frozen=True)
class Mixed:
    """A member is a share of each member of a published set, and keeps that set's grid."""

    published: PublishedSet

    def probes(self) -> Array:
        return self.published.probes()

    def info(self) -> dict[str, Any]:
        given = self.published.pdfs.info.items()
        kept = {key: _typed(value) for key, value in given if not key.startswith(_NOT_INHERITED)}
        return kept | {"Flavors": np.array(COLUMNS)[self._columns].tolist()}

    def entries(self, member: Array) -> dict[str, Any]:
        return {}

    def subgrids(self, member: Array) -> Iterator[Subgrid]:
        for x, energies, values in self._floored:
            yield Subgrid(x, energies, np.tensordot(member, values, 1)[..., self._columns])

    @cached_property
    def _floored(self) -> list[Subgrid]:
        grid = self.published.pdfs.grid
        return [each._replace(values=np.maximum(each.values, grid.floor)) for each in grid.subgrids]

    @cached_property
    def _columns(self) -> Array:
        return self._floored[-1].values.any(axis=(0, 1, 2)) | np.isin(COLUMNS, PDG_NUMBERS)


def _typed(value: Any) -> Any:
    """Numbers were read as text."""
    if isinstance(value, list):
        return [*map(_typed, value)]
    for kind in int, float:
        with suppress(TypeError, ValueError):
            return kind(value)
    return value


@dataclass(frozen=True)
class Evolved:
    """For each evolution, a member has its weight, then that times the starting partons on GRID.

    There are several only if the coupling is fitted.
    """

    evolutions: Sequence[Evolution]

    def probes(self) -> Array:
        low, blocks = np.kron(PROBED_FLAVOURS, GRID.basis(PROBED_X)), []
        for evolution in self.evolutions:
            high = [evolution.weights(each, PROBED_X, PROBED_SCALE) for each in PROBED_FLAVOURS]
            blocks += [np.zeros(2 * len(low)), np.vstack([low, np.reshape(high, low.shape)]).T]
        return np.vstack(blocks)

    def subgrids(self, member: Array) -> Iterator[Subgrid]:
        partons = member.reshape(len(self.evolutions), -1)[:, 1:].ravel()
        for n, knots in self._scales.items():
            on_nodes = (self._operators[n] @ partons).reshape(len(knots), len(PARTONS), GRID.count)
            yield Subgrid(_X, np.sqrt(knots), np.moveaxis(on_nodes @ self._basis.T, 2, 0))

    def entries(self, member: Array) -> dict[str, Any]:
        weights = member.reshape(len(self.evolutions), -1)[:, 0]
        at_z, *running = (weights @ self._couplings).round(10).tolist()
        return {"AlphaS_MZ": at_z, "AlphaS_Vals": running}

    def info(self) -> dict[str, Any]:
        scheme, knots = self.evolutions[0].scheme, self._knots
        return {
            "Format": "lhagrid1",
            "DataVersion": 1,
            "Particle": 2212,
            "Flavors": PDG_NUMBERS,
            "OrderQCD": scheme.loops - 1,
            "FlavorScheme": "variable",
            "NumFlavors": 5,
            "XMin": GRID.lowest,
            "XMax": 1.0,
            "QMin": math.sqrt(knots[0][0]),
            "QMax": math.sqrt(knots[-1][0]),
            "MZ": Z_MASS,
            **dict.fromkeys(("MUp", "MDown", "MStrange"), 0.0),
            "MCharm": scheme.charm_mass,
            "MBottom": scheme.bottom_mass,
            "MTop": 1e10,
            "AlphaS_OrderQCD": scheme.loops - 1,
            "AlphaS_Type": "ipol",
            "AlphaS_Qs": [math.sqrt(scale) for scale, _ in knots],
        }

    @property
    def _knots(self) -> list[tuple[float, int]]:
        return [(float(scale), n) for n, region in self._scales.items() for scale in region]

    @cached_property
    def _couplings(self) -> Array:
        """[evolution, the Z mass and then each knot]"""
        places = [(Z_MASS**2, self.evolutions[0].scheme.flavours_at(Z_MASS**2)), *self._knots]
        return np.array([[each.alpha_s(*place) for place in places] for each in self.evolutions])

    @cached_property
    def _scales(self) -> dict[int, Array]:
        scheme = self.evolutions[0].scheme
        scales = {n: scheme.knots(n, _KNOTS_IN_Q[n]) for n in scheme.regions}
        return {n: knots for n, knots in scales.items() if knots[-1] > knots[0] * (1 + 1e-6)}

    @cached_property
    def _operators(self) -> dict[int, Array]:
        shape = -1, len(PARTONS) * GRID.count
        return {
            n: np.hstack(
                [np.reshape([e.operator(q, n) for q in knots], shape) for e in self.evolutions]
            )
            for n, knots in self._scales.items()
        }

    @cached_property
    def _basis(self) -> Array:
        return np.asarray(GRID.basis(_X) * (_X < 1)[:, None])  # exactly 0 at x = 1
