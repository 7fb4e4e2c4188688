"""The density as C functions, for a sampler that calls them without entering Python.

C passes one pointer, so the density's state is copied to a block of memory and read back there.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.jit import cached, kernel
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener
from pdfunc.numerics.sampling.density import Coordinates, Density, State, with_gradient

_BLOCK_WORDS = 512
_RECOVERABLE = 1  # nutpie counts a positive status as a divergence, and carries on


def user_data(density: Density) -> Array:
    """The functions' last argument points at this. It is valid while `density` lives."""
    block = np.zeros(_BLOCK_WORDS)
    _describe(block.ctypes.data, density.state)
    return block


@cache
def c_functions() -> tuple[Any, Any]:
    """The log density and the record of a draw, with the C signatures that nutpie calls."""
    size, doubles = types.intp, types.CPointer(types.float64)
    return (
        cached(numba.cfunc, _log_density, sig=types.int64(size, doubles, doubles, doubles, size)),
        cached(numba.cfunc, _record, sig=types.int64(size, size, doubles, doubles, size)),
    )


def _log_density(size: int, point: Any, gradient: Any, value: Any, address: int) -> int:
    state = _read(address)
    value[0] = with_gradient(state, numba.carray(point, size), numba.carray(gradient, size))
    return 0 if value[0] > -np.inf else _RECOVERABLE


def _record(size: int, _: int, point: Any, out: Any, _address: int) -> int:
    for index in range(size):
        out[index] = point[index]
    return 0


@cache
def _state_type() -> Any:
    one = np.ones(1)
    system = WhitenedTape.of(Program(graph.parameter(0), 1), Whitener.of(one))
    coordinates = Coordinates(one, one, one, one, one[None])
    return numba.typeof(Density(system, one, np.arange(1), coordinates).state)


@intrinsic
def _write(_: Any, address: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = arguments[1].type
        assert context.get_abi_sizeof(kind) <= 8 * _BLOCK_WORDS
        builder.store(arguments[1], builder.inttoptr(arguments[0], kind.as_pointer()), align=8)

    return types.none(types.intp, _state_type()), emit


@intrinsic
def _read(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.inttoptr(arguments[0], kind.as_pointer()), align=8)

    return _state_type()(types.intp), emit


@kernel
def _describe(address: int, state: State) -> None:
    _write(address, state)
