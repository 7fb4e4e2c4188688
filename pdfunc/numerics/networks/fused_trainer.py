"""The fused trainer: every epoch of a vector of replicas in one call to generated code."""

import ctypes
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.emitter import FLOAT, INTEGER
from pdfunc.numerics.compiler.machine_code import load_module
from pdfunc.numerics.compiler.vectors import aligned_zeros
from pdfunc.numerics.graph.algebra import gradients
from pdfunc.numerics.networks.lane_graph import Buffers, Dense, Layout, Map, Sparse
from pdfunc.numerics.networks.lanes import REPLICAS_PER_VECTOR, VECTOR, LaneEmitter, Matrix
from pdfunc.numerics.networks.perceptron import (
    ADAM_DECAYS,
    ADAM_EPSILON,
    Architecture,
    Batch,
    Job,
    Trained,
)

_CHUNK = 10  # nodes that go through all layers together, and so stay in the first cache
_SMALLEST = 1e-25  # smaller numbers become 0: arithmetic on denormals is slow


class _Plan(NamedTuple):
    """All that the code depends on. Its integers are places in the buffers."""

    architecture: Architecture
    chunks: int
    inputs: int
    weights: int
    """Followed by their gradient, Adam's two moments, and the best weights."""
    layers: tuple[int, ...]
    """Each layer's values [node, unit]. Hidden layers have a last unit that is always 1."""
    slopes: tuple[int, ...]
    """The loss's derivatives by them: of one chunk for hidden layers, of all for the output."""
    losses: int
    steps: tuple[Map | Dense | Sparse, ...]


class FusedTrainer:
    def __init__(self, job: Job) -> None:
        self.job, self.layout = job, Layout()
        self.given: dict[str, int] = {}
        self.plan = self._lay_out()
        self.constants = _single(np.concatenate(self.layout.constants))
        self.indices = np.concatenate(self.layout.indices).astype(np.int64)
        # Adam's corrections for its moments starting at zero, moved into the rate and epsilon.
        first, second = 1 - np.array(ADAM_DECAYS)[:, None] ** np.arange(1, len(job.rates) + 2)
        rates = np.append(job.rates, 0) * np.sqrt(second) / first
        self.schedule = _single(np.column_stack([rates, ADAM_EPSILON * np.sqrt(second)]))

    def _lay_out(self) -> _Plan:
        job, layout, architecture = self.job, self.layout, self.job.architecture
        chunks = -(-len(job.inputs) // _CHUNK)
        nodes, (*hidden, outputs) = chunks * _CHUNK, architecture.sizes[1:]
        inputs = np.ones((nodes, job.inputs.shape[1] + 1))
        inputs[: len(job.inputs), :-1] = job.inputs
        weights = layout.reserve(5 * architecture.size)
        layers = [layout.reserve(nodes * width) for width in (*(w + 1 for w in hidden), outputs)]
        slopes = [*(layout.reserve(_CHUNK * w) for w in hidden), layout.reserve(nodes * outputs)]

        def given(name: str, size: int, place: int | None = None) -> graph.Node:
            node = graph.placeholder(name, size)
            self.given[name] = layout.places[node] = (
                layout.reserve(size) if place is None else place
            )
            return node

        size, extras = len(job.inputs) * outputs, weights + architecture.network_size
        given("extras", architecture.extras, extras)
        factors = given("factors", size)
        scaled = given("network", size, layers[-1]) * factors
        rows = graph.substitute(job.rows, {graph.placeholder("outputs", size): scaled})
        residuals = rows - given("targets", rows.size)
        masks = [given(name, rows.size) for name in ("training", "validation")]
        losses = layout.reserve(2)
        for place, mask in enumerate(masks, losses):
            squares = mask * residuals * residuals
            layout.compute(graph.linear([(np.ones((1, rows.size)), squares)]), place)
        found = gradients(rows, masks[0] * residuals * 2)
        layout.compute(found["network"], slopes[-1])
        if architecture.extras:
            layout.compute(found["extras"], extras + architecture.size)
        places = layout.keep(inputs), weights, tuple(layers), tuple(slopes), losses
        return _Plan(architecture, chunks, *places, tuple(layout.steps))

    def __call__(self, batch: Batch) -> Trained:
        plan, count, epochs = self.plan, len(batch.weights), len(self.schedule)
        size = plan.architecture.size
        function = _compile(plan)
        work, history = _vectors(self.layout.size), _vectors(2 * epochs)
        for place, width in zip(plan.layers, plan.architecture.sizes[1:-1], strict=False):
            work[place + width :: width + 1][: plan.chunks * _CHUNK] = 1
        buffers = work, self.constants, self.indices, self.schedule, history
        places = self.given | {"weights": plan.weights}
        result = Trained(np.empty((count, size)), np.empty((count, 2, epochs), np.float32))
        for start in range(0, count, REPLICAS_PER_VECTOR):
            lanes = np.minimum(np.arange(start, start + REPLICAS_PER_VECTOR), count - 1)
            work[plan.weights : plan.weights + 5 * size] = 0
            for name, values in batch._asdict().items():
                work[places[name] :][: values.shape[1]] = _single(values[lanes].T)
            function(*(buffer.ctypes.data for buffer in buffers), epochs)
            used = slice(count - start)
            result.weights[start : start + REPLICAS_PER_VECTOR] = work[plan.weights + 4 * size :][
                :size
            ].T[used]
            result.losses[start : start + REPLICAS_PER_VECTOR] = history.reshape(
                epochs, 2, REPLICAS_PER_VECTOR
            ).T[used]
        return result


def _single(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.where(np.abs(values) < _SMALLEST, 0, values).astype(np.float32, order="C")


def _vectors(count: int) -> Array:
    return aligned_zeros(count, REPLICAS_PER_VECTOR // 2).view(np.float32)


@cache
def _compile(plan: _Plan) -> Any:
    module = ir.Module()
    pointers = [kind.as_pointer() for kind in (VECTOR, FLOAT, INTEGER, FLOAT, VECTOR)]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [*pointers, INTEGER]), "train")
    *arrays, schedule, history, epochs = function.args
    out, buffers = LaneEmitter(ir.IRBuilder(function.append_basic_block())), Buffers(*arrays)
    writer = _EpochWriter(out, buffers, plan)
    lowest = [out.number(np.inf)]
    with out.loop(epochs, lowest) as epoch:
        with out.loop(plan.chunks) as chunk:
            writer.forward(chunk)
        for step in plan.steps:
            step.emit(out, buffers)
        with out.loop(plan.chunks) as chunk:
            writer.backward(chunk)
        for which in range(2):
            loss = out.load(out.at(buffers.work, plan.losses + which))
            out.store(loss, out.at(out.at(history, epoch, 2), which))
        is_best = out.builder.fcmp_ordered("<", loss, lowest[0])
        lowest[0] = out.builder.select(is_best, loss, lowest[0])
        writer.update(is_best, out.at(schedule, epoch, 2))
    out.builder.ret_void()
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(pointers), ctypes.c_int64)
    return signature(load_module(str(module)).get_function_address("train"))


