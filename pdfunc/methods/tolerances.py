"""How far the Hessian method steps along each eigendirection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.model.experiment import Experiment
from pdfunc.options import Options, Positive

_FARTHEST = 1e3  # in standard deviations
_POSTERIOR_REACH, _POSTERIOR_NODES = 50, 128


class DeltaChi2(Options):
    delta_chi2: Positive


Tolerance = Positive | Literal["posterior"] | DeltaChi2


@dataclass(frozen=True)
class Rays:
    """The straight lines of Eq. 18, from the best fit: [direction, sign], with + before -."""

    experiment: Experiment
    steps: Array

    @property
    def directions(self) -> Array:
        return np.stack([self.steps, -self.steps], axis=1)

    def points(self, lengths: Array) -> Array:
        """Parameters at lengths[..., direction, sign]."""
        return np.asarray(self.experiment.minima.best + lengths[..., None] * self.directions)

    def room(self) -> Array:
        """The length at which each ray leaves the allowed range."""
        return self.experiment.objective.parameters.room(
            self.experiment.minima.best, self.directions
        )

    def delta_chi2(self, lengths: Array) -> Array:
        return self.experiment.objective.chi2(self.points(lengths)) - self.experiment.minima.chi2[0]

    def first_length(self, holds: Callable[[Array], Array]) -> Array:
        """The smallest length at which `holds(lengths)` on each ray; NaN if it never does."""
        ladder = np.geomspace(1e-4, _FARTHEST, 60)
        found = holds(np.broadcast_to(ladder[:, None, None], (len(ladder), len(self.steps), 2)))
        high = ladder[found.argmax(axis=0)]
        low = high * ladder[0] / ladder[1]
        for _ in range(20):
            middle = (low + high) / 2
            beyond = holds(middle)
            low, high = np.where(beyond, low, middle), np.where(beyond, middle, high)
        return np.where(found.any(axis=0), (low + high) / 2, np.nan)


class Lengths(NamedTuple):
    values: Array
    """[direction, sign]"""
    columns: Table
    """What else the rule has to report, with an entry for each ray."""


def posterior_tolerances(rays: Rays) -> Array:
    """T_k of Eq. 25, by the midpoint rule in asinh(t), within the allowed range."""
    ends = np.arcsinh(np.minimum(rays.room(), _POSTERIOR_REACH))
    shares = (np.arange(_POSTERIOR_NODES // 2) + 0.5) / (_POSTERIOR_NODES // 2)
    t = np.sinh(shares[:, None, None] * ends)
    with np.errstate(all="ignore"):
        density = np.exp(-rays.delta_chi2(t) / 2) * np.hypot(1, t) * ends
        return np.sqrt((density * t**2).sum(axis=(0, 2)) / density.sum(axis=(0, 2)))


def lengths(tolerance: Tolerance, rays: Rays, posterior: Array) -> Lengths:
    if isinstance(tolerance, DeltaChi2):
        return Lengths(rays.first_length(lambda t: rays.delta_chi2(t) > tolerance.delta_chi2), {})
    each = posterior if tolerance == "posterior" else np.full(len(rays.steps), tolerance)
    return Lengths(np.column_stack([each, each]), {})
