"""The compiled side of `native.Entry`: a function that rebuilds a kernel's arguments from words."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pdfunc.numerics.compiler.native import ENTRY_SYMBOL
from pdfunc.numerics.compiler.simd import emit_array

_WORD = ir.IntType(64)


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.Array):
        data = builder.inttoptr(next(words), context.get_data_type(kind.dtype).as_pointer())
        return emit_array(context, builder, kind, data, [next(words) for _ in range(kind.ndim)])
    if isinstance(kind, types.BaseTuple):
        items = [_rebuild(context, builder, each, words) for each in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.Float):
        return builder.bitcast(next(words), ir.DoubleType())
    return context.cast(builder, next(words), types.int64, kind)


def entry_source(kernel: Any, arguments: tuple[Any, ...]) -> str:
    """LLVM IR in which ENTRY_SYMBOL calls `kernel` on arguments of these types."""
    kind = numba.typeof(arguments)

    @intrinsic
    def read(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            block = builder.inttoptr(given[0], _WORD.as_pointer())
            words = (builder.load(builder.gep(block, [_WORD(index)])) for index in count())
            return _rebuild(context, builder, kind, words)

        return kind(types.int64), emit

    @numba.njit("void(int64)", _nrt=False)
    def entry(address: int) -> None:
        kernel(*read(address))

    (compiled,) = entry.overloads.values()
    return str(compiled.library.get_llvm_str().replace(compiled.fndesc.mangled_name, ENTRY_SYMBOL))
