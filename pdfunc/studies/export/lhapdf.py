"""One result as an LHAPDF set: every member evolved, with alpha_s and the right error type."""

import math
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.schema import Config
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf import info_text, member_text
from pdfunc.formats.theory.lhapdf_grids import Subgrid
from pdfunc.formats.theory.lhapdf_members import PDG_NUMBERS
from pdfunc.formats.theory.lhapdf_sets import member_name
from pdfunc.methods import calibrated
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, Z_MASS, Evolution
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.splines import SplineGrid
from pdfunc.run.reader import RunReader

MOST_REPLICAS = 1000
_X = np.r_[SplineGrid(GRID.lowest, 119, GRID.stretch).x, 1.0]
_KNOTS_IN_Q = {3: 4, 4: 10, 5: 24}  # by the number of flavours
_ONE_SIGMA = 100 * math.erf(math.sqrt(0.5))


def write_lhapdf_set(run: RunReader, config: Config, label: str, to: Path) -> None:
    """`to` is the set's folder, and its name is the set's."""
    ensemble = run.ensemble(label)
    if config.scheme is None:
        raise InputError(
            "an LHAPDF set needs flavours that evolve, and this model has no `theory` block; "
            "use --format csv for its bands"
        )
    if to.exists() and (to.is_file() or any(to.iterdir())):
        raise InputError(f"{to} exists already; remove it, or choose another --to")
    model = config.for_fit()[0].model
    evolution = model.theory.evolves
    assert evolution is not None
    if ensemble.values is None:  # networks are evaluated whole, and thinned afterwards
        ensemble = ensemble.thinned(MOST_REPLICAS)
    method = config.methods[label]
    values = calibrated.evaluate(method, ensemble, model, partial(_partons, model.theory))
    if len(values) < 2 or not np.isfinite(values).all():
        raise InputError(f"{label} has no finite band to export; see its problems in summary.json")
    members = _members(replace(ensemble, values=values).thinned(MOST_REPLICAS))
    is_hessian = ensemble.kind == "eigenvectors"
    description = f"pdfunc fit {config.name}, method {label}. " + (
        "mem=0: best fit; then the + and - member of each eigenvector."
        if is_hessian
        else "mem=0: mean of the replicas that follow."
    )
    if factors := calibrated.factors_of(ensemble):
        description += f" Errors calibrated for {factors.x[0]:g} <= x <= {factors.x[-1]:g} only."
    info = {"SetDesc": description, "NumMembers": len(members)} | (
        {"ErrorType": "hessian", "ErrorConfLevel": _ONE_SIGMA}
        if is_hessian
        else {"ErrorType": "replicas"}
    )
    to = to.resolve()
    to.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=to.parent) as scratch:
        (folder := Path(scratch, to.name)).mkdir()
        _write(folder, info, members, evolution, "error" if is_hessian else "replica")
        folder.replace(to)


def _partons(theory: Theory, form: Form) -> Node:
    return graph.concatenate([theory.pdf(form, name, GRID.x, None) for name in PARTONS])


def _members(ensemble: Ensemble) -> Array:
    """The centre first. Eigenvector pairs become centre +- deviation (Eqs. 20 and 23).

    LHAPDF knows no `scale`, and takes each side of a pair apart: the raw members of a curved
    valley would give it up to twice the band.
    """
    values = ensemble.members
    if ensemble.kind == "samples":
        return np.vstack([values.mean(axis=0), ensemble.calibrated(values)])
    sides = ensemble.deviations(values)[:, None] * [[1], [-1]]
    return np.vstack([values[0], values[0] + sides.reshape(-1, values.shape[1])])


def _write(
    folder: Path, info: dict[str, Any], members: Array, evolution: Evolution, kind: str
) -> None:
    scheme = evolution.scheme
    scales = {n: scheme.knots(n, _KNOTS_IN_Q[n]) for n in scheme.regions}
    scales = {n: knots for n, knots in scales.items() if knots[-1] > knots[0] * (1 + 1e-6)}
    operators = {
        n: np.array([evolution.operator(scale, n) for scale in knots]).reshape(-1, members.shape[1])
        for n, knots in scales.items()
    }
    basis = GRID.basis(_X)
    basis[-1] = 0  # exactly, at x = 1
    for index, member in enumerate(members):
        subgrids = []
        for n, knots in scales.items():
            on_nodes = (operators[n] @ member).reshape(len(knots), len(PARTONS), GRID.count)
            subgrids.append(Subgrid(_X, np.sqrt(knots), np.moveaxis(on_nodes @ basis.T, 2, 0)))
        text = member_text(kind if index else "central", subgrids)
        (folder / member_name(folder.name, index)).write_text(text, encoding="ascii")
    text = info_text(info | _theory_entries(evolution, scales))
    (folder / f"{folder.name}.info").write_text(text, encoding="ascii")


def _theory_entries(evolution: Evolution, scales: dict[int, Array]) -> dict[str, Any]:
    scheme = evolution.scheme
    knots = [(float(scale), n) for n, region in scales.items() for scale in region]
    return {
        "Format": "lhagrid1",
        "DataVersion": 1,
        "Particle": 2212,
        "Flavors": PDG_NUMBERS,
        "OrderQCD": scheme.loops - 1,
        "FlavorScheme": "variable",
        "NumFlavors": 5,
        "XMin": GRID.lowest,
        "XMax": 1.0,
        "QMin": math.sqrt(knots[0][0]),
        "QMax": math.sqrt(knots[-1][0]),
        "MZ": Z_MASS,
        **dict.fromkeys(("MUp", "MDown", "MStrange"), 0.0),
        "MCharm": scheme.charm_mass,
        "MBottom": scheme.bottom_mass,
        "MTop": 1e10,
        "AlphaS_MZ": evolution.alpha_s(Z_MASS**2, scheme.flavours_at(Z_MASS**2)),
        "AlphaS_OrderQCD": scheme.loops - 1,
        "AlphaS_Type": "ipol",
        "AlphaS_Qs": [math.sqrt(scale) for scale, _ in knots],
        "AlphaS_Vals": [evolution.alpha_s(*knot) for knot in knots],
    }
