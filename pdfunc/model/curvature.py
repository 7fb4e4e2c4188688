"""The Hessian of chi2 at a minimum (Eq. 17), as its eigendirections (Eq. 18)."""

from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.objective import Objective

_FLAT = 1e-14  # an eigenvalue of the Hessian scaled to a unit diagonal, lost in rounding
_INVOLVED = 0.01  # a parameter's share of a direction above which it is named


@dataclass(frozen=True)
class Curvature:
    steps: Array
    """[direction, parameter]: e_k / sqrt(w_k), best constrained first. NaN after `problems`."""
    problems: tuple[str, ...]

    @property
    def covariance(self) -> Array:
        return np.asarray(self.steps.T @ self.steps)


def curvature(objective: Objective, point: Array, *, exact: bool = False) -> Curvature:
    """Gauss-Newton's J^T J, plus the residuals' own curvature if `exact`.

    All algebra is done at a unit diagonal, so that the parameters' units do not matter.
    """
    size = len(point)
    jacobian = objective.jacobians(point[None])[0]
    norms = np.linalg.norm(jacobian, axis=1)
    units = 1 / np.where(norms > 0, norms, 1)

    def refuse(what: str, involved: Array) -> Curvature:
        problem = f"chi2 {what} {objective.parameters.named(involved)}"
        return Curvature(np.full((size, size), np.nan), (problem,))

    if not np.isfinite(norms).all():
        return refuse("has no finite derivative by", ~np.isfinite(norms))
    triangle = np.linalg.qr((jacobian * units[:, None]).T, mode="r")
    _, singular, directions = np.linalg.svd(triangle)
    eigenvalues = np.pad(singular**2, (0, size - len(singular)))
    if eigenvalues.min() < _FLAT:
        shares = np.square(directions[eigenvalues < _FLAT]).sum(axis=0)
        return refuse("is flat: the data do not determine", shares > _INVOLVED)
    steps = directions * units / singular[:, None]
    if exact:
        extra = steps @ _residual_curvature(objective, point, units) @ steps.T
        if not np.isfinite(extra).all():
            return refuse("has no finite second derivative by", np.ones(size, bool))
        eigenvalues, rotation = np.linalg.eigh(np.eye(size) + (extra + extra.T) / 2)
        steps = rotation.T @ steps
        if eigenvalues[0] <= 0:
            shares = np.square(steps[0] / units)
            return refuse("curves downward along", shares > _INVOLVED * shares.sum())
        steps /= np.sqrt(eigenvalues)[:, None]
    # A rotation makes the steps orthogonal in the user's units, and keeps their covariance.
    steps = (np.linalg.svd(steps)[0].T @ steps)[::-1]
    largest = np.take_along_axis(steps, np.abs(steps).argmax(axis=1)[:, None], axis=1)
    return Curvature(steps * np.sign(largest), ())


def _residual_curvature(objective: Objective, point: Array, units: Array) -> Array:
    """The sum of residual x its second derivatives, from differences of the exact Jacobian."""
    parameters = objective.parameters
    span = np.where(parameters.has_range, parameters.upper - parameters.lower, np.abs(point) + 1)
    sizes = np.maximum(1e-4 * np.minimum(units, span), 1e-12 * np.abs(point))
    # (W J)^T r = J^T (W^T r), which spares whitening every Jacobian.
    weights = objective.whitener.transposed(objective.residuals(point[None])[0])
    rows = []
    for index, move in enumerate(np.diag(sizes)):
        ends = np.clip([point + move, point - move], parameters.lower, parameters.upper)
        with np.errstate(all="ignore"):
            above, below = objective.program.with_derivatives(ends)[:, 1:] @ weights
        rows.append((above - below) / (ends[0, index] - ends[1, index]))
    return np.array(rows)
