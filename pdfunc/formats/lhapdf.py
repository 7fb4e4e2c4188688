"""LHAPDF's lhagrid1 format: read one member as a form, and write the files of a set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.flavours import GLUON, PARTONS
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

PDG_NUMBERS = [pid or 21 for pid in range(-GLUON, GLUON + 1)]
"""Of PARTONS."""
_NEGLIGIBLE = 1e-6


class Subgrid(NamedTuple):
    x: Array
    energies: Array
    """Q, in GeV."""
    values: Array
    """x f[x, Q, parton]"""


@dataclass(frozen=True)
class GridForm:
    """PDFs at one scale, interpolated in ln x and continued linearly in it below the grid."""

    x: Array
    values: Mapping[str, Array]
    parameters: Mapping[str, Node] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.values)

    def at(self, name: str, x: Array) -> Node:
        from scipy.interpolate import CubicSpline

        spline, inside = CubicSpline(np.log(self.x), self.values[name]), np.maximum(x, self.x[0])
        slope = spline(np.log(self.x[0]), 1)
        return graph.constant(spline(np.log(inside)) + slope * np.log(x / inside))


def read_form(path: Path, scale: float, flavours: int) -> GridForm:
    """A member's gluon and its `flavours` lightest quarks at Q2 = `scale`."""
    from scipy.interpolate import CubicSpline

    subgrids, energy = _read_member(path), np.sqrt(scale)
    around = [g for g in subgrids if g.energies[0] - 1e-6 <= energy <= g.energies[-1] + 1e-6]
    if not around:
        low, high = subgrids[0].energies[0] ** 2, subgrids[-1].energies[-1] ** 2
        raise InputError(
            f"{path.name} covers Q2 = {low:g} to {high:g}, and theory.Q2_0 = {scale:g} lies "
            "outside; change Q2_0, or take another set"
        )
    grid = around[0]
    values = CubicSpline(np.log(grid.energies), grid.values, axis=1)(np.log(energy)).T
    is_active = np.abs(np.arange(len(PARTONS)) - GLUON) <= flavours
    if np.abs(values[~is_active]).max() > _NEGLIGIBLE:
        raise InputError(
            f"{path.name} has heavy quarks at Q2 = {scale:g}, where the theory has only "
            f"{flavours} flavours; give `theory` the set's mc and mb"
        )
    return GridForm(grid.x, {PARTONS[k]: values[k] for k in np.flatnonzero(is_active)})


def _read_member(path: Path) -> list[Subgrid]:
    try:
        _, *blocks = path.read_text(encoding="utf-8").split("\n---")
        subgrids = [_subgrid(block.strip()) for block in blocks if block.strip()]
        if subgrids:
            return subgrids
    except (OSError, ValueError):
        pass
    raise InputError(f"{path.name} is not a whole LHAPDF member in the lhagrid1 format")


def _subgrid(text: str) -> Subgrid:
    x, energies, pids, numbers = (np.array(part.split(), float) for part in text.split("\n", 3))
    is_ordered = all(len(k) > 1 and k[0] > 0 and (np.diff(k) > 0).all() for k in (x, energies))
    if not (is_ordered and np.isfinite(numbers).all()):
        raise ValueError
    columns = np.where(pids == 0, 21, pids)[:, None] == PDG_NUMBERS
    return Subgrid(x, energies, numbers.reshape(len(x), len(energies), len(pids)) @ columns)


def member_name(name: str, member: int) -> str:
    return f"{name}_{member:04d}.dat"


def member_text(kind: str, subgrids: Iterable[Subgrid]) -> str:
    parts = [f"PdfType: {kind}\nFormat: lhagrid1\n"]
    for x, energies, values in subgrids:
        head = [" ".join(map(str, row)) for row in (x.tolist(), energies.tolist(), PDG_NUMBERS)]
        rows = (" ".join(["%.7e"] * len(PARTONS)) + "\n") * (len(x) * len(energies))
        parts.append("\n".join([*head, rows % tuple(values.ravel().tolist())]))
    return "---\n".join([*parts, ""])


def info_text(entries: Mapping[str, Any]) -> str:
    """One line for each entry, which is all that some readers understand."""
    return yaml.safe_dump(dict(entries), sort_keys=False, default_flow_style=None, width=np.inf)
