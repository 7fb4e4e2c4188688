"""A covariance of the form diagonal + low rank, and the map that makes residuals unit normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import connected_components

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.compiler.tape import Tape
from pdfunc.numerics.compiler.tape_kernels import run
from pdfunc.numerics.compiler.vectors import aligned_zeros, in_strips, pad_columns, padded
from pdfunc.numerics.fitting.products import add_product, row_products, scale_columns

_SAFE_TO_SQUARE = 1e7  # rounding then moves each variance by less than 1e-8
_WORTH_SPLITTING, _MOST_BLOCKS = 300_000, 64  # entries of a matrix, and its independent blocks


@dataclass(frozen=True)
class Whitener:
    """W = (1 + U U^T)^(-1/2) / errors, with U = shifts / errors, so that W C W^T = 1.

    The root is the symmetric one: whitened row i is mostly point i, so rows can be split for
    cross validation. It is kept as 1 + basis^T (stretch - 1) basis, never as an N x N matrix.
    """

    errors: Array
    basis: Array
    """[mode, point], orthonormal rows."""
    stretch: Array
    """How much wider the covariance is along each mode than the uncorrelated errors."""

    @classmethod
    def of(cls, errors: Array, shifts: Array | None = None) -> "Whitener":
        """For C = diag(errors^2) + shifts @ shifts.T."""
        if shifts is None or not shifts.size:
            return cls(errors, np.zeros((0, len(errors))), np.zeros(0))
        found = [
            (points, *_modes(block / errors[points, None]))
            for points, _, block in _independent_blocks(shifts)
        ]
        basis, start = np.zeros((sum(len(own) for _, own, _ in found), len(errors))), 0
        for points, own, _ in found:
            basis[start : start + len(own), points] = own
            start += len(own)
        return cls(errors, basis, np.sqrt(1 + np.concatenate([[], *(each for *_, each in found)])))

    def extended(self, errors: Array) -> "Whitener":
        """With further, uncorrelated, points at the end."""
        basis = np.hstack([self.basis, np.zeros((len(self.basis), len(errors)))])
        return Whitener(np.concatenate([self.errors, errors]), basis, self.stretch)

    def whiten(self, values: Array) -> Array:
        """W applied along the last axis."""
        return self._along_modes(values / self.errors, 1 / self.stretch)

    def transposed(self, values: Array) -> Array:
        """The transpose of W, applied along the last axis."""
        return self._along_modes(values, 1 / self.stretch) / self.errors

    def colour(self, noise: Array) -> Array:
        """The inverse of `whiten`: unit normal noise becomes noise with this covariance."""
        return self._along_modes(noise, self.stretch) * self.errors

    def fitted_shifts(self, residuals: Array) -> Array:
        """The part of `residuals` that the correlated errors best account for."""
        return residuals - self.pulls(residuals) * self.errors

    def pulls(self, residuals: Array) -> Array:
        """What the fitted shifts leave of `residuals`, in uncorrelated errors."""
        return self._along_modes(residuals / self.errors, self.stretch**-2)

    def _along_modes(self, values: Array, factors: Array) -> Array:
        if not len(factors):
            return values
        result = values.astype(float)
        for modes, points, block in self.blocks:
            result[..., points] += (values[..., points] @ block.T * (factors[modes] - 1)) @ block
        return result

    @cached_property
    def blocks(self) -> list[tuple[Any, Any, Array]]:
        """The modes, the points and the part of `basis` of each group of correlated points."""
        return _independent_blocks(self.basis)

    @cached_property
    def conditional_errors(self) -> Array:
        """Each point's error if all others were known: 1 / sqrt of the diagonal of C^-1."""
        shares = np.ones(len(self.errors))
        for modes, points, block in self.blocks:
            shares[points] -= (1 - self.stretch[modes] ** -2) @ block**2
        return self.errors / np.sqrt(np.maximum(shares, self.stretch.max(initial=1) ** -2))

    @property
    def log_normalisation(self) -> float:
        """The log of the normal density at zero residual."""
        log_widths = np.log(self.errors).sum() + np.log(self.stretch).sum()
        return float(-log_widths - len(self.errors) * np.log(2 * np.pi) / 2)


