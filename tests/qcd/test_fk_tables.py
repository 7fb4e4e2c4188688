"""FK predictions against pineappl's own convolution."""

from functools import cache

import numpy as np
import pytest
from pineappl import boc, convolutions, grid, interpolation, pids, subgrid
from pineappl.fk_table import FkTable

from pdfunc.model.flavours import FLAVOURS, combination
from pdfunc.numerics.program import Program
from tests.qcd.support import SMALL_MODEL, problem_of, small_config, true_form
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


def write_grid(path, hadrons=(2212, 2212), alphas=0):
    """Three bins of unequal width. With a power of alpha_s it is a grid, and no FK table."""
    kind = convolutions.ConvType(polarized=False, time_like=False)
    x, generator = np.geomspace(1e-3, 0.8, 6), np.random.default_rng(3)
    table = grid.Grid(
        pids.PidBasis.Pdg,
        [boc.Channel([(list(pair), 1.0)]) for pair in CHANNELS],
        [boc.Order(alphas, 0, 0, 0, 0)],
        boc.BinsWithFillLimits.from_fill_limits([0.0, 0.5, 2.0, 4.0]),
        [convolutions.Conv(kind, pid) for pid in hadrons],
        [interpolation.Interp(1.0, 1e3), *[interpolation.Interp(1e-3, 1.0)] * 2],
        [boc.Kinematics.Scale(0), boc.Kinematics.X(0), boc.Kinematics.X(1)],
        boc.Scales(*[boc.ScaleFuncForm.Scale(0)] * 2, boc.ScaleFuncForm.NoScale(0)),
    )
    for index, channel in np.ndindex(3, len(CHANNELS)):
        values = subgrid.ImportSubgridV1(
            generator.random((1, 6, 6)) * np.outer(x, x), [[1.9], x, x]
        )
        table.set_subgrid(0, index, channel, values.into())
    table.write_lz4(str(path))
    return str(path)


def hadronic_config(folder, table, points=3, **theory):
    columns = {"x": np.linspace(0.1, 0.3, points), "value": 1, "error": 1, "observable": "Z"}
    data = {"sets": [write_table(folder / "z.csv", **columns)]}
    return small_config(
        folder, data=data, theory={"order": "LO", "fk_tables": {"z": table}} | theory
    )


@pytest.mark.parametrize("hadrons", [(2212, 2212), (2212, -2212)])
def test_hadronic_table(tmp_path, hadrons):
    path = write_grid(tmp_path / "z.pineappl.lz4", hadrons)
    config = hadronic_config(tmp_path, {"table": path, "factor": 10})
    config["data"] = {
        "sets": [
            {"path": config["data"]["sets"][0], "cuts": "x > 0.15"},
            *small_config(tmp_path)["data"]["sets"],
        ]
    }
    model = problem_of(config).model
    predictions = Program(model.predictions, 3)([[-0.1, 3, 0.2]])[0]
    np.testing.assert_allclose(predictions[:2], 10 * convolved(path, true_form())[1:], rtol=1e-10)
    alone = problem_of(small_config(tmp_path)).model.theory.predict(true_form()).payload
    np.testing.assert_allclose(predictions[2:], alone, rtol=1e-10)


@pytest.mark.parametrize(
    ("dataset", "order", "names"),
    [
        ("HERA_CC_318GEV_EM-SIGMARED", "NLO", ["HERA_CC_318GEV_EM_SIGMARED"]),
        ("NMC_NC_NOTFIXED_EM-F2", "NNLO", ["NMC_NC_EM_D_F2", "NMC_NC_EM_P_F2"]),
    ],
)
def test_dis_table_and_ratio(outside_files, dataset, order, names):
    paths = [outside_files / "pineappl" / "fk" / f"{name}.pineappl.lz4" for name in names]
    tables = {dataset: dict(zip(("table", "divide_by"), paths, strict=False))}
    config = {
        "theory": NNPDF_THEORY | {"order": order, "fk_tables": tables},
        "model": WITH_CHARM,
        "data": {"sets": [dataset], "cuts": "Q2 >= 3.5"},
        "methods": {"hessian": {}},
    }
    problem = problem_of(config)
    expected = np.divide.reduce([convolved(path, true_form(WITH_CHARM)) for path in paths])
    rows = problem.data.kinematics["row"].astype(int)
    np.testing.assert_allclose(
        problem.model.program([[-0.1, 3, 0.2]])[0], expected[rows], rtol=1e-9
    )


def test_tables_that_cannot_serve_are_refused(refusal, tmp_path):
    table = write_grid(tmp_path / "z.pineappl.lz4")
    assert "has 3 bins, but data set z has 4" in refusal(hadronic_config(tmp_path, table, 4))
    assert "give `theory` Q2_0: 1.9" in refusal(hadronic_config(tmp_path, table, Q2_0=1.5))
    for other in (write_grid(tmp_path / "grid.lz4", alphas=1), str(tmp_path / "z.csv")):
        assert "is not an FK table" in refusal(hadronic_config(tmp_path, other))


def test_real_tables_that_cannot_serve_are_refused(refusal, outside_files, tmp_path):
    def message(kind, theory):
        table = outside_files / "pineappl" / kind / "HERA_CC_318GEV_EM_SIGMARED.pineappl.lz4"
        return refusal(hadronic_config(tmp_path, str(table), 42, **theory))

    assert "is not an FK table" in message("grid_not_fk", NNPDF_THEORY)
    assert "order: NLO, Q2_0: 2.7225, mc: 1.51, mb: 4.92" in message("fk", {})
    assert "row 1 has x = 0.1 in the data and 0.008 in the table" in message(
        "fk", NNPDF_THEORY | {"order": "NLO"}
    )
