"""Turn an elementwise graph into an LLVM loop over vectors.

The loop is `void name(parameters*, constants*, work*, places*, count)`. Every number that it
reads or writes lies at an offset listed in `places`, so the code depends on the graph's shape
alone: other data, of any length, reuse it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from pdfunc.numerics.compiler.emitter import DOUBLE, INTEGER, Emitter
from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR
from pdfunc.numerics.graph import ELEMENTWISE, Node, walk

_SIGNATURE = ir.FunctionType(
    ir.VoidType(), [DOUBLE.as_pointer()] * 3 + [INTEGER.as_pointer(), INTEGER]
)


def emit_loop(
    module: Any,
    name: str,
    stores: Sequence[tuple[Node, int]],
    count: int,
    locate: Callable[[Node], int],
) -> list[int]:
    """Add a loop that writes each node to its offset in `work`, and return the loop's `places`.

    `locate` gives the offset of a leaf: in `work` if a step computes it, else in `constants`.
    """
    function = ir.Function(module, _SIGNATURE, name)
    parameters, constants, work, table, length = function.args
    for pointer in function.args[:4]:
        pointer.add_attribute("noalias")
    builder = ir.IRBuilder(function.append_basic_block())
    lanes = DOUBLES_PER_VECTOR if count >= DOUBLES_PER_VECTOR else 1
    out = Emitter(builder, DOUBLE, lanes)
    places: list[int] = []
    values: dict[Node, Any] = {}

    def address(buffer: Any, offset: int, index: Any) -> Any:
        places.append(offset)
        start = builder.load(builder.gep(table, [INTEGER(len(places) - 1)]))
        return builder.gep(builder.gep(buffer, [index]), [start])

    def as_vector(pointer: Any) -> Any:
        return builder.bitcast(pointer, out.vector.as_pointer())

    def compute(node: Node, index: Any) -> Any:
        if node.operation in ELEMENTWISE:
            return out.apply(node.operation, *(values[argument] for argument in node.arguments))
        if node.operation == "parameter":
            pointer = builder.gep(parameters, [INTEGER(node.payload)])
        else:
            is_given = node.operation in ("constant", "placeholder")
            pointer = address(constants if is_given else work, locate(node), index)
        return out.load(pointer) if node.size == 1 else builder.load(as_vector(pointer), align=8)

    for node in walk([node for node, _ in stores], elementwise_only=True):
        if node.size == 1:
            values[node] = compute(node, INTEGER(0))
    last_start = builder.sub(length, INTEGER(lanes))
    with out.loop(builder.udiv(builder.add(length, INTEGER(lanes - 1)), INTEGER(lanes))) as turn:
        # The last vector overlaps the one before, so nothing is touched past the end.
        start = builder.mul(turn, INTEGER(lanes))
        index = builder.select(builder.icmp_signed("<", start, last_start), start, last_start)
        for output, offset in stores:
            for node in walk([output], elementwise_only=True):
                if node not in values:
                    values[node] = compute(node, index)
            builder.store(values[output], as_vector(address(work, offset, index)), align=8)
    builder.ret_void()
    return places
