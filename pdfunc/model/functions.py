"""What an expression calls besides the graph's operations: series, kernels, and named formulas."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special

from pdfunc import limits
from pdfunc.errors import InputError
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

Coefficients = Mapping[int, Node]


def coefficient(series: str, order: int | str) -> str:
    """The name of a series' parameter."""
    return f"{series}_{order}"


def chebyshev(coefficients: Coefficients, y: Node) -> Node:
    """The sum of c_k T_k(y), with T_(k+1) = 2 y T_k - T_(k-1)."""
    basis = [graph.ONE, y]
    while len(basis) <= max(coefficients):
        basis.append(2 * y * basis[-1] - basis[-2])
    return sum((c * basis[k] for k, c in coefficients.items()), graph.ZERO)


def bernstein(coefficients: Coefficients, y: Node) -> Node:
    """The sum of c_k C(n, k) y^k (1 - y)^(n - k), where n is the highest order."""
    n = max(coefficients)
    terms = (c * (math.comb(n, k) * y**k * (1 - y) ** (n - k)) for k, c in coefficients.items())
    return sum(terms, graph.ZERO)


SERIES = {"chebyshev": chebyshev, "bernstein": bernstein}


@dataclass(frozen=True)
class Series:
    """function(name, y), whose coefficients are all the parameters name_k."""

    function: str
    name: str
    orders: tuple[int, ...] = ()

    @property
    def names(self) -> list[str]:
        return [coefficient(self.name, order) for order in self.orders]

    def resolved(self, parameters: Collection[str]) -> Self:
        pattern = re.compile(coefficient(re.escape(self.name), "(0|[1-9][0-9]*)"))
        orders = sorted(int(found[1]) for found in map(pattern.fullmatch, parameters) if found)
        if not orders:
            raise InputError(
                f"the series {self.name} has no coefficients; declare them under `parameters`, "
                f"as in `{self.name}: {{orders: [1, 4]}}`"
            )
        if orders[-1] > limits.PARAMETERS:
            raise InputError(f"the order of a series is limited to {limits.PARAMETERS}")
        return replace(self, orders=tuple(orders))

    def evaluate(self, look_up: Callable[..., Any], y: Node) -> Node:
        values = (graph.constant(look_up(name)) for name in self.names)
        return SERIES[self.function](dict(zip(self.orders, values, strict=True)), y)


def x_first(variables: Iterable[str]) -> tuple[str, ...]:
    """Each once, and otherwise in the order given."""
    return tuple(sorted(dict.fromkeys(variables), key=lambda name: name != "x"))


@dataclass(frozen=True)
class Call:
    """A PDF or an observable at other arguments: q(x/z), or f(kT=0). The rest stay as they are."""

    name: str
    variables: tuple[str | None, ...]
    """Which one each argument sets. None for one without a name, until it is `resolved`."""

    def resolved(self, signature: tuple[str, ...]) -> Self:
        unnamed = self.variables.count(None)
        variables = (*signature[:unnamed], *self.variables[unnamed:])
        if unnamed > len(signature) or len({*variables} & {*signature}) < len(variables):
            own = f"is a function of {', '.join(signature)}" if signature else "is one number"
            raise InputError(f"{self.name} {own}; correct its arguments (for a product, write *)")
        others = [each for each in signature if each != "x"]
        if len(others) > 1 and others[0] in signature[:unnamed]:  # their order is an accident
            raise InputError(f"name the arguments, as in {self.name}({others[0]}=...)")
        return replace(self, variables=variables)

    def evaluate(self, look_up: Callable[..., Any], arguments: list[Node]) -> Node:
        values = (each.payload if each.is_constant else each for each in arguments)
        return graph.constant(look_up(self.name, dict(zip(self.variables, values, strict=True))))


def _bessel(name: str, u: Node) -> Node:
    if not u.is_constant:
        raise InputError(f"the argument of {name} cannot depend on a free parameter or a PDF")
    return graph.constant(getattr(special, name)(u.payload))


def _extreme(sign: int, u: Node, v: Node) -> Node:
    if u.is_constant and v.is_constant:
        return graph.constant(sign * np.maximum(sign * u.payload, sign * v.payload))
    return (u + v + sign * graph.apply("abs", u - v)) / 2


KERNELS: dict[str, tuple[Callable[..., Node], int]] = {
    **{name: (partial(_bessel, name), 1) for name in ("j0", "j1", "k0", "k1")},
    "min": (partial(_extreme, -1), 2),
    "max": (partial(_extreme, 1), 2),
}
"""Name -> the function, and how many arguments it takes."""
