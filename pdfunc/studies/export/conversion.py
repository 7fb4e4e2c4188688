"""Any result as the members of a Hessian set or of a replica set.

New members are linear combinations of the old, with weights that sum to 1, so sum rules hold.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.error_rules import ErrorRule
from pdfunc.errors import InputError
from pdfunc.numerics.components import normalised, principal_components, variance_left

KINDS = ("hessian", "replicas")
MOST_MEMBERS = 9_999  # files are numbered with four digits
MOST_REPLICAS, _DRAWN_REPLICAS, _MOST_PAIRS = 1000, 100, 200
_NEGLIGIBLE = 1e-4  # as a share of any variance


class Members(NamedTuple):
    rule: ErrorRule
    values: Array
    """[member, entry], the centre first."""


@dataclass(frozen=True)
class Conversion:
    ensemble: Ensemble
    """Its `values` are the PDFs."""
    probes: Array
    """[entry, probe]: from those to the quantities whose errors are to be kept."""

    def members(
        self, kind: str | None, count: int | None, generator: np.random.Generator
    ) -> Members:
        """`count` leaves out member 0. Without a `kind`, the result keeps its own."""
        ensemble = self.ensemble
        if ensemble.rule and (ensemble.rule.members == 1 or not (kind or count)):
            return Members(ensemble.rule, ensemble.calibrated(ensemble.members))
        if kind == "hessian" or (kind is None and ensemble.weights is None):
            return self._pairs(count)
        replicas = (
            self._drawn(count, generator) if ensemble.weights is None else self._chosen(count)
        )
        values = np.vstack([replicas.mean(axis=0), replicas])
        return Members(ErrorRule("replicas", len(values)), values)

    def changes(self, members: Members) -> dict[str, float]:
        """The largest over the probes: of a mean in widths, of a width, and of a correlation."""
        before, after = self.ensemble.members @ self.probes, members.values @ self.probes
        varies, _ = normalised(self.ensemble.deviations(before), self.ensemble.centre(before))
        new = Ensemble.of_set(members.rule, after)
        sides = (self.ensemble, before), (new, new.members)
        old_band, new_band = (each.band(values[:, varies]) for each, values in sides)
        old, now = (each.correlations(values[:, varies]) for each, values in sides)
        found = {
            "mean": (new_band.mean - old_band.mean) / old_band.std,
            "width": new_band.std / old_band.std - 1,
            "correlation": np.nan_to_num(now) - old,
        }
        return {name: float(np.abs(each).max(initial=0)) for name, each in found.items()}

    @cached_property
    def _centre(self) -> Array:
        return self.ensemble.centre(self.ensemble.members)

    @cached_property
    def _directions(self) -> Array:
        return self.ensemble.deviations(self.ensemble.members)

    @cached_property
    def _components(self) -> Array:
        """The principal ones that matter, each worth one standard deviation (arXiv:1602.00005)."""
        probed = self._directions @ self.probes
        rotation, components = principal_components(probed, self._centre @ self.probes)
        needed = int(np.argmax(variance_left(components) < _NEGLIGIBLE))
        return np.asarray(rotation[:, : max(needed, 1)].T @ self._directions)

    def _leading(self, most: int) -> Array:
        is_whole = self.ensemble.weights is None and len(self._directions) <= most
        return self._directions if is_whole else self._components[:most]

    def _pairs(self, count: int | None) -> Members:
        """Centre +- each direction (Eqs. 20 and 23).

        LHAPDF knows no `scale`, and takes each side of a pair apart: the raw members of a curved
        valley would give it up to twice the band.
        """
        if count and count % 2:
            raise InputError(f"a Hessian set has pairs of members, and {count} is odd")
        sides = self._leading(count // 2 if count else _MOST_PAIRS)[:, None] * [[1], [-1]]
        values = np.vstack([self._centre, self._centre + sides.reshape(-1, len(self._centre))])
        return Members(ErrorRule("hessian", len(values)), values)

    def _drawn(self, count: int | None, generator: np.random.Generator) -> Array:
        """Gaussian replicas (arXiv:1205.4024), with no noise in their mean and covariance."""
        count = count or max(_DRAWN_REPLICAS, len(self._directions) + 1)
        directions = self._leading(count - 1)
        noise = generator.standard_normal((count, len(directions)))
        return np.asarray(self._centre + _standardised(noise) @ directions)

    def _chosen(self, count: int | None) -> Array:
        """Resampled ones are moved a little, which takes the noise out of the main components."""
        values = self.ensemble.calibrated(self.ensemble.members)
        numbered = replace(self.ensemble, values=np.arange(len(values))[:, None])
        chosen = numbered.thinned(count or MOST_REPLICAS).members[:, 0]
        if np.array_equal(chosen, np.arange(len(values))):
            return values
        moves = values[chosen] - values[chosen].mean(axis=0)
        components = self._components[: len(np.unique(chosen)) * 3 // 4]
        varies, widths = normalised(self._directions @ self.probes, self._centre @ self.probes)
        unit = self.probes[:, varies] / widths
        along = moves @ unit @ np.linalg.pinv(components @ unit)
        return np.asarray(self._centre + moves + (_standardised(along) - along) @ components)


def _standardised(draws: Array) -> Array:
    """The nearest draws[draw, direction] with a mean of 0 and a unit covariance."""
    left, _, right = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False)
    return np.asarray(left @ right * np.sqrt(len(draws) - 1))
