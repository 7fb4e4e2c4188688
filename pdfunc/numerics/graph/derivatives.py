"""Exact derivatives of a graph, as further nodes of the same graph."""

from collections.abc import Callable

from pdfunc.numerics.graph import ELEMENTWISE, ONE, ZERO, Node, apply, walk

# Operation -> its partial derivatives, given its result f and its arguments.
_PARTIALS: dict[str, Callable[..., tuple[Node, ...]]] = {
    "add": lambda f, u, v: (ONE, ONE),
    "subtract": lambda f, u, v: (ONE, -ONE),
    "multiply": lambda f, u, v: (v, u),
    "divide": lambda f, u, v: (1 / v, -f * (1 / v)),
    "sqrt": lambda f, u: (apply("inverse_or_zero", f) / 2,),
    "exp": lambda f, u: (f,),
    "log": lambda f, u: (1 / u,),
    "log1p": lambda f, u: (1 / (1 + u),),
    "sin": lambda f, u: (apply("cos", u),),
    "cos": lambda f, u: (-apply("sin", u),),
    "tan": lambda f, u: (1 + f * f,),
    "atan": lambda f, u: (1 / (1 + u * u),),
    "tanh": lambda f, u: (1 - f * f,),
    "abs": lambda f, u: (apply("sign", u),),
    "sign": lambda f, u: (ZERO,),
    "log_of_base": lambda f, u: (apply("inverse_or_zero", u),),
    "inverse_or_zero": lambda f, u: (-f * f,),
}


def partial_derivatives(output: Node) -> dict[Node, Node]:
    """d output / d leaf, entry by entry, by reverse accumulation.

    The leaves are parameters, placeholders, linear maps and concatenations.
    """
    adjoints = {output: ONE}
    for node in reversed(walk([output], elementwise_only=True)):
        if node.operation not in ELEMENTWISE:
            continue
        adjoint = adjoints.pop(node)
        partials = _PARTIALS[node.operation](node, *node.arguments)
        for argument, partial in zip(node.arguments, partials, strict=True):
            if not argument.is_constant:
                adjoints[argument] = adjoints.get(argument, ZERO) + adjoint * partial
    return {leaf: adjoint for leaf, adjoint in adjoints.items() if not leaf.is_constant}
