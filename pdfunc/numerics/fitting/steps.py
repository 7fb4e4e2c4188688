"""A damped Gauss-Newton step within the bounds."""

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel_part
from pdfunc.numerics.fitting.workspace import Scratch, Settings

ROUNDING = 1e-15


@kernel_part
def propose(normal: Array, settings: Settings, scratch: Scratch) -> float:
    """Fill `step`, within the bounds, and return the fall in chi2 that it promises.

    A parameter whose step crosses a bound stops there, and the rest are solved again. The
    result is negative if more damping is needed.
    """
    point, free, step = scratch.point, scratch.free, scratch.step
    size, lower, upper = len(point), settings.lower, settings.upper
    for p in range(size):
        slope = normal[p + 1, 0]
        held = (point[p] <= lower[p] and slope >= 0) or (point[p] >= upper[p] and slope <= 0)
        held = held or scratch.scale[p] == 0 or p == settings.held
        free[p], step[p] = 0.0 if held else 1.0, 0.0
    crossed = True
    while crossed:
        if not _solve_free(normal, scratch.damping, free, scratch.factor, step):
            return -1.0
        first, share = -1, 1.0
        for p in range(size):
            room = (upper[p] if step[p] > 0 else lower[p]) - point[p]
            if free[p] and abs(room) < share * abs(step[p]):
                first, share = p, room / step[p]
        crossed = first >= 0
        if crossed:
            # A hair too far, so that clipping lands exactly on the bound.
            free[first], step[first] = 0.0, step[first] * share * (1 + ROUNDING)
    promised = 0.0
    for i in range(size):
        pull = normal[i + 1, 0] + 0.5 * normal[i + 1, i + 1] * step[i]
        for j in range(i):
            pull += normal[i + 1, j + 1] * step[j]
        promised -= 2 * pull * step[i]
    return promised


@kernel_part
def _solve_free(normal: Array, damping: Array, free: Array, factor: Array, step: Array) -> bool:
    """Solve the damped normal equations for the free steps, given the others, by L D L^T.

    `factor` holds L below its diagonal, 1/D on it, L D above it and the forward solution last.
    """
    size = len(step)
    forward = factor[size]
    for i in range(size):
        diagonal, right = normal[i + 1, i + 1] + damping[i], -normal[i + 1, 0]
        for j in range(size):
            if not free[j]:
                right -= normal[max(i, j) + 1, min(i, j) + 1] * step[j]
        for j in range(i):
            entry = normal[i + 1, j + 1]
            for k in range(j):
                entry -= factor[k, i] * factor[j, k]
            ratio = entry * factor[j, j]
            factor[j, i], factor[i, j] = entry, ratio
            diagonal -= ratio * entry
            right -= ratio * forward[j]
        if free[i] and not diagonal > 0:
            return False
        factor[i, i], forward[i] = 1 / diagonal if free[i] else 0.0, right
    for i in range(size - 1, -1, -1):
        if free[i]:
            step[i] = forward[i] * factor[i, i]
            for j in range(i):
                forward[j] -= factor[j, i] * step[i]
    return True


@kernel_part
def solve_again(factor: Array, right: Array) -> None:
    """Overwrite `right` with the solution for the matrix that the last step has factorised."""
    for i in range(len(right)):
        for j in range(i):
            right[i] -= factor[i, j] * right[j]
    for i in range(len(right)):
        right[i] *= factor[i, i]
    for i in range(len(right) - 1, 0, -1):
        for j in range(i):
            right[j] -= factor[i, j] * right[i]


@kernel_part
def move(point: Array, step: Array, share: float, settings: Settings, out: Array) -> None:
    """Take a share of a step, which is in the coordinates of `settings.mixing`."""
    for p in range(len(point)):
        out[p] = share * step[p]
    for p in range(len(settings.mixing) - 1, 0, -1):
        for earlier in range(p):
            out[earlier] -= settings.mixing[p, earlier] * out[p]
    for p in range(len(point)):
        out[p] = min(max(point[p] + out[p], settings.lower[p]), settings.upper[p])
