"""Explicit vectors of eight doubles for numba kernels, so that speed needs no `fastmath`.

The arrays given to `load` and `store` must be contiguous along their last axis.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from pdfunc.numerics.compiler.emitter import DOUBLE, Emitter
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR

_emitter = partial(Emitter, element=DOUBLE, lanes=DOUBLES_PER_VECTOR)
_VECTOR = ir.VectorType(DOUBLE, DOUBLES_PER_VECTOR)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="pdfunc.Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, _VECTOR)


_vector = _VectorType()


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row_start = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
    row = cgutils.pointer_add(builder, array.data, row_start)
    return builder.bitcast(builder.gep(row, [arguments[2]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _vector(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=8)

    return types.none(matrix, types.intp, types.intp, _vector), emit


@intrinsic
def store_before(_: Any, matrix: Any, row: Any, column: Any, value: Any, end: Any) -> Any:
    """`store`, leaving the columns from `end` on as they are."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        room = _emitter(builder).splat(builder.sub(arguments[4], arguments[2]))
        inside = builder.icmp_signed(
            "<", ir.Constant(room.type, list(range(DOUBLES_PER_VECTOR))), room
        )
        blend = builder.select(inside, arguments[3], builder.load(pointer, align=8))
        builder.store(blend, pointer, align=8)

    return types.none(matrix, types.intp, types.intp, _vector, types.intp), emit


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    return _vector(types.float64), lambda _c, builder, _s, v: _emitter(builder).splat(*v)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emitter(builder).multiply_add(*arguments)

    return _vector(_vector, _vector, _vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{DOUBLES_PER_VECTOR}f64"
        return _emitter(builder).call(name, DOUBLE, DOUBLE(-0.0), *arguments, fastmath=("reassoc",))

    return types.float64(_vector), emit


def _define_operator(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _vector(left, right), lambda _c, builder, _s, v: getattr(builder, instruction)(*v)

    @overload(function, strict=False)
    def _(left: Any, right: Any) -> Any:
        if left == right == _vector:
            return lambda left, right: apply(left, right)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@intrinsic
def call_address(_: Any, address: Any, a: Any, b: Any, c: Any, d: Any, count: Any) -> Any:
    """Call `void f(a*, b*, c*, d*, count)` at `address`, passing the data of four arrays."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = [
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[1:5], arguments[1:5], strict=True)
        ] + [arguments[5]]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), values)

    return types.none(types.int64, a, b, c, d, types.int64), emit


@intrinsic
def as_matrix(_: Any, flat: Any, rows: Any, columns: Any) -> Any:
    """The start of a flat array of doubles as a matrix, without the checks of `reshape`."""
    matrix = flat.copy(ndim=2, layout="C")

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(flat)(context, builder, arguments[0]).data
        array, size = context.make_array(matrix)(context, builder), arguments[2].type(8)
        strides = [builder.mul(arguments[2], size), size]
        context.populate_array(
            array, data=data, shape=arguments[1:], strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return matrix(flat, types.intp, types.intp), emit
