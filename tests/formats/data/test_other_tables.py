"""Sets that lack a column, and files that are no tables."""

import gzip
import shutil
from zipfile import ZipFile

import numpy as np
import pytest

from pdfunc.errors import InputError
from tests.support import parameters_of, write_table

Z = np.linspace(0.2, 0.8, 6)
IN_Z = {
    "observables": {"D": "a + b*z"},
    "parameters": {"a": {"truth": 1, "start": 0}, "b": {"truth": 2, "start": 0}},
}


@pytest.fixture
def two(tmp_path):
    write_table(tmp_path / "dis.csv", x=[0.1, 0.2], Q2=[2, 5], value=1, error=0.1)
    write_table(tmp_path / "top.csv", x=[0.1, 0.2], y=1, value=1, error=0.1)
    return "top.csv", "dis.csv"


def test_a_cut_for_all_sets_applies_to_those_that_have_its_columns(load, two):
    data = load(*two, cuts=["Q2 > 3", "x < 1"])
    assert data.datasets.tolist() == ["top", "top", "dis"]
    assert data.notes == ("The cut 'Q2 > 3' was not applied to top: no column 'Q2'.",)


@pytest.mark.parametrize("cut", ["W2 > 3", "Q2 > 3 and y < 2"])
def test_a_cut_that_applies_to_no_set_is_refused(load, two, cut):
    with pytest.raises(InputError, match="needs a column"):
        load(*two, cuts=cut)


def test_a_sets_own_cut_must_apply(load, two):
    with pytest.raises(InputError, match="which top lacks"):
        load({"path": "top.csv", "cuts": "Q2 > 3"}, "dis.csv")


def test_a_table_in_z_is_fitted_covered_and_plotted(fit, coverage, cli, tmp_path):
    table = write_table(tmp_path / "t.csv", z=Z, value=1 + 2 * Z, error=0.1)
    config = {"model": IN_Z, "data": {"sets": [table]}, "methods": ["hessian"]}
    run = fit(config)
    errors = 0.1 * np.sqrt(np.diag(np.linalg.inv(np.vander(Z, 2, True).T @ np.vander(Z, 2, True))))
    np.testing.assert_allclose(parameters_of(run, "hessian"), [[1, 2], errors], rtol=1e-6)
    for each in (run, coverage(config, 20)):
        assert cli("plot", each.path).exit_code == 0
        assert (each.path / "report.html").exists()


def test_a_pdf_still_needs_x(refusal, tmp_path):
    write_table(tmp_path / "t.csv", z=Z, value=1, error=0.1)
    model = {"pdfs": {"f": "a + b*x"}, "parameters": IN_Z["parameters"]}
    config = {"model": model, "data": {"sets": ["t.csv"]}, "methods": ["hessian"]}
    assert "no column 'x'" in refusal(config)


@pytest.mark.parametrize("key", ["path", "hepdata"])
def test_files_are_named_for_what_they_are(load, tmp_path, key):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"x,value,error\n1,1,1\n"))
    (tmp_path / "t.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1"))
    (tmp_path / "t.dat").write_text('! note\n&Data\n  Name = "T"\n&End\n1 2 3\n')
    (tmp_path / "submission.yaml").write_text("comment: c\n---\nname: T\ndata_file: data1.yaml\n")
    for name, member in (("t.xlsx", "xl/workbook.xml"), ("t.zip", "Table1.csv")):
        with ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "")
    shutil.copy(tmp_path / "t.csv.gz", tmp_path / "misnamed.csv")
    kinds = {"t.csv.gz": "gzip", "misnamed.csv": "gzip", "t.xls": "workbook", "t.xlsx": "workbook"}
    kinds |= {"t.zip": "zip archive", "t.dat": "xFitter", "submission.yaml": "lists.*data1.yaml"}
    for name, kind in kinds.items():
        with pytest.raises(InputError, match=f"{name}: is .*{kind}"):
            load({key: name})


def test_a_real_xfitter_file(load, outside_files):
    with pytest.raises(InputError, match="an xFitter data file"):
        load(outside_files / "xfitter/data/HERA1+2_CCem.dat")


@pytest.mark.parametrize("header", ["Q^2", "Q2 [GeV^2]", "Q**2 (GeV**2)", "Q²", "$Q^{2}$"])
def test_another_spelling_does_not_escape_a_cut(load, two, tmp_path, header):
    (tmp_path / "t.csv").write_text(f"x,{header},value,error\n0.1,2,1,0.1\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"no column 'Q2'.*rename it"):
        load("t.csv", "dis.csv", cuts="Q2 > 3")
    assert len(load({"path": "t.csv", "ignore": header}, "dis.csv", cuts="Q2 > 3")) == 2


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#VALUE!", "#NAME?"])
def test_a_spreadsheets_error_is_no_comment(load, tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"x,value,error\n#NOTE\n0.1,1,0.1\n{cell},1,0.1\n")
    with pytest.raises(InputError, match=r"t\.csv:4: x is '#"):
        load("t.csv")


def test_a_matrix_may_end_its_rows_with_separators(load, two, tmp_path):
    (tmp_path / "c.csv").write_text("1,0.5,,\n0.5,1,,\n")
    data = load("top.csv", covariance={"path": "c.csv", "correlation_of": "error"})
    assert data.dense_covariance(data.values)[0] == pytest.approx([0.01, 0.005])
