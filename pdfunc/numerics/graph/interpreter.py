"""Evaluate a graph with placeholders for many members at once, in NumPy or torch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.operations import NUMPY, Library


class Interpreter:
    """Values are [entry, member]. `convert` turns constants and matrices into the library's."""

    def __init__(
        self,
        output: Node,
        library: Library = NUMPY,
        convert: Callable[[Any], Any] = lambda array: array,
    ) -> None:
        self.nodes, self.library = graph.walk([output]), library
        self.constants = {n: convert(n.payload[:, None]) for n in self.nodes if n.is_constant}
        self.matrices = {
            node: [convert(matrix) for matrix in node.payload]
            for node in self.nodes
            if node.operation == "linear"
        }

    def __call__(self, look_up: Callable[[Any], Any], members: int) -> Any:
        """`look_up` gives a placeholder's values from its name. Only NumPy concatenates."""
        values = dict(self.constants)
        for node in self.nodes:
            arguments = [values[argument] for argument in node.arguments]
            if node.operation == "placeholder":
                values[node] = look_up(node.payload)
            elif node.operation == "linear":
                products = [m @ a for m, a in zip(self.matrices[node], arguments, strict=True)]
                values[node] = sum(products[1:], products[0])
            elif node.operation == "concatenate":
                values[node] = np.concatenate([v + np.zeros(members) for v in arguments])
            elif node.operation == "call":
                values[node] = self.library.call(node.payload, *arguments)
            elif arguments:
                values[node] = self.library.apply(node.operation, *arguments)
        return values[self.nodes[-1]]
