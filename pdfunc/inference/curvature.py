"""The Hessian of chi2 at a minimum (Eq. 17), as its eigendirections (Eq. 18)."""

from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.objective import Objective
from pdfunc.numerics.fitting.conditioning import FLAT

_INVOLVED = 0.01  # a parameter's share of a direction above which it is named
_SMALL_STEP = 1e-3  # in standard deviations
_ABOVE_ROUNDING = 1e4


@dataclass(frozen=True)
class Curvature:
    steps: Array
    """[direction, parameter]: e_k / sqrt(w_k), best constrained first. NaN after `flags`."""
    flags: tuple[str, ...] = ()
    flat: int = 0
    """How many of the last directions chi2 leaves flat. Their steps are as wide as the ranges."""

    @property
    def determined(self) -> Array:
        return self.steps[: len(self.steps) - self.flat]


def curvature(objective: Objective, point: Array, *, exact: bool = False) -> Curvature:
    """Gauss-Newton's J^T J, plus the residuals' own curvature if `exact`.

    All algebra is done at a unit diagonal, so that the parameters' units do not matter.
    """
    size = len(point)
    jacobian = objective.jacobians(point[None])[0]
    norms = np.linalg.norm(jacobian, axis=1)
    units = 1 / np.where(norms > 0, norms, 1)

    def refuse(what: str, involved: Array) -> Curvature:
        flag = f"chi2 {what} {objective.parameters.named(involved)}"
        return Curvature(np.full((size, size), np.nan), (flag,))

    if not np.isfinite(norms).all():
        return refuse("has no finite derivative by", ~np.isfinite(norms))
    triangle = np.linalg.qr((jacobian * units[:, None]).T, mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    rank = int((singular > FLAT).sum())
    steps = directions[:rank] * units / singular[:rank, None]
    if exact and rank:
        extra = _residual_curvature(objective, point, steps)
        if not np.isfinite(extra).all():
            return refuse("has no finite second derivative by", np.ones(size, bool))
        eigenvalues, rotation = np.linalg.eigh(np.eye(rank) + (extra + extra.T) / 2)
        steps = rotation.T @ steps
        if eigenvalues[0] <= 0:
            shares = np.square(steps[0] / units)
            return refuse("curves downward along", shares > _INVOLVED * shares.sum())
        steps /= np.sqrt(eigenvalues)[:, None]
    # A rotation makes the steps orthogonal in the user's units, and keeps their covariance.
    steps = (np.linalg.svd(steps)[0].T @ steps)[::-1]
    if rank < size:
        widths = objective.parameters.spans(point, units) / np.sqrt(12)
        steps = np.vstack(
            [steps, np.linalg.qr((directions[rank:] * units / widths).T).Q.T * widths]
        )
    largest = np.take_along_axis(steps, np.abs(steps).argmax(axis=1)[:, None], axis=1)
    return Curvature(steps * np.sign(largest), flat=size - rank)


def small_lengths(objective: Objective, point: Array, steps: Array) -> Array:
    """The xi_k of Eq. 23: each step's share that stays linear and in range, clear of rounding."""
    parameters = objective.parameters
    terms = np.abs(point) @ np.linalg.norm(objective.jacobians(point[None])[0], axis=1)
    rounding = objective.program.noise * (np.linalg.norm(objective.target) + terms + 1)
    least = min(_ABOVE_ROUNDING * rounding, 1)
    both = np.stack([steps, -steps])
    lengths = np.clip(
        np.minimum(parameters.room(point, both).min(axis=0) / 20, _SMALL_STEP), least, 1
    )
    centre = objective.residuals(point[None])
    for _ in range(10):
        ends = objective.residuals((point + lengths[:, None] * both).reshape(-1, len(point)))
        bends = np.linalg.norm((ends - centre).reshape(2, len(steps), -1).sum(axis=0), axis=1)
        if not (is_bent := ~(bends < lengths) & (lengths > least)).any():
            break
        lengths = np.where(is_bent, np.maximum(lengths / 4, least), lengths)
    return lengths


def _residual_curvature(objective: Objective, point: Array, steps: Array) -> Array:
    """The sum of residual x its second derivatives along `steps`, from the exact Jacobian."""
    # (W J)^T r = J^T (W^T r), which spares whitening every Jacobian.
    weights = objective.whitener.transposed(objective.residuals(point[None])[0])
    rows = []
    for step, length in zip(steps, small_lengths(objective, point, steps), strict=True):
        with np.errstate(all="ignore"):
            ends = point + length * np.array([step, -step])
            above, below = objective.program.with_derivatives(ends)[:, 1:]
            rows.append(steps @ ((above - below) @ weights) / (2 * length))
    return np.array(rows)
