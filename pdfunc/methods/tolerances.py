"""How far the Hessian method steps along each eigendirection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator
from scipy.special import chdtri

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.inference.breakdown import Breakdown
from pdfunc.inference.curvature import small_lengths
from pdfunc.inference.experiment import Experiment
from pdfunc.options import Options, Positive, Share, choose

_FARTHEST = 1e3  # in standard deviations
_POSTERIOR_REACH, _POSTERIOR_NODES = 50, 64
_SMALLEST_STEP = 1e-4  # of the tolerance: at a bound, Eq. 23 becomes a derivative
_COLLAPSED = 0.5  # a tolerance meant to widen the band must not shrink it this far unremarked


class DeltaChi2(Options):
    delta_chi2: Positive


class DataFraction(Options):
    data_fraction: Share


def _choose_rule(given: Any) -> Any:
    """A mapping is judged by its key alone, so that a mistake gets the right message."""
    if not isinstance(given, dict):
        return given
    rules: dict[str, type[Options]] = {"delta_chi2": DeltaChi2, "data_fraction": DataFraction}
    return choose(rules, next(iter(given), ""), "tolerance").model_validate(given)


Tolerance = Annotated[
    Positive | Literal["posterior", "dynamic"] | DeltaChi2 | DataFraction,
    BeforeValidator(_choose_rule),
]


@dataclass(frozen=True)
class Rays:
    """The straight lines of Eq. 18, from the best fit: [direction, sign], with + before -."""

    experiment: Experiment
    steps: Array
    is_small: bool = True
    """Whether members lie at a small step, scaled up (Eq. 23), or at the full one (Eq. 24)."""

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
        objective = self.experiment.objective.compressed
        return objective.chi2(self.points(lengths)) - objective.chi2(self.experiment.minima.best)

    def ensemble(self, tolerances: Array) -> Ensemble:
        """Pairs that stand for tolerances[direction, sign]."""
        objective, best = self.experiment.objective, self.experiment.minima.best
        if self.is_small and np.isfinite(tolerances).all():
            tolerances = tolerances.mean(axis=1, keepdims=True).repeat(2, axis=1)
            with np.errstate(divide="ignore"):
                shrink = np.minimum(
                    small_lengths(objective, best, self.steps) / tolerances[:, 0], 1
                )
        else:
            shrink = self._share_in_range(tolerances)
        members = np.vstack([best, *self.points(tolerances * shrink[:, None])])
        return Ensemble("eigenvectors", members, objective.parameters.names, scale=1 / shrink)

    def _share_in_range(self, tolerances: Array) -> Array:
        """Of each full step: all of it, unless it leaves the range or the model's domain."""
        with np.errstate(invalid="ignore", divide="ignore"):
            fits = (self.room() / tolerances).min(axis=1)
        shrink = np.where(fits < 1, np.maximum(fits / 2, _SMALLEST_STEP), 1.0)
        for _ in range(8):
            is_outside = np.isinf(self.delta_chi2(tolerances * shrink[:, None])).any(axis=1)
            if not is_outside.any():
                break
            shrink[is_outside] /= 4
        return shrink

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
    flags: tuple[str, ...] = ()


def inflation(tolerance: Tolerance) -> float | None:
    """How many times wider than the posterior a rule means its band to be, if it says."""
    if isinstance(tolerance, DeltaChi2):
        return float(np.sqrt(tolerance.delta_chi2))
    if isinstance(tolerance, DataFraction) or tolerance == "dynamic":
        return None
    return 1.0 if tolerance == "posterior" else tolerance


def posterior_tolerances(rays: Rays) -> Array:
    """T_k of Eq. 25, by the midpoint rule in asinh(t), within the allowed range."""
    ends = np.arcsinh(np.minimum(rays.room(), _POSTERIOR_REACH))
    shares = (np.arange(_POSTERIOR_NODES // 2) + 0.5) / (_POSTERIOR_NODES // 2)
    t = np.sinh(shares[:, None, None] * ends)
    with np.errstate(all="ignore"):
        density = np.exp(-rays.delta_chi2(t) / 2) * np.hypot(1, t) * ends
        return np.sqrt((density * t**2).sum(axis=(0, 2)) / density.sum(axis=(0, 2)))


def lengths(tolerance: Tolerance, rays: Rays, posterior: Array) -> Lengths:
    if np.isnan(rays.steps).any():
        return Lengths(np.full((len(rays.steps), 2), np.nan), {})
    if isinstance(tolerance, DeltaChi2):
        return Lengths(rays.first_length(lambda t: rays.delta_chi2(t) > tolerance.delta_chi2), {})
    if isinstance(tolerance, DataFraction):
        return _data_fraction(rays, tolerance.data_fraction)
    if tolerance == "dynamic":
        return _dynamic(rays)
    each = posterior if tolerance == "posterior" else np.full(len(rays.steps), tolerance)
    return Lengths(np.column_stack([each, each]), {})


def _data_fraction(rays: Rays, fraction: float) -> Lengths:
    """Sec. II.4: one T, at which the band holds this fraction of the data's central values."""
    problem, unit = rays.experiment.problem, np.ones((len(rays.steps), 2))
    pairs = rays.ensemble(unit)
    band = pairs.band(pairs.parameters[:, : len(problem.parameters)], problem.model.program)
    mean, std = (column[: len(problem.data)] for column in band)
    movable = std > 0  # no tolerance reaches a point that the parameters do not move
    if not movable.any():
        return Lengths(unit * np.nan, {})
    distances = np.abs(problem.data.values - mean)[movable] / std[movable]
    tolerance = np.quantile(distances, fraction)
    name = problem.data.datasets[movable][np.abs(distances - tolerance).argmin()]
    return _set_by_data(unit * tolerance, np.full(unit.shape, name))


def _dynamic(rays: Rays) -> Lengths:
    """MSTW's rule: stop where some set's chi2 exceeds its best-fit value times q68 / q50."""
    breakdown = Breakdown(rays.experiment)
    counts = breakdown.in_set.sum(axis=0)
    at_best = breakdown.chi2(rays.experiment.minima.best)[: len(counts)]
    limits = at_best * chdtri(counts, 1 - 0.68) / chdtri(counts, 0.5)

    def excess(lengths: Array) -> Array:
        # The margin is for a set that is fitted exactly and that the ray does not move.
        return breakdown.chi2(rays.points(lengths))[..., : len(counts)] - limits - 1e-12

    found = rays.first_length(lambda t: excess(t).max(axis=-1) > 0)
    names = np.array(rays.experiment.problem.data.dataset_names)[excess(found).argmax(axis=-1)]
    return _set_by_data(found, np.where(np.isnan(found), "", names))


def _set_by_data(values: Array, names: Array) -> Lengths:
    """Both rules follow the residuals, so they collapse when the fit runs through the data."""
    means, flags = values.mean(axis=1), []
    if (is_small := means < _COLLAPSED).any():
        sets = ", ".join(dict.fromkeys(names[is_small].ravel().tolist()))
        flags.append(
            f"the tolerance is as low as {means[is_small].min():.2g}, set by {sets}: "
            "the band is far narrower than the data's errors allow"
        )
    return Lengths(values, {"limited_by": names.ravel().tolist()}, tuple(flags))
