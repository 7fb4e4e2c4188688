"""A mixture of Student distributions fitted to samples: a likeness that can be drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import Self

import numpy as np

from pdfunc.arrays import Array

_CELLS_PER_CHUNK = 2**16
_STEPS, _SETTLED = 20, 3e-3  # of expectation maximisation, and its gain in the mean log density


@dataclass(frozen=True)
class Mixture:
    shares: Array
    centres: Array
    roots: Array
    """[component, coordinate, axis], each the root R of a scale matrix R @ R.T."""

    @classmethod
    def joined(cls, parts: Sequence[tuple[float, Self]]) -> Self:
        shares = np.concatenate([share * each.shares for share, each in parts])
        centres = np.concatenate([each.centres for _, each in parts])
        return cls(shares / shares.sum(), centres, np.concatenate([m.roots for _, m in parts]))

    @property
    def size(self) -> int:
        return int(self.centres.shape[1])

    @property
    def freedom(self) -> int:
        """Heavy enough for a bounded parameter's tails, at a tenth of the efficiency."""
        return 2 * self.size + 8

    @cached_property
    def inverses(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def log_heights(self) -> Array:
        """Of each term at its centre."""
        size, freedom = self.size, self.freedom
        unit = lgamma((freedom + size) / 2) - lgamma(freedom / 2)
        unit -= size / 2 * np.log(freedom * np.pi)
        return np.log(self.shares) + np.linalg.slogdet(self.inverses)[1] + unit

    def _log_terms(self, points: Array) -> Array:
        """[component, point]"""
        heights, offsets = self.log_heights, np.matvec(self.inverses, self.centres)
        unit = self.inverses.reshape(-1, self.size) @ points.T - offsets.reshape(-1, 1)
        unit = unit.reshape(len(heights), self.size, -1)
        squares = np.einsum("kip,kip->kp", unit, unit)
        return heights[:, None] - (self.freedom + self.size) / 2 * np.log1p(squares / self.freedom)

    def log_density(self, points: Array) -> Array:
        chunks = np.array_split(points, 1 + len(points) * self.centres.size // _CELLS_PER_CHUNK)
        return np.concatenate([_normalised(self._log_terms(each))[1] for each in chunks])

    def memberships(self, points: Array) -> Array:
        """[component, point]: each term's share of the density."""
        return _normalised(self._log_terms(points))[0]

    def draw(self, count: int, generator: np.random.Generator) -> Array:
        """Independent draws, sorted by component."""
        noise = generator.standard_normal((count, self.size))
        noise *= np.sqrt(self.freedom / generator.chisquare(self.freedom, (count, 1)))
        groups = np.split(noise, generator.multinomial(count, self.shares).cumsum()[:-1])
        parts = zip(self.centres, groups, self.roots, strict=True)
        return np.vstack([centre + group @ root.T for centre, group, root in parts])

    def moved(self, points: Array, lengths: Array, generator: np.random.Generator) -> Array:
        """A random step from each point, in detailed balance with the mixture.

        A length of 1 is an independent draw. A shorter step picks a component and its Student scale
        given the point, and is a Crank-Nicolson step in it (Cotter et al., Stat. Sci. 28 (2013)
        424), whose correlation with the start is 1 - length.
        """
        count, is_jump = len(points), lengths == 1
        shares = np.where(is_jump, self.shares[:, None], self.memberships(points))
        chosen = (shares.cumsum(axis=0)[:-1] < generator.random(count)).sum(axis=0)
        centres = self.centres[chosen]
        unit = np.matvec(self.inverses[chosen], points - centres) * ~is_jump[:, None]
        variances = self.freedom + np.vecdot(unit, unit)
        variances /= generator.chisquare(self.freedom + self.size * ~is_jump)
        noise = np.sqrt(variances * lengths * (2 - lengths)) * generator.standard_normal(
            unit.T.shape
        )
        unit = (1 - lengths[:, None]) * unit + noise.T
        return centres + np.matvec(self.roots[chosen], unit)

    def split(self, generator: np.random.Generator) -> Self:
        """Each component as two that overlap."""
        aims = generator.standard_normal(self.centres.shape)
        moves = np.matvec(self.roots, aims / np.linalg.norm(aims, axis=1, keepdims=True)) / 2
        centres = np.vstack([self.centres + moves, self.centres - moves])
        return type(self)(np.tile(self.shares / 2, 2), centres, np.tile(self.roots, (2, 1, 1)))

    def fitted(self, points: Array, steps: int = _STEPS) -> Self:
        """By expectation maximisation. Its present shapes count as a few more points each."""
        mixture, best, size = self, -np.inf, self.size
        shapes = size * self.roots @ self.roots.mT
        for _ in range(steps):
            parts, logs = _normalised(mixture._log_terms(points))
            if logs.mean() < best + _SETTLED:
                break
            is_kept = parts.sum(axis=1) >= min(size, parts.sum(axis=1).max())
            parts, shapes, best = parts[is_kept], shapes[is_kept], logs.mean()
            counts = parts.sum(axis=1)
            centres = parts @ points / counts[:, None]
            offsets = points.T - centres[:, :, None]
            spread = (offsets * parts[:, None]) @ offsets.mT + shapes
            roots = np.linalg.cholesky(spread / (counts + size)[:, None, None])
            mixture = type(self)(counts / counts.sum(), centres, roots)
        return mixture


def _normalised(logs: Array) -> tuple[Array, Array]:
    """Each term's share of its column's sum, and the log of that sum."""
    top = logs.max(axis=0)
    terms = np.exp(logs - top)
    sums = terms.sum(axis=0)
    return terms / sums, top + np.log(sums)
