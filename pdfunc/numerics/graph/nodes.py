"""Vector-valued functions of the parameters, as a graph that `Program` can compile.

A node has a `size`; nodes of size 1 broadcast. Building a node simplifies it, and whatever
depends on no parameter is computed at once. Nodes with the same content are equal.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pdfunc.arrays import Array
from pdfunc.numerics.graph.black_box import BlackBox
from pdfunc.numerics.graph.operations import ELEMENTWISE, NUMPY

_LARGEST_UNROLLED_POWER = 2**20


class Node:
    """Build nodes with the functions of this module and with `+ - * / **`."""

    __slots__ = ("arguments", "digest", "operation", "parameters", "payload", "size")
    __array_ufunc__ = None  # so that `array * node` is a node

    def __init__(
        self, operation: str, arguments: tuple["Node", ...], payload: Any, size: int
    ) -> None:
        self.operation, self.arguments = operation, arguments
        self.payload, self.size = payload, size
        own = {payload} if operation == "parameter" else set()
        varying = () if operation == "sign" else arguments
        self.parameters: frozenset[int] = frozenset(own.union(*(a.parameters for a in varying)))
        """Those by which it may have a derivative."""
        digest = hashlib.sha1(f"{operation} {size}".encode(), usedforsecurity=False)
        for part in (*_content(payload), *(argument.digest for argument in arguments)):
            digest.update(part)
        self.digest: bytes = digest.digest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle flat: a long sum is deeper than the interpreter's stack."""
        place = {node: index for index, node in enumerate(walk([self]))}
        rows = [(n.operation, [place[a] for a in n.arguments], n.payload, n.size) for n in place]
        return _from_rows, (rows,)

    def __add__(self, other: Any) -> "Node":
        return apply("add", self, other)

    def __sub__(self, other: Any) -> "Node":
        return apply("subtract", self, other)

    def __rsub__(self, other: Any) -> "Node":
        return apply("subtract", other, self)

    def __mul__(self, other: Any) -> "Node":
        return apply("multiply", self, other)

    def __truediv__(self, other: Any) -> "Node":
        return apply("divide", self, other)

    def __rtruediv__(self, other: Any) -> "Node":
        return apply("divide", other, self)

    def __neg__(self) -> "Node":
        return self * -1

    def __pow__(self, other: Any) -> "Node":
        return _power(self, constant(other))

    __radd__, __rmul__ = __add__, __mul__

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"


def _content(payload: Any) -> list[Any]:
    if isinstance(payload, tuple):
        return [part for item in payload for part in _content(item)]
    if isinstance(payload, np.ndarray):
        return [np.ascontiguousarray(payload).data]
    if hasattr(payload, "indptr"):
        return _content((payload.indptr, payload.indices, payload.data))
    return [f"{payload!r};".encode()]


def _from_rows(rows: list[tuple[str, list[int], Any, int]]) -> Node:
    nodes: list[Node] = []
    for operation, places, payload, size in rows:
        nodes.append(Node(operation, tuple(nodes[place] for place in places), payload, size))
    return nodes[-1]


def constant(value: Any) -> Node:
    """A number or a vector of numbers. A node is returned as it is."""
    if isinstance(value, Node):
        return value
    values = np.array(value, dtype=float, ndmin=1) + 0.0  # -0.0 becomes 0.0
    return Node("constant", (), values, len(values))


def parameter(index: int) -> Node:
    return Node("parameter", (), index, 1)


def placeholder(name: Any, size: int) -> Node:
    """A leaf whose values are given later, by `substitute` or by another evaluator."""
    return Node("placeholder", (), name, size)


ZERO, ONE = constant(0), constant(1)


def apply(operation: str, *operands: Any) -> Node:
    """One of the ELEMENTWISE operations."""
    arguments = tuple(constant(operand) for operand in operands)
    if all(argument.is_constant for argument in arguments):
        with np.errstate(all="ignore"):
            return constant(NUMPY.apply(operation, *(argument.payload for argument in arguments)))
    first, last = arguments[0], arguments[-1]
    if operation == "divide" and last.is_constant:
        return first * (ONE / last)
    if operation in ("multiply", "divide") and ZERO in arguments:
        return ZERO
    neutral = {"add": ZERO, "subtract": ZERO, "multiply": ONE}.get(operation)
    if last == neutral:
        return first
    if first == neutral and operation != "subtract":
        return last
    (size,) = np.broadcast_shapes(*((argument.size,) for argument in arguments))
    return Node(operation, arguments, None, size)


