"""The table of elementwise operations: a new function is one entry.

An entry gives its derivatives, and its name in NumPy, machine code and torch. Where one of those
lacks it, its `formula` serves. Formulas and derivatives reach other operations through `m`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pdfunc.numerics.graph.black_box import BlackBox

Function = Callable[..., Any]

_STIRLING_FROM = 10
"""From here on, the two series below are good to 1e-16."""
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B_2, B_4, ...


class Operation(NamedTuple):
    partials: Function
    """(m, result, *arguments) -> the derivative by each argument."""
    numpy: Function | None = None
    machine: str | None = None
    """An LLVM instruction or intrinsic, or a function of the C library."""
    torch: str | None = None
    formula: Function | None = None
    """(m, *arguments) -> the result. Both sides of a `where` stay finite, for torch's gradient."""


class Library(ABC):
    """Evaluates operations on one kind of value, as `apply("exp", u)` or as `exp(u)`."""

    is_single = False
    """Whether its numbers are float32."""

    @abstractmethod
    def own(self, name: str) -> Function | None:
        """Its function for an operation, if it has one."""

    @abstractmethod
    def where(self, condition: Any, then: Any, otherwise: Any) -> Any: ...

    def apply(self, name: str, *arguments: Any) -> Any:
        if function := self.own(name):
            return function(*arguments)
        formula = ELEMENTWISE[name].formula
        assert formula is not None, name
        return formula(self, *arguments)

    def call(self, function: BlackBox, points: Any) -> Any:
        """values[entry, member] at points[input, member]."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Function:
        if name not in ELEMENTWISE:
            raise AttributeError(name)
        return partial(self.apply, name)


class _NumPy(Library):
    def own(self, name: str) -> Function | None:
        return ELEMENTWISE[name].numpy

    def where(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return np.where(condition, then, otherwise)

    def call(self, function: BlackBox, points: Any) -> Any:
        return np.column_stack([function(point) for point in points.T])


NUMPY = _NumPy()


def _log_of_base(m: Library, u: Any) -> Any:
    """The log inside a power: finite at 0, so that 0**a and its derivative are 0 and not NaN."""
    return m.where(u == 0, -1e30 if m.is_single else -1e100, m.log(m.where(u == 0, 1, u)))


def _sign_of_gamma(m: Library, u: Any) -> Any:
    return m.where(u < 0, m.sign(m.sin(math.pi * m.where(u < 0, u, 0))), 1)


def _inverse_square_series(coefficients: list[float], u: Any) -> Any:
    step, total = 1 / (u * u), coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * step + coefficient
    return total


def _stirling_remainder(u: Any) -> Any:
    """ln Gamma(u) - (u - 1/2) ln u + u - ln(2 pi) / 2 (DLMF 5.11.1)."""
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    return _inverse_square_series(terms, u) / u


def _digamma(m: Library, u: Any) -> Any:
    """Reflected below 1/2, raised by the recurrence, then a series (DLMF 5.5.4, 5.5.2, 5.11.2).

    It is made of other operations, and so has derivatives of every order.
    """
    is_low = (1 - m.sign(u - 0.5)) / 2
    reflected = u + is_low * (1 - 2 * u)
    raised = reflected + _STIRLING_FROM
    series = _inverse_square_series([b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)], raised)
    recurrence = sum(1 / (reflected + k) for k in range(_STIRLING_FROM))
    cotangent = m.inverse_or_zero(m.tan(math.pi * is_low * u))
    return m.log(raised) - (0.5 + series / raised) / raised - recurrence - math.pi * cotangent


def _beta(m: Library, a: Any, b: Any) -> Any:
    """Gamma(a) Gamma(b) / Gamma(a + b). Stirling's series keeps two large logs from cancelling."""
    high, low = m.where(a < b, b, a), m.where(a < b, a, b)
    is_small = m.where(low < 0, high + low, high) < _STIRLING_FROM
    p, q = m.where(is_small, _STIRLING_FROM, high), m.where(is_small, 0, low)
    remainders = _stirling_remainder(p) - _stirling_remainder(p + q)
    by_series = q - (p - 0.5) * m.log1p(q / p) - q * m.log(p + q) + remainders
    log_ratio = m.where(is_small, m.lgamma(high) - m.lgamma(a + b), by_series)
    sign = _sign_of_gamma(m, a) * _sign_of_gamma(m, b) * _sign_of_gamma(m, a + b)
    return sign * m.exp(m.lgamma(low) + log_ratio)


ELEMENTWISE: dict[str, Operation] = {
    "add": Operation(lambda m, f, u, v: (1, 1), np.add, "fadd", "add"),
    "subtract": Operation(lambda m, f, u, v: (1, -1), np.subtract, "fsub", "subtract"),
    "multiply": Operation(lambda m, f, u, v: (v, u), np.multiply, "fmul", "multiply"),
    "divide": Operation(lambda m, f, u, v: (1 / v, -f * (1 / v)), np.divide, "fdiv", "divide"),
    "sqrt": Operation(lambda m, f, u: (m.inverse_or_zero(f) / 2,), np.sqrt, "llvm.sqrt", "sqrt"),
    "exp": Operation(lambda m, f, u: (f,), np.exp, "exp", "exp"),
    "log": Operation(lambda m, f, u: (1 / u,), np.log, "log", "log"),
    "log1p": Operation(lambda m, f, u: (1 / (1 + u),), np.log1p, "log1p", "log1p"),
    "sin": Operation(lambda m, f, u: (m.cos(u),), np.sin, "sin", "sin"),
    "cos": Operation(lambda m, f, u: (-m.sin(u),), np.cos, "cos", "cos"),
    "tan": Operation(lambda m, f, u: (1 + f * f,), np.tan, "tan", "tan"),
    "atan": Operation(lambda m, f, u: (1 / (1 + u * u),), np.arctan, "atan", "atan"),
    "tanh": Operation(lambda m, f, u: (1 - f * f,), np.tanh, "tanh", "tanh"),
    "abs": Operation(lambda m, f, u: (m.sign(u),), np.abs, "llvm.fabs", "abs"),
    "erf": Operation(
        lambda m, f, u: (m.exp(-u * u) * (2 / math.sqrt(math.pi)),), special.erf, "erf", "erf"
    ),
    "lgamma": Operation(lambda m, f, u: (_digamma(m, u),), special.gammaln, "lgamma", "lgamma"),
    "gamma": Operation(
        lambda m, f, u: (f * _digamma(m, u),),
        special.gamma,
        "tgamma",
        formula=lambda m, u: _sign_of_gamma(m, u) * m.exp(m.lgamma(u)),
    ),
    "beta": Operation(
        lambda m, f, a, b: tuple(f * (_digamma(m, u) - _digamma(m, a + b)) for u in (a, b)),
        formula=_beta,
    ),
    "sign": Operation(
        lambda m, f, u: (0,),
        partial(np.copysign, 1.0),
        formula=lambda m, u: m.where(u + 1 / u < 0, -1.0, 1.0),  # 1 / u tells -0 from 0
    ),
    "log_of_base": Operation(lambda m, f, u: (m.inverse_or_zero(u),), formula=_log_of_base),
    "inverse_or_zero": Operation(
        lambda m, f, u: (-f * f,),
        formula=lambda m, u: m.where(u == 0, 0, 1 / m.where(u == 0, 1, u)),
    ),
}
