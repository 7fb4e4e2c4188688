"""Write LLVM code that acts on vectors, in single or double precision."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, partialmethod
from typing import Any

from llvmlite import ir

from pdfunc.numerics.graph.operations import ELEMENTWISE, Function, Library

FLOAT, DOUBLE, INTEGER = ir.FloatType(), ir.DoubleType(), ir.IntType(64)
_INSTRUCTIONS = ("fadd", "fsub", "fmul", "fdiv")
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the low bits
_EXP_DEGREE = 13  # the series' remainder is below 1e-17 for |r| < ln(2)/2


class Emitter:
    """Indices are Python integers or values of the code being written."""

    def __init__(self, builder: Any, element: Any, lanes: int) -> None:
        self.builder, self.element, self.lanes = builder, element, lanes
        self.vector = ir.VectorType(element, lanes)
        self.is_single = element == FLOAT

    def number(self, value: float) -> Any:
        return ir.Constant(self.vector, [float(value)] * self.lanes)

    def splat(self, scalar: Any) -> Any:
        """A vector with `scalar` in every lane."""
        empty, index = ir.Constant(ir.VectorType(scalar.type, self.lanes), None), ir.IntType(32)
        first = self.builder.insert_element(empty, scalar, index(0))
        zeros = ir.Constant(ir.VectorType(index, self.lanes), None)
        return self.builder.shuffle_vector(first, empty, zeros)

    def at(self, pointer: Any, index: Any, stride: int = 1) -> Any:
        if isinstance(index, int):
            return self.builder.gep(pointer, [INTEGER(index * stride)], inbounds=True)
        return self.builder.gep(pointer, [self.builder.mul(index, INTEGER(stride))], inbounds=True)

    def load(self, pointer: Any) -> Any:
        """A single number goes into every lane."""
        value = self.builder.load(pointer)
        return self.splat(value) if value.type == self.element else value

    def store(self, value: Any, pointer: Any) -> None:
        self.builder.store(value, pointer)

    @contextmanager
    def loop(self, count: Any, carried: list[Any] | None = None) -> Iterator[Any]:
        """Run the body for each index below `count` >= 1. It may update the list `carried`."""
        if isinstance(count, int) and count == 1:
            yield 0
            return
        builder, carried = self.builder, carried or []
        before, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index, *phis = (builder.phi(value.type) for value in (INTEGER(0), *carried))
        for phi, value in zip((index, *phis), (INTEGER(0), *carried), strict=True):
            phi.add_incoming(value, before)
        carried[:] = phis
        yield index
        following = builder.add(index, INTEGER(1))
        for phi, value in zip((index, *phis), (following, *carried), strict=True):
            phi.add_incoming(value, builder.block)
        after = builder.append_basic_block()
        limit = INTEGER(count) if isinstance(count, int) else count
        builder.cbranch(builder.icmp_signed("<", following, limit), body, after)
        builder.position_at_end(after)

    def call(self, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
        """An LLVM intrinsic, or a function of the C library."""
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        module = self.builder.module
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return self.builder.call(function, arguments, **options)

    def intrinsic(self, name: str, *arguments: Any) -> Any:
        overload = f"v{self.lanes}{self.element.intrinsic_name}"
        return self.call(f"{name}.{overload}", self.vector, *arguments)

    def multiply_add(self, left: Any, right: Any, addend: Any) -> Any:
        return self.intrinsic("llvm.fmuladd", left, right, addend)

    def clip(self, u: Any, lowest: float, highest: float) -> Any:
        """NaN stays NaN."""
        for test, edge in ((">", self.number(lowest)), ("<", self.number(highest))):
            u = self.builder.select(self.builder.fcmp_ordered(test, edge, u), edge, u)
        return u

    def apply(self, operation: str, *arguments: Any) -> Any:
        """One of the graph's elementwise operations."""
        return _Code(self).apply(operation, *(_Term(self, each) for each in arguments)).value

    def primitive(self, name: str, *arguments: Any) -> Any:
        """What an operation's `machine` names."""
        builder = self.builder
        if name in _INSTRUCTIONS:
            return getattr(builder, name)(*arguments, flags=() if self.is_single else ("contract",))
        if name.startswith("llvm."):
            return self.intrinsic(name, *arguments)
        if name == "exp" and not self.is_single:
            return self._exp(*arguments)
        result = arguments[0]
        for lane in map(INTEGER, range(self.lanes)):
            numbers = (builder.extract_element(each, lane) for each in arguments)
            value = self.call(f"{name}f" if self.is_single else name, self.element, *numbers)
            result = builder.insert_element(result, value, lane)
        return result

    def _exp(self, u: Any) -> Any:
        """2**k exp(r), with u = k ln 2 + r: the C library would take one lane at a time."""
        builder, number = self.builder, self.number
        u = self.clip(u, -746, 710)
        shifted = self.multiply_add(u, number(1 / math.log(2)), number(_ROUNDER))
        k = builder.fsub(shifted, number(_ROUNDER))
        r = self.multiply_add(k, number(-_LN2_LOW), self.multiply_add(k, number(-_LN2_HIGH), u))
        # Estrin's scheme: short dependency chains.
        terms = [number(1 / math.factorial(order)) for order in range(_EXP_DEGREE + 1)]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            left_over = terms[-1:] if len(terms) % 2 else []
            terms = [self.multiply_add(high, r, low) for low, high in pairs] + left_over
            r = builder.fmul(r, r)
        # Two factors, so that overflow and underflow come out right.
        integers = ir.VectorType(INTEGER, self.lanes)
        power = builder.sub(*(builder.bitcast(v, integers) for v in (shifted, number(_ROUNDER))))
        half, result = builder.ashr(power, integers(1)), terms[0]
        for part in (half, builder.sub(power, half)):
            bits = builder.shl(builder.add(part, integers(1023)), integers(52))
            result = builder.fmul(result, builder.bitcast(bits, self.vector))
        return result


