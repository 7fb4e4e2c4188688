"""The talk's toy: events drawn by rejection sampling, then counted in bins."""

from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.form import Form
from pdfunc.model.theory import BinnedTheory

_PROBES_PER_BIN = 200
_HEADROOM = 1.02  # for a peak between two probes


@dataclass(frozen=True)
class EventMeasurement:
    theory: BinnedTheory
    form: Form
    """The true one: it has no free parameter."""

    def density(self, name: str, x: Array) -> Array:
        """Expected events per unit x."""
        values = self.theory.observable(self.form, name, {"x": x}).payload
        return np.asarray(values * self.theory.luminosities[name])

    def ceilings(self, name: str) -> Array:
        """A bound on the density in each bin."""
        edges = self.theory.edges
        probes = np.linspace(edges[:-1], edges[1:], _PROBES_PER_BIN)
        density = self.density(name, probes.ravel()).reshape(probes.shape)
        if not np.all(np.isfinite(density) & (density >= 0)):
            raise InputError(
                f"events need {name} to be finite and not negative at the truth; narrow the x range"
            )
        return np.asarray(_HEADROOM * density.max(axis=0))

    def draw(self, expected: Array, generator: np.random.Generator) -> Array:
        """Thinning a Poisson number of candidates leaves independent Poisson counts."""
        edges = self.theory.edges
        widths = np.diff(edges)
        counts = []
        for name in self.theory.luminosities:
            ceilings = self.ceilings(name)
            bins = np.arange(len(widths)).repeat(generator.poisson(ceilings * widths))
            x = edges[bins] + widths[bins] * generator.random(len(bins))
            accepted = ceilings[bins] * generator.random(len(bins)) < self.density(name, x)
            counts.append(np.bincount(bins[accepted], minlength=len(widths)))
        return np.concatenate(counts).astype(float)
