"""Turn an elementwise graph into an LLVM loop over vectors.

The loop is `void name(parameters*, constants*, work*, places*, count)`. Every number that it
reads or writes lies at an offset listed in `places`, so the code depends on the graph's shape
alone: other data, of any length, reuse it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from pdfunc.numerics.compiler.vectors import DOUBLES_PER_VECTOR, call, splat
from pdfunc.numerics.graph import ELEMENTWISE, LOG_OF_ZERO, Node, walk

_DOUBLE, _INTEGER = ir.DoubleType(), ir.IntType(64)
_SIGNATURE = ir.FunctionType(
    ir.VoidType(), [_DOUBLE.as_pointer()] * 3 + [_INTEGER.as_pointer(), _INTEGER]
)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_EXP_DEGREE = 13  # the series' remainder is below 1e-17 for |r| < ln(2)/2


class _VectorMath:
    """Emits the elementwise operations on vectors of `lanes` doubles."""

    def __init__(self, builder: Any, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.doubles = ir.VectorType(_DOUBLE, lanes)
        self.integers = ir.VectorType(_INTEGER, lanes)

    def number(self, value: float) -> Any:
        return ir.Constant(self.doubles, [float(value)] * self.lanes)

    def integer(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * self.lanes)

    def intrinsic(self, name: str, *arguments: Any) -> Any:
        return call(self.builder, f"llvm.{name}.v{self.lanes}f64", self.doubles, *arguments)

    def replace_where(self, u: Any, test: str, edge: float, value: float, otherwise: Any) -> Any:
        holds = self.builder.fcmp_ordered(test, u, self.number(edge))
        return self.builder.select(holds, self.number(value), otherwise)

    def emit(self, operation: str, u: Any, v: Any = None) -> Any:
        builder = self.builder
        if operation in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[operation])(u, v, flags=("contract",))
        match operation:
            case "exp":
                return self.exp(u)
            case "sqrt":
                return self.intrinsic("sqrt", u)
            case "abs":
                return self.intrinsic("fabs", u)
            case "sign":
                return self.intrinsic("copysign", self.number(1), u)
            case "log_of_base":
                return self.replace_where(u, "==", 0, LOG_OF_ZERO, self.emit("log", u))
            case "inverse_or_zero":
                return self.replace_where(u, "==", 0, 0, builder.fdiv(self.number(1), u))
        result = u
        for lane in map(_INTEGER, range(self.lanes)):
            value = call(builder, operation, _DOUBLE, builder.extract_element(u, lane))
            result = builder.insert_element(result, value, lane)
        return result

    def exp(self, u: Any) -> Any:
        """2**k exp(r), with u = k ln 2 + r: the C library would take one lane at a time."""
        builder, number = self.builder, self.number
        u = self.replace_where(u, "<", -746, -746, u)
        u = self.replace_where(u, ">", 710, 710, u)
        shifted = self.intrinsic("fmuladd", u, number(1 / math.log(2)), number(_ROUNDER))
        k = builder.fsub(shifted, number(_ROUNDER))
        r = self.intrinsic("fmuladd", k, number(-_LN2_HIGH), u)
        r = self.intrinsic("fmuladd", k, number(-_LN2_LOW), r)
        # Estrin's scheme: short dependency chains.
        terms = [number(1 / math.factorial(order)) for order in range(_EXP_DEGREE + 1)]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            left_over = terms[-1:] if len(terms) % 2 else []
            terms = [self.intrinsic("fmuladd", high, r, low) for low, high in pairs] + left_over
            r = builder.fmul(r, r)
        # Two factors, so that overflow and underflow come out right.
        power = builder.sub(
            builder.bitcast(shifted, self.integers),
            builder.bitcast(number(_ROUNDER), self.integers),
        )
        half = builder.ashr(power, self.integer(1))
        result = terms[0]
        for part in (half, builder.sub(power, half)):
            bits = builder.shl(builder.add(part, self.integer(1023)), self.integer(52))
            result = builder.fmul(result, builder.bitcast(bits, self.doubles))
        return result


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
    entry, body, end = (function.append_basic_block() for _ in range(3))
    builder = ir.IRBuilder(entry)
    lanes = DOUBLES_PER_VECTOR if count >= DOUBLES_PER_VECTOR else 1
    vector = _VectorMath(builder, lanes)
    places: list[int] = []
    values: dict[Node, Any] = {}

    def address(buffer: Any, offset: int, index: Any) -> Any:
        places.append(offset)
        start = builder.load(builder.gep(table, [_INTEGER(len(places) - 1)]))
        return builder.gep(builder.gep(buffer, [index]), [start])

    def as_vector(pointer: Any) -> Any:
        return builder.bitcast(pointer, vector.doubles.as_pointer())

    def compute(node: Node, index: Any) -> Any:
        if node.operation in ELEMENTWISE:
            return vector.emit(node.operation, *(values[argument] for argument in node.arguments))
        if node.operation == "parameter":
            pointer = builder.gep(parameters, [_INTEGER(node.payload)])
        else:
            is_given = node.operation in ("constant", "placeholder")
            pointer = address(constants if is_given else work, locate(node), index)
        if node.size == 1:
            return splat(builder, builder.load(pointer), lanes)
        return builder.load(as_vector(pointer), align=8)

    for node in walk([node for node, _ in stores], elementwise_only=True):
        if node.size == 1:
            values[node] = compute(node, _INTEGER(0))
    last_start = builder.sub(length, _INTEGER(lanes))
    builder.branch(body)

    builder.position_at_end(body)
    position = builder.phi(_INTEGER)
    # The last vector overlaps the one before, so nothing is touched past the end.
    index = builder.select(builder.icmp_signed("<", position, last_start), position, last_start)
    for output, offset in stores:
        for node in walk([output], elementwise_only=True):
            if node not in values:
                values[node] = compute(node, index)
        builder.store(values[output], as_vector(address(work, offset, index)), align=8)
    following = builder.add(position, _INTEGER(lanes))
    position.add_incoming(_INTEGER(0), entry)
    position.add_incoming(following, body)
    builder.cbranch(builder.icmp_signed("<", following, length), body, end)
    ir.IRBuilder(end).ret_void()
    return places
