"""Large hadronic tables, reduced to what matters for the PDFs that the data allow.

Each prediction's value and slope at one set of partons are kept whole. Its second-order term is
kept for some given departures from them, and for a share of those that a Gaussian process would
take after seeing the data, which stand for whatever the given ones miss.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.data.points import Data
from pdfunc.model.qcd.expansion import Expansion, Lines
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.model.qcd.tables import PartonTable, Process
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.quadratic_forms import Squares, quadratic_slopes, quadratic_values

_TOLERANCE = 3e-3  # the root mean square error, in a point's errors
_FREEDOM = 0.15  # the share of the Gaussian process
_OWN_SHARE, _COMMON_SHARE = 0.3, 0.02  # a parton's prior width: of itself, and of all partons
_LARGEST_BEND = 0.1  # in a point's errors, over one of the given departures
_LENGTH = 1.5  # of the prior's correlations, in ln x - 5 (1 - x)
_SMALL_TABLES = 300_000  # entries in all, up to which nothing is left out
_FARTHEST, _LEAST_DENOMINATOR = 3.0, 0.01  # in standard deviations; a share of its central value
_TAIL = 10.0  # of a product of three normal numbers, beside that of two


def needs_reduction(tables: Sequence[PartonTable]) -> bool:
    return sum(table.weights.size for table in tables if table.is_hadronic) > _SMALL_TABLES


class _Tangent(NamedTuple):
    table: PartonTable
    columns: Array
    values: Array
    slopes: Array
    """[row, parton and node]"""

    @classmethod
    def at(cls, table: PartonTable, nodes: Array, centre: Array) -> Self:
        columns, slopes = table.columns(nodes), np.zeros((len(table.weights), len(centre)))
        flat = table.flat
        slopes[:, columns] = quadratic_slopes(flat, centre[columns]) if table.is_hadronic else flat
        return cls(table, columns, slopes @ centre / (1 + table.is_hadronic), slopes)

    def exact(self, steps: Array) -> Array:
        """[member, row]. From the centre, so that single precision is enough."""
        values = self.values + steps @ self.slopes.T
        if self.table.is_hadronic:
            own = steps[:, self.columns].astype(self.table.weights.dtype)
            values += quadratic_values(self.table.flat, own)
        return values

    def times(self, row: int, vectors: Array) -> Array:
        """One row's symmetric matrix, times vectors[parton and node, vector]."""
        result = np.zeros(vectors.shape)
        if self.table.is_hadronic:
            matrix = self.table.flat[min(row, len(self.values) - 1)]
            size = np.abs(vectors).max(initial=1e-300)  # single precision must not overflow
            own = (vectors[self.columns] / size).astype(matrix.dtype)
            result[self.columns] = size / 2 * (matrix @ own + matrix.T @ own).astype(float)
        return result


@dataclass(frozen=True)
class _Linearised:
    """A process at the centre."""

    process: Process
    tangents: list[_Tangent]
    values: Array
    by_table: Array
    """[table, row]: the derivative of each prediction by each table's value."""
    slopes: Array

    @classmethod
    def at(cls, process: Process, nodes: Array, centre: Array) -> Self:
        tangents = [_Tangent.at(table, nodes, centre) for table in process.tables]
        own = [each.values for each in tangents]
        by_table = np.array(process.sensitivities(own))
        slopes = sum(by[:, None] * each.slopes for by, each in zip(by_table, tangents, strict=True))
        return cls(process, tangents, process.combine(own), by_table, np.asarray(slopes))

    def exact(self, steps: Array) -> Array:
        return np.asarray(self.process.combine([each.exact(steps) for each in self.tangents]))

    @property
    def _relative_slopes(self) -> Array:
        """Of the denominator."""
        return self.tangents[1].slopes / self.tangents[1].values[:, None]

    def is_quadratic(self, spread: Array, tolerances: Array) -> bool:
        """Whether a ratio's term of third order, change x (denominator's change)^2, is small."""
        if self.process.subtracted or not self.process.denominator:
            return not self.process.subtracted
        change, relative = (
            np.linalg.norm(each @ spread, axis=1) for each in (self.slopes, self._relative_slopes)
        )
        return bool((_TAIL * change * relative**2 < tolerances).all())

    def sensitivities(self, spread: Array) -> Array:
        """|by_table| where a member has taken the denominator as near to 0 as it may."""
        if not self.process.denominator:
            return np.abs(self.by_table)
        fall = _FARTHEST * np.linalg.norm(self._relative_slopes @ spread, axis=1)
        return np.abs(self.by_table) / np.maximum(1 - fall, _LEAST_DENOMINATOR)

    def times(self, row: int, vectors: Array) -> Array:
        """As `_Tangent.times`, for the second-order term of the prediction itself."""
        pairs = zip(self.by_table[:, row], self.tangents, strict=True)
        result = np.sum([by * each.times(row, vectors) for by, each in pairs], axis=0)
        if self.process.denominator:
            below, place = self.tangents[1], min(row, len(self.tangents[1].values) - 1)
            pair = np.array([self.slopes[row], below.slopes[place] / below.values[place]])
            result -= pair.T @ (pair[::-1] @ vectors) / 2
        return np.asarray(result)