class _Term:
    """A vector with Python's operators, for the formulas in the table of operations."""

    def __init__(self, out: Emitter, value: Any) -> None:
        self.out = out
        self.value: Any = value.value if isinstance(value, _Term) else value
        if isinstance(value, int | float):
            self.value = out.number(value)

    def _arithmetic(self, instruction: str, order: int, other: Any) -> "_Term":
        operands = (self.value, _Term(self.out, other).value)[::order]
        return _Term(self.out, self.out.primitive(instruction, *operands))

    def _compare(self, test: str, other: Any) -> Any:
        return self.out.builder.fcmp_ordered(test, self.value, _Term(self.out, other).value)

    __add__ = __radd__ = partialmethod(_arithmetic, "fadd", 1)
    __mul__ = __rmul__ = partialmethod(_arithmetic, "fmul", 1)
    __sub__, __rsub__ = (
        partialmethod(_arithmetic, "fsub", 1),
        partialmethod(_arithmetic, "fsub", -1),
    )
    __truediv__ = partialmethod(_arithmetic, "fdiv", 1)
    __rtruediv__ = partialmethod(_arithmetic, "fdiv", -1)
    __lt__, __gt__ = partialmethod(_compare, "<"), partialmethod(_compare, ">")
    __eq__: Any = partialmethod(_compare, "==")


class _Code(Library):
    def __init__(self, out: Emitter) -> None:
        self.out, self.is_single = out, out.is_single

    def own(self, name: str) -> Function | None:
        machine = ELEMENTWISE[name].machine
        return partial(self._emit, partial(self.out.primitive, machine)) if machine else None

    def where(self, condition: Any, then: Any, otherwise: Any) -> _Term:
        return self._emit(partial(self.out.builder.select, condition), then, otherwise)

    def _emit(self, write: Function, *operands: Any) -> _Term:
        return _Term(self.out, write(*(_Term(self.out, each).value for each in operands)))
