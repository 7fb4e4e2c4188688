"""Compile a graph to a tape: generated loops for its elementwise parts, joined by linear maps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.callbacks import Call, callback_address, raise_failure
from pdfunc.numerics.compiler.codegen import emit_loop
from pdfunc.numerics.compiler.machine_code import load_module
from pdfunc.numerics.compiler.reuse import Reused
from pdfunc.numerics.compiler.tape import CLEAR, DENSE, LOOP, SPARSE, Step, Tape
from pdfunc.numerics.compiler.tape_kernels import run_each
from pdfunc.numerics.compiler.vectors import (
    DOUBLES_PER_VECTOR,
    aligned_zeros,
    in_strips,
    pad_columns,
    padded,
)
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.derivatives import partial_derivatives

_STEPS = ("linear", "call")
_STORED = (*_STEPS, "concatenate")  # these live in `work`; elementwise nodes live in registers
_CALLBACK = -1  # in place of a loop's number
_LIGHT = 2**17  # operations


class _Layout:
    """Gives each stored node its columns of `work`, and groups the loops that fill them."""

    def __init__(self, output: Node) -> None:
        self.depth: dict[Node, int] = {}
        for node in graph.walk([output]):
            below = max((self.depth[argument] for argument in node.arguments), default=0)
            self.depth[node] = below + (node.operation in _STORED)
        self.columns: dict[Node, int] = {}
        self.loops: dict[tuple[int, int], list[tuple[Node, int]]] = defaultdict(list)
        self.width = 0
        self.reserve(output)
        self.width += DOUBLES_PER_VECTOR  # a dense product reads to the end of its last vector

    def reserve(self, node: Node) -> None:
        if node not in self.columns:
            start, self.width = self.width, self.width + padded(node.size)
            self.place(node, start)

    def place(self, node: Node, start: int) -> None:
        is_new = node not in self.columns
        self.columns.setdefault(node, start)
        if is_new and node.operation == "concatenate":
            for part in node.arguments:
                self.place(part, start)
                start += part.size
        elif is_new and node.operation in _STEPS:
            for argument in node.arguments:
                self.reserve(argument)
        else:
            for leaf in graph.walk([node], elementwise_only=True):
                if leaf.operation in _STORED:
                    self.reserve(leaf)
            self.loops[self.depth[node], node.size].append((node, start))


class _Assembler:
    """Writes the steps of a layout, for values alone and for values with derivatives."""

    def __init__(self, layout: _Layout) -> None:
        self.layout = layout
        self.module = ir.Module()
        self.calls: list[Call] = []
        self.integers: list[int] = []
        self.constants: list[Array] = [np.zeros(DOUBLES_PER_VECTOR)]
        self.constant_offsets: dict[Any, int] = {}
        self.constant_count = DOUBLES_PER_VECTOR

    def steps(self, derivatives: bool) -> list[Step]:
        layout = self.layout
        jobs = [
            ((layout.depth[node], 0), partial(getattr(self, node.operation), node))
            for node in layout.columns
            if node.operation in _STEPS
        ] + [
            ((depth, count), partial(self.loop, outputs, count))
            for (depth, count), outputs in layout.loops.items()
        ]
        jobs.sort(key=lambda job: job[0])
        return [step for _, job in jobs for step in job(derivatives)]

    def keep_integers(self, *groups: Any) -> int:
        offset = len(self.integers)
        for group in groups:
            self.integers.extend(np.asarray(group, dtype=int).tolist())
        return offset

    def keep_constants(self, key: Any, values: Array) -> int:
        if key not in self.constant_offsets:
            self.constant_offsets[key] = self.constant_count
            self.constants.append(pad_columns(values.reshape(1, -1))[0])
            self.constant_count += len(self.constants[-1])
        return self.constant_offsets[key]

    def locate(self, leaf: Node) -> int:
        if leaf.operation == "placeholder":
            return self.keep_constants((leaf.digest, 0), np.zeros(leaf.size))
        if leaf.is_constant:
            return self.keep_constants(leaf, leaf.payload)
        return int(leaf.payload) if leaf.operation == "derivative" else self.layout.columns[leaf]

    def offset(self, column: int, parameter: int) -> int:
        return (1 + parameter) * self.layout.width + column

    def derivative_stores(self, output: Node, column: int) -> list[tuple[Node, int]]:
        """The chain rule, from the derivatives that earlier steps left in `work`."""
        totals = dict.fromkeys(sorted(output.parameters), graph.ZERO)
        for leaf, slope in partial_derivatives(output).items():
            for parameter in leaf.parameters & output.parameters:
                inner = graph.ONE
                if leaf.operation in _STORED:
                    place = self.offset(self.layout.columns[leaf], parameter)
                    inner = Node("derivative", (), place, leaf.size)
                totals[parameter] = totals[parameter] + slope * inner
        return [(total, self.offset(column, parameter)) for parameter, total in totals.items()]

    def loop(self, outputs: list[tuple[Node, int]], count: int, derivatives: bool) -> list[Step]:
        stores = list(outputs)
        for output, column in outputs if derivatives else ():
            stores += self.derivative_stores(output, column)
        number = len(self.module.globals)
        places = emit_loop(self.module, f"loop{number}", stores, count, self.locate)
        return [Step(LOOP, count, self.keep_integers(places), address=number)]

    def call(self, node: Node, derivatives: bool) -> list[Step]:
        source, target = (
            slice(self.layout.columns[each], self.layout.columns[each] + each.size)
            for each in (*node.arguments, node)
        )
        rows = np.array([1 + p for p in sorted(node.parameters) if derivatives], int)
        self.calls.append(Call(node.payload, source, target, rows))
        return [Step(LOOP, len(self.calls) - 1, 0, address=_CALLBACK)]

    def linear(self, node: Node, derivatives: bool) -> list[Step]:
        def rows_of(operand: Node) -> list[int]:
            return [0, *(1 + p for p in sorted(operand.parameters) if derivatives)]

        target = self.layout.columns[node]
        rows = rows_of(node)
        steps = [Step(CLEAR, node.size, self.keep_integers(rows), len(rows), target)]
        for term, (matrix, argument) in enumerate(zip(node.payload, node.arguments, strict=True)):
            rows = rows_of(argument)
            if isinstance(matrix, np.ndarray):
                kind, entries = DENSE, in_strips(matrix.T)
                integers = self.keep_integers(rows)
            else:
                kind, entries = SPARSE, matrix.data
                integers = self.keep_integers(rows, matrix.indptr, matrix.indices)
            source, offset = (
                self.layout.columns[argument],
                self.keep_constants((node.digest, term), entries),
            )
            steps.append(
                Step(kind, node.size, integers, len(rows), target, source, argument.size, offset)
            )
        return steps


class Program:
    """A graph as a fast function of `parameter_count` parameters. It can be pickled."""

    def __init__(self, output: Node, parameter_count: int, *, derivatives: bool = True) -> None:
        self.size, self.parameter_count = output.size, parameter_count
        layout = _Layout(output)
        assembler = _Assembler(layout)
        values = assembler.steps(derivatives=False)
        self._steps = np.array([values, assembler.steps(True) if derivatives else values])
        self._integers = np.array(assembler.integers, dtype=np.int64)
        self._constants = aligned_zeros(assembler.constant_count)
        np.concatenate(assembler.constants, out=self._constants)
        self._work_shape = (1 + parameter_count * derivatives, layout.width)
        self._source = str(assembler.module)
        self._replaceable = {
            key: offset for key, offset in assembler.constant_offsets.items() if type(key) is tuple
        }
        self.operations = int(self._work_shape[0] * layout.width + assembler.constant_count)
        """A rough count, for planning."""
        self._calls = assembler.calls
        self.black_boxes = tuple(dict.fromkeys(each.function for each in self._calls))
        self.noise = max([np.finfo(float).eps, *(each.noise for each in self.black_boxes)])
        """The relative rounding of its values."""
        self.is_light = self.operations < _LIGHT and not self._calls
        """Whether its workspace is worth keeping. That of a black box would keep its failure."""
        self._tape = Reused[Tape]()

    def with_matrices(self, node: Node, matrices: Sequence[Array]) -> "Program":
        """A copy in which a dense linear node has other matrices of the same shapes."""
        return self._with_constants(
            {(node.digest, term): in_strips(each.T) for term, each in enumerate(matrices)}
        )

    def with_inputs(self, inputs: Mapping[Node, Array]) -> "Program":
        """A copy in which the graph's placeholders have these values."""
        return self._with_constants({(node.digest, 0): values for node, values in inputs.items()})

    def _with_constants(self, changes: Mapping[tuple[bytes, int], Array]) -> "Program":
        program = copy(self)
        program._tape = Reused()
        program._constants = pad_columns(self._constants[None])[0]
        for key, entries in changes.items():
            program._constants[self._replaceable[key] :][: len(entries)] = entries
        return program

    def tape(self, *, precise: bool = False) -> Tape:
        """The program for compiled callers, with a workspace of its own.

        They must call `raise_failure` afterwards. `precise` is passed on to the black boxes.
        """
        engine, steps = load_module(self._source), self._steps.copy()
        work = aligned_zeros(*self._work_shape)
        callback = callback_address(self._calls, work, precise) if self._calls else 0
        for step in steps.reshape(-1, steps.shape[-1]):
            if step[-1] == _CALLBACK:
                step[-1] = callback
            elif step[0] == LOOP:
                step[-1] = engine.get_function_address(f"loop{step[-1]}")
        return Tape(steps, self._integers, self._constants, work)

    def __call__(self, members: Array) -> Array:
        """values[member, entry] for parameters[member, parameter]."""
        return self._evaluate(members, rows=1)[:, 0]

    def with_derivatives(self, members: Array) -> Array:
        """[member, 0] holds the values, and [member, 1 + p] their derivatives by parameter p."""
        return self._evaluate(members, rows=self._work_shape[0])

    def _evaluate(self, members: Array, rows: int) -> Array:
        members = np.array(members, dtype=float, order="C")
        if members.shape[1:] != (self.parameter_count,):
            raise ValueError(f"expected [member, {self.parameter_count}], got {members.shape}")
        out = np.empty((len(members), rows, self.size))
        tape = self._tape.get(partial(self.tape, precise=True), self.is_light)
        run_each(tape, members, out)
        raise_failure(tape)
        return out
