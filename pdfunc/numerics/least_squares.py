"""Many bounded least-squares fits of one model, by Levenberg-Marquardt.

Each fit has its own damping and stopping, and a fit that fails affects no other. A parameter on
a bound is held there while the gradient points outward, and the others are solved without it.
"""

from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.native import Entry
from pdfunc.numerics.vectors import aligned_zeros
from pdfunc.numerics.whitening import WhitenedTape

_solve_all = Entry("pdfunc.numerics.levenberg_marquardt", "solve_all")


class Solutions(NamedTuple):
    parameters: Array
    chi2: Array
    """At the minimum, over the training rows."""
    converged: Array
    evaluations: Array


class Settings(NamedTuple):
    lower: Array
    upper: Array
    tolerance: float
    damping: float
    max_evaluations: int
    held: int
    early_stopping: bool


class Scratch(NamedTuple):
    normal: Array
    """The lower triangle of the products of residuals (row 0) and derivatives, at the point."""
    trial_normal: Array
    factor: Array
    vectors: Array
    shared_rows: Array
    shared_values: Array
    goal: Array
    """Row 0 is the target of the fit in hand, and row 1 its training mask."""


def solve(
    system: WhitenedTape,
    targets: Array,
    starts: Array,
    lower: Array,
    upper: Array,
    *,
    noise: Array | None = None,
    training: Array | None = None,
    tolerance: float = 1e-12,
    damping: float = 1e-3,
    max_evaluations: int = 1000,
    held: int = -1,
    early_stopping: bool = True,
) -> Solutions:
    """Minimise |whitened values - target|^2 for each row of `targets` and `starts`.

    Either may have one row that all fits share. `noise[fit]` is added to the first entries of
    the target. A fit stops when a Gauss-Newton step promises less than `tolerance` in chi2. With
    `training[fit, row]`, the other rows validate: the parameters returned are those of the
    iterate with the lowest validation chi2, or the last without `early_stopping`. Parameter
    number `held` stays at its start.
    """
    noise = np.zeros((1, 0)) if noise is None else noise
    count, size = max(len(targets), len(starts), len(noise)), len(lower)
    rows, width = system.rows.shape

    result = Solutions(
        np.empty((count, size)), np.empty(count), np.empty(count, bool), np.empty(count, np.int64)
    )
    _solve_all(
        system,
        np.ascontiguousarray(targets, dtype=float),
        np.ascontiguousarray(noise, dtype=float),
        np.ascontiguousarray(np.clip(starts, lower, upper), dtype=float),
        np.zeros((0, 0), bool) if training is None else np.ascontiguousarray(training, dtype=bool),
        Settings(
            lower,
            upper,
            float(tolerance),
            float(damping),
            max_evaluations,
            held,
            early_stopping,
        ),
        Scratch(
            np.zeros((rows, rows)),
            np.zeros((rows, rows)),
            np.zeros((rows, rows)),
            np.zeros((5, size)),
            aligned_zeros(rows, width),
            aligned_zeros(1, width),
            aligned_zeros(2, width),
        ),
        result,
    )
    return result