def _independent_blocks(matrix: Array) -> list[tuple[Any, Any, Array]]:
    """Rows, columns and entries of blocks that hold all that is not zero. A small one is whole."""
    if matrix.size < _WORTH_SPLITTING:
        return [(slice(None), slice(None), matrix)]
    links = csr_array(matrix != 0)
    _, labels = connected_components(block_array([[None, links], [links.T, None]]), directed=False)
    of_rows, of_columns = np.split(labels, [len(matrix)])
    groups = np.intersect1d(of_rows, of_columns)
    if len(groups) > _MOST_BLOCKS:  # neighbours are joined, since each block costs a Python step
        joined = np.full(len(labels), -1)
        joined[groups] = np.arange(len(groups)) * _MOST_BLOCKS // len(groups)
        of_rows, of_columns, groups = joined[of_rows], joined[of_columns], np.arange(_MOST_BLOCKS)
    places = [(_places(of_rows == each), _places(of_columns == each)) for each in groups]
    return [(rows, columns, matrix[rows][:, columns]) for rows, columns in places]


def _places(chosen: Array) -> Any:
    """A slice if they are adjacent, which copies nothing."""
    found = np.flatnonzero(chosen)
    return slice(found[0], found[-1] + 1) if np.ptp(found) + 1 == len(found) else found


def _modes(scaled: Array) -> tuple[Array, Array]:
    """The eigenvectors, as rows, and eigenvalues of scaled @ scaled.T, without those that are 0."""
    sizes = np.square(scaled).sum(axis=0)
    if sizes.sum() > _SAFE_TO_SQUARE:
        # Slower, but with the largest source first it does not drown the small ones.
        vectors, singular, _ = np.linalg.svd(scaled[:, np.argsort(-sizes)], full_matrices=False)
        keep = singular > 1e-7
        return np.ascontiguousarray(vectors.T[keep]), singular[keep] ** 2
    is_wide = len(scaled) < len(sizes)
    squares, vectors = np.linalg.eigh(scaled @ scaled.T if is_wide else scaled.T @ scaled)
    keep = squares > 1e-14 * max(squares[-1], 1)
    vectors, squares = vectors[:, keep], squares[keep]
    return (vectors if is_wide else scaled @ (vectors / np.sqrt(squares))).T, squares


class WhitenedTape(NamedTuple):
    """A program followed by a whitener, for compiled callers. The result is left in `rows`."""

    tape: Tape
    weights: Array
    basis: Array
    corrections: Array
    projections: Array
    row_numbers: Array
    rows: Array

    @classmethod
    def of(cls, program: Program, whitener: Whitener) -> "WhitenedTape":
        count = 1 + program.parameter_count
        return cls(
            program.tape(),
            pad_columns(1 / whitener.errors[None]),
            pad_columns(whitener.basis),
            in_strips(whitener.basis * (1 / whitener.stretch - 1)[:, None]),
            np.zeros((count, len(whitener.basis))),
            np.arange(count),
            aligned_zeros(count, padded(program.size)),
        )


@kernel
def run_whitened(system: WhitenedTape, parameters: Array, derivatives: bool) -> None:
    """Fill rows[0] with whitened values and, if asked, rows[1:] with their derivatives."""
    run(system.tape, parameters, derivatives)
    rows = system.rows
    count = len(rows) if derivatives else 1
    scale_columns(system.tape.work, count, system.weights, np.intp(0), rows)
    if len(system.basis):
        row_products(rows, count, system.basis, system.projections, np.False_)
        zero, numbers = np.intp(0), system.row_numbers[:count]
        width, modes = rows.shape[1], len(system.basis)
        add_product(rows, zero, width, system.projections, zero, modes, system.corrections, numbers)
