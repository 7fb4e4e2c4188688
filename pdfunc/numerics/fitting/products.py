"""Matrix products too small for BLAS to pay off. Row lengths are multiples of DOUBLES_PER_VECTOR.

Blocks at an edge repeat their last row or column, which needs no second code path.
"""

from typing import Any

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel, kernel_part
from pdfunc.numerics.compiler.simd import (
    as_matrix,
    broadcast,
    load,
    multiply_add,
    store,
    store_before,
    total,
)
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR

_BLOCKS_PER_TILE = 64  # long rows are taken in pieces that stay in the processor's cache


@kernel
def row_products(left: Array, rows: int, right: Array, out: Array, lower_only: bool) -> None:
    """out[i, j] = left[i] . right[j] for i < rows; `lower_only` may skip j > i."""
    last, blocks = len(right) - 1, right.shape[1] // DOUBLES_PER_VECTOR
    for tile in range(0, blocks, _BLOCKS_PER_TILE):
        for i0 in range(0, rows, 2):
            i1 = min(i0 + 1, rows - 1)
            for j0 in range(0, i1 + 1 if lower_only else last + 1, 4):
                j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
                s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = broadcast(0.0)
                if tile:  # an eighth of the sum so far in each lane
                    s00, s10 = (
                        broadcast(out[i0, j0] / DOUBLES_PER_VECTOR),
                        broadcast(out[i1, j0] / DOUBLES_PER_VECTOR),
                    )
                    s01, s11 = (
                        broadcast(out[i0, j1] / DOUBLES_PER_VECTOR),
                        broadcast(out[i1, j1] / DOUBLES_PER_VECTOR),
                    )
                    s02, s12 = (
                        broadcast(out[i0, j2] / DOUBLES_PER_VECTOR),
                        broadcast(out[i1, j2] / DOUBLES_PER_VECTOR),
                    )
                    s03, s13 = (
                        broadcast(out[i0, j3] / DOUBLES_PER_VECTOR),
                        broadcast(out[i1, j3] / DOUBLES_PER_VECTOR),
                    )
                for block in range(tile, min(tile + _BLOCKS_PER_TILE, blocks)):
                    k = block * DOUBLES_PER_VECTOR
                    a0, a1 = load(left, i0, k), load(left, i1, k)
                    b0, b1 = load(right, j0, k), load(right, j1, k)
                    b2, b3 = load(right, j2, k), load(right, j3, k)
                    s00, s10 = multiply_add(a0, b0, s00), multiply_add(a1, b0, s10)
                    s01, s11 = multiply_add(a0, b1, s01), multiply_add(a1, b1, s11)
                    s02, s12 = multiply_add(a0, b2, s02), multiply_add(a1, b2, s12)
                    s03, s13 = multiply_add(a0, b3, s03), multiply_add(a1, b3, s13)
                out[i0, j0], out[i1, j0] = total(s00), total(s10)
                out[i0, j1], out[i1, j1] = total(s01), total(s11)
                out[i0, j2], out[i1, j2] = total(s02), total(s12)
                out[i0, j3], out[i1, j3] = total(s03), total(s13)


@kernel
def add_product(
    out: Array,
    out_start: int,
    end: int,
    left: Array,
    left_start: int,
    inner: int,
    strips: Array,
    rows: Array,
) -> None:
    """out[rows, out_start:end] += left[rows, left_start:][:inner] @ a matrix `in_strips`.

    The matrix's padding is never stored: 0 x NaN would spoil the columns after `end` for good.
    """
    last = len(rows) - 1
    for o0 in range(out_start, end, 2 * DOUBLES_PER_VECTOR):
        second = DOUBLES_PER_VECTOR * (end - o0 > DOUBLES_PER_VECTOR)
        o1 = o0 + second
        right = as_matrix(strips[(o0 - out_start) * inner :], inner, DOUBLES_PER_VECTOR + second)
        if not last:
            first, other = _vector_product(left[rows[0], left_start:], right, second)
            first, other = first + load(out, rows[0], o0), other + load(out, rows[0], o1)
            store_before(out, rows[0], o0, first, end)
            store_before(out, rows[0], o1, other, end)
            continue
        for top in range(0, last + 1, 4):
            i0, i1 = rows[top], rows[min(top + 1, last)]
            i2, i3 = rows[min(top + 2, last)], rows[min(top + 3, last)]
            l0, l1 = left[i0, left_start:], left[i1, left_start:]
            l2, l3 = left[i2, left_start:], left[i3, left_start:]
            s00, s01 = load(out, i0, o0), load(out, i0, o1)
            s10, s11 = load(out, i1, o0), load(out, i1, o1)
            s20, s21 = load(out, i2, o0), load(out, i2, o1)
            s30, s31 = load(out, i3, o0), load(out, i3, o1)
            for k in range(inner):
                b0, b1 = load(right, k, 0), load(right, k, second)
                a0, a1 = broadcast(l0[k]), broadcast(l1[k])
                a2, a3 = broadcast(l2[k]), broadcast(l3[k])
                s00, s01 = multiply_add(a0, b0, s00), multiply_add(a0, b1, s01)
                s10, s11 = multiply_add(a1, b0, s10), multiply_add(a1, b1, s11)
                s20, s21 = multiply_add(a2, b0, s20), multiply_add(a2, b1, s21)
                s30, s31 = multiply_add(a3, b0, s30), multiply_add(a3, b1, s31)
            store_before(out, i0, o0, s00, end)
            store_before(out, i0, o1, s01, end)
            store_before(out, i1, o0, s10, end)
            store_before(out, i1, o1, s11, end)
            store_before(out, i2, o0, s20, end)
            store_before(out, i2, o1, s21, end)
            store_before(out, i3, o0, s30, end)
            store_before(out, i3, o1, s31, end)


@kernel_part
def _vector_product(left: Array, strip: Array, second: int) -> tuple[Any, Any]:
    """left @ strip as two vectors. Even and odd rows have their own sums, which wait less."""
    even0 = even1 = odd0 = odd1 = broadcast(0.0)
    for pair in range(len(strip) // 2):
        k = 2 * pair
        a, b = broadcast(left[k]), broadcast(left[k + 1])
        even0 = multiply_add(a, load(strip, k, 0), even0)
        even1 = multiply_add(a, load(strip, k, second), even1)
        odd0 = multiply_add(b, load(strip, k + 1, 0), odd0)
        odd1 = multiply_add(b, load(strip, k + 1, second), odd1)
    if len(strip) % 2:
        k = len(strip) - 1
        even0 = multiply_add(broadcast(left[k]), load(strip, k, 0), even0)
        even1 = multiply_add(broadcast(left[k]), load(strip, k, second), even1)
    return even0 + odd0, even1 + odd1


@kernel
def scale_columns(source: Array, rows: int, factors: Array, factor_row: int, out: Array) -> None:
    """out[:rows] = source[:rows] * factors[factor_row], over the width of `out`."""
    for row in range(rows):
        for block in range(out.shape[1] // DOUBLES_PER_VECTOR):
            k = block * DOUBLES_PER_VECTOR
            store(out, row, k, load(source, row, k) * load(factors, factor_row, k))
