"""FK predictions against pineappl's own convolution."""

import numpy as np
import pytest

from pdfunc.numerics.compiler.program import Program
from tests.qcd.fk_support import NNPDF_THEORY, WITH_CHARM, convolved, hadronic_config, write_grid
from tests.qcd.support import problem_of, small_config, true_form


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
        ("NMC_NC_NOTFIXED_P_EM-SIGMARED", "NNLO", ["NMC_NC_EM_P_SIGMARED"]),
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
    assert "is not an FK table" in refusal(hadronic_config(tmp_path, str(tmp_path / "z.csv")))


def test_real_tables_that_cannot_serve_are_refused(refusal, outside_files, tmp_path):
    def message(kind, theory):
        table = outside_files / "pineappl" / kind / "HERA_CC_318GEV_EM_SIGMARED.pineappl.lz4"
        return refusal(hadronic_config(tmp_path, str(table), 42, **theory))

    assert "order: NLO, Q2_0: 2.7225, mc: 1.51, mb: 4.92" in message("fk", {})
    assert "row 1 has x = 0.1 in the data and 0.008 in the table" in message(
        "fk", NNPDF_THEORY | {"order": "NLO"}
    )


def test_a_denominator_of_one_bin_serves_every_row(tmp_path):
    table, total = (write_grid(tmp_path / f"{n}.pineappl.lz4", bins=n) for n in (3, 1))
    problem = problem_of(hadronic_config(tmp_path, {"table": table, "divide_by": total}))
    expected = convolved(table, true_form()) / convolved(total, true_form())
    np.testing.assert_allclose(problem.model.program([[-0.1, 3, 0.2]])[0], expected, rtol=1e-10)
