"""Small FK tables, and pineappl's own convolution of them."""

import json
from functools import cache

import numpy as np
from pineappl import boc, convolutions, grid, interpolation, pids, subgrid
from pineappl.fk_table import FkTable

from pdfunc.model.qcd.flavours import FLAVOURS, combination
from tests.qcd.support import SMALL_MODEL, small_config
from tests.support import write_table

NNPDF_THEORY = {"order": "NNLO", "Q2_0": 1.65**2, "mc": 1.51, "mb": 4.92}
WITH_CHARM = SMALL_MODEL | {
    "pdfs": SMALL_MODEL["pdfs"] | {"xsbar": "xs * (1 + x)", "xc": "0.02 * x * (1 - x)^4"}
}
NAMES = {21: "xg", 1: "xd", 2: "xu", 3: "xs", -1: "xdbar", -2: "xubar", -3: "xsbar"}
CHANNELS = [(2, -2), (-1, 2), (21, 21), (21, 3), (1, 21)]


def convolved(path, form):
    """The rotation to the evolution basis is pineappl's, not ours."""
    table = FkTable.read(str(path))
    table.rotate_pid_basis(pids.PidBasis.Pdg)
    names = NAMES | {4: "xc", -4: "xcbar"}

    @cache
    def xfx(pid, x, scale):
        return (
            combination(form, FLAVOURS[names[pid]], np.array([x])).payload[0] if pid in names else 0
        )

    proton = convolutions.Conv(convolutions.ConvType(polarized=False, time_like=False), 2212)
    return table.convolve([proton], [xfx])


def write_grid(path, hadrons=(2212, 2212), alphas=0, bins=3, channels=CHANNELS, **metadata):
    """Bins of unequal width. With a power of alpha_s it is a grid, and no FK table."""
    kind = convolutions.ConvType(polarized=False, time_like=False)
    x, generator = np.geomspace(1e-3, 0.8, 6), np.random.default_rng(3)
    table = grid.Grid(
        pids.PidBasis.Pdg,
        [boc.Channel([(list(pair), 1.0)]) for pair in channels],
        [boc.Order(alphas, 0, 0, 0, 0)],
        boc.BinsWithFillLimits.from_fill_limits((np.arange(bins + 1) ** 2 / 2).tolist()),
        [convolutions.Conv(kind, pid) for pid in hadrons],
        [interpolation.Interp(1.0, 1e3), *[interpolation.Interp(1e-3, 1.0)] * 2],
        [boc.Kinematics.Scale(0), boc.Kinematics.X(0), boc.Kinematics.X(1)],
        boc.Scales(*[boc.ScaleFuncForm.Scale(0)] * 2, boc.ScaleFuncForm.NoScale(0)),
    )
    for index, channel in np.ndindex(bins, len(channels)):
        values = subgrid.ImportSubgridV1(
            generator.random((1, 6, 6)) * np.outer(x, x), [[1.9], x, x]
        )
        table.set_subgrid(0, index, channel, values.into())
    for key, card in metadata.items():
        table.set_metadata(key, json.dumps(card))
    table.write_lz4(str(path))
    return str(path)


def hadronic_config(folder, table, points=3, **theory):
    columns = {"x": np.linspace(0.1, 0.3, points), "value": 1, "error": 1, "observable": "Z"}
    data = {"sets": [write_table(folder / "z.csv", **columns)]}
    return small_config(
        folder, data=data, theory={"order": "LO", "fk_tables": {"z": table}} | theory
    )
