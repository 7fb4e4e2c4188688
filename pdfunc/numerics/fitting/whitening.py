"""A covariance of the form diagonal + low rank, and the map that makes residuals unit normal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.compiler.tape import Tape
from pdfunc.numerics.compiler.tape_kernels import run
from pdfunc.numerics.compiler.vectors import aligned_zeros, pad_columns, padded
from pdfunc.numerics.fitting.products import add_product, row_products, scale_columns

_SAFE_TO_SQUARE = 1e7  # rounding then moves each variance by less than 1e-8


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
        basis, squares = _modes(shifts / errors[:, None])
        return cls(errors, basis, np.sqrt(1 + squares))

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
        return values + (values @ self.basis.T * (factors - 1)) @ self.basis

    @property
    def log_normalisation(self) -> float:
        """The log of the normal density at zero residual."""
        log_widths = np.log(self.errors).sum() + np.log(self.stretch).sum()
        return float(-log_widths - len(self.errors) * np.log(2 * np.pi) / 2)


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
            pad_columns(whitener.basis * (1 / whitener.stretch - 1)[:, None]),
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
        add_product(
            rows, zero, rows.shape[1], system.projections, zero, system.corrections, numbers
        )
