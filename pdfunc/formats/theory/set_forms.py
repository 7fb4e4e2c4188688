"""A published set as a form: its centre, plus a parameter times each of its error directions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.error_rules import ErrorRule
from pdfunc.formats.theory.lhapdf import starting_grid
from pdfunc.formats.theory.published_sets import read_published
from pdfunc.model.forms.base import Form, PublishedMembers
from pdfunc.model.qcd.flavours import FLAVOURS, GLUON, PARTONS
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_CELLS_KEPT = 2**22
_HALF_QUARKS = {"xsbar": "xs", "xcbar": "xc"}


@dataclass(frozen=True)
class MemberValues:
    """The set is large, so workers get only the values that were asked for before."""

    path: Path
    info: Path | None
    start: float
    flavours: int
    """At the starting scale."""
    _known: dict[tuple[float | None, bytes, bytes], Array] = field(default_factory=dict, repr=False)

    def at(self, partons: Array, x: Array, scale: float | None) -> Array:
        """[member, x]: a sum of partons. None is the starting scale."""
        if (values := self._known.get(key := (scale, partons.tobytes(), x.tobytes()))) is None:
            pdfs = read_published(self.path, self.info).pdfs
            grid = pdfs.grid
            if scale is None:
                grid, scale = starting_grid(pdfs, self.start, self.flavours)
            values = grid.sum_at(partons, x, scale)
            if values.size + sum(each.size for each in self._known.values()) < _CELLS_KEPT:
                self._known[key] = values
        return values

    @cached_property
    def scales(self) -> tuple[float, float]:
        return read_published(self.path, self.info).pdfs.grid.scales

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The active partons, without a strange or charm antiquark that equals its quark."""
        x = np.geomspace(1e-5, 0.9, 40)
        values = {name: self.at(FLAVOURS[name], x, None) for name in PARTONS}
        return tuple(
            name
            for name in PARTONS[GLUON - self.flavours : GLUON + self.flavours + 1]
            if name not in _HALF_QUARKS or (values[name] != values[_HALF_QUARKS[name]]).any()
        )


@dataclass(frozen=True)
class SetForm(Form):
    """x f = coefficients @ mixing @ members."""

    values: MemberValues
    rule: ErrorRule
    mixing: Array
    """[coefficient, member]: the centre, then the direction of each parameter."""
    coefficients: Node
    parameters: Mapping[str, Node]
    replicas: Array | None = None
    """[replica, parameter]: where those of a replica set lie."""
    has_own_scales: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return self.values.names

    def at(self, name: str, x: Array) -> Node:
        return self._mixed(self.values.at(FLAVOURS[name], x, None))

    def tabulated(self, partons: Array, x: Array, scale: float) -> Node | None:
        low, high = self.values.scales
        is_known = self.has_own_scales and low <= scale <= high * (1 + 1e-5)
        return self._mixed(self.values.at(partons, x, scale)) if is_known else None

    def evolved(self) -> "SetForm":
        return replace(self, has_own_scales=False)

    @cached_property
    def published(self) -> PublishedMembers:
        count = self.rule.members
        shares = graph.concatenate([*map(graph.parameter, range(count))])
        each = replace(self, mixing=np.eye(count), coefficients=shares, replicas=None)
        return PublishedMembers(self.rule, each, self._mixed(np.eye(count)), self.replicas)

    def _mixed(self, values: Array) -> Node:
        """For values[member, entry]."""
        return graph.linear([(np.ascontiguousarray(values.T @ self.mixing.T), self.coefficients)])
