"""Gaussian processes inside formulas, as sine series with independent normal coefficients.

On an interval of length L, a stationary kernel with spectral density S is the sum over k of
S(w_k) (2 / L) sin(w_k u) sin(w_k u'), with w_k = k pi / L, except near the interval's ends
(Solin and Sarkka, arXiv:1401.5508). So the series does not depend on the hyperparameters, which
only set the widths of its coefficients' priors.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.expressions import Expression
from pdfunc.model.scope import Place
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

Kernel = Literal["gaussian", "matern52", "matern32"]
_ORDERS = {"matern52": 2.5, "matern32": 1.5}
MARGIN = 2.0
"""From each end of the variable's range to where the sines vanish, in lengths."""
_ROUNDING = 1e-9


def spectral_root(kernel: Kernel, frequencies: Array, length: Node) -> Node:
    """sqrt(S) at unit amplitude (Rasmussen and Williams, Eqs. 4.9 and 4.15)."""
    squares = (length * frequencies) ** 2
    if kernel == "gaussian":
        return (math.sqrt(2 * math.pi) * length) ** 0.5 * graph.apply("exp", squares / -4)
    order = _ORDERS[kernel]
    norm = math.sqrt(2 * math.pi / order) * math.gamma(order + 0.5) / math.gamma(order)
    return (norm * length) ** 0.5 * (1 + squares / (2 * order)) ** (-order / 2 - 0.25)


def highest_frequency(kernel: Kernel, left_out: float) -> float:
    """Times the length: above it lies this share of the variance. S is normal, or Student's t."""
    from scipy.special import ndtri, stdtrit

    tail = left_out / 2
    return -float(ndtri(tail) if kernel == "gaussian" else stdtrit(2 * _ORDERS[kernel], tail))


@dataclass(frozen=True)
class Process:
    name: str
    kernel: Kernel
    variable: Expression
    """u, as a formula of x."""
    domain: tuple[float, float]
    """Of x."""
    interval: tuple[float, float]
    """Of u, with the margins."""
    terms: int
    amplitude: str | None = None
    """The parameter that gives it, if one does. The coefficients' priors then leave it out."""
    length: str | None = None
    """Likewise."""

    @property
    def coefficients(self) -> list[str]:
        return [f"{self.name}_{k}" for k in range(1, self.terms + 1)]

    @property
    def names(self) -> list[str]:
        return ["x", *self.coefficients, *filter(None, (self.amplitude, self.length))]

    @property
    def frequencies(self) -> Array:
        return np.pi * np.arange(1, self.terms + 1) / (self.interval[1] - self.interval[0])

    def widths(self, length: Node) -> Node:
        """Of the coefficients, at unit amplitude."""
        norm = math.sqrt(2 / (self.interval[1] - self.interval[0]))
        return norm * spectral_root(self.kernel, self.frequencies, length)

    def evaluate(self, look_up: Callable[[str], Any]) -> Node:
        coefficients = graph.concatenate([look_up(name) for name in self.coefficients])
        if self.amplitude:
            coefficients *= look_up(self.amplitude)
        if self.length:
            coefficients *= self.widths(look_up(self.length))
        x = graph.constant(look_up("x"))
        u = self.variable.evaluate(lambda _: x) - self.interval[0]
        if x.is_constant:
            self._require_inside(x.payload)
            return graph.linear([(np.sin(np.outer(u.payload, self.frequencies)), coefficients)])
        terms = (
            graph.take(coefficients, np.array([k])) * graph.apply("sin", frequency * u)
            for k, frequency in enumerate(self.frequencies)
        )
        return sum(terms, graph.ZERO)

    def _require_inside(self, x: Array) -> None:
        """Beyond its domain, the series would shrink to zero and take the band with it."""
        low, high = self.domain
        excess = np.nan_to_num(np.maximum(low - x, x - high))
        if excess.max(initial=0) > _ROUNDING * (high - low):
            raise InputError(
                f"the process {self.name} is needed at x = {x[excess.argmax()]:g}, outside its "
                f"range [{low:g}, {high:g}]; widen `x` under model.processes.{self.name}"
            )


@dataclass(frozen=True)
class WithProcesses(Expression):
    """A PDF's formula, in which some names stand for processes."""

    processes: Mapping[str, Process] = field(default_factory=dict)

    @classmethod
    def of(cls, formula: Expression, processes: Mapping[str, Process]) -> Self:
        used = {name: each for name, each in processes.items() if name in formula.uses}
        return cls(formula.text, formula.postfix, formula.variables, used)

    @property
    def names(self) -> list[str]:
        own = [name for name in super().names if name not in self.processes]
        inner = (name for each in self.processes.values() for name in each.names)
        return list(dict.fromkeys([*own, *inner]))

    @property
    def called(self) -> list[str]:
        return [name for name in super().called if name not in self.processes]

    def evaluate(self, look_up: Callable[..., Any]) -> Node:
        def extended(name: str, changes: Place | None = None) -> Any:
            if name not in self.processes:
                return look_up(name, changes)
            return self.processes[name].evaluate(lambda used: look_up(used, changes))

        return super().evaluate(extended)
