"""Lay a graph out as steps over replica lanes, which hold its shape and none of its numbers."""

from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.networks.lanes import ACCUMULATORS, LaneEmitter, Matrix

_RECOMPUTED = ("add", "subtract", "multiply")  # cheaper than a trip through memory
_UNROLLED = 4


class Buffers(NamedTuple):
    work: Any
    """Vectors."""
    constants: Any
    indices: Any


class Map(NamedTuple):
    """Elementwise code: (buffer, offset, stride) loads; (operation, *earlier lines) computes."""

    target: int
    size: int
    code: tuple[tuple[Any, ...], ...]

    def emit(self, out: LaneEmitter, buffers: Buffers) -> None:
        with out.loop(self.size) as index:
            values: list[Any] = []
            for name, *arguments in self.code:
                if name in Buffers._fields:
                    start = out.at(getattr(buffers, name), arguments[0])
                    values.append(out.load(out.at(start, index, arguments[1])))
                else:
                    values.append(out.apply(name, *(values[line] for line in arguments)))
            out.store(values[-1], out.at(out.at(buffers.work, self.target), index))


class Dense(NamedTuple):
    """A matrix stored as [tile, column, row of the tile], so that it is read in order."""

    target: int
    source: int
    adds: bool
    entries: int
    shape: tuple[int, int, int]

    def emit(self, out: LaneEmitter, buffers: Buffers) -> None:
        tiles, columns, height = self.shape
        source = Matrix(out.at(buffers.work, self.source), 1)
        with out.loop(tiles) as tile:
            entries = out.at(out.at(buffers.constants, self.entries), tile, columns * height)
            target = Matrix(out.at(out.at(buffers.work, self.target), tile, height), 1)
            start = target if self.adds else None
            out.product(target, Matrix(entries, 1, height), source, (height, columns, 1), start)


class Sparse(NamedTuple):
    """A matrix with the same number of entries in each row."""

    target: int
    source: int
    adds: bool
    entries: int
    indices: int
    shape: tuple[int, int]

    def emit(self, out: LaneEmitter, buffers: Buffers) -> None:
        rows, width = self.shape
        source = out.at(buffers.work, self.source)
        with out.loop(rows) as row:
            target = out.at(out.at(buffers.work, self.target), row)
            entries = out.at(out.at(buffers.constants, self.entries), row, width)
            indices = out.at(out.at(buffers.indices, self.indices), row, width)
            total = [out.load(target) if self.adds else out.number(-0.0)]

            def add(place: Any) -> None:
                value = out.load(out.at(source, out.load(out.at(indices, place))))
                total[0] = out.multiply_add(out.load(out.at(entries, place)), value, total[0])

            if width <= _UNROLLED:
                for place in range(width):
                    add(place)
            else:
                with out.loop(width, total) as place:
                    add(place)
            out.store(total[0], target)


class Layout:
    """Places in the buffers, and the steps that fill them."""

    def __init__(self) -> None:
        self.steps: list[Map | Dense | Sparse] = []
        self.places: dict[Node, int] = {}
        self.size = 0
        self.constants: list[Array] = []
        self.indices: list[Array] = [np.zeros(1, int)]

    def reserve(self, size: int) -> int:
        self.size += size
        return self.size - size

    def keep(self, values: Array, store: list[Array] | None = None) -> int:
        store = self.constants if store is None else store
        store.append(values.ravel())
        return sum(map(len, store[:-1]))

    def compute(self, output: Node, target: int) -> None:
        """Add steps that leave `output` at `target`. Placeholders must have their `places`."""
        for node in graph.walk([output]):
            if node.arguments and (node.operation not in _RECOMPUTED or node.size == 1):
                self._stored(node)
        self._map(output, target)

    def _stored(self, node: Node) -> int:
        if node not in self.places:
            if node.operation == "linear":
                self.places[node] = self._linear(node)
            else:
                self.places[node] = self._map(node, self.reserve(node.size))
        return self.places[node]

    def _map(self, output: Node, target: int) -> int:
        lines: dict[Node, int] = {}
        code: list[tuple[Any, ...]] = []
        needed = {output}
        nodes = graph.walk([output], elementwise_only=True)
        for node in reversed(nodes):
            if node in needed and node not in self.places:
                needed.update(node.arguments)
        for node in (node for node in nodes if node in needed):
            lines[node] = len(code)
            if node in self.places:
                code.append(("work", self.places[node], int(node.size > 1)))
            elif node.is_constant:
                code.append(("constants", self.keep(node.payload), int(node.size > 1)))
            else:
                code.append((node.operation, *(lines[argument] for argument in node.arguments)))
        self.steps.append(Map(target, output.size, tuple(code)))
        return target

    def _linear(self, node: Node) -> int:
        tiles = -(-node.size // ACCUMULATORS)
        height = -(-node.size // tiles)
        target = self.reserve(tiles * height)
        for term, (matrix, argument) in enumerate(zip(node.payload, node.arguments, strict=True)):
            common = target, self._stored(argument), term > 0
            if isinstance(matrix, np.ndarray):
                padded = np.pad(matrix, ((0, tiles * height - node.size), (0, 0)))
                packed = padded.reshape(tiles, height, -1).transpose(0, 2, 1)
                self.steps.append(Dense(*common, self.keep(packed), packed.shape))
            else:
                counts = np.diff(matrix.indptr)
                is_entry = np.arange(counts.max()) < counts[:, None]
                entries, indices = np.zeros(is_entry.shape), np.zeros(is_entry.shape, int)
                entries[is_entry], indices[is_entry] = matrix.data, matrix.indices
                places = self.keep(entries), self.keep(indices, self.indices)
                self.steps.append(Sparse(*common, *places, is_entry.shape))
        return target