def _power(base: Node, exponent: Node) -> Node:
    if base.is_constant and exponent.is_constant:
        with np.errstate(all="ignore"):
            return constant(base.payload**exponent.payload)
    if exponent == constant(0.5):
        return apply("sqrt", base)
    if not exponent.is_constant:
        return apply("exp", exponent * apply("log_of_base", base))
    powers = exponent.payload
    is_whole = (powers == np.round(powers)) & (np.abs(powers) <= _LARGEST_UNROLLED_POWER)
    whole = np.where(is_whole, powers, 0).astype(int)
    result = _multiplied(base, whole.clip(min=0)) / _multiplied(base, (-whole).clip(min=0))
    if not is_whole.all():
        result *= apply("exp", exponent * apply("log_of_base", _or_one(base, ~is_whole)))
    return spread(result, exponent.size) if result.size < exponent.size else result


def _multiplied(base: Node, powers: Array) -> Node:
    """By squaring, which a negative base survives."""
    result = ONE
    for bit in reversed(range(int(powers.max(initial=0)).bit_length())):
        result = result * result * _or_one(base, powers >> bit & 1 == 1)
    return result


def _or_one(node: Node, chosen: Array) -> Node:
    """`node` where `chosen`, and 1 elsewhere."""
    if chosen.all() or not chosen.any():
        return node if chosen.any() else ONE
    return node * chosen + ~chosen


def spread(node: Node, size: int) -> Node:
    """`node` with exactly `size` entries."""
    return node if node.size == size else node + np.zeros(size)


def linear(terms: Sequence[tuple[Any, Node]]) -> Node:
    """The sum of matrix @ node over `terms`. Matrices are dense, or SciPy CSR arrays."""
    matrices = tuple(matrix for matrix, _ in terms)
    arguments = tuple(spread(node, matrix.shape[1]) for matrix, node in terms)
    if all(argument.is_constant for argument in arguments):
        with np.errstate(all="ignore"):
            return constant(sum(m @ a.payload for m, a in zip(matrices, arguments, strict=True)))
    return Node("linear", arguments, matrices, matrices[0].shape[0])


def take(node: Node, indices: Array) -> Node:
    """node[indices]."""
    if np.array_equal(indices, np.arange(node.size)):
        return node
    count = len(indices)
    selection = csr_array((np.ones(count), indices, np.arange(count + 1)), (count, node.size))
    return linear([(selection, node)])


def concatenate(parts: Sequence[Node]) -> Node:
    if len(parts) == 1:
        return parts[0]
    if all(part.is_constant for part in parts):
        return constant(np.concatenate([part.payload for part in parts]))
    return Node("concatenate", tuple(parts), None, sum(part.size for part in parts))


def call(function: BlackBox, argument: Node) -> Node:
    if argument.is_constant:
        return constant(function(argument.payload))
    return Node("call", (argument,), function, function.size)


def rebuilt(node: Node, arguments: Sequence[Node]) -> Node:
    """The same operation on other arguments."""
    if node.operation == "linear":
        return linear(list(zip(node.payload, arguments, strict=True)))
    if node.operation == "concatenate":
        return concatenate(arguments)
    if node.operation == "call":
        return call(node.payload, *arguments)
    return apply(node.operation, *arguments)


def walk(outputs: Iterable[Node], *, elementwise_only: bool = False) -> list[Node]:
    """Every node below `outputs` once, arguments first.

    With `elementwise_only`, all other operations count as leaves.
    """
    done: dict[Node, None] = {}
    stack = [(node, False) for node in reversed(list(outputs))]
    while stack:
        node, expanded = stack.pop()
        if node in done:
            continue
        if expanded or (elementwise_only and node.operation not in ELEMENTWISE):
            done[node] = None
        else:
            stack.append((node, True))
            stack.extend((argument, False) for argument in reversed(node.arguments))
    return list(done)


def substitute(output: Node, replacements: Mapping[Node, Node]) -> Node:
    """`output` rebuilt, and so simplified again, with some of its nodes replaced."""
    done: dict[Node, Node] = {}
    for node in walk([output]):
        arguments = [done[argument] for argument in node.arguments]
        if node in replacements or tuple(arguments) == node.arguments:
            new = replacements.get(node, node)
        else:
            new = rebuilt(node, arguments)
        done[node] = spread(new, node.size) if new.size < node.size else new
    return done[output]