class _EpochWriter:
    def __init__(self, out: LaneEmitter, buffers: Buffers, plan: _Plan) -> None:
        self.out, self.buffers, self.plan = out, buffers, plan
        self.layers = list(plan.architecture.layers())

    def _work(self, place: int, width: int, chunk: Any = 0) -> Matrix:
        start = self.out.at(self.buffers.work, place)
        return Matrix(self.out.at(start, chunk, _CHUNK * width), width)

    def _values(self, chunk: Any) -> list[Matrix]:
        """The inputs, then each layer."""
        out, plan = self.out, self.plan
        *widths, outputs = plan.architecture.sizes
        first, *others = [*(width + 1 for width in widths), outputs]
        inputs = out.at(out.at(self.buffers.constants, plan.inputs), chunk, _CHUNK * first)
        layers = (self._work(p, w, chunk) for p, w in zip(plan.layers, others, strict=True))
        return [Matrix(inputs, first), *layers]

    def forward(self, chunk: Any) -> None:
        out, values = self.out, self._values(chunk)
        for layer, (start, inputs, outputs) in enumerate(self.layers):
            weights = self._work(self.plan.weights + start, outputs)
            biases = Matrix(out.entry(weights, inputs, 0), 0)
            finish = (lambda u, _: out.tanh(u)) if layer + 1 < len(self.layers) else None
            shape = _CHUNK, inputs, outputs
            out.product(values[layer + 1], values[layer], weights, shape, biases, finish)

    def backward(self, chunk: Any) -> None:
        out, plan, values = self.out, self.plan, self._values(chunk)

        def through_tanh(slope: Any, pointer: Any) -> Any:
            value = out.load(pointer)
            derivative = out.multiply_add(out.builder.fneg(value), value, out.number(1))
            return out.builder.fmul(slope, derivative)

        slopes = self._work(plan.slopes[-1], plan.architecture.sizes[-1], chunk)
        for layer, (start, inputs, outputs) in reversed(list(enumerate(self.layers))):
            total = self._work(plan.weights + plan.architecture.size + start, outputs)
            out.product(
                total, values[layer].transposed, slopes, (inputs + 1, _CHUNK, outputs), total
            )
            if layer:
                weights = self._work(plan.weights + start, outputs).transposed
                earlier, shape = (
                    self._work(plan.slopes[layer - 1], inputs),
                    (_CHUNK, outputs, inputs),
                )
                out.product(earlier, slopes, weights, shape, None, through_tanh, values[layer])
                slopes = earlier

    def update(self, is_best: Any, schedule: Any) -> None:
        """Keep the weights if they are the best so far, then take one step of Adam."""
        out, builder, size = self.out, self.out.builder, self.plan.architecture.size
        rate, epsilon = (out.load(out.at(schedule, place)) for place in range(2))
        with out.loop(size) as index:
            start = out.at(out.at(self.buffers.work, self.plan.weights), index)
            pointers = [out.at(start, part, size) for part in range(5)]
            weight, slope, *moments, best = map(out.load, pointers)
            first, second = (
                out.multiply_add(out.number(1 - decay), builder.fsub(new, old), old)
                for decay, new, old in zip(
                    ADAM_DECAYS, (slope, builder.fmul(slope, slope)), moments, strict=True
                )
            )
            step = builder.fdiv(first, builder.fadd(out.apply("sqrt", second), epsilon))
            moved = out.multiply_add(builder.fneg(rate), step, weight)
            results = moved, out.number(0), first, second, builder.select(is_best, weight, best)
            for result, pointer in zip(results, pointers, strict=True):
                out.store(result, pointer)
