"""Integration rules: tables of nodes and weights, made of panels that can be divided.

Inside an interval a panel is Gauss-Legendre in x. Toward an end that needs it, panels are
Gauss-Legendre in the logarithm of the distance from that end, and the last stretch, the tail, is
the power law through two nodes. So x^-0.99 and (1 - x)^-0.9 cost a few panels each. An
infinite limit is drawn in to a finite one, where a power law's fall becomes such an end.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse import csr_array

from pdfunc.arrays import Array, distinct_rows
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.separation import Separated

EVEN, LOGARITHMIC, TAIL = range(3)
_PANEL = np.dtype([("row", int), ("kind", int), ("end", int), ("near", float), ("far", float)])
"""`near` and `far` are distances from the lower (0) or upper (1) `end`, as shares of the width."""
_ORDER = 12
_POINTS, _WEIGHTS = legendre.leggauss(_ORDER)
GRADED_BELOW = 1 / 16
"""An even panel at an end is halved down to this width."""
_FIRST_TAIL = 1 / 64  # of the panel that it replaces
_SKEW = 0.0731
_DEEPEST = 1e-150
_LEAST_FALL = 1e-6  # of distance times integrand between a tail's nodes, or else it diverges


@dataclass(frozen=True, eq=False)
class Rule:
    """For one integral in each row, whose limits are `limits[row]`."""

    limits: Array
    panels: Array
    is_linear: bool = False
    """Whether a tail is taken as flat, and so must be short. Sums are then linear maps."""

    @classmethod
    def plain(cls, low: Any, high: Any, is_linear: bool = False) -> "Rule":
        """One panel for each pair of limits."""
        limits = np.column_stack([low, high]).astype(float)
        panels = np.zeros(len(limits), _PANEL)
        panels["row"], panels["far"] = np.arange(len(limits)), 1
        return cls(limits, panels, is_linear)

    @classmethod
    def graded(cls, low: float, high: float, depth: int) -> "Rule":
        """Ready for a power law at either end. Each step of `depth` shortens the tails."""
        rule = cls.plain(low, high).divided(4)[0].refined(graded_below=1 / 4, halve=False)
        for _ in range(depth):
            is_tail = (rule.panels["kind"] == TAIL) & rule.is_divisible
            rule = rule[~is_tail] + rule[is_tail].refined()
        return rule

    def __len__(self) -> int:
        return len(self.panels)

    def __getitem__(self, chosen: Array) -> "Rule":
        return replace(self, panels=self.panels[chosen])

    def __add__(self, other: "Rule") -> "Rule":
        return replace(self, panels=np.concatenate([self.panels, other.panels]))

    def repeated(self, sources: Array) -> "Rule":
        """Row i is this rule's row sources[i]."""
        order = np.argsort(self.panels["row"], kind="stable")
        sizes = np.bincount(self.panels["row"])
        rows = np.arange(len(sources)).repeat(counts := sizes[sources])
        places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        panels = self.panels[order[(sizes.cumsum() - sizes)[sources][rows] + places]]
        panels["row"] = rows
        return replace(self, limits=self.limits[sources], panels=panels)

    @property
    def twins(self) -> tuple[Array, Array]:
        """`distinct_rows` of the panels, which are equal if they differ in their row alone."""
        shapes = [self.panels[name] for name in ("kind", "end", "near", "far")]
        return distinct_rows([*self.limits[self.panels["row"]].T, *shapes])

    @cached_property
    def _spans(self) -> Array:
        """[panel, end]: the limits, with an infinite one drawn in."""
        limits = self.limits[self.panels["row"]]
        other = limits[:, ::-1]
        drawn = np.where(np.isinf(other), 0, other)
        return np.where(np.isinf(limits), drawn + [-1, 1] * np.maximum(np.abs(drawn), 1), limits)

    @cached_property
    def _origins(self) -> Array:
        return self._spans[np.arange(len(self)), self.panels["end"]]

    @cached_property
    def _widths(self) -> Array:
        return np.diff(self._spans)[:, 0]

    def _drawn_in(self, shares: Array) -> Array:
        return self._origins + (1 - 2 * self.panels["end"]) * self._widths * shares

    def _stretched(self, shares: Array) -> tuple[Array, Any]:
        """x = t + w (1 - s)^2 / s, a share s of the width w from an infinite end; and dx/dt."""
        x = t = self._drawn_in(shares)
        slope: Any = 1.0
        for end, is_open in enumerate(np.isinf(self.limits[self.panels["row"]]).T):
            if is_open.any():
                s = np.where(is_open, np.abs(t - self._spans[:, end]) / self._widths, 1)
                with np.errstate(divide="ignore"):
                    x = x + (2 * end - 1) * self._widths * (1 - s) ** 2 / s
                    slope = slope + (1 / s**2 - 1)
        return x, slope

    def position(self, shares: Array) -> Array:
        """x for distances[..., panel]."""
        return self._stretched(shares)[0]

    def _rounded(self, shares: Array) -> Array:
        """The distances that x really has, which near 1 differ much from those asked for."""
        return np.abs(self._drawn_in(shares) - self._origins) / self._widths

    def _resolution(self, shares: Any) -> Array:
        is_open = np.isinf(self.limits[self.panels["row"], self.panels["end"]])
        spacing = np.spacing(np.abs(self._origins) + self._widths * np.maximum(shares, is_open))
        return np.maximum(1024 * spacing / self._widths, _DEEPEST)

    @property
    def is_divisible(self) -> Array:
        near, far = self.panels["near"], self.panels["far"]
        return far - near > 32 * self._resolution(far)

    def divided(self, pieces: Any, skew: float = 0) -> tuple["Rule", Array]:
        """Each panel in equal pieces, and each tail cut shorter; and the parent of each piece."""
        is_tail = self.panels["kind"] == TAIL
        counts = np.where(is_tail, 2, pieces).astype(int)
        parents = np.arange(len(self)).repeat(counts)
        places = np.arange(len(parents)) - (counts.cumsum() - counts)[parents]
        panels = self.panels[parents]
        near, far, kind = (panels[name].copy() for name in ("near", "far", "kind"))
        cuts = self._shorter_tails()[parents]
        for name, step in (("near", 0), ("far", 1)):
            share = (places + step) / counts[parents]
            share += skew * share * (1 - share)
            with np.errstate(all="ignore"):
                inside = np.choose(
                    kind, [near + (far - near) * share, near * (far / near) ** share, cuts]
                )
            panels[name] = np.where(share == 0, near, np.where(share == 1, far, inside))
        panels["kind"][(kind == TAIL) & (places == 1)] = LOGARITHMIC
        return replace(self, panels=panels), parents

    def _shorter_tails(self) -> Array:
        """The last step is kept for checking the one before."""
        far, floor = self.panels["far"], self._resolution(0)
        wanted = np.where(self._origins == 0, far * far, far / 256)
        return self._rounded(np.where(self.is_divisible, np.maximum(wanted, 16 * floor), far / 16))

    def finer(self, detail: int = 1) -> tuple["Rule", Array]:
        """`divided` at least in two, and into pieces of about 1 / `detail` of the interval.

        They are unequal, or a pole in the middle of a panel would cancel in both rules.
        """
        near, far = self.panels["near"], self.panels["far"]
        with np.errstate(all="ignore"):
            spans = np.where(self.panels["kind"] == EVEN, far - near, far * np.log(far / near))
        return self.divided(np.ceil(detail * spans).clip(2, max(2, detail)), _SKEW)

    def refined(self, graded_below: float = GRADED_BELOW, halve: bool = True) -> "Rule":
        """Every panel halved, except that a small one at an end becomes graded."""
        near, far, kind = (self.panels[name] for name in ("near", "far", "kind"))
        at_end = (kind == EVEN) & (far - near <= graded_below) & ((near == 0) | (far == 1))
        at_end &= self._resolution(1) < 1e-6
        ends = self.panels[at_end]
        ends["end"], ends["far"], ends["near"] = ends["far"] == 1, ends["far"] - ends["near"], 0
        tails = ends.copy()
        cuts = replace(self, panels=ends)._rounded(ends["far"] * _FIRST_TAIL)
        tails["kind"], tails["far"], ends["kind"], ends["near"] = TAIL, cuts, LOGARITHMIC, cuts
        rest = self[~at_end].divided(2)[0] if halve else self[~at_end]
        return rest + replace(self, panels=np.concatenate([ends, tails]))

    @cached_property
    def _table(self) -> tuple[Array, Array, Array, Array]:
        """Nodes, weights, the panel of each, and ln of the ratio of each tail's two distances.

        A tail's nodes come after all others.
        """
        body, tails = (np.flatnonzero((self.panels["kind"] == TAIL) == t) for t in (False, True))
        rule = self[body]
        near, far = rule.panels["near"], rule.panels["far"]
        shares = near + (far - near) * (1 + _POINTS[:, None]) / 2
        weights = (far - near) * _WEIGHTS[:, None] / 2
        is_log = rule.panels["kind"] == LOGARITHMIC
        if is_log.any():
            first, twins = rule[is_log].twins
            found = rule[is_log][first]._logarithmic()
            shares[:, is_log], weights[:, is_log] = (each[:, twins] for each in found)
        ends = self[tails]
        reach = ends._rounded(ends.panels["far"] * np.array([[1], [0.5]]))
        ratios = np.log(reach[0] / reach[1])
        reach = reach[:1] if self.is_linear else reach
        (inside, slopes), (last, last_slopes) = rule._stretched(shares), ends._stretched(reach)
        weights, last_weights = weights * rule._widths * slopes, reach * ends._widths * last_slopes
        return (
            np.r_[inside.T.ravel(), last.ravel()],
            np.r_[weights.T.ravel(), last_weights.ravel()],
            np.r_[body.repeat(_ORDER), np.tile(tails, len(reach))],
            ratios,
        )

    def _logarithmic(self) -> tuple[Array, Array]:
        """Distances and weights[node, panel]. The weights are those for the rounded nodes."""
        near, span = self.panels["near"], np.log(self.panels["far"] / self.panels["near"])
        shares = self._rounded(near * np.exp(span * (1 + _POINTS[:, None]) / 2))
        polynomials = legendre.legvander(2 * np.log(shares / near) / span - 1, _ORDER - 1)
        weights = np.linalg.solve(polynomials.transpose(1, 2, 0), np.eye(_ORDER)[0])
        return shares, weights.T * span * shares

    @property
    def nodes(self) -> Array:
        return self._table[0]

    @property
    def rows(self) -> Array:
        """The integral that each node belongs to."""
        return self.panels["row"][self._table[2]]

    @cached_property
    def _places(self) -> Array | None:
        """For each node, its number among the distinct ones, if most rows share theirs."""
        if len(self.limits) == 1:
            return None
        distinct, places = np.unique(self.nodes, return_inverse=True)
        return places if 2 * len(distinct) <= len(places) else None

    def sums(self, values: Node, groups: Array, count: int, negligible: float = 0) -> Node:
        """The integral of values[node] over each of `count` groups[panel].

        It is NaN if a tail diverges, unless that is only noise below `negligible`.
        """
        if values == graph.ZERO:
            return graph.constant(np.zeros(count))
        _, weights, panels, ratios = self._table
        tails = 0 if self.is_linear else len(ratios)
        body = len(weights) - 2 * tails
        targets = np.r_[groups[panels[:body]], count + np.arange(2 * tails)]
        owners = groups[panels[body : body + tails]]
        if self._places is None:
            gathered = add_up(values, targets, count + 2 * tails, weights, dense := count == 1)
            if not tails:
                return gathered
            starts = {0: count, count: tails, count + tails: tails}
            total, outer, inner = (_slice(gathered, *each, dense) for each in starts.items())
            return total + add_up(_extrapolated(outer, inner, negligible), owners, count, ratios)
        separated = Separated(graph.spread(values, len(weights)), self.rows, self._places)
        total = separated.sums(np.arange(body), targets[:body], weights[:body], count)
        if not tails:
            return total
        ends = body + np.arange(2 * tails).reshape(2, tails)
        # A kernel's own change over a tail is an error of the power law anyway.
        tolerance = np.clip(64 * self.panels["far"][panels[ends[0]]], 1e-9, 0.1)
        leaders, led_by, shares = separated.alike(ends, weights[ends], tolerance)
        own = np.arange(len(leaders))
        outer, inner = (separated.sums(e, own, weights[e], len(own)) for e in ends[:, leaders])
        shape = count, len(leaders)
        is_dense = 4 * tails > count * len(leaders)
        extrapolated = _extrapolated(outer, inner, negligible)
        return total + _product(extrapolated, owners, led_by, ratios * shares, shape, is_dense)


