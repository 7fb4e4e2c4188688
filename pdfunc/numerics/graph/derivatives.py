"""Exact derivatives of a graph, as further nodes of the same graph."""

from functools import partial
from types import SimpleNamespace

from pdfunc.numerics.graph import ELEMENTWISE, ONE, ZERO, Node, apply, walk

_ON_NODES = SimpleNamespace(**{name: partial(apply, name) for name in ELEMENTWISE})


def partial_derivatives(output: Node) -> dict[Node, Node]:
    """d output / d leaf, entry by entry, by reverse accumulation.

    The leaves are parameters, placeholders, linear maps and concatenations.
    """
    adjoints = {output: ONE}
    for node in reversed(walk([output], elementwise_only=True)):
        if node.operation not in ELEMENTWISE:
            continue
        adjoint = adjoints.pop(node)
        partials = ELEMENTWISE[node.operation].partials(_ON_NODES, node, *node.arguments)
        for argument, slope in zip(node.arguments, partials, strict=True):
            if not argument.is_constant:
                adjoints[argument] = adjoints.get(argument, ZERO) + adjoint * slope
    return {leaf: adjoint for leaf, adjoint in adjoints.items() if not leaf.is_constant}
