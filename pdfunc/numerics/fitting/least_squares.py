"""Many bounded least-squares fits of one model, by Levenberg-Marquardt.

Each fit has its own damping and stopping, and a fit that fails affects no other. A parameter on
a bound is held there while the gradient points outward, and the others are solved without it.
"""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.callbacks import raise_failure
from pdfunc.numerics.fitting.conditioning import NEARLY_FLAT, mixing
from pdfunc.numerics.fitting.levenberg_marquardt import Solutions, solve_all
from pdfunc.numerics.fitting.whitening import WhitenedTape, run_whitened
from pdfunc.numerics.fitting.workspace import Scratch, Settings

__all__ = ["Solutions", "solve"]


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

    given = _plain(targets), _plain(noise)
    masks = np.zeros((0, 0), bool) if training is None else _plain(training, bool)
    stopping = float(tolerance), float(damping), max_evaluations, int(held), early_stopping
    settings = Settings(_plain(lower), _plain(upper), *stopping, np.zeros((0, size)))

    def run(starts: Array, settings: Settings) -> tuple[Solutions, Array]:
        result = Solutions(
            np.empty((count, size)), np.empty(count), np.empty(count, bool), np.empty(count, int)
        )
        scratch = Scratch.of(system, count)
        starts = _plain(np.clip(starts, lower, upper))
        solve_all(system, *given, starts, masks, settings, scratch, result)
        raise_failure(system.tape)
        return result, scratch.pivots

    result, pivots = run(starts, settings)
    if not count or not pivots[best := result.chi2.argmin()] < NEARLY_FLAT**2:
        return result
    point = result.parameters[best]
    is_free = (lower < point) & (point < upper) & (np.arange(size) != held)
    coefficients = mixing(_jacobian(system, point), is_free)
    if len(coefficients):
        starts = result.parameters if training is None else starts
        again, _ = run(starts, settings._replace(mixing=coefficients))
        result.keep_better(np.arange(count), again, margin=0)
    return result


def _plain(values: Array, kind: type = float) -> Array:
    """numba would compile the solver again for a strided or read-only array."""
    return np.require(values, kind, ["C", "W"])


def _jacobian(system: WhitenedTape, point: Array) -> Array:
    run_whitened(system, _plain(point), np.True_)
    raise_failure(system.tape)
    return system.rows[1:].copy()