def _extrapolated(outer: Node, inner: Node, negligible: float) -> Node:
    """A tail's integral over ln of the ratio of its distances, from distance times integrand."""
    sizes = [graph.apply("abs", each) for each in (outer, inner)]
    fall = graph.apply("log_of_base", sizes[0]) - graph.apply("log_of_base", sizes[1])
    is_finite = _nan_if_negative((1 - _LEAST_FALL) * sizes[0] + negligible - sizes[1])
    return outer * graph.apply("inverse_or_zero", fall) * is_finite


def add_up(
    values: Node, targets: Array, count: int, weights: Any = 1.0, dense: bool = False
) -> Node:
    """result[targets[i]] += weights[i] * values[i]."""
    return _product(values, targets, np.arange(len(targets)), weights, (count, len(targets)), dense)


def _slice(values: Node, start: int, count: int, dense: bool) -> Node:
    return _product(
        values, np.arange(count), start + np.arange(count), 1, (count, values.size), dense
    )


def _product(
    values: Node, rows: Array, columns: Array, entries: Any, shape: Any, dense: bool
) -> Node:
    """A dense matrix is faster when small, but spreads a NaN to every row."""
    if shape[0] == 1 or dense:
        matrix = np.zeros(shape)
        np.add.at(matrix, (rows, columns), entries)
        return graph.linear([(matrix, values)])
    return graph.linear(
        [(csr_array((entries * np.ones(len(rows)), (rows, columns)), shape), values)]
    )


def _nan_if_negative(margin: Node) -> Node:
    """Otherwise 1, with no derivative."""
    return graph.apply("sqrt", graph.apply("sign", margin))


def tanh_sinh(
    low: float, high: float, step: float = 1 / 8, reach: float = 5
) -> tuple[Array, Array]:
    """The double-exponential rule, which is linear in the integrand, for training networks."""
    t = np.arange(-reach, 3.1, step)
    share = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    weights = step * np.pi * np.cosh(t) * share * (1 - share)
    nodes = low + (high - low) * share
    inside = (nodes > low) & (nodes < high)
    return nodes[inside], (high - low) * weights[inside]
