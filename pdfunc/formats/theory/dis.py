"""Deep inelastic observables: check their kinematics, and get their table."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError, suggest
from pdfunc.formats.theory.first_use import make_together
from pdfunc.formats.theory.table_store import TableStore
from pdfunc.model.data.points import Data
from pdfunc.model.qcd.evolution import GRID, HIGHEST_Q2, Scheme
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.model.theories.qcd import PartonTable, Process
from pdfunc.numerics.splines import SplineGrid

CROSS_SECTIONS = ("sigma_nc_ep", "sigma_nc_em", "sigma_cc_ep", "sigma_cc_em", "sigma_red_p")
OBSERVABLES = (*CROSS_SECTIONS, "F2p", "F2d", "F2d_over_F2p")
_HIGHEST_X = 0.95
_SPACING = 0.55
_ISOSPIN = [PARTONS.index(name.translate(str.maketrans("ud", "du"))) for name in PARTONS]


def dis_processes(
    data: Data, rows: Array, scheme: Scheme, nodes: int | None, sin2: float, store: TableStore
) -> list[Process]:
    """The deuteron is the mean of a free proton and a free neutron."""
    data = data.select(rows)
    is_cross_section = np.isin(data.observables, CROSS_SECTIONS)
    points = _checked_points(data, is_cross_section, scheme)
    grid = _grid(points[:, 0], nodes)
    request = {
        "scheme": asdict(scheme),
        "grid": asdict(grid),
        "sin2_theta_w": sin2,
        "observables": np.where(is_cross_section, data.observables, "F2p").tolist(),
        "points": points.tolist(),
    }
    make_together(store, {"dis": request, "evolution": {"scheme": asdict(scheme)}})
    with np.load(store.get("dis", request)) as file:
        proton = file["weights"]
    on_deuteron = np.char.startswith(data.observables, "F2d")[:, None, None]
    weights = np.where(on_deuteron, (proton + proton[:, _ISOSPIN]) / 2, proton)
    is_ratio = data.observables == "F2d_over_F2p"
    plain = Process(rows[~is_ratio], PartonTable(grid.x, weights[~is_ratio]))
    ratios = Process(rows[is_ratio], *(PartonTable(grid.x, w[is_ratio]) for w in (weights, proton)))
    return [process for process in (plain, ratios) if len(process.rows)]


def dis_at(
    name: str, scheme: Scheme, nodes: int | None, sin2: float, kinematics: Mapping[str, Array]
) -> list[Process]:
    """One observable at new points. Raises KeyError for a variable that it lacks."""
    needed = ("x", "Q2", "y") if name in CROSS_SECTIONS else ("x", "Q2")
    place = {variable: kinematics[variable] for variable in needed}
    points = Data.uncorrelated(place["x"], place["x"], place, np.full(len(place["x"]), name))
    return dis_processes(points, np.arange(len(points)), scheme, nodes, sin2, TableStore())


def _grid(x: Array, nodes: int | None) -> SplineGrid:
    """Structure functions fall as a high power of 1 - x, so large x needs closer nodes."""
    lowest = min(1e-5, float(x.min()))
    stretch = float(np.clip(np.ceil(0.3 / (1 - x.max()) ** 2), 5, 30))
    return SplineGrid(lowest, nodes or round((stretch - np.log(lowest)) / _SPACING), stretch)


def measured_x(data: Data) -> Array:
    """NMC's x names a bin, up to 29% from `xraw`, at which the point was measured."""
    missing = np.full(len(data), np.nan)
    raw = data.kinematics.get("xraw", missing)
    return np.where(np.isnan(raw), data.kinematics.get("x", missing), raw)


def _checked_points(data: Data, needs_y: Array, scheme: Scheme) -> Array:
    """[point, (x, Q2, y)]"""
    for name, dataset in dict(zip(data.observables.tolist(), data.datasets, strict=True)).items():
        if name not in OBSERVABLES:
            raise InputError(
                f"data set {dataset} needs a table (`tables` or `fk_tables`), or an observable "
                f"that is built in, which '{name}' is not; {suggest(name, OBSERVABLES)}"
            )
    scale, y = (data.kinematics.get(name, np.full(len(data), np.nan)) for name in ("Q2", "y"))
    x, y = measured_x(data), np.where(needs_y, y, 0.0)
    for name, values, low, high in (
        ("x", x, GRID.lowest, _HIGHEST_X),
        ("Q2", scale, scheme.lowest, HIGHEST_Q2),
        ("y", y, 0, 1),
    ):
        for point in np.flatnonzero(~((values >= low) & (values <= high)))[:1]:
            where = f"data set {data.datasets[point]}"
            if np.isnan(values[point]):
                raise InputError(f"{where} needs a column {name} for {data.observables[point]}")
            raise InputError(
                f"{where} has a point at {name} = {values[point]:g}, off the grid of the theory "
                f"({low:g} to {high:g}); correct it, or cut it with data.cuts"
            )
    return np.column_stack([x, scale, y])
