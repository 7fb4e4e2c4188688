"""Arrays laid out for vector instructions, and helpers that emit such instructions."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from pdfunc.arrays import Array

DOUBLES_PER_VECTOR = 8


def padded(size: int) -> int:
    return -(-size // DOUBLES_PER_VECTOR) * DOUBLES_PER_VECTOR


def aligned_zeros(*shape: int) -> Array:
    """Zeros that start on a cache line, where vector loads are fastest."""
    size = math.prod(shape)
    buffer = np.zeros(size + DOUBLES_PER_VECTOR)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + size].reshape(shape)


def pad_columns(matrix: Array) -> Array:
    result = aligned_zeros(len(matrix), padded(matrix.shape[1]))
    result[:, : matrix.shape[1]] = matrix
    return result


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """Emit a vector with `scalar` in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
    )


def call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    """Emit a call to an LLVM intrinsic or to a function of the C library."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments, **options)
