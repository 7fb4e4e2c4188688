"""Tables that act on the partons at the starting scale, and the predictions that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.numerics.quadratic_forms import quadratic_values

_SAME_NODE = 1e-12


@dataclass(frozen=True)
class PartonTable:
    x: Array
    weights: Array
    """[point, parton, x], or [point, parton, x, parton, x] for two hadrons. They multiply x f."""

    @property
    def is_hadronic(self) -> bool:
        return self.weights.ndim == 5

    @property
    def flat(self) -> Array:
        """With one axis for each hadron's parton and x."""
        sides = [len(PARTONS) * len(self.x)] * (1 + self.is_hadronic)
        return np.asarray(self.weights).reshape(len(self.weights), *sides)

    def values(self, partons: Array) -> Array:
        """[member, point] for partons[member, parton and x]."""
        return quadratic_values(self.flat, partons) if self.is_hadronic else partons @ self.flat.T

    def columns(self, nodes: Array) -> Array:
        """Where each of its partons and x lies among all partons at these rising `nodes`."""
        places = np.searchsorted(nodes, self.x * (1 - 2 * _SAME_NODE))
        return (len(nodes) * np.arange(len(PARTONS))[:, None] + places).ravel()


def shared_nodes(tables: Sequence[PartonTable]) -> Array:
    """Every x that some table needs, once."""
    x = np.unique(np.concatenate([table.x for table in tables]))
    return x[np.r_[True, np.diff(x) > 3 * _SAME_NODE * x[1:]]]


@dataclass(frozen=True)
class Process:
    """Some of the data's points: (numerator - |subtracted|) / denominator."""

    rows: Array
    numerator: PartonTable
    denominator: PartonTable | None = None
    """It has one point for each row, or one for all."""
    subtracted: PartonTable | None = None

    @property
    def tables(self) -> list[PartonTable]:
        return [each for each in (self.numerator, self.denominator, self.subtracted) if each]

    def combine(self, values: Sequence[Any], absolute: Callable[[Any], Any] = np.abs) -> Any:
        """The prediction, from the values of its `tables`: arrays, or nodes of a graph."""
        result = values[0] - absolute(values[-1]) if self.subtracted else values[0]
        return result / values[1] if self.denominator else result

    def sensitivities(self, values: Sequence[Array]) -> list[Array]:
        """The derivative of each row by the value of each of its `tables`."""
        first = np.ones(len(self.rows)) / (values[1] if self.denominator else 1)
        by_denominator = [-self.combine(values) * first] if self.denominator else []
        return [first, *by_denominator, *([-np.sign(values[-1]) * first] * bool(self.subtracted))]


@np.errstate(all="ignore")
def exact_predictions(processes: Sequence[Process], nodes: Array, partons: Array) -> Array:
    """[member, point] for partons[member, parton and node]."""
    result = np.empty((len(partons), sum(len(process.rows) for process in processes)))
    for process in processes:
        values = [table.values(partons[:, table.columns(nodes)]) for table in process.tables]
        result[:, process.rows] = process.combine(values)
    return result
