"""The free parameters: their ranges, starting values and priors."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from pdfunc.arrays import Array


@dataclass(frozen=True)
class Parameters:
    """One entry for each parameter. A value that is not given is NaN; a missing bound, infinite."""

    names: tuple[str, ...]
    lower: Array
    upper: Array
    start: Array
    prior_mean: Array
    prior_std: Array

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Parameters") -> "Parameters":
        arrays = (
            np.concatenate([getattr(self, field.name), getattr(other, field.name)])
            for field in fields(self)[1:]
        )
        return Parameters(self.names + other.names, *arrays)

    @property
    def has_range(self) -> Array:
        return np.isfinite(self.upper - self.lower)

    @property
    def has_prior(self) -> Array:
        return np.isfinite(self.prior_std)

    def named(self, chosen: Array) -> str:
        return ", ".join(name for name, pick in zip(self.names, chosen, strict=True) if pick)

    def first_guess(self) -> Array:
        """`start`, or else the prior's centre, or else the middle of the range."""
        with np.errstate(invalid="ignore"):
            centre = np.where(self.has_prior, self.prior_mean, (self.lower + self.upper) / 2)
        return np.clip(np.where(np.isnan(self.start), centre, self.start), self.lower, self.upper)

    def random_starts(self, generator: np.random.Generator, count: int) -> Array:
        """From the prior, or else the range, or else at many scales around `start`."""
        shape = (count, len(self))
        uniform = generator.random(shape)
        if self.has_range.all() and not self.has_prior.any():
            return self.lower + (self.upper - self.lower) * uniform
        normal = generator.standard_normal(shape)
        reach = 2 * generator.random((count, 1)) ** 2
        sign = np.where(uniform < 0.1 * reach, -1, 1)
        start = self.first_guess()
        points = np.where(start == 0, reach * normal, sign * start * np.exp(reach * normal))
        with np.errstate(invalid="ignore"):
            in_range = self.lower + (self.upper - self.lower) * uniform
        points = np.where(self.has_range, in_range, points)
        points = np.where(self.has_prior, self.prior_mean + self.prior_std * normal, points)
        return np.clip(points, self.lower, self.upper)

    def prior_draws(self, generator: np.random.Generator, count: int) -> Array:
        """[draw, parameter]: uniform in a range, or normal and cut at the range. See is_proper."""
        uniform = generator.random((count, len(self)))
        with np.errstate(invalid="ignore"):
            ends = (np.array([self.lower, self.upper]) - self.prior_mean) / self.prior_std
            side = np.where(ends[0] > 0, -1, 1)  # the lower tail keeps its precision
            low, high = ndtr(side * ends)
            normal = self.prior_mean + self.prior_std * side * ndtri(low + (high - low) * uniform)
            flat = self.lower + (self.upper - self.lower) * uniform
        return np.clip(np.where(self.has_prior, normal, flat), self.lower, self.upper)

    @property
    def is_proper(self) -> Array:
        """Whether each has a prior that can be normalised."""
        return self.has_range | self.has_prior

    @property
    def log_prior_volume(self) -> float:
        """The logarithm of the integral of exp(-chi2 / 2) of the priors, over the ranges."""
        with np.errstate(all="ignore"):
            ends = (np.array([self.lower, self.upper]) - self.prior_mean) / self.prior_std
            # Reflected into the lower tail, where the logarithms keep their digits.
            low, high = log_ndtr(np.where(ends[0] > 0, -ends[::-1], ends))
            normal = np.log(np.sqrt(2 * np.pi) * self.prior_std * -np.expm1(low - high)) + high
            return float(np.where(self.has_prior, normal, np.log(self.upper - self.lower)).sum())

    def spans(self, point: Array, widths: Array) -> Array:
        """The length of each range. Without one, ten times the parameter's size and width."""
        return np.where(self.has_range, self.upper - self.lower, 10 * (np.abs(point) + widths))

    def on_bound(self, point: Array) -> Array:
        return (point <= self.lower) | (point >= self.upper)

    def room(self, point: Array, directions: Array) -> Array:
        """For each direction [..., parameter], how many times it fits before a bound."""
        with np.errstate(all="ignore"):
            steps = (np.where(directions > 0, self.upper, self.lower) - point) / directions
        return np.where(directions == 0, np.inf, steps).min(axis=-1)
