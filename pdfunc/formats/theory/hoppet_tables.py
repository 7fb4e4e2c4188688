"""Linear maps from hoppet (arXiv:0804.3755): evolve each spline of each parton, and read it.

This runs in a child process; see table_store.py.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import hoppet
import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.qcd.evolution import GRID, HIGHEST_Q2, SOURCES, Z_MASS, Scheme
from pdfunc.model.qcd.flavours import GLUON, PARTONS
from pdfunc.numerics.splines import SplineGrid

_NO_TOP = 1e10
_OTHER_LEPTON = {"ep": "em", "em": "ep"}


def evolution_table(scheme: dict[str, Any]) -> dict[str, Array]:
    """operator<flavours>[Q2, source, parton, node, starting node], and alpha_s<flavours>[Q2]."""
    settings = Scheme(**scheme)
    _start(settings, GRID, HIGHEST_Q2, spacing=0.07)
    energies = {n: np.sqrt(settings.scales(n)) for n in settings.regions}
    every = np.concatenate(list(energies.values())).tolist()
    x = GRID.x.tolist()
    read = np.array(
        [
            [[hoppet.Eval(point, energy) for point in x] for energy in every]
            for _ in _evolve_splines(GRID, SOURCES)
        ]
    )
    operator = read.reshape(len(SOURCES), GRID.count, *read.shape[1:])[..., 1:-1]
    operator = _finite(operator).transpose(2, 0, 4, 3, 1).astype(np.float32, order="C")
    tables = {}
    for count, region in energies.items():
        tables[f"operator{count}"], operator = np.split(operator, [len(region)])
        tables[f"alpha_s{count}"] = np.array([hoppet.AlphaS(energy) for energy in region])
    return tables


def dis_table(
    scheme: dict[str, Any],
    grid: dict[str, Any],
    sin2_theta_w: float,
    observables: list[str],
    points: list[list[float]],
) -> dict[str, Array]:
    """weights[point, parton, node] for observables on a proton at points (x, Q2, y)."""
    settings, splines = Scheme(**scheme), SplineGrid(**grid)
    x, scale, y = np.array(points).T
    _start(settings, splines, max(scale.max(), 1e5), spacing=0.1)
    w_mass = Z_MASS * np.sqrt(1 - sin2_theta_w)  # hoppet takes the mixing angle from the masses
    hoppet.StartStrFctExtended(settings.loops, -1, hoppet.scale_choice_Q, 1.0, True, w_mass, Z_MASS)
    # By CP, an antiquark gives what its quark gives for the other lepton.
    mirrored = [name[:-2] + _OTHER_LEPTON.get(name[-2:], name[-2:]) for name in observables]
    factors = [_factors(np.array(o), x, scale, y, sin2_theta_w) for o in (observables, mirrored)]
    places, place_of = np.unique(np.column_stack([x, np.sqrt(scale)]), axis=0, return_inverse=True)
    places = places.tolist()
    # Generations are alike, except to a W where strangeness has no charm to turn into.
    is_charged = np.char.startswith(observables, "sigma_cc")
    flavours = settings.starting_flavours
    distinct = flavours if (scale[is_charged] < 1.5 * settings.charm_mass**2).any() else 2
    weights = np.zeros((len(x), len(PARTONS), splines.count))
    for parton, node in _evolve_splines(splines, range(GLUON, GLUON + distinct + 1)):
        hoppet.InitStrFct(settings.loops, False, 1.0, 1.0)
        functions = np.array([hoppet.StrFctNoMu(*place) for place in places])[place_of]
        weights[:, 2 * GLUON - parton, node] = (factors[1] * functions).sum(axis=1)
        weights[:, parton, node] = (factors[0] * functions).sum(axis=1)
    for quark, sign in product(range(distinct + 1, flavours + 1), (1, -1)):
        weights[:, GLUON + sign * quark] = weights[:, GLUON + sign * (quark - 2)]
    return {"weights": _finite(weights)}


def _factors(observables: Array, x: Array, scale: Array, y: Array, sin2: float) -> Array:
    """[point, hoppet's structure function] for the reduced cross sections.

    NC: F2 -+ (Y- / Y+) x F3 - (y^2 / Y+) FL. CC: (Y+ W2 -+ Y- x W3 - y^2 WL) / 2.
    With FL = F2 - 2 x F1, Y+ F2 - y^2 FL is 2 (1 - y) F2 + 2 x y^2 F1.
    """
    factors = np.zeros((len(x), 14))
    y_plus, y_minus = 1 + (1 - y) ** 2, 1 - (1 - y) ** 2
    kappa = scale / (scale + Z_MASS**2) / (4 * sin2 * (1 - sin2))
    vector, axial = 2 * sin2 - 0.5, -0.5

    def add(boson: str, even: Array, odd: Array | None) -> None:
        factors[:, getattr(hoppet, f"iF2{boson}")] += even * 2 * (1 - y)
        factors[:, getattr(hoppet, f"iF1{boson}")] += even * 2 * x * y**2
        if odd is not None:
            factors[:, getattr(hoppet, f"iF3{boson}")] += odd * x * y_minus

    for lepton, charge, boson in (("ep", 1, "Wp"), ("em", -1, "Wm")):
        neutral = (observables == f"sigma_nc_{lepton}") / y_plus
        add("EM", neutral, None)
        add("gZ", -kappa * vector * neutral, charge * kappa * axial * neutral)
        pure = kappa**2 * neutral
        add("Z", (vector**2 + axial**2) * pure, -charge * 2 * vector * axial * pure)
        charged = (observables == f"sigma_cc_{lepton}") / 2
        add(boson, charged, -charge * charged)
    add("EM", (observables == "sigma_red_p") / y_plus, None)
    factors[:, hoppet.iF2EM] += observables == "F2p"
    return factors


def _start(scheme: Scheme, grid: SplineGrid, highest: float, spacing: float) -> None:
    start, charm = np.sqrt(scheme.start), scheme.charm_mass
    if scheme.starting_flavours == 3:
        charm = max(charm, start * (1 + 1e-8))  # a start at the threshold lies below it
    hoppet.SetPoleMassVFN(charm, scheme.bottom_mass, _NO_TOP)
    hoppet.StartExtended(
        np.ceil(-np.log(grid.lowest)),
        spacing,
        0.99 * np.sqrt(scheme.lowest),
        1.01 * np.sqrt(highest),
        spacing / 4,
        scheme.loops,
        -6,
        hoppet.factscheme_MSbar,
    )
    hoppet.PreEvolve(scheme.alpha_s, np.sqrt(scheme.alpha_s_scale), scheme.loops, 1.0, start)


def _evolve_splines(grid: SplineGrid, partons: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Leave each (parton, node) in hoppet's tables in turn."""
    asked: list[float] = []

    def record(x: float, _: float) -> list[float]:
        asked.append(x)
        return [0.0] * (len(PARTONS) + 2)

    hoppet.CachedEvolve(record)
    basis = grid.basis(np.array(asked))
    for parton in partons:
        for node in range(grid.count):
            start = np.zeros((len(asked), len(PARTONS) + 2))  # hoppet has top too
            start[:, parton + 1] = basis[:, node]
            at = dict(zip(asked, start.tolist(), strict=True))
            hoppet.CachedEvolve(lambda x, _, at=at: at[x])
            yield parton, node


def _finite(table: Array) -> Array:
    if not np.isfinite(table).all():
        raise InputError("the evolution is not finite; lower alpha_s")
    return table
