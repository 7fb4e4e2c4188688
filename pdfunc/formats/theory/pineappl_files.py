"""Read a PineAPPL file, FK table or grid, into plain arrays.

This runs in a child process; see table_store.py.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pineappl.boc import BinsWithFillLimits, Channel, Kinematics, Order
from pineappl.fk_table import FkTable
from pineappl.grid import Grid
from pineappl.pids import PidBasis
from pineappl.subgrid import ImportSubgridV1

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.theory.theory_cards import declared_theory
from pdfunc.model.qcd.flavours import FLAVOURS, GLUON, PARTONS

_PROTON = 2212
_PHOTON = 22
_TOP = 6
_UNIT = np.eye(len(PARTONS))
_HIGHEST_START = 100.0  # GeV2. Above it lies a leading-order grid, whose form is an FK table's.
_LARGE = 100_000  # entries of a hadronic table, from which it is kept in single precision


def fk_table(path: str) -> dict[str, Array]:
    name = Path(path).name
    try:
        grid = Grid.read(path)
    except BaseException:  # a Rust panic is no Exception
        raise InputError(f"{name} is not an FK table or a PineAPPL grid") from None
    hadrons = grid.convolutions
    for hadron in hadrons:
        kind = hadron.convolution_types
        if abs(hadron.pid) != _PROTON or kind.polarized or kind.time_like or len(hadrons) > 2:
            raise InputError(f"{name} is not a table for unpolarised (anti)protons")
    table = None
    with suppress(BaseException):
        table = FkTable(grid)
    is_evolved = table is not None and (table.fac0() or 0) < _HIGHEST_START
    arrays, pids = _evolved(table, name) if is_evolved else _unevolved(grid, name)
    # Top is left out rightly: the evolution has five flavours at most.
    left_out = pids - {*_partons_by_pid(grid), _TOP, -_TOP}
    if unknown := left_out - {_PHOTON}:
        raise InputError(
            f"{name} has channels for particle {min(unknown)}, which is no quark or "
            "gluon, nor in the evolution basis of QCD"
        )
    limits = np.array(grid.bin_limits())
    labels = [grid.metadata.get(f"x{k + 1}_label", "") for k in range(limits.shape[1])]
    declared = declared_theory(grid.metadata)
    return {
        **arrays,
        **{f"bins_{name}": limits[:, k] for k, name in enumerate(labels) if name in ("x", "Q2")},
        **{name: np.array(float(value)) for name, value in declared.settings.items()},
        "card": np.array(declared.card),
        "departures": np.array(declared.departures if is_evolved else [], dtype=str),
        "has_photon": np.array(_PHOTON in left_out),
    }


def _evolved(table: Any, name: str) -> tuple[dict[str, Array], set[int]]:
    """The table as pineappl keeps it, with `partons[hadron, channel, parton]` for its channels."""
    if declared_theory(table.metadata).has_qed:
        raise InputError(
            f"{name} was evolved with QED, and pdfunc has no photon PDF; take a table "
            "of a theory with QCD alone"
        )
    channels, values = table.channels(), (table.table().T / table.bin_normalizations()).T
    is_large = values.ndim == 4 and values.size > _LARGE
    arrays = {
        "values": values.astype(np.float32 if is_large else float),
        "x": table.x_grid(),
        "partons": _partons(table, channels),
        "Q2_0": np.array(table.fac0()),
    }
    return arrays, {pid for k, each in enumerate(channels) if values[:, k].any() for pid in each}


def _unevolved(grid: Any, name: str) -> tuple[dict[str, Array], set[int]]:
    """The entries of [bin, order, channel, scale, x, (x)] that are not zero, in orders of QCD.

    `steps` are the distances between their places in that array, which compress well.
    """
    orders = [each.as_tuple() for each in grid.orders()]
    is_qcd = Order.create_mask(grid.orders(), 3, 0, True)
    kept = [k for k, order in enumerate(orders) if is_qcd[k] and not any(order[2:])]
    channels, hadrons = grid.channels(), len(grid.convolutions)
    scales_at, scales, nodes = _scales_of(grid), _Numbering(), _Numbering()
    axes = _axes(grid)
    places, values = [], []
    widths = grid.bin_normalizations()
    for index, order, channel in np.ndindex(grid.bins(), len(kept), len(channels)):
        subgrid = grid.subgrid(kept[order], index, channel)
        if subgrid.is_empty():
            continue
        array, knots = subgrid.to_array(subgrid.shape), subgrid.node_values
        filled = np.nonzero(array)
        at = np.ravel_multi_index(filled[:-hadrons], array.shape[:-hadrons])
        pairs = [scales_at(each) for each in product(*knots[:-hadrons])]
        where = [scales.of(pairs)[at], *(nodes.of(knots[k])[filled[k]] for k in axes)]
        places.append(np.broadcast_arrays(index, order, channel, *where))
        values.append(array[filled] / widths[index])
    if not values:
        raise InputError(f"{name} is empty in the orders of QCD")
    shape = (grid.bins(), len(kept), len(channels), len(scales), *[len(nodes)] * hadrons)
    flat = np.concatenate([np.ravel_multi_index(each, shape) for each in places])
    rising = np.argsort(flat, kind="stable")
    filled_channels = {int(each[2][0]) for each in places if len(each[2])}
    arrays = {
        "shape": np.array(shape),
        "steps": np.diff(flat[rising], prepend=0),
        "entries": np.concatenate(values)[rising].astype(np.float32),
        "x": np.array(list(nodes)),
        "scales": np.array(list(scales)),
        "powers": np.array([orders[k][0] for k in kept]),
        "mixtures": np.array([_mixture(grid, each) for each in channels]),
    }
    return arrays, {pid for k in filled_channels for pids, _ in channels[k] for pid in pids}


class _Numbering(dict[Any, int]):
    def of(self, values: Collection[Any]) -> Array:
        return np.array([self.setdefault(value, len(self)) for value in values])


def _axes(grid: Any) -> list[int]:
    """The axis of each hadron's x. They follow those of the scales."""
    of_hadron = {k[0]: n for n, k in enumerate(grid.kinematics) if isinstance(k, Kinematics.X)}
    return [of_hadron[hadron] for hadron in sorted(of_hadron)]


