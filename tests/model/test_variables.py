"""Kinematic variables besides x: in PDFs, tables, scans and coverage studies."""

import numpy as np
import pandas as pd
import pytest

TMD = {
    "model": {
        "pdfs": {"f": "x^a * exp(-kT^2 / w)"},
        "parameters": {
            "a": {"range": [0, 2], "truth": 0.5},
            "w": {"range": [0.1, 1], "truth": 0.4},
        },
    },
    "data": {"toy": {"x": [0.2, 0.8], "kT": [0, 0.9], "points": 6, "error": 0.02}},
    "bands": {"points": {"x": 4, "kT": 3}},
    "methods": {"hessian": {}},
}


def test_a_pdf_of_two_variables_gets_a_grid_and_can_be_integrated_and_scanned(fit):
    derived = {"q": {"integral": "2*kT * f", "kT": [0, np.inf]}, "shape": "f / f(kT=0)"}
    scans = {"profiles": [{"quantity": "f", "x": 1, "kT": 1}], "points": 3}
    run = fit(TMD | {"derived": derived, "scans": scans})
    f, q, shape = (run.table("bands").query(f"quantity == '{n}'") for n in ("f", "q", "shape"))
    f = f.query("role == 'pdf'")
    assert f["kT"].tolist() == [0, 0.45, 0.9] * 4
    assert f["truth"].to_numpy() == pytest.approx(f["x"] ** 0.5 * np.exp(-(f["kT"] ** 2) / 0.4))
    a, w = run.table("parameters")["mean"]
    assert q["kT"].isna().all()
    assert q["mean"].to_numpy() == pytest.approx(w * q["x"] ** a, rel=1e-6)
    assert shape["mean"].to_numpy() == pytest.approx(np.exp(-(shape["kT"] ** 2) / w))
    assert run.table("pulls")["kT"].nunique() == 6
    assert set(run.table("profiles")["quantity"]) == {"f(x = 1, kT = 1)"}


def test_a_network_learns_both_variables(fit):
    run = fit(TMD | {"methods": {"network": {"replicas": 16}}})
    f = run.table("bands").query("role == 'pdf'")
    assert run.summary["methods"]["network"]["status"] == "ok"
    assert (abs(f["mean"] - f["truth"]) < 4 * f["std"]).all()
    assert (f["std"] < 0.1 * f["truth"].max()).all()


WITHOUT_X = {
    "model": {
        "pdfs": {"q": "(1 + a*x) * b"},
        "observables": {"M": {"integral": "exp(-lower*x) * q"}},
        "parameters": {"a": {"start": 0, "truth": 1}, "b": {"start": 1, "truth": 2}},
    },
    "data": {"toy": {"lower": [0, 8], "error": 0.01}},
    "methods": {"hessian": {}},
}


def test_coverage_names_the_range_of_another_variable(coverage):
    run = coverage(WITHOUT_X | {"closure": {"understate": {"M": 0.3}}}, 60)
    places = [each["in"] for each in run.summary["methods"]["hessian"]["findings"]]
    assert any(each.startswith("M, lower_ = ") for each in places)
    points = run.table("coverage").query("role == 'observable'")
    assert points["lower_"].to_numpy() == pytest.approx(np.linspace(0, 8, 10))


def test_pseudodata_carry_the_variables_and_no_counters(cli, tmp_path):
    (tmp_path / "config.yaml").write_text(str(WITHOUT_X))
    assert cli("pseudodata", "config.yaml", "--trials", 1, "--to", "trials").exit_code == 0
    columns = pd.read_csv(tmp_path / "trials" / "0" / "data.csv").columns.tolist()
    assert columns == ["lower", "value", "error", "observable", "dataset"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"bands": {"kt": [0, 1]}}, "bands.kt: unknown key; did you mean 'kT'?"),
        ({"data": {"toy": {}}}, "model.pdfs.f: unknown name 'kT'"),
        ({"scans": {"profiles": [{"quantity": "f", "x": 0.3}]}}, "f depends on kT"),
        ({"closure": {"truth": {"pdfs": {"f": "x * kt"}}}}, "unknown name 'kt'"),
    ],
)
def test_refusals(refusal, changes, cause):
    assert cause in refusal(TMD | changes)
