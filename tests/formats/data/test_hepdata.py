from dataclasses import asdict

import numpy as np
import pytest

from pdfunc.errors import InputError

YAML = """
independent_variables:
- header: {name: $x$}
  values: [{low: 0.1, high: 0.4}, {low: 0.4, high: 0.5}, {low: 0.5, high: 0.8}]
dependent_variables:
- header: {name: F2}
  qualifiers: [{name: Q**2, units: GEV**2, value: 1e1}]
  values:
  - value: 2
    errors:
    - {label: stat, symerror: 0.3}
    - {label: sys, symerror: 0.4}
    - {label: sys, asymerror: {plus: -0.1, minus: 0.3}}
    - {label: 'sys,overall normalisation', symerror: 3%}
  - value: '-'
  - value: 4
    errors:
    - {label: stat, symerror: 5%}
    - {label: sys, symerror: 0}
    - {label: sys, asymerror: {plus: 0.2, minus: ''}}
    - {label: 'sys,overall normalisation', symerror: 0.2}
- header: {name: XF3}
  values: [{value: 1}, {value: 2}, {value: 3}]
"""
CSV = """#: name: Table 1
#: description: Two variables, in bins.

#: Q**2 [GEV**2],,10
$x$ LOW,$x$ HIGH,F2,stat +,stat -,sys_1 +,sys_1 -,sys_2 +,sys_2 -,"sys,overall normalisation +",\
"sys,overall normalisation -"
0.1,0.4,2,0.3,-0.3,0.4,-0.4,-0.1,0.3,3%,-3%
0.4,0.5,-,,,,,,,,
0.5,0.8,4,5%,-5%,0,0,0.2,,0.2,-0.2

$x$ LOW,$x$ HIGH,XF3
0.1,0.4,1
0.4,0.5,2
0.5,0.8,3
"""
ERRORS = {"stat": "uncorrelated", "sys_1": "uncorrelated", "sys_2": "add", "sys,": "mult_norm"}
CHOICES = {"value": "F2", "bins": "centre", "asymmetric": "average", "errors": ERRORS}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.yaml").write_text(YAML)
    (tmp_path / "t.csv").write_text(CSV)
    return lambda name="t.yaml", **changes: {"hepdata": name} | CHOICES | changes


def test_the_choices_give_the_points(load, table):
    data = load(table(), shared="norm")
    assert data.values.tolist() == [2, 4]
    assert data.kinematics["row"].tolist() == [0, 2]
    assert data.kinematics["x"] == pytest.approx([0.25, 0.65])
    assert data.kinematics["Q2"].tolist() == [10, 10]
    assert data.errors == pytest.approx([0.5, 0])
    assert data.prediction_errors == pytest.approx([0, 0.05])
    assert data.sources == ("sys_2 (set 1)", "norm")
    np.testing.assert_allclose(data.additive, [[-0.2, 0], [0.1, 0]])
    np.testing.assert_allclose(data.multiplicative, [[0, 0.03], [0, 0.05]])


def test_csv_equals_yaml(load, table):
    np.testing.assert_equal(asdict(load(table("t.csv"))), asdict(load(table())))


def test_other_choices(load, table):
    kinematics = {"Q2": 5, "edge": "$x$ HIGH"}
    data = load(table(value=1, asymmetric="larger", bins="geometric", kinematics=kinematics))
    assert data.additive[:, 0] == pytest.approx([-0.3, 0.2])
    assert data.kinematics["x"] == pytest.approx([0.2, 0.4**0.5])
    assert data.kinematics["Q2"].tolist() == [5, 5]
    assert data.kinematics["edge"].tolist() == [0.4, 0.8]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"value": None}, "must pick one variable"),
        ({"bins": None}, "has bins only"),
        ({"asymmetric": None}, "'sys_2' is asymmetric"),
        ({"errors": {"stat": "uncorrelated"}}, "say of each of 'sys_1', 'sys_2'"),
        ({"errors": {"sys": "add"}}, "must name one error, and fits 3"),
        ({"errors": ERRORS | {"sys_2": "add_norm"}}, "the one source 'norm'"),
        ({"kinematics": {"x": "z"}}, "say which column is x"),
    ],
)
def test_what_is_open_gets_the_columns_and_labels(load, table, changes, message):
    with pytest.raises(InputError, match=message) as refused:
        load(table(**changes))
    assert "columns: '$x$ LOW', '$x$ HIGH'" in str(refused.value)
    assert "errors: 'stat', 'sys_1', 'sys_2', 'sys,overall normalisation'" in str(refused.value)


@pytest.mark.parametrize("name", ["t.yaml", "t.csv"])
def test_a_bare_path_says_what_to_write(refusal, table, name):
    message = refusal({"data": {"sets": [name]}, "methods": ["hessian"]})
    assert f"hepdata: {name}" in message
    assert "value 2: 'XF3'" in message


def test_a_point_without_errors_is_refused(load, table):
    with pytest.raises(InputError, match="row != 0"):
        load(table(value="XF3", errors={}))


def test_q2_in_other_units_is_not_taken(load, table, tmp_path):
    (tmp_path / "t.yaml").write_text(YAML.replace("GEV**2", "TEV**2"))
    assert "Q2" not in load(table()).kinematics


@pytest.mark.parametrize(
    "text", ["", "a: 1", "[1, 2]", "a: [", "[" * 100_000, YAML.replace(", {value: 3}", "")], ids=len
)
def test_other_yaml_is_refused(load, table, tmp_path, text):
    (tmp_path / "t.yaml").write_text(text)
    with pytest.raises(InputError, match=r"t\.yaml: "):
        load(table())


def test_downloaded_tables(load, outside_files):
    def entry(name, **choices):
        errors = {"stat": "uncorrelated", "sys": "add"} | choices.pop("errors", {})
        return {"hepdata": outside_files / "hepdata" / name, "errors": errors} | choices

    bcdms = load(entry("BCDMS/Table12.csv", errors={"sys,There": "mult_norm"}))
    assert (len(bcdms), bcdms.values[0], bcdms.errors[0]) == (15, 0.01357, 0.00064)
    assert (bcdms.kinematics["x"][0], bcdms.kinematics["Q2"][0]) == (0.75, 24.5)
    assert bcdms.multiplicative[:, 1].tolist() == [0.03] * 15
    assert load(entry("NMC/Table1.csv")).values.tolist() == [0.2695, 0.3237, 0.3674, 0.4281]

    chorus = load(entry("CHORUS/Table1.yaml", value="xF3"))
    assert (chorus.values[0], chorus.kinematics["x"][0]) == (0.1744, 0.02)

    errors = {"stat": "uncorrelated", "sys_1": "add", "sys_2": "add", "sys_3": "ignore"}
    hermes = entry("HERMES/HEPData-ins726689-v1-Table_13.yaml", value=1) | {"errors": errors}
    assert load(hermes).additive[0].tolist() == [0.0375, 0.0182]
    with pytest.raises(InputError, match="must pick one"):
        load(hermes | {"value": "G1"})
