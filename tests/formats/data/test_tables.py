import csv
import io
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdfunc import limits
from pdfunc.errors import InputError
from pdfunc.formats.data.tables import read_table
from tests.support import CONFIGS

CLEAN = "x,Q2,value,error,add_beam,mult_norm\n0.1,4,1.5,0.25,-0.5,3%\n0.2,8,2.5,5%,0.125,0.02\n"
SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def run(text, kinematics=(), **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, kinematics, **options).data

    return run


def test_columns_mean_what_the_manual_says(read):
    data = read(CLEAN)
    assert data.values.tolist() == [1.5, 2.5]
    assert data.kinematics["Q2"].tolist() == [4, 8]
    assert data.datasets.tolist() == ["t", "t"]
    assert data.errors.tolist() == [0.25, 0]
    assert data.prediction_errors.tolist() == [0, 0.05]
    assert data.sources == ("beam", "norm")
    assert data.additive.tolist() == [[-0.5, 0], [0.125, 0]]
    assert data.multiplicative.tolist() == [[0, 0.03], [0, 0.02]]


FORMS = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"'
    + CLEAN.replace(",", '","').replace(".", ",").replace("\n", '"\n"')
    + '"',
    "tabs": CLEAN.replace(",", "\t"),
    "aligning tabs": CLEAN.replace(",", "\t\t"),
    "aligned spaces": "  " + CLEAN.replace(",", "   ").replace("%", " %"),
    "padded cells": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "titles": "Measured x value and error\nRun 2, 1989,,,,\n\n" + CLEAN,
    "comments": '# x, value, error\n# say "why\n' + CLEAN.replace("3%\n", "3%\n#0.3,1,1,1,1,1\n"),
    "numpy header": "# made by\n# " + CLEAN.replace(",", " "),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "empty trailing columns": CLEAN.replace("\n", ",,\n"),
    "headers as words": CLEAN.replace("_", " ").title(),
    "two decimal marks": CLEAN.replace(",", ";").replace("0.", "0,"),
    "upper case": CLEAN.upper(),
    "spaced percent": CLEAN.replace("%", "\N{NO-BREAK SPACE}%"),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "fortran": CLEAN.replace("0.25", "2.5D-1"),
    "header repeated": CLEAN.replace("3%\n", "3%\n" + CLEAN.split()[0] + "\n"),
    "note below": CLEAN + "Source: the authors\n",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split())),
    "unused column": "".join(
        f"{line},{cell}\n" for line, cell in zip(CLEAN.split(), ("note", "nan", ""), strict=True)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_equals_the_clean_table(read, form):
    np.testing.assert_equal(asdict(read(FORMS[form])), asdict(read(CLEAN)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,value,error\n", "t.csv:1: no point"),
        ("x,value,err\n1,2,3\n", "t.csv:1: no column 'error'; the headers are 'x', 'value', 'err'"),
        ("a;b\n1;2\n", "no column 'value'; the headers are 'a', 'b'"),
        ("x,value,error\n\n# note\n1,nan,3\n", "t.csv:4: value is 'nan'"),
        ("x,value,error\n1,2%,3\n", "t.csv:2: value is '2%'"),
        ("x,value,error\n1,2,3\n,,\n-,n/a,\n", "t.csv:4: value is 'n/a'"),
        ("x,value,error\n1,2,0\n", "t.csv:2: error is '0'; it must be greater than 0"),
        ("x,value,error\n1,2,-3%\n", "greater than 0"),
        ("x,value,error,Value\n1,2,3,4\n", "2 columns are named 'value'"),
        ("x,value,error,add_a,add_A\n1,2,3,4,5\n", "2 columns are named 'add_a'"),
        ("x,value,error,add_a\n1,2,3,\n", "t.csv:2: add_a is blank; .* or 0 where"),
        ("x,value,error,mult_a\n1,2,3,3\n", "t.csv:2: mult_a is '3'; .* write 3% or 0.03"),
        ("x,value,error,mult_a (%)\n1,2,3,0.5\n", "move the %"),
        ("x,value,error\n0,1,2,5,0,3\n", "t.csv:2: 6 cells under 3 headers"),
        ("x,value,error,,\n0,1,2,5,\n", "t.csv:2: 5 cells under 3 headers"),
        ("x,value,error,note\n1,2,3\n", "3 cells under 4 headers"),
        ("x,value,,error\n1,2,3,4\n", "column 3 has no header"),
        ("x;value;error\n0,1;1.234;3\n", "t.csv:2: in '1.234' the mark"),
        ("x;value;error\n0.1;1,234;0,5\n", "t.csv:2: in '1,234' the mark"),
        ("dataset,x,value,error\nA,1,2,3\nA,2,3,4\nTotal,3,5,7\n", "t.csv:4: is the sum"),
        ("x;value;error\n1;1,234;3\n", "decimals or thousands"),
        ("1,2,3\nx,value,error\n1,2,3\n", "t.csv:1: looks like a point"),
        ('x,value,error,note\n1,2,3,"a\n4,5,6,b\n', "t.csv:2: .* quotes"),
        ("x,value,error,dataset\n1,2,3,\n", "dataset is blank"),
        ("x,value,error\n1,2,3\n".encode("utf-16"), "save it as 'CSV UTF-8'"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("header", ["sys", "Stat", "mul_norm", "addbeam", "error2", "lumi"])
def test_a_column_like_an_error_must_be_ignored_on_purpose(read, header):
    text = f"x,value,error,{header}\n1,2,3,4\n"
    with pytest.raises(InputError, match=f"'{header}' would be left out"):
        read(text)
    assert read(text, ignore=[header]).errors.tolist() == [3]


def test_other_decimal_commas_settle_what_one_means(read):
    assert read("x;value;error\n0,1;1,234;3\n").values.tolist() == [1.234]


def test_a_source_can_be_ignored(read):
    assert read(CLEAN, ignore=["ADD_beam"]).sources == ("norm",)


def test_a_gap_in_q2_matters_only_when_it_is_used(read):
    text = "x,q2,value,error\n1,,2,3\n"
    assert np.isnan(read(text).kinematics["Q2"]).all()
    with pytest.raises(InputError, match="q2 is blank"):
        read(text, ["Q2"])


def test_declared_names_may_differ_only_in_case(read):
    data = read("x,y,Y,value,error\n1,2,3,4,5\n", ["y", "Y"])
    assert (data.kinematics["y"][0], data.kinematics["Y"][0]) == (2, 3)


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("DATA_FILE_BYTES", CLEAN),
        ("SOURCES", CLEAN),
        ("POINTS", "x,value,error\n" + "1,2,3\n" * 2000),
    ],
    ids=["bytes", "sources", "points"],
)
def test_limits(read, monkeypatch, limit, text):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read(text)


def test_reading_does_not_import_pandas():
    script = (
        "import sys, pathlib; from pdfunc.formats.data.tables import read_table;"
        "read_table(pathlib.Path(sys.argv[1]), []); sys.exit('pandas' in sys.modules)"
    )
    command = [sys.executable, "-c", script, CONFIGS / "toy10.csv"]
    subprocess.run(command, check=True, cwd=CONFIGS.parent)


FINITE = st.floats(-1e100, 1e100)


@SEEDED
@given(
    rows=st.lists(st.tuples(FINITE, FINITE, st.floats(1e-100, 1e100)), min_size=1, max_size=5),
    order=st.permutations(range(3)),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "\ufeff", "Table 1: F2\n", "# x value\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_numbers_survive_any_style_exactly(read, rows, order, style, newline, title, case):
    cells = [["x", "value", "error"], *([f"{each:.17e}" for each in row] for row in rows)]
    lines = [style[0].join(row[n].replace(".", style[1]) for n in order) for row in cells]
    data = read(title + case(newline.join(lines)))
    assert list(zip(data.kinematics["x"], data.values, data.errors, strict=True)) == rows


@SEEDED
@given(st.text("abc<>=$/.,;'\" µ", min_size=1).map(str.strip).filter(bool))
def test_labels_stay_text(read, label):
    text = io.StringIO()
    csv.writer(text).writerows([["dataset", "x", "value", "error"], [label, 1, 2, 3]])
    assert read(text.getvalue()).datasets.tolist() == [label]


@SEEDED
@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text(',;\t \n"#%-.e019x\0', max_size=4))
def test_damage_gives_valid_points_or_a_message(read, start, length, insert):
    try:
        data = read(CLEAN[:start] + insert + CLEAN[start + length :])
    except InputError as error:
        message = str(error)
    else:
        assert np.isfinite([data.values, data.kinematics["x"], *data.shifts(data.values).T]).all()
        assert (data.errors + data.prediction_errors > 0).all()
        return
    assert "t.csv" in message
