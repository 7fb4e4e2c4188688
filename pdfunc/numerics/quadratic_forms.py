"""Many quadratic forms, v^T M v, as sums of a few squares."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array

from pdfunc.arrays import Array

_CELLS = 2**17  # of the matrices that are copied at one time
_DRAWS = 10_000  # of the noise, for all forms together, to find the basis
_LOST_BY_BASIS = 0.25


@dataclass(frozen=True)
class Squares:
    """The forms are loadings @ features, with features = shares @ (factors @ basis @ v)^2."""

    basis: Array
    factors: Array
    shares: Any
    loadings: Any

    @classmethod
    def exact(cls, blocks: Sequence[tuple[Array, Array, Array]], shape: tuple[int, ...]) -> Self:
        """Each block has matrices[form, i, j], their forms' numbers, and the entries of v."""
        factors, values = [], []
        for matrices, _, columns in blocks:
            used = np.flatnonzero(matrices.any(axis=(0, 1)) | matrices.any(axis=(0, 2)))
            own = matrices[:, used[:, None], used].astype(float)
            found, vectors = np.linalg.eigh((own + own.mT) / 2)
            factors.append(np.zeros((found.size, shape[1])))
            factors[-1][:, columns[used]] = vectors.mT.reshape(found.size, len(used))
            values += [each[None] for each in found]
        is_used = np.any([each.any(axis=0) for each in factors], axis=0)
        forms = np.concatenate([numbers for _, numbers, _ in blocks])
        return cls(
            np.eye(shape[1])[is_used],
            np.vstack(factors)[:, is_used],
            csr_array(block_diag(values)),
            csr_array(eye_array(shape[0], format="csc")[:, forms]),
        )

    @classmethod
    def fitted(
        cls, forms: Mapping[int, Callable[[Array], Array]], tolerances: Array, spread: Array
    ) -> Self | None:
        """Each form to about its tolerance, in root mean square, for v = spread @ normal noise.

        `forms` multiply vectors by their symmetric matrices; those not given are zero. This is a
        higher-order SVD (De Lathauwer et al., SIAM J. Matrix Anal. Appl. 21 (2000) 1253) in the
        coordinates of the noise. The result is None if no form matters.
        """
        numbers = [number for number in forms if tolerances[number] < np.inf]
        generator, size = np.random.default_rng(0), spread.shape[1]
        draws = min(2 * size, 1 + _DRAWS // max(len(numbers), 1))
        gram = np.zeros((len(spread), len(spread)))
        for number in numbers:
            sketch = forms[number](spread @ generator.standard_normal((size, draws)))
            sketch /= tolerances[number] * np.sqrt(draws)
            gram += sketch @ sketch.T
        weights, vectors = np.linalg.eigh(spread.T @ gram @ spread)
        is_kept = np.cumsum(weights) > _LOST_BY_BASIS * len(numbers) ** 0.5
        if not is_kept.any():
            return None
        directions = spread @ vectors[:, is_kept]
        basis = directions.T @ gram / weights[is_kept, None]
        cores = np.array([directions.T @ forms[n](directions) / tolerances[n] for n in numbers])
        mixtures = _leading_mixtures(cores)
        loadings = np.zeros((len(tolerances), mixtures.shape[1]))
        loadings[numbers] = tolerances[numbers, None] * mixtures
        factors, shares = _leading_squares(np.tensordot(mixtures, cores, (0, 0)))
        return cls(basis, factors, shares, loadings) if len(factors) else None

    def __call__(self, points: Array) -> Array:
        """[point, form]"""
        along = self.factors @ (self.basis @ points.T)
        return np.asarray(self.loadings @ (self.shares @ np.square(along))).T


def _leading_mixtures(cores: Array) -> Array:
    """[form, feature], orthonormal: enough to leave each form a mean square error below 1."""
    flat, traces = cores.reshape(len(cores), -1), np.trace(cores, axis1=1, axis2=2)
    weights, vectors = np.linalg.eigh(2 * flat @ flat.T + np.outer(traces, traces))
    return vectors[:, np.cumsum(weights * vectors**2, axis=1).max(axis=0) > 1]


def _leading_squares(symmetric: Array) -> tuple[Array, Any]:
    """Each form's eigenvectors, without those whose mean square adds up to less than 1."""
    values, vectors = np.linalg.eigh(symmetric)
    order = np.abs(values).argsort(axis=1)
    rising = np.take_along_axis(values, order, axis=1)
    lost = 2 * np.cumsum(rising**2, axis=1) + np.cumsum(rising, axis=1) ** 2
    is_kept = np.empty(values.shape, bool)
    np.put_along_axis(is_kept, order, np.maximum.accumulate(lost, axis=1) > 1, axis=1)
    count, starts = is_kept.sum(), np.r_[0, is_kept.sum(axis=1).cumsum()]
    shares = csr_array((values[is_kept], np.arange(count), starts), (len(values), count))
    return vectors.mT[is_kept], shares


def quadratic_slopes(matrices: Array, point: Array) -> Array:
    """[form, entry], in double precision."""
    return np.vstack([each @ point + point @ each for each in _chunks(matrices)])


def quadratic_values(matrices: Array, points: Array) -> Array:
    """[point, form], in the precision of `points`."""
    if len(used := np.flatnonzero(points.any(axis=0))):  # zeros at either end cost nothing
        inner = slice(used[0], used[-1] + 1)
        matrices, points = matrices[:, inner, inner], np.ascontiguousarray(points[:, inner])
    found = [np.vecdot(points @ each, points) for each in _chunks(matrices, points.dtype)]
    return np.vstack(found).T


def _chunks(matrices: Array, kind: Any = float) -> Iterator[Array]:
    step = max(1, _CELLS // matrices[0].size)
    for start in range(0, len(matrices), step):
        yield np.asarray(matrices[start : start + step], kind)
