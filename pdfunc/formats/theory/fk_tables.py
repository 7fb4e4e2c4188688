"""Read a PineAPPL FK table into plain arrays. This runs in a child process; see table_store.py."""

from pathlib import Path

import numpy as np
from pineappl.fk_table import FkTable
from pineappl.pids import PidBasis

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.theory.theory_cards import declared_theory
from pdfunc.model.qcd.flavours import FLAVOURS, GLUON, PARTONS

_PROTON = 2212
_PHOTON = 22
_TOP = 6
_UNIT = np.eye(len(PARTONS))


def fk_table(path: str) -> dict[str, Array]:
    """The table as pineappl keeps it, with `partons[hadron, channel, parton]` for its channels."""
    try:
        table = FkTable.read(path)
    except BaseException:  # a Rust panic is no Exception
        raise InputError(
            f"{Path(path).name} is not an FK table; a PineAPPL grid must first be evolved into "
            "one (pineko or `pineappl evolve`)"
        ) from None
    hadrons = table.convolutions
    for hadron in hadrons:
        kind = hadron.convolution_types
        if abs(hadron.pid) != _PROTON or kind.polarized or kind.time_like or len(hadrons) > 2:
            raise InputError(f"{Path(path).name} is not a table for unpolarised (anti)protons")
    weights_of = _evolution_basis() if table.pid_basis == PidBasis.Evol else {}
    weights_of |= {pid: _UNIT[GLUON + pid] for pid in range(-GLUON, GLUON + 1)} | {21: _UNIT[GLUON]}
    partons = [
        [
            weights_of.get(channel[k], 0 * _UNIT[0])[:: np.sign(h.pid)]
            for channel in table.channels()
        ]
        for k, h in enumerate(hadrons)
    ]
    values, declared = table.table(), declared_theory(table.metadata)
    filled = (channel for k, channel in enumerate(table.channels()) if values[:, k].any())
    # Top is left out rightly: there is none at the starting scale.
    left_out = {pid for channel in filled for pid in channel} - {*weights_of, _TOP, -_TOP}
    if declared.has_qed:
        raise InputError(
            f"{Path(path).name} was evolved with QED, and pdfunc has no photon PDF; take a table "
            "of a theory with QCD alone"
        )
    if unknown := left_out - {_PHOTON}:
        raise InputError(
            f"{Path(path).name} has channels for particle {min(unknown)}, which is no quark or "
            "gluon, nor in the evolution basis of QCD"
        )
    limits = np.array(table.bin_limits())
    labels = [table.metadata.get(f"x{k + 1}_label", "") for k in range(limits.shape[1])]
    return {
        "values": (values.T / table.bin_normalizations()).T,
        "x": table.x_grid(),
        "partons": np.array(partons),
        "Q2_0": np.array(table.fac0()),
        **{f"bins_{name}": limits[:, k] for k, name in enumerate(labels) if name in ("x", "Q2")},
        **{name: np.array(float(value)) for name, value in declared.settings.items()},
        "card": np.array(declared.card),
        "departures": np.array(declared.departures, dtype=str),
        "has_photon": np.array(_PHOTON in left_out),
    }


def _evolution_basis() -> dict[int, Array]:
    """100 + k is T_k and 200 + k is V_k. Without top, T35 is Sigma and V35 is V."""
    names = {100: "xSigma", 135: "xSigma", 200: "xV", 235: "xV"}
    for k in (3, 8, 15, 24):
        names |= {100 + k: f"xT{k}", 200 + k: f"xV{k}"}
    return {pid: FLAVOURS[name] for pid, name in names.items()}
