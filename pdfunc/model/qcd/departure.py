"""How far predictions would move if a form's own grid stood in for the theory's evolution.

Tables act on the partons at the starting scale. So the difference at a data point's scale is
evolved back to there, added to the form, and put through the same tables.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, Z_MASS, Evolution
from pdfunc.model.qcd.flavours import FLAVOURS, GLUON, PARTONS, combination
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_MOST_SCALES = 10
_LOWEST_X = 1e-6  # below it many grids extrapolate
_DAMPING = 0.01  # evolving back is unstable: what evolution shrinks below this is left out
_SAME_COUPLINGS = {"xb": "xs", "xbbar": "xsbar", "xc": "xu", "xcbar": "xubar"}


@dataclass(frozen=True)
class _Corrected(Form):
    form: Form
    corrections: Mapping[str, Array]
    """Parton -> what is added to it, on GRID."""
    parameters: Mapping[str, Node] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.corrections)

    def at(self, name: str, x: Array) -> Node:
        added = GRID.basis(np.maximum(x, GRID.lowest)) @ self.corrections[name]
        return combination(self.form, FLAVOURS[name], x) + graph.constant(added)


def departure(theory: Theory, form: Form, scales: Array) -> tuple[Array, Array]:
    """The predictions and their moves, given each point's Q2 or NaN. `form` has no parameter."""
    evolution = theory.evolves
    assert evolution is not None
    scales = np.where(scales > 0, scales, Z_MASS**2)
    logs = np.log(np.log(scales.clip(evolution.scheme.lowest) / 0.04))
    nodes, firsts = np.unique(logs, return_index=True)
    if len(nodes) > _MOST_SCALES:
        even = np.linspace(nodes[0], nodes[-1], _MOST_SCALES)
        firsts = firsts[np.unique(np.abs(nodes - even[:, None]).argmin(axis=1))]
    plain, total = theory.predict(form).payload, np.zeros(len(scales))
    for first, unit in zip(firsts, np.eye(len(firsts)), strict=True):
        corrected = _corrected(evolution, form, max(float(scales[first]), evolution.scheme.lowest))
        total += np.interp(logs, logs[firsts], unit) * (theory.predict(corrected).payload - plain)
    return plain, total


def _corrected(evolution: Evolution, form: Form, scale: float) -> Form:
    """A heavy quark that the starting scale lacks counts with a light one of the same charge."""
    scheme, partons = evolution.scheme, np.eye(len(PARTONS))
    active = slice(GLUON - scheme.starting_flavours, GLUON + scheme.starting_flavours + 1)
    if form.tabulated(partons[GLUON], GRID.x, scale) is None:  # beyond its grid
        return form
    matched = partons.copy()
    for heavy, light in _SAME_COUPLINGS.items():
        matched[PARTONS.index(light)] += FLAVOURS[heavy] * (heavy not in PARTONS[active])
    matched = matched[active]
    operator = np.tensordot(matched, evolution.operator(scale, scheme.flavours_at(scale)), 1)
    operator = operator[:, :, active].reshape(len(matched) * GRID.count, -1)
    start = [graph.spread(combination(form, each, GRID.x), GRID.count) for each in partons[active]]
    own = [form.tabulated(each, GRID.x, scale) for each in matched]
    before, after = (np.array([node.payload for node in each if node]) for each in (start, own))
    units, sizes = _sizes(before), _sizes(after)
    counts = np.tile(GRID.x > _LOWEST_X, len(matched)) / sizes
    difference = counts * (after.ravel() - operator @ before.ravel())
    operator = counts[:, None] * operator * units
    damped = operator.T @ operator + _DAMPING**2 * np.eye(len(operator))
    corrections = (units * np.linalg.solve(damped, operator.T @ difference)).reshape(before.shape)
    return _Corrected(form, dict(zip(PARTONS[active], corrections, strict=True)))


def _sizes(partons: Array) -> Array:
    """What a change in each of partons[parton, x] is small against."""
    return (np.abs(partons) + 0.1 * np.abs(partons).mean(axis=0) + 1e-3).ravel()
