"""What the solver's kernels are given, and how they evaluate the residuals."""

from typing import NamedTuple, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel_part
from pdfunc.numerics.compiler.simd import broadcast, load, multiply_add, store, total
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR, aligned_zeros
from pdfunc.numerics.fitting.products import scale_columns
from pdfunc.numerics.fitting.whitening import WhitenedTape


class Settings(NamedTuple):
    lower: Array
    upper: Array
    tolerance: float
    damping: float
    max_evaluations: int
    held: int
    early_stopping: bool
    mixing: Array
    """From `conditioning.mixing`, or empty."""


class Scratch(NamedTuple):
    normal: Array
    """The lower triangle of the products of residuals (row 0) and derivatives, at the point."""
    trial_normal: Array
    factor: Array
    bends: Array
    """Like `normal`: what the residuals' own curvature adds to it, as far as steps have shown."""
    bent_normal: Array
    products: Array
    point: Array
    trial: Array
    step: Array
    scale: Array
    """Each derivative's square, or half of its last scale if that is more."""
    damping: Array
    free: Array
    sizes: Array
    """The largest magnitude that each parameter has had."""
    spare: Array
    other_trial: Array
    point_rows: Array
    """The residuals and their derivatives at the point, once a fit follows valleys."""
    shared_rows: Array
    shared_values: Array
    goal: Array
    """Row 0 is the target of the fit in hand, and row 1 its training mask."""
    pivots: Array
    """For each fit, the least share of a derivative's square that the others do not explain."""

    @classmethod
    def of(cls, system: WhitenedTape, fits: int) -> Self:
        rows, width = system.rows.shape
        long = (aligned_zeros(count, width) for count in (rows, rows, 1, 2))
        return cls._make(
            [*np.zeros((6, rows, rows)), *np.zeros((9, rows - 1)), *long, np.ones(fits)]
        )


@kernel_part
def mix_derivatives(rows: Array, mixing: Array) -> None:
    for p in range(len(mixing)):
        for earlier in range(p):
            share = broadcast(-mixing[p, earlier])
            for k in range(0, rows.shape[1], DOUBLES_PER_VECTOR):
                rest = multiply_add(share, load(rows, 1 + earlier, k), load(rows, 1 + p, k))
                store(rows, 1 + p, k, rest)


@kernel_part
def copy_rows(source: Array, out: Array) -> None:
    for row in range(len(out)):
        for k in range(0, out.shape[1], DOUBLES_PER_VECTOR):
            store(out, row, k, load(source, row, k))


@kernel_part
def set_goal(targets: Array, noise: Array, training: Array, fit: int, goal: Array) -> None:
    target, own_noise = targets[min(fit, len(targets) - 1)], noise[min(fit, len(noise) - 1)]
    for i in range(len(target)):
        goal[0, i] = target[i]
    for i in range(len(own_noise)):
        goal[0, i] += own_noise[i]
    for i in range(training.shape[1]):
        goal[1, i] = training[fit, i]


@kernel_part
def subtract(values: Array, goal: Array, validates: bool, rows: Array, count: int) -> float:
    """Put the residuals in rows[0]. Blank the validation columns, and return their chi2."""
    validation = broadcast(0.0)
    for block in range(rows.shape[1] // DOUBLES_PER_VECTOR):
        k = block * DOUBLES_PER_VECTOR
        residual = load(values, 0, k) - load(goal, 0, k)
        store(rows, 0, k, residual)
        if validates:
            held_out = residual - residual * load(goal, 1, k)
            validation = multiply_add(held_out, held_out, validation)
    if validates:
        scale_columns(rows, count, goal, np.intp(1), rows)
    return float(total(validation))
