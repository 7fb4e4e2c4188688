"""Parton luminosities of two protons, at a scale equal to the mass that they produce."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.qcd.evolution import GRID
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

MASS = "M"
CHANNELS = {
    "gg": [("xg", "xg")],
    "gq": [("xg", "xSigma")],
    "qq": [("xSigma", "xSigma")],
    "qqbar": [(f"x{quark}", f"x{quark}bar") for quark in "udscb"],
}
_NODES = 40


@dataclass(frozen=True)
class Luminosity:
    pairs: Sequence[tuple[str, str]]
    energy: float
    """The square root of s, in GeV."""

    def check(self, masses: Array) -> None:
        lowest = max(self.energy * np.sqrt(GRID.lowest), 2)
        if not np.all((masses >= lowest) & (masses < self.energy)):
            raise InputError(f"a luminosity needs {lowest:.3g} <= M < {self.energy:g} GeV")

    def at(self, masses: Array, pdf: Callable[[str, Array, float], Node]) -> Node:
        """dL/dM^2 = (1/s) int dx/x f_a(x) f_b(M^2 / s x), plus a <-> b if they differ.

        That is 1 / M^2 times the integral of (x f_a)(x f_b) over rapidity.
        """
        self.check(masses)
        return graph.concatenate([self._at(float(mass), pdf) for mass in masses])

    def values(self, masses: Array, pdf: Callable[[str, Array, float], Array]) -> Array:
        """As `at`, for PDFs that are numbers[..., x]."""
        found = []
        for mass in masses.tolist():
            x, weights = self._nodes(mass)
            terms = [
                pdf(first, x, mass**2)
                * pdf(second, x, mass**2)[..., ::-1]
                * (1 + (first != second))
                for first, second in self.pairs
            ]
            found.append(np.sum(terms, axis=0) @ weights)
        return np.stack(found, axis=-1)

    def _at(self, mass: float, pdf: Callable[[str, Array, float], Node]) -> Node:
        (x, weights), total = self._nodes(mass), graph.ZERO
        for first, second in self.pairs:
            mirrored = graph.take(pdf(second, x, mass**2), np.arange(_NODES)[::-1])
            total += pdf(first, x, mass**2) * mirrored * (1 + (first != second))
        return graph.linear([(weights[None], total)])

    def _nodes(self, mass: float) -> tuple[Array, Array]:
        """The first parton's x, which reversed is the second's, and the weights."""
        (nodes, weights), reach = _rule(), np.log(self.energy / mass)
        return np.exp(reach * (nodes - 1)), weights * reach / mass**2


@cache
def _rule() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(_NODES)
