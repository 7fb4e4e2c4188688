"""The Monte Carlo error of a standard deviation, from nearly independent batches of samples."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array

BATCHES = 32
_CELLS_PER_CHUNK = 2**17
_ROUNDING = 1e-12  # a spread this far below the value is no width


class Batches(NamedTuple):
    samples: Array
    """[sample, parameter]"""
    shares: Array
    """[batch, sample]: each batch's part in an average. They sum to the samples' weights."""

    @classmethod
    def of_chains(cls, samples: Array, most: int) -> "Batches":
        """Stretches of samples[chain, draw, parameter], thinned to about `most` in all."""
        stride = -(-samples.shape[0] * samples.shape[1] // most)
        flat = samples[:, ::stride].reshape(-1, samples.shape[-1])
        count = min(BATCHES, len(flat))
        batch = np.arange(len(flat)) * count // len(flat)
        return cls(flat, (batch == np.arange(count)[:, None]) / len(flat))

    @classmethod
    def of_threads(cls, samples: Array, weights: Array, threads: Array, live: int) -> "Batches":
        """Of nested sampling: the points that replaced each other are a run of their own.

        See Higson et al., Bayesian Analysis 13 (2018) 873. Besides its own weight, each point
        shrinks the volume of all later ones by 1 / `live`; this is linear in that effect.
        """
        count = min(BATCHES, live)
        is_own = threads % count == np.arange(count)[:, None]
        surplus = (is_own.cumsum(axis=1) - is_own) - np.arange(len(samples)) / count
        return cls(samples, weights / weights.sum() * (is_own - surplus / live))

    def widths(self, function: Callable[[Array], Array] = np.asarray) -> tuple[Array, Array]:
        """The std of each column of `function(samples)`, and the error of that std."""
        with np.errstate(all="ignore"):
            origin = function(self.samples[[self.shares.sum(axis=0).argmax()]])[0]
            first, second = np.zeros((2, len(self.shares), len(origin)))
            chunk = max(BATCHES, _CELLS_PER_CHUNK // len(origin))
            for start in range(0, len(self.samples), chunk):
                shares = self.shares[:, start : start + chunk]
                used = np.flatnonzero(shares.any(axis=1))
                shifted = function(self.samples[start : start + chunk]) - origin
                first[used] += shares[used] @ shifted
                second[used] += shares[used] @ np.square(shifted, out=shifted)
            mean = first.sum(axis=0)
            variance = second.sum(axis=0) - mean**2
            parts = second - 2 * mean * first
            parts += self.shares.sum(axis=1)[:, None] * (mean**2 - variance)
            std = np.sqrt(variance)
            error = np.sqrt(len(parts)) * parts.std(axis=0, ddof=1) / (2 * std)
            has_width = np.isfinite(error) & (std > _ROUNDING * np.abs(origin))
        return np.where(has_width, std, 0), np.where(has_width, error, 0)
