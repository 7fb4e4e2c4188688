"""Small problems that are awkward on purpose. They are written in NumPy, without pdfunc."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.arrays import Array

BAND_X = np.linspace(0.05, 0.95, 5)
_FUNCTIONS = {name: getattr(np, name) for name in ("exp", "sin", "tanh", "sqrt", "log")}


@dataclass(frozen=True)
class Problem:
    formula: str
    ranges: dict[str, tuple[float, float]]
    x: Array
    values: Array
    errors: Array

    def curve(self, points: Array, x: Array) -> Array:
        """[point, x], for points[point, parameter]."""
        names = dict(zip(self.ranges, points.T[:, :, None], strict=True))
        return eval(self.formula, _FUNCTIONS | names | {"x": x}) + 0 * x

    def chi2(self, points: Array) -> Array:
        return np.square((self.curve(points, self.x) - self.values) / self.errors).sum(axis=1)

    def quantities(self, points: Array) -> Array:
        """The PDF along its band, then the parameters."""
        return np.hstack([self.curve(points, BAND_X), points])

    def config(self, folder: Path) -> dict[str, Any]:
        table = np.column_stack([self.x, self.values, self.errors])
        np.savetxt(folder / "data.csv", table, delimiter=",", header="x,value,error", comments="")
        parameters = {name: {"range": list(ends)} for name, ends in self.ranges.items()}
        return {
            "model": {"pdfs": {"f": self.formula}, "parameters": parameters},
            "data": {"sets": [str(folder / "data.csv")]},
            "bands": {"x": [BAND_X[0], BAND_X[-1]], "points": len(BAND_X)},
        }


Random = np.random.Generator


def _measured(
    random: Random,
    formula: str,
    parameters: dict[str, tuple[float, float, float]],
    x: Array,
    error: float,
    relative: bool = False,
) -> Problem:
    """`parameters` has the low end, the truth and the high end of each one that may be used."""
    used = compile(formula, "", "eval").co_names
    ends = {name: each for name, each in parameters.items() if name in used}
    problem = Problem(formula, {name: (e[0], e[2]) for name, e in ends.items()}, x, x, x)
    truth = problem.curve(np.array([[each[1] for each in ends.values()]]), x)[0]
    errors = error * (np.abs(truth) if relative else np.ones(len(x)))
    return replace(problem, values=random.normal(truth, errors), errors=errors)


def _between(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def curved(random: Random, size: int) -> Problem:
    formulas = ("x**a", "N*x**a", "N*x**a*(1-x)**b", "N*x**a*(1-x)**b*(1+d*x)")
    parameters = {
        "N": (0, random.uniform(0.5, 3), 10),
        "a": (-1, random.uniform(0, 1), 3),
        "b": (0, random.uniform(2, 5), 10),
        "d": (-1, random.uniform(0, 4), 12),
    }
    x = np.linspace(random.uniform(0.02, 0.2), random.uniform(0.6, 0.9), random.integers(6, 16))
    return _measured(random, formulas[size - 1], parameters, x, _between(random, 0.04, 0.4), True)


def bounded(random: Random, size: int) -> Problem:
    """The truth of one coefficient lies up to three of its errors from the end of its range."""
    formula = "+".join(["a*(1+x)", "b*x**2", "c*sin(6*x)", "d*sin(11*x)"][:size])
    parameters = {name: (-15.0, random.normal(), 15.0) for name in "abcd"}
    problem = _measured(random, formula, parameters, np.linspace(0.05, 0.95, 10), 0.3)
    design = problem.curve(np.eye(size), problem.x) / problem.errors
    index = random.integers(size)
    error = np.sqrt(np.linalg.inv(design @ design.T)[index, index])
    name = "abcd"[index]
    low = float(parameters[name][1] - random.uniform(0, 3) * error)
    return replace(problem, ranges=problem.ranges | {name: (low, 15.0)})


def modes(random: Random, size: int) -> Problem:
    """A frequency that few points leave in doubt, or a sign that they hardly tell."""
    if random.random() < 0.5:
        formula = ("sin(w*x)", "a*sin(w*x)", "a*sin(w*x)+c", "a*sin(w*x+p)+c")[size - 1]
        parameters = {"w": (1, random.uniform(5, 25), 30), "a": (0, 1, 3), "p": (-1, 0.2, 1)}
        parameters["c"] = (-2, random.uniform(-0.5, 0.5), 2)
        x = np.sort(random.uniform(0, 1, size + random.integers(2, 6)))
        return _measured(random, formula, parameters, x, _between(random, 0.1, 0.5))
    tilt = _between(random, 0.02, 0.4)
    terms = [f"a**2+{tilt:.3f}*a*(2*x-1)", "b*sin(6*x)*exp(a)", "c*sin(11*x)", "d*sin(17*x)"]
    parameters = {"a": (-3, 1, 3)} | {name: (-4, 0.3 * random.normal(), 4) for name in "bcd"}
    x = np.linspace(0.05, 0.95, 10)
    return _measured(random, "+".join(terms[:size]), parameters, x, _between(random, 0.1, 0.6))


def plateau(random: Random, size: int) -> Problem:
    """A signal of a few errors, which vanishes or saturates as b grows."""
    shape = "exp(-b*x)" if random.random() < 0.5 else "tanh(b*x)"
    formula = (shape, f"N*{shape}", f"N*{shape}+c*x", f"N*{shape}+c*x+d*sin(11*x)")[size - 1]
    parameters = {"b": (0, random.uniform(1, 4), _between(random, 15, 100)), "N": (0, 1, 4)}
    parameters |= {name: (-3, 0.3 * random.normal(), 3) for name in "cd"}
    x = np.linspace(0.1, 0.95, 10)
    return _measured(random, formula, parameters, x, _between(random, 0.02, 0.25))


def skewed(random: Random, size: int) -> Problem:
    """The band reaches past the data, through an exponential or a ratio."""
    inner = "+".join(["a*x", "b", "c*sin(5*x)**2", "d*sin(14*x)**2"][:size])
    formula = f"exp(-({inner}))" if random.random() < 0.5 else f"1/(0.2+({inner})**2)"
    parameters = {name: (0, random.uniform(1, 2), 8) for name in "abcd"}
    x = np.linspace(0.02, random.uniform(0.3, 0.8), 10)
    return _measured(random, formula, parameters, x, _between(random, 0.05, 0.6), True)


FAMILIES: dict[str, Callable[[Random, int], Problem]] = {
    family.__name__: family for family in (curved, bounded, modes, plateau, skewed)
}


def generate(seed: int, number: int) -> tuple[str, Problem]:
    """The families take turns, and so do the sizes from 1 to 4."""
    random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    family = list(FAMILIES)[number % len(FAMILIES)]
    return family, FAMILIES[family](random, 1 + number % 4)