@dataclass(frozen=True)
class Reduction:
    parts: list[_Linearised]
    expansion: Expansion

    @classmethod
    @np.errstate(all="ignore")
    def near(
        cls,
        processes: Sequence[Process],
        nodes: Array,
        members: Array,
        span: Array,
        data: Data,
        fineness: float,
    ) -> Self:
        """As `Theory.near`. Sums of partons `span[parton, flavour]` are what may vary."""
        centre = members[0]
        parts = [_Linearised.at(process, nodes, centre) for process in processes]
        order = np.concatenate([process.rows for process in processes]).argsort()
        values = _finite(np.concatenate([each.values for each in parts]))[order]
        slopes = _finite(np.vstack([each.slopes for each in parts]))[order]
        covariance = data.covariance(np.where(values == 0, data.nonzero_values, values))
        allowed = _posterior_spread(_prior_spread(nodes, centre, span), slopes, covariance)
        given = _tamed(members[1:] - centre, parts, fineness * covariance.conditional_errors)
        spread = np.hstack([min(_FREEDOM * fineness, 1) * allowed, given.T])
        tolerances = _TOLERANCE / np.sqrt(fineness) * covariance.conditional_errors
        apart = [not each.is_quadratic(spread, tolerances[each.process.rows]) for each in parts]
        lines = Lines(processes, tuple(apart))
        return cls(parts, _expanded(lines, parts, nodes, centre, spread, tolerances))

    @np.errstate(all="ignore")
    def errors(self, members: Array) -> Array:
        """[member, point]: the reduced prediction less the exact one."""
        result, steps = self.expansion(members), members - self.expansion.centre
        for part in self.parts:
            result[:, part.process.rows] -= part.exact(steps)
        return result


def _tamed(steps: Array, parts: list[_Linearised], errors: Array) -> Array:
    """Shorten those that only the second-order terms forbid, or they would drown the others."""
    bends = np.full(len(steps), _LARGEST_BEND)
    for part in parts if len(steps) else ():
        rest = np.abs(part.exact(steps) - part.values - steps @ part.slopes.T)
        shares = np.nan_to_num(rest / errors[part.process.rows], nan=np.inf, posinf=np.inf)
        bends = np.maximum(bends, shares.max(axis=1))
    return steps * np.sqrt(_LARGEST_BEND / bends)[:, None]


def _expanded(
    lines: Lines,
    parts: list[_Linearised],
    nodes: Array,
    centre: Array,
    spread: Array,
    tolerances: Array,
) -> Expansion:
    values, slopes = np.zeros(lines.count), np.zeros((lines.count, len(centre)))
    allowed = np.full(lines.count, np.inf)
    curved: dict[int, Callable[[Array], Array]] = {}
    for part, places, is_apart in zip(parts, lines.of_tables(), lines.apart, strict=True):
        sources: Sequence[_Tangent | _Linearised] = part.tangents if is_apart else [part]
        for source, own, by in zip(sources, places, part.sensitivities(spread), strict=False):
            values[own], slopes[own] = source.values, source.slopes
            shares = tolerances[part.process.rows] / (_finite(by) if is_apart else 1)
            allowed[own] = shares if len(own) == len(shares) else shares.min()
            is_ratio = not is_apart and part.process.denominator
            if is_ratio or any(table.is_hadronic for table in part.process.tables):
                curved |= {int(line): partial(source.times, row) for row, line in enumerate(own)}
    squares = Squares.fitted(curved, allowed, spread)
    return Expansion(lines, nodes, centre, values - slopes @ centre, slopes, squares)


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _prior_spread(nodes: Array, partons: Array, span: Array) -> Array:
    """[parton and node, mode]: a root of the covariance of a Matern-3/2 process for each parton."""
    sizes = np.abs(partons.reshape(len(PARTONS), -1))
    widths = _OWN_SHARE * sizes + _COMMON_SHARE * sizes.sum(axis=0)
    position = np.log(nodes) - 5 * (1 - nodes)
    distance = np.sqrt(3) * np.abs(position[:, None] - position) / _LENGTH
    smooth = np.linalg.cholesky((1 + distance) * np.exp(-distance) + 1e-8 * np.eye(len(nodes)))
    # Orthonormal columns, each a parton or a sum of those that the form ties together.
    projection = span @ np.linalg.pinv(span)
    shares, mixtures = np.linalg.eigh(projection * np.arange(1, len(PARTONS) + 1) ** 2 @ projection)
    mixtures = np.where(np.abs(mixtures) < 1e-9, 0, mixtures)[:, shares > 0.5]
    spread = np.einsum("pm,mx,xy->pxmy", mixtures, np.abs(mixtures.T) @ widths, smooth)
    return spread.reshape(len(partons), -1)


def _posterior_spread(prior: Array, slopes: Array, covariance: Whitener) -> Array:
    response = covariance.whiten((slopes @ prior).T)
    root = np.linalg.qr(np.vstack([response.T, np.eye(len(response))]), mode="r")
    return prior @ np.linalg.inv(root)
