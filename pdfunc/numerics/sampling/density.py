"""The one compiled log density, with its gradient, that every sampler calls."""

import math
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.callbacks import raise_failure
from pdfunc.numerics.compiler.jit import kernel, kernel_part
from pdfunc.numerics.compiler.simd import broadcast, load, multiply_add, store, total
from pdfunc.numerics.compiler.tape import Tape
from pdfunc.numerics.compiler.tape_kernels import run
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR, pad_columns
from pdfunc.numerics.fitting.whitening import WhitenedTape, run_whitened


class Coordinates(NamedTuple):
    """Free coordinates z, in which a posterior is near a unit normal and has no bounds.

    With u = shift + axes @ z, a parameter is anchor + (e^u - 1) / (below + above e^u): a logistic
    between two bounds and an exponential from one. Without bounds it is anchor + u.
    """

    anchor: Array
    below: Array
    """1 / the distance from the anchor to the lower bound."""
    above: Array
    shift: Array
    axes: Array

    def points(self, parameters: Array) -> Array:
        """z at parameters[point, parameter]. One that has rounded onto its bound stays finite."""
        moves, inside = parameters - self.anchor, 1e-16 - 1
        u = np.log1p((self.below * moves).clip(inside)) - np.log1p(
            (-self.above * moves).clip(inside)
        )
        u = np.where(self.below + self.above > 0, u, moves)
        return np.linalg.solve(self.axes, (u - self.shift).T).T


class State(NamedTuple):
    system: WhitenedTape
    target: Array
    prior_rows: Array
    coordinates: Coordinates
    scratch: Array
    backward: Tape
    """If `goes_backward`: its values are half of chi2, then that number's gradient."""
    goes_backward: bool


class Density:
    """-chi2 / 2 in the coordinates of a frame. It has one workspace: use it from one thread."""

    def __init__(
        self,
        system: WhitenedTape,
        target: Array,
        prior_rows: Array,
        coordinates: Coordinates,
        backward: Tape | None = None,
    ):
        self.coordinates, self.size = coordinates, len(coordinates.anchor)
        plain = Coordinates(*(np.array(each, dtype=float, order="C") for each in coordinates))
        scratch = np.zeros((3, self.size))
        gradient = backward or system.tape, backward is not None
        self.state = State(system, pad_columns(target[None]), prior_rows, plain, scratch, *gradient)
        """What the kernels take. Call `raise_failure` after them."""

    def raise_failure(self) -> None:
        raise_failure(self.state.system.tape)

    def __call__(self, points: Array) -> Array:
        """The log density at points[point, coordinate]: -inf where the model is not finite."""
        out = np.empty(len(points))
        _at_each(self.state, np.ascontiguousarray(points), out)
        self.raise_failure()
        return out

    def with_gradient(self, point: Array) -> tuple[float, Array]:
        gradient = np.empty(self.size)
        value = with_gradient(self.state, np.array(point), gradient)
        self.raise_failure()
        return value, gradient

    def parameters(self, points: Array) -> Array:
        """The parameters at points[..., coordinate]."""
        flat = np.ascontiguousarray(points).reshape(-1, self.size)
        out = np.empty_like(flat)
        _parameters_of_each(self.state, flat, out)
        return out.reshape(points.shape)

    def points_of(self, other: "Density", points: Array) -> Array:
        """Another frame's points[..., coordinate], in this one."""
        samples = other.parameters(points).reshape(-1, self.size)
        return self.coordinates.points(samples).reshape(points.shape)

    def chi2_parts(self, parameters: Array) -> tuple[float, float]:
        """The likelihood's chi2 and the priors', at one vector of parameters."""
        parts = chi2_parts(self.state, np.array(parameters), False)
        self.raise_failure()
        return parts


@kernel
def chi2_parts(state: State, parameters: Array, derivatives: bool) -> tuple[float, float]:
    """The likelihood's chi2 and the priors'. The residuals are left in `system.rows[0]`."""
    run_whitened(state.system, parameters, derivatives)
    rows, squares = state.system.rows, broadcast(0.0)
    for column in range(0, rows.shape[1], DOUBLES_PER_VECTOR):
        residuals = load(rows, 0, column) - load(state.target, 0, column)
        store(rows, 0, column, residuals)
        squares = multiply_add(residuals, residuals, squares)
    prior = 0.0
    for row in state.prior_rows:
        prior += rows[0, row] ** 2
    chi2 = total(squares)
    return (chi2 - prior if chi2 < np.inf else np.inf), prior


@kernel
def _to_parameters(coordinates: Coordinates, point: Array, scratch: Array) -> float:
    """Fill scratch with parameters, their slopes by u and d ln(slope) / du; return ln Jacobian."""
    log_jacobian = 0.0
    for p in range(len(point)):
        u = coordinates.shift[p]
        for k in range(len(point)):
            u += coordinates.axes[p, k] * point[k]
        below, above = coordinates.below[p], coordinates.above[p]
        if below + above == 0:
            scratch[0, p], scratch[1, p], scratch[2, p] = coordinates.anchor[p] + u, 1.0, 0.0
            continue
        growth = math.exp(u)
        inverse = 1 / (below + above * growth)
        rise = growth - 1 if abs(u) > 1e-3 else math.expm1(u)
        slope = growth * inverse * (below + above) * inverse
        scratch[0, p], scratch[1, p] = coordinates.anchor[p] + rise * inverse, slope
        scratch[2, p] = 1 - 2 * above * growth * inverse
        log_jacobian += math.log(slope)
    return log_jacobian


@kernel
def _log_density(state: State, point: Array, derivatives: bool) -> float:
    log_jacobian = _to_parameters(state.coordinates, point, state.scratch)
    likelihood, prior = chi2_parts(state, state.scratch[0], derivatives)
    value = log_jacobian - (likelihood + prior) / 2
    return value if abs(value) < np.inf else -np.inf


@kernel
def with_gradient(state: State, point: Array, gradient: Array) -> float:
    scratch, size = state.scratch, len(point)
    if state.goes_backward:
        value = _to_parameters(state.coordinates, point, scratch)
        run(state.backward, scratch[0], np.False_)
        value -= state.backward.work[0, 0]
    else:
        value = _log_density(state, point, np.True_)
    for k in range(size):
        gradient[k] = 0.0
    for p in range(size):
        slope = (
            state.backward.work[0, 1 + p] if state.goes_backward else _slope(state.system.rows, p)
        )
        by_u = scratch[2, p] - scratch[1, p] * slope
        if not abs(by_u) < np.inf:
            return -np.inf
        for k in range(size):
            gradient[k] += by_u * state.coordinates.axes[p, k]
    return value if abs(value) < np.inf else -np.inf


@kernel_part
def _slope(rows: Array, parameter: int) -> float:
    """Of half of chi2, from the residuals and their derivatives."""
    products = broadcast(0.0)
    for column in range(0, rows.shape[1], DOUBLES_PER_VECTOR):
        products = multiply_add(load(rows, 0, column), load(rows, 1 + parameter, column), products)
    return float(total(products))


@kernel
def _at_each(state: State, points: Array, out: Array) -> None:
    for index in range(len(points)):
        out[index] = _log_density(state, points[index], np.False_)


@kernel
def _parameters_of_each(state: State, points: Array, out: Array) -> None:
    for index in range(len(points)):
        _to_parameters(state.coordinates, points[index], state.scratch)
        for p in range(out.shape[1]):
            out[index, p] = state.scratch[0, p]
