"""Several tables as one vector of data: cuts, names and sources."""

import numpy as np
import pytest

from pdfunc import limits
from pdfunc.errors import InputError
from tests.support import CONFIGS, TOY10, parameters_of, write_table

CONSTANT = {"pdfs": {"f": "c + 0*x"}, "parameters": {"c": {"range": [0, 10]}}}


@pytest.fixture
def table(tmp_path):
    def write(name, **columns):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        defaults = {"x": [0.1, 0.2, 0.3], "value": 2, "error": 0.1}
        return write_table(tmp_path / name, **defaults | columns)

    return write


def test_cuts_keep_the_position_in_the_source(load, table):
    a, b = table("a.csv", Q2=[3, 3.5, 4]), table("b.csv", Q2=9)
    data = load(a, {"path": b, "cuts": "x != 0.2"}, cuts="Q2 >= 3.5")
    assert data.datasets.tolist() == ["a", "a", "b", "b"]
    assert data.kinematics["row"].tolist() == [1, 2, 0, 2]
    assert data.kinematics["rows"].tolist() == [3] * 4


@pytest.mark.parametrize(("shared", "variance"), [([], 0.3**2 / 2), (["Beam"], 0.3**2)])
def test_a_shared_source_does_not_average_out(fit, table, shared, variance):
    sets = [table(name, add_beam=0.3) for name in ("a.csv", "b.csv")]
    data = {"sets": sets, "shared": shared}
    run = fit({"model": CONSTANT, "data": data, "methods": ["hessian"]})
    assert parameters_of(run, "hessian")[1] == pytest.approx(np.sqrt(0.1**2 / 6 + variance))


def test_one_point_with_a_percentage(fit, table):
    data = {"sets": [table("a.csv", x=0.5, value=4, error="5 %")]}
    run = fit({"model": CONSTANT, "data": data, "methods": ["hessian"]})
    assert parameters_of(run, "hessian")[:, 0] == pytest.approx([4, 0.2])


def test_a_q2_column_is_not_the_pdf_q2(fit, tmp_path):
    header, *rows = (CONFIGS / "toy10.csv").read_text().split()
    (tmp_path / "t.csv").write_text("\n".join([header + ",q2", *(row + ",7" for row in rows)]))
    clean = fit(TOY10 | {"methods": ["hessian"]})
    run = fit(
        {"data": {"sets": [str(tmp_path / "t.csv")], "cuts": "q2 > 1"}, "methods": ["hessian"]}
    )
    np.testing.assert_array_equal(parameters_of(run, "hessian"), parameters_of(clean, "hessian"))


def test_a_file_counts_once(load, table):
    path = table("a.csv", add_beam=1)
    with pytest.raises(InputError, match="listed twice"):
        load(path, {"path": "./a.csv", "name": "again", "cuts": "x > 0.25"})
    halves = [{"path": path, "name": cut, "cuts": cut} for cut in ("x < 0.15", "x > 0.15")]
    assert load(*halves).sources == ("beam (set 1)",)


def test_files_of_one_stem_merge_only_when_named(load, table):
    paths = table("a/t.csv"), table("b/t.csv")
    with pytest.raises(InputError, match="would merge into one data set, 't'"):
        load(*paths)
    assert load(*({"path": path, "name": "t"} for path in paths)).dataset_names == ["t"]


def test_observables_are_matched_or_given(load, table):
    path = table("a.csv", observable=["F", "g", "f"])
    assert load(path, observables=["f", "g"]).observables.tolist() == ["f", "g", "f"]
    assert load(path, observables=None).observables.tolist() == ["F", "g", "f"]
    with pytest.raises(InputError, match=r"a.csv:3: the model has no observable 'g'"):
        load(path)
    with pytest.raises(InputError, match="would give one name"):
        load({"path": path, "observable": "f"})


def test_too_many_shifts_are_refused(load, table, monkeypatch):
    monkeypatch.setattr(limits, "SHIFTS", 11)
    with pytest.raises(InputError, match="12 points times correlated sources"):
        load(table("a.csv", add_a=1), table("b.csv", add_a=1))


@pytest.mark.parametrize(
    ("columns", "block", "message"),
    [
        ({}, {"sets": ["absent.csv"]}, "no such file"),
        ({}, {"sets": ["."]}, "cannot be read"),
        ({}, {"sets": [3]}, "mapping"),
        ({}, {"sets": [{"path": "t.csv", "ignore": "sys"}]}, "no column 'sys'"),
        ({}, {"cuts": "Q2 > 1"}, "needs a column 'Q2'"),
        ({}, {"cuts": "x > 1"}, "no point passes"),
        ({"add_beam": 1}, {"shared": "baem"}, "did you mean 'beam'"),
        ({"value": [1, np.nan, 1]}, {}, "t.csv:3: value is 'nan'"),
        ({"error": [1, 1, -1]}, {}, "t.csv:4: error is '-1'"),
        ({"row": [1, 2, 3]}, {"cuts": "row > 1"}, "rename that column"),
    ],
)
def test_bad_data_exit_with_2(refusal, table, columns, block, message):
    table("t.csv", **columns)
    data = {"sets": ["t.csv"]} | block
    assert message in refusal({"model": CONSTANT, "data": data, "methods": ["hessian"]})
