"""An LHAPDF member as a form, and the text of a set's files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf_grids import Grid, Subgrid
from pdfunc.formats.theory.lhapdf_members import PDG_NUMBERS
from pdfunc.formats.theory.lhapdf_sets import PdfSet, read_set
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.flavours import GLUON, PARTONS
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ROUNDING = 1e-6
_NEGLIGIBLE = 1e-6
_STRAY_MOMENTUM = 3e-3  # JAM25 has 0.24% in charm at its mass; intrinsic charm carries more
_MASSES = {4: "MCharm", 5: "MBottom"}


@dataclass(frozen=True)
class GridForm(Form):
    """The first member of a grid, at one scale."""

    grid: Grid
    scale: float
    names: tuple[str, ...]
    parameters: Mapping[str, Node] = field(default_factory=dict)

    def at(self, name: str, x: Array) -> Node:
        return graph.constant(self.grid.at(x, self.scale)[0, :, PARTONS.index(name)])


def read_form(path: Path, scale: float, flavours: int, info: Path | None = None) -> GridForm:
    """The gluon and the `flavours` lightest quarks at Q2 = `scale`, of a member or of member 0."""
    return read_forms(path, [0], scale, flavours, info)[0]


def read_forms(
    path: Path, members: Sequence[int], scale: float, flavours: int, info: Path | None = None
) -> list[GridForm]:
    """As `read_form`, for each of these members."""
    grid, scale = starting_grid(read_set(path, members, info), scale, flavours)
    side, names = grid.subgrids[0], PARTONS[GLUON - flavours : GLUON + flavours + 1]
    return [
        GridForm(replace(grid, subgrids=[side._replace(values=values[None])]), scale, names)
        for values in side.values
    ]


def starting_grid(pdfs: PdfSet, scale: float, flavours: int) -> tuple[Grid, float]:
    """The subgrid from which a theory with so many `flavours` starts, and the Q2 to read it at."""
    low, high = pdfs.grid.scales
    if not low * (1 - 2 * _ROUNDING) <= scale <= high * (1 + 2 * _ROUNDING):
        raise InputError(
            f"{pdfs.name} covers Q2 = {low:g} to {high:g}, and theory.Q2_0 = {scale:g} lies "
            "outside; change Q2_0, or take another set"
        )
    scale, subgrids = min(max(scale, low), high), pdfs.grid.subgrids
    # At a threshold, the side that has the theory's flavours: they differ at NNLO.
    sides = [grid for grid in subgrids if _holds(grid, np.sqrt(scale))]
    side = (sides[0] if flavours == 3 else sides[-1]) if sides else pdfs.grid.subgrid(scale)
    grid = replace(pdfs.grid, subgrids=[side])
    scale = min(max(scale, grid.scales[0]), grid.scales[1])
    if any(_has(pdfs, grid, quark, scale) for quark in _MASSES if quark > flavours):
        raise InputError(
            f"{pdfs.name} has heavy quarks at Q2 = {scale:g}, where the theory has only "
            f"{flavours} flavours; give `theory` the set's mc and mb, and a Q2_0 above mc^2 if "
            "the set has charm at every scale"
        )
    return grid, scale


def _holds(grid: Subgrid, energy: float) -> bool:
    return bool(grid.energies[0] - _ROUNDING <= energy <= grid.energies[-1] + _ROUNDING)


def _has(pdfs: PdfSet, grid: Grid, quark: int, scale: float) -> bool:
    """Up to its mass, a trace of a quark is the grid's doing: one subgrid across the threshold."""
    x, energies, values = grid.subgrids[0]
    columns = [GLUON - quark, GLUON + quark]
    sizes = np.abs(grid.at(x, scale)[0][:, columns])
    if sizes.max() <= _NEGLIGIBLE:
        return False
    is_empty = np.abs(values[0][..., columns]).max(axis=(0, 2)) <= _NEGLIGIBLE
    mass = max(pdfs.number(_MASSES[quark]) or 0, energies[is_empty].max(initial=0))
    momentum = sizes.sum(axis=1) @ np.gradient(x)
    return bool(np.sqrt(scale) > mass + _ROUNDING or momentum > _STRAY_MOMENTUM)


def member_text(
    kind: str, subgrids: Iterable[Subgrid], flavours: Sequence[int] = PDG_NUMBERS
) -> str:
    parts = [f"PdfType: {kind}\nFormat: lhagrid1\n"]
    for x, energies, values in subgrids:
        head = [" ".join(map(str, row)) for row in (x.tolist(), energies.tolist(), flavours)]
        rows = (" ".join(["%.7e"] * len(flavours)) + "\n") * (len(x) * len(energies))
        parts.append("\n".join([*head, rows % tuple(values.ravel().tolist())]))
    return "---\n".join([*parts, ""])


def info_text(entries: Mapping[str, Any]) -> str:
    """One line for each entry, which is all that some readers understand."""
    return yaml.safe_dump(dict(entries), sort_keys=False, default_flow_style=None, width=np.inf)
