"""The one compiled log density, with its gradient, that every sampler calls.

Its arrays are described once in a block of memory. Callers, in Python or in another library's
machine code, pass only that block's address, which costs nanoseconds and not microseconds.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.jit import cached, kernel
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.compiler.simd import broadcast, load, multiply_add, store, total
from pdfunc.numerics.compiler.tape_kernels import run_whitened
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR, pad_columns
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener

_BLOCK_WORDS = 512
_RECOVERABLE = 1  # nutpie counts a positive status as a divergence, and carries on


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


class _State(NamedTuple):
    system: WhitenedTape
    target: Array
    prior_rows: Array
    coordinates: Coordinates
    scratch: Array


def _state(
    system: WhitenedTape, target: Array, prior_rows: Array, coordinates: Coordinates
) -> _State:
    coordinates = Coordinates(*(np.array(each, dtype=float, order="C") for each in coordinates))
    scratch = np.zeros((3, len(coordinates.anchor)))
    return _State(system, pad_columns(target[None]), prior_rows, coordinates, scratch)


@cache
def _state_type() -> Any:
    one = np.ones(1)
    system = WhitenedTape.of(Program(graph.parameter(0), 1), Whitener.of(one))
    return numba.typeof(
        _state(system, one, np.arange(1), Coordinates(one, one, one, one, one[None]))
    )


@intrinsic
def _write(_: Any, address: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = arguments[1].type
        assert context.get_abi_sizeof(kind) <= 8 * _BLOCK_WORDS
        builder.store(arguments[1], builder.inttoptr(arguments[0], kind.as_pointer()), align=8)

    return types.none(types.intp, _state_type()), emit


@intrinsic
def read(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.inttoptr(arguments[0], kind.as_pointer()), align=8)

    return _state_type()(types.intp), emit


@kernel
def _describe(address: int, state: _State) -> None:
    _write(address, state)


class Density:
    """-chi2 / 2 in the coordinates of a frame. It has one workspace: use it from one thread."""

    def __init__(
        self, system: WhitenedTape, target: Array, prior_rows: Array, coordinates: Coordinates
    ):
        self._state = _state(
            system, target, prior_rows, coordinates
        )  # owns what the block points to
        self._block = np.zeros(_BLOCK_WORDS)
        self.coordinates, self.size = coordinates, len(coordinates.anchor)
        self.address = int(self._block.ctypes.data)
        _describe(self.address, self._state)

    def __call__(self, points: Array) -> Array:
        """The log density at points[point, coordinate]: -inf where the model is not finite."""
        out = np.empty(len(points))
        _at_each(self.address, np.ascontiguousarray(points), out)
        return out

    def with_gradient(self, point: Array) -> tuple[float, Array]:
        gradient = np.empty(self.size)
        return _with_gradient(self.address, np.array(point), gradient), gradient

    def parameters(self, points: Array) -> Array:
        """The parameters at points[..., coordinate]."""
        flat = np.ascontiguousarray(points).reshape(-1, self.size)
        out = np.empty_like(flat)
        _parameters_of_each(self.address, flat, out)
        return out.reshape(points.shape)

    def chi2_parts(self, parameters: Array) -> tuple[float, float]:
        """The likelihood's chi2 and the priors', at one vector of parameters."""
        return _chi2_parts(self.address, np.array(parameters))


@kernel
def chi2_parts(state: _State, parameters: Array, derivatives: bool) -> tuple[float, float]:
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
def _log_density(state: _State, point: Array, derivatives: bool) -> float:
    log_jacobian = _to_parameters(state.coordinates, point, state.scratch)
    likelihood, prior = chi2_parts(state, state.scratch[0], derivatives)
    value = log_jacobian - (likelihood + prior) / 2
    return value if abs(value) < np.inf else -np.inf


@kernel
def _with_gradient(address: int, point: Array, gradient: Array) -> float:
    state = read(address)
    value = _log_density(state, point, np.True_)
    rows, scratch, size = state.system.rows, state.scratch, len(point)
    for k in range(size):
        gradient[k] = 0.0
    for p in range(size):
        products = broadcast(0.0)
        for column in range(0, rows.shape[1], DOUBLES_PER_VECTOR):
            products = multiply_add(load(rows, 0, column), load(rows, 1 + p, column), products)
        by_u = scratch[2, p] - scratch[1, p] * total(products)
        if not abs(by_u) < np.inf:
            return -np.inf
        for k in range(size):
            gradient[k] += by_u * state.coordinates.axes[p, k]
    return value


@kernel
def _at_each(address: int, points: Array, out: Array) -> None:
    state = read(address)
    for index in range(len(points)):
        out[index] = _log_density(state, points[index], np.False_)


@kernel
def _parameters_of_each(address: int, points: Array, out: Array) -> None:
    state = read(address)
    for index in range(len(points)):
        _to_parameters(state.coordinates, points[index], state.scratch)
        for p in range(out.shape[1]):
            out[index, p] = state.scratch[0, p]


@kernel
def _chi2_parts(address: int, parameters: Array) -> tuple[float, float]:
    return chi2_parts(read(address), parameters, np.False_)


def _c_log_density(size: int, point: Any, gradient: Any, value: Any, address: int) -> int:
    value[0] = _with_gradient(address, numba.carray(point, size), numba.carray(gradient, size))
    return 0 if value[0] > -np.inf else _RECOVERABLE


def _c_copy(size: int, _: int, point: Any, out: Any, _address: int) -> int:
    for index in range(size):
        out[index] = point[index]
    return 0


@cache
def c_functions() -> tuple[Any, Any]:
    """The log density and the record of a draw, with the C signatures that nutpie calls."""
    size, doubles = types.intp, types.CPointer(types.float64)
    signatures = {
        _c_log_density: types.int64(size, doubles, doubles, doubles, types.intp),
        _c_copy: types.int64(size, size, doubles, doubles, types.intp),
    }
    first, second = (cached(numba.cfunc, each, sig=sig) for each, sig in signatures.items())
    return first, second
