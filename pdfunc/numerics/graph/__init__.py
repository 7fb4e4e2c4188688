"""Vector-valued functions of the parameters, as a graph, and what can be done with one."""

from pdfunc.numerics.graph.nodes import (
    ONE,
    ZERO,
    Node,
    apply,
    call,
    concatenate,
    constant,
    linear,
    parameter,
    placeholder,
    rebuilt,
    spread,
    substitute,
    take,
    walk,
)
from pdfunc.numerics.graph.operations import ELEMENTWISE

__all__ = [
    "ELEMENTWISE",
    "ONE",
    "ZERO",
    "Node",
    "apply",
    "call",
    "concatenate",
    "constant",
    "linear",
    "parameter",
    "placeholder",
    "rebuilt",
    "spread",
    "substitute",
    "take",
    "walk",
]