def _scales_of(grid: Any) -> Callable[[tuple[float, ...]], tuple[float, float]]:
    """From a node's scales to its factorisation and renormalisation Q2.

    pineappl does not show the formula, so it is asked about a grid of that one node.
    """
    hadrons = len(grid.convolutions)
    probe = Grid(
        PidBasis.Pdg,
        [Channel([([21] * hadrons, 1.0)])],
        [Order(1, 0, 0, 0, 0)],
        BinsWithFillLimits.from_fill_limits([0.0, 1.0]),
        grid.convolutions,
        grid.interpolations,
        grid.kinematics,
        grid.scales,
    )

    @cache
    def at(node: tuple[float, ...]) -> tuple[float, float]:
        knots = [[value] for value in (*node, *[0.5] * hadrons)]
        probe.set_subgrid(0, 0, 0, ImportSubgridV1(np.ones([1] * len(knots)), knots).into())
        found = probe.evolve_info([True])
        return float(found.fac1[0]), float(found.ren1[0])

    return at


def _mixture(grid: Any, channel: Sequence[tuple[Sequence[int], float]]) -> Array:
    """[parton, (parton)]: what one channel sums."""
    partons = _partons(grid, [pids for pids, _ in channel])
    factors = np.array([factor for _, factor in channel])
    return factors @ partons[0] if len(partons) == 1 else (factors * partons[0].T) @ partons[1]


def _partons(table: Any, channels: Sequence[Sequence[int]]) -> Array:
    """[hadron, channel, parton]. An antiproton has the proton's partons, conjugated."""
    weights_of = _partons_by_pid(table)
    return np.array(
        [
            [weights_of.get(pids[k], 0 * _UNIT[0])[:: np.sign(hadron.pid)] for pids in channels]
            for k, hadron in enumerate(table.convolutions)
        ]
    )


def _partons_by_pid(table: Any) -> dict[int, Array]:
    """The gluon is 21 or 0. 100 + k is T_k and 200 + k is V_k; without top, T35 is Sigma."""
    known = {pid: _UNIT[GLUON + pid] for pid in range(-GLUON, GLUON + 1)} | {21: _UNIT[GLUON]}
    if table.pid_basis != PidBasis.Evol:
        return known
    names = {100: "xSigma", 135: "xSigma", 200: "xV", 235: "xV"}
    for k in (3, 8, 15, 24):
        names |= {100 + k: f"xT{k}", 200 + k: f"xV{k}"}
    return known | {pid: FLAVOURS[name] for pid, name in names.items()}
