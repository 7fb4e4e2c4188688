"""How a member's few numbers become the grid of an LHAPDF file."""

import math
from collections.abc import Iterator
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
    """A member is its partons at the starting scale, on GRID."""

    evolution: Evolution

    def probes(self) -> Array:
        low = np.kron(PROBED_FLAVOURS, GRID.basis(PROBED_X))
        high = [self.evolution.weights(each, PROBED_X, PROBED_SCALE) for each in PROBED_FLAVOURS]
        return np.vstack([low, np.reshape(high, low.shape)]).T

    def subgrids(self, member: Array) -> Iterator[Subgrid]:
        for n, knots in self._scales.items():
            on_nodes = (self._operators[n] @ member).reshape(len(knots), len(PARTONS), GRID.count)
            yield Subgrid(_X, np.sqrt(knots), np.moveaxis(on_nodes @ self._basis.T, 2, 0))

    def info(self) -> dict[str, Any]:
        evolution, scheme = self.evolution, self.evolution.scheme
        knots = [(float(scale), n) for n, region in self._scales.items() for scale in region]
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
            "AlphaS_MZ": evolution.alpha_s(Z_MASS**2, scheme.flavours_at(Z_MASS**2)),
            "AlphaS_OrderQCD": scheme.loops - 1,
            "AlphaS_Type": "ipol",
            "AlphaS_Qs": [math.sqrt(scale) for scale, _ in knots],
            "AlphaS_Vals": [evolution.alpha_s(*knot) for knot in knots],
        }

    @cached_property
    def _scales(self) -> dict[int, Array]:
        scheme = self.evolution.scheme
        scales = {n: scheme.knots(n, _KNOTS_IN_Q[n]) for n in scheme.regions}
        return {n: knots for n, knots in scales.items() if knots[-1] > knots[0] * (1 + 1e-6)}

    @cached_property
    def _operators(self) -> dict[int, Array]:
        shape = -1, len(PARTONS) * GRID.count
        return {
            n: np.reshape([self.evolution.operator(scale, n) for scale in knots], shape)
            for n, knots in self._scales.items()
        }

    @cached_property
    def _basis(self) -> Array:
        return np.asarray(GRID.basis(_X) * (_X < 1)[:, None])  # exactly 0 at x = 1
