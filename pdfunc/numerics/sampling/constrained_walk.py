"""The step of nested sampling: a draw from the prior, below a ceiling in chi2."""

import math

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.sampling.density import State, chi2_parts

DRAWS_PER_STEP = 4
_JUMP_SHARE = 0.05


@kernel
def walk(
    state: State,
    live: Array,
    start: int,
    ceiling: float,
    scale: float,
    bounds: Array,
    uniforms: Array,
    out: Array,
) -> tuple[float, int, float]:
    """Metropolis steps from live[start], along differences of other live points (ter Braak 2006).

    Differences follow the region's shape, and a whole one leads from one mode to another. The end
    is left in out[0], and each parameter's sum of squared moves is added to out[2]. Returns the
    end's chi2, the accepted steps, and the sum of their squared lengths in units of a difference.
    """
    point, trial = out[0], out[1]
    count, size = live.shape
    for p in range(size):
        point[p] = live[start, p]
    chi2, prior = chi2_parts(state, point, np.False_)
    accepted, travelled = 0, 0.0
    for step in range(len(uniforms)):
        draws = uniforms[step]
        first = int(draws[0] * (count - 1))
        second = int(draws[1] * (count - 2))
        second += second >= first
        first += first >= start
        second += second >= start
        length = 1.0 if draws[2] < _JUMP_SHARE else 2 * scale * draws[2] ** 2
        is_inside = True
        for p in range(size):
            trial[p] = point[p] + length * (live[first, p] - live[second, p])
            is_inside &= bounds[0, p] < trial[p] < bounds[1, p]
        if not is_inside:
            continue
        trial_chi2, trial_prior = chi2_parts(state, trial, np.False_)
        if trial_chi2 < ceiling and draws[3] < math.exp((prior - trial_prior) / 2):
            for p in range(size):
                out[2, p] += (trial[p] - point[p]) ** 2
                point[p] = trial[p]
            chi2, prior = trial_chi2, trial_prior
            accepted += 1
            travelled += length**2
    return chi2, accepted, travelled
