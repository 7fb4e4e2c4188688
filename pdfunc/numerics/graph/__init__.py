"""Vector-valued functions of the parameters, as a graph, and what can be done with one."""

from pdfunc.numerics.graph.nodes import (
    ELEMENTWISE,
    LOG_OF_ZERO,
    ONE,
    ZERO,
    Node,
    apply,
    concatenate,
    constant,
    linear,
    parameter,
    placeholder,
    spread,
    substitute,
    take,
    walk,
)

__all__ = [
    "ELEMENTWISE",
    "LOG_OF_ZERO",
    "ONE",
    "ZERO",
    "Node",
    "apply",
    "concatenate",
    "constant",
    "linear",
    "parameter",
    "placeholder",
    "spread",
    "substitute",
    "take",
    "walk",
]
