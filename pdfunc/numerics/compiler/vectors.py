"""Arrays laid out for vector instructions."""

import math

import numpy as np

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


def in_strips(matrix: Array) -> Array:
    """Its columns, padded, in strips two vectors wide: a product then reads memory in order."""
    whole, strip = pad_columns(matrix), 2 * DOUBLES_PER_VECTOR
    result, strips = aligned_zeros(whole.size), whole.shape[1] // strip
    full, rest = np.split(whole, [strips * strip], axis=1)
    full = full.reshape(len(whole), strips, strip).swapaxes(0, 1)
    return np.concatenate([full.ravel(), rest.ravel()], out=result)
