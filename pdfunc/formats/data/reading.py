"""What every reader of measured data returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.data.points import Data

Sizes = tuple[Array, Array]
"""An error at each point: its absolute part, and its part that is a share of the prediction."""


@dataclass(frozen=True)
class Reading:
    data: Data
    """Every row of the source. A missing value is NaN, and an unnamed observable is ''."""
    origin: tuple[object, ...]
    """Equal for two readings of the same measurement."""
    title: str
    lines: Sequence[int] | None = None
    shared: frozenset[str] = frozenset()
    """Sources that the format itself declares to be the same in every set."""
    names_its_sets: bool = False
    uncorrelated: Mapping[str, Sizes] = field(default_factory=dict)
    """The parts of the uncorrelated error, if the source labels them."""
    unplaced: Mapping[str, Array] = field(default_factory=dict)
    """For a kinematic variable, the rows whose bin has no middle."""
    place: Mapping[str, Array] = field(default_factory=dict)
    """`row` and `rows`, if the points were taken out of other sources."""
    is_planned: bool = False
    """Whether its values only stand in for pseudodata."""

    def where(self, row: int) -> str:
        return f"{self.title}:{self.lines[row]}" if self.lines else f"{self.title}, row {row}"


def points(
    values: Array,
    kinematics: dict[str, Array],
    datasets: Array | str,
    observables: Array | str,
    uncorrelated: Sequence[Sizes],
    correlated: Mapping[str, Sequence[Sizes]],
) -> Data:
    """Uncorrelated errors add in quadrature, and the shifts of one source add linearly."""
    count = len(values)
    errors, shares = in_quadrature(uncorrelated, count)
    shifts = [np.sum(each, axis=0) for each in correlated.values()]
    additive, multiplicative = np.reshape(shifts, (-1, 2, count)).transpose(1, 2, 0)
    return Data(
        values=values,
        kinematics=kinematics,
        datasets=np.full(count, datasets),
        observables=np.full(count, observables),
        errors=errors,
        prediction_errors=shares,
        value_errors=np.zeros(count),
        sources=tuple(correlated),
        additive=additive,
        multiplicative=multiplicative,
    )


def in_quadrature(errors: Sequence[Sizes], count: int) -> Sizes:
    plain, share = np.linalg.norm(np.reshape(errors, (-1, 2, count)), axis=0)
    return plain, share


def as_shares(sizes: Array, values: Array) -> Sizes:
    """Absolute sizes made multiplicative. A share of a value of 0 has no meaning, and stays."""
    shares = np.divide(sizes, values, out=np.zeros_like(sizes), where=values != 0)
    return np.where(values == 0, sizes, 0), shares
