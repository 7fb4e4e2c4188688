"""Emit LLVM code in which each lane of a float32 vector is a separate replica.

No operation crosses lanes, so a replica's result does not depend on its neighbours. Arrays of
vectors hold what differs between replicas; arrays of floats hold what they share.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir

from pdfunc.numerics.compiler.emitter import FLOAT, INTEGER, Emitter
from pdfunc.numerics.compiler.processor import processor

_HAS_AVX512 = "+avx512f" in processor().features.split(",")
REPLICAS_PER_VECTOR = 16 if _HAS_AVX512 else 8
ACCUMULATORS = 25 if _HAS_AVX512 else 10
"""How many sums fit in registers, beside their operands."""

VECTOR = ir.VectorType(FLOAT, REPLICAS_PER_VECTOR)
# tanh(u) = u P(u^2) / Q(u^2) to 3e-8 for |u| < 9, by iterated least squares; highest power first.
_TANH_EDGE = 9.0
_TANH_P = (1.33545913e-08, 2.06090258e-05, 0.00349558441, 0.133810224, 0.999999979)
_TANH_Q = (7.7765279e-07, 0.000328562895, 0.0258769677, 0.46714338, 1)


class Matrix(NamedTuple):
    """Entry (i, j) is at pointer[i * row_stride + j * column_stride]."""

    pointer: Any
    row_stride: int
    column_stride: int = 1

    @property
    def transposed(self) -> "Matrix":
        return Matrix(self.pointer, self.column_stride, self.row_stride)


class LaneEmitter(Emitter):
    """Adds what a network's layers need: matrix products, and a fast tanh."""

    def __init__(self, builder: Any) -> None:
        super().__init__(builder, FLOAT, REPLICAS_PER_VECTOR)

    def corner(self, matrix: Matrix, row: Any, column: Any) -> Matrix:
        """The part of `matrix` that starts at this entry."""
        start = self.at(matrix.pointer, row, matrix.row_stride)
        return matrix._replace(pointer=self.at(start, column, matrix.column_stride))

    def entry(self, matrix: Matrix, row: int, column: int) -> Any:
        return self.at(matrix.pointer, row * matrix.row_stride + column * matrix.column_stride)

    def tanh(self, u: Any) -> Any:
        u = self.clip(u, -_TANH_EDGE, _TANH_EDGE)
        square = self.builder.fmul(u, u)
        above, below = (self._polynomial(each, square) for each in (_TANH_P, _TANH_Q))
        return self.builder.fdiv(self.builder.fmul(u, above), below)

    def _polynomial(self, coefficients: Sequence[float], u: Any) -> Any:
        result = self.number(coefficients[0])
        for coefficient in coefficients[1:]:
            result = self.multiply_add(result, u, self.number(coefficient))
        return result

    def product(
        self,
        target: Matrix,
        left: Matrix,
        right: Matrix,
        shape: tuple[int, int, int],
        start: Matrix | None = None,
        finish: Callable[[Any, Any], Any] | None = None,
        beside: Matrix | None = None,
    ) -> None:
        """target = finish(start + left @ right, beside), for `shape` = rows, inner, columns."""
        rows, inner, columns = shape
        height, width = _tile(rows, columns)
        for row, tall in self._tiles(rows, height):
            for column, wide in self._tiles(columns, width):
                cells = list(product(range(tall), range(wide)))
                sums = [self.number(-0.0)] * len(cells)
                if start is not None:
                    first = self.corner(start, row, column)
                    sums = [self.load(self.entry(first, *cell)) for cell in cells]
                with self.loop(inner, sums) as k:
                    a, b = self.corner(left, row, k), self.corner(right, k, column)
                    lefts = [self.load(self.entry(a, i, 0)) for i in range(tall)]
                    rights = [self.load(self.entry(b, 0, j)) for j in range(wide)]
                    for place, (i, j) in enumerate(cells):
                        sums[place] = self.multiply_add(lefts[i], rights[j], sums[place])
                out, other = (self.corner(m, row, column) for m in (target, beside or target))
                for cell, value in zip(cells, sums, strict=True):
                    result = finish(value, self.entry(other, *cell)) if finish else value
                    self.store(result, self.entry(out, *cell))

    def _tiles(self, count: int, size: int) -> Iterator[tuple[Any, int]]:
        with self.loop(count // size) as tile:
            yield (tile if isinstance(tile, int) else self.builder.mul(tile, INTEGER(size))), size
        if count % size:
            yield count - count % size, count % size


def _tile(rows: int, columns: int) -> tuple[int, int]:
    """The block of sums, held in registers, that needs the fewest loads."""
    fitting = (
        (height, width)
        for height, width in product(range(1, rows + 1)[:ACCUMULATORS], range(1, columns + 1)[:10])
        if height * width <= ACCUMULATORS
    )
    return min(fitting, key=lambda t: (-(-rows // t[0]) * columns - (-columns // t[1]) * rows, t))
