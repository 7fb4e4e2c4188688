"""Integrals inside a graph. Their rule is chosen by probing, and checked against a finer one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.quadrature import GRADED_BELOW, TAIL, Rule, add_up

ACCURACY = 1e-6
"""Of an integral, as a share of the integral of its absolute value."""
NETWORK_ACCURACY = 1e-4
"""For a shape that its rule cannot be refined for, and which may have kinks."""
DETAIL = 1024
"""Panels in the search for narrow peaks."""
SPARE_PANELS = 64
"""The most that a rule gains for parameters that are possible but not likely."""
NO_PARAMETERS = np.zeros((1, 0))
_MOST_PANELS, _MOST_PANELS_IN_ALL = 8192, 32768  # that probing adds to one row, and to many
_CELLS = 2**19  # nodes times members, evaluated at once
_OVERFLOWS_WITHIN = 1e-20  # of an end, where a value that is not finite means a divergence


class Probed(NamedTuple):
    rule: Rule
    fault: str | None
    """What is wrong at some member, as the end of a sentence. The rule serves the others."""


@dataclass(frozen=True)
class Integral:
    rule: Rule
    integrand: Callable[[Rule], list[Node]]
    """One or more functions, at the `nodes` of a rule. They may depend on its `rows` too."""
    negligible: float = 0.0
    """An error that never matters, for functions that are 0 but for rounding."""
    is_tied: bool = False
    """Whether rows with the same limits keep the same panels, so that they share their nodes."""
    variable: str = "x"
    """Its name in messages."""
    search: int = DETAIL
    """Panels in the search for narrow peaks, over all rows."""
    fault: str | None = None
    """Why its rule could be made to serve no parameters at all, if so."""
    accuracy: float = ACCURACY
    """What `checked` asks for."""

    @property
    def detail(self) -> int:
        """Those of each row."""
        return min(max(self.search // len(self.rule.limits), 1), DETAIL)

    def values(self) -> list[Node]:
        """[function][row], unchecked: for what is fitted. NaN where an end diverges."""
        rows, count = self.rule.panels["row"], len(self.rule.limits)
        return [self.rule.sums(f, rows, count, self.negligible) for f in self.integrand(self.rule)]

    def checked(self, detail: int = 1) -> list[Node]:
        """[function][row] by a finer rule, or NaN where this one differs from that too much."""
        rows, count = self.rule.panels["row"], len(self.rule.limits)
        results = []
        for value, size, error in self._compared(self.rule, detail):
            margin = add_up(self.accuracy * size - error, rows, count) + self.negligible
            root = graph.apply("sqrt", margin)  # a margin that is NaN must spoil the result too
            results.append(add_up(value, rows, count) + (root - root))
        return results

    def _compared(self, rule: Rule, detail: int) -> list[tuple[Node, Node, Node]]:
        """For each function, [panel]: the finer value, its size, and the coarser one's error."""
        finer, parents = rule.finer(detail)
        results = []
        for coarse, fine in zip(self.integrand(rule), self.integrand(finer), strict=True):
            pieces = finer.sums(fine, np.arange(len(finer)), len(finer), self.negligible)
            value = add_up(pieces, parents, len(rule))
            error = value - rule.sums(coarse, np.arange(len(rule)), len(rule), self.negligible)
            size = add_up(graph.apply("abs", pieces), parents, len(rule))
            results.append((value, size, graph.apply("abs", error)))
        return results

    def probed(self, members: Array, detail: int | None = None, most: int | None = None) -> Probed:
        """The rule, refined until it is well within ACCURACY for parameters[member, parameter]."""
        first_fault, detail = None, self.detail if detail is None else detail
        if most is None:
            rows = len(self.rule.limits)
            most = min(_MOST_PANELS * rows, _MOST_PANELS_IN_ALL + SPARE_PANELS * rows)
        while len(members):
            rule, is_wrong, fault = self._refine(members, detail, len(self.rule) + most)
            if not is_wrong.any():
                return Probed(rule, first_fault)
            members, first_fault = members[~is_wrong], first_fault or fault
        return Probed(self.rule, first_fault)

    def prepared(self, likely: Array, possible: Array, detail: int, most: int) -> "Integral":
        """Refined for the `likely` members, then for `possible` ones that `most` panels serve."""
        return replace(self, rule=self.probed(likely, detail).rule).widened(possible, most)

    def widened(self, possible: Array, most: int) -> "Integral":
        possible = possible[: _CELLS * 8 // len(self.rule.nodes)]
        return replace(self, rule=self.probed(possible, 1, most).rule)

    def _refine(self, members: Array, detail: int, most: int) -> tuple[Rule, Array, str | None]:
        """The rule, which members it fails for, and why."""
        fresh, settled = self.rule, self.rule[np.zeros(0, int)]
        kept: list[Array] = []
        graded_below = 1 / 4 if self.is_tied else GRADED_BELOW  # fewer nodes for a table
        while len(fresh):
            found = self._measure(fresh, members, detail)
            both = settled + fresh
            sizes, errors = np.concatenate([*kept, found], axis=1)
            scales = _by_row(both, np.where(np.isfinite(sizes), sizes, 0))
            counts = np.bincount(both.panels["row"])[:, None, None]
            aims = ((ACCURACY * scales + self.negligible) / (100 + counts))[fresh.panels["row"]]
            is_open = np.isnan(found[1]) & (fresh.panels["kind"] == TAIL)[:, None, None]
            is_rough = ((found[1] > aims) | is_open) & ~_undefined(both, sizes).any(axis=(0, 1))
            divide = is_rough.any(axis=(1, 2)) & fresh.is_divisible
            if self.is_tied:
                _, twins = fresh.twins
                divide = np.isin(twins, twins[divide])
            divide &= len(both) + divide.sum() <= most
            kept.append(found[:, ~divide])
            settled, fresh = settled + fresh[~divide], fresh[divide].refined(graded_below)
        is_right = _by_row(settled, errors) <= ACCURACY * scales + self.negligible
        is_wrong = np.asarray(~is_right.all(axis=(0, 1)))
        first = is_wrong.argmax()
        fault = None
        if is_wrong.any():
            is_faulty = np.asarray(~is_right[settled.panels["row"], :, first].all(axis=1))
            own = settled[is_faulty], sizes[is_faulty][..., [first]], errors[is_faulty][..., first]
            fault = _fault(*own, self.variable)
        order = np.argsort(settled.panels, order=["row", "end", "near"])
        return settled[order], is_wrong, fault

    def _measure(self, rule: Rule, members: Array, detail: int) -> Array:
        """[size or error, panel, function, member]. It compiles nothing."""
        parts = [part for _, *both in self._compared(rule, detail) for part in both]
        symbols = {graph.parameter(p): graph.placeholder(p, 1) for p in range(members.shape[1])}
        evaluate = Interpreter(graph.substitute(graph.concatenate(parts), symbols))
        nodes = max(node.size for node in evaluate.nodes)
        chunks = np.array_split(members, min(len(members), 1 + len(members) * nodes // _CELLS))
        with np.errstate(all="ignore"):
            found = [evaluate(c.T[:, None].__getitem__, len(c)) + np.zeros(len(c)) for c in chunks]
        return np.hstack(found).reshape(-1, 2, len(rule), len(members)).transpose(1, 2, 0, 3)


def _by_row(rule: Rule, values: Array) -> Array:
    totals = np.zeros((len(rule.limits), *values.shape[1:]))
    with np.errstate(all="ignore"):
        np.add.at(totals, rule.panels["row"], values)
    return totals


def _undefined(rule: Rule, sizes: Array) -> Array:
    """[panel, function, member]: not finite, and not because an end diverges."""
    is_inside = (rule.panels["kind"] != TAIL) & (rule.panels["far"] > _OVERFLOWS_WITHIN)
    return ~np.isfinite(sizes) & is_inside[:, None, None]


def _fault(rule: Rule, sizes: Array, errors: Array, x: str) -> str:
    near, far = rule.panels["near"], rule.panels["far"]
    places = rule.position(np.where(near < 1e-6, 0, (near + far) / 2))
    is_undefined = _undefined(rule, sizes).any(axis=(1, 2))
    if is_undefined.any():
        low, high = np.sort(rule.position(np.array([near, far]))[:, is_undefined.argmax()])
        return f"has an integrand that is not finite somewhere in {low:.4g} < {x} < {high:.4g}"
    worst = np.where(np.isfinite(errors), errors, np.inf).max(axis=1).argmax()
    if not np.isfinite(errors[worst]).all():
        return f"diverges at {x} = {places[worst]:.4g}"
    if rule.is_divisible[worst]:
        return f"varies too fast near {x} = {places[worst]:.4g} for an accuracy of {ACCURACY:g}"
    return f"diverges at {x} = {places[worst]:.4g}, or converges too slowly to be computed"
