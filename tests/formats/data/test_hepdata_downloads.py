"""What HEPData's own writers do to a table, and tables with many labels or open bins."""

import json
from dataclasses import asdict

import numpy as np
import pytest
import yaml

from pdfunc.errors import InputError
from tests.support import CASES

STAT = {"stat": "uncorrelated"}
HEAD = "#: name: T\n#: description: d\n#: data_file: t.yaml\n"


def table(bins, errors=(), name="x"):
    listed = [{"label": "stat", "symerror": 0.1}, *errors]
    values = [{"value": 2, "errors": listed} for _ in bins]
    return {
        "independent_variables": [{"header": {"name": name}, "values": bins}],
        "dependent_variables": [{"header": {"name": "F"}, "values": values}],
    }


@pytest.fixture
def entry(tmp_path):
    def write(content, name="t.yaml", **choices):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return {"hepdata": name, "errors": STAT} | choices

    return write


@pytest.mark.parametrize("name", ["geometric_bins.csv", "geometric_bins_table.yaml"])
def test_geometric_bins(load, name):
    data = load({"hepdata": CASES / name, "errors": STAT, "bins": "geometric"})
    assert data.kinematics["x"] == pytest.approx([0.001, 0.005**0.5])


@pytest.mark.parametrize(("second", "bins"), [(0.5, "geometric"), (0.6, None)])
def test_the_authors_positions_stay(load, entry, second, bins):
    text = f"{HEAD}x,x LOW,x HIGH,F,stat +,stat -\n.25,.1,.4,1,.1,-.1\n{second},.4,.8,1,.1,-.1"
    assert load(entry(text, "t.csv", bins=bins)).kinematics["x"].tolist() == [0.25, second]


def test_a_bin_from_0_has_no_geometric_middle(load, entry):
    given = entry(table([{"low": 0, "high": 1}, {"low": 1, "high": 4}]), bins="geometric")
    with pytest.raises(InputError, match=r"no middle.*row != 0"):
        load(given)
    assert load(given, cuts="row != 0").kinematics["x"].tolist() == [2]


@pytest.mark.parametrize("edge", [np.inf, "inf", "+Infinity", r"$\infty$", "csv"])
def test_an_infinite_edge(load, entry, edge):
    given = entry(table([{"low": 1, "high": 3}, {"low": 3, "high": edge}]), bins="centre")
    if edge == "csv":
        text = f"{HEAD}x,x LOW,x HIGH,F,stat +,stat -\n2,1,3,2,.1,-.1\ninf,3,inf,2,.1,-.1"
        given = entry(text, "t.csv")
    with pytest.raises(InputError, match=r"no middle.*row != 1"):
        load(given)
    assert load(given, cuts="x < 100").kinematics["x"].tolist() == [2]
    edges = given | {"kinematics": {"x": None, "top": "x HIGH"}}
    assert load(edges, kinematics=["top"]).kinematics["top"].tolist() == [3, np.inf]


def test_an_open_bin_with_a_position_is_a_point(load, entry):
    given = entry(table([{"value": 5, "low": 3, "high": np.inf}]), bins="centre")
    assert load(given).kinematics["x"].tolist() == [5]


@pytest.mark.parametrize(
    ("plus", "minus", "average", "larger"),
    [
        (0.31, 0.3, 0.305, 0.31),
        (0.3, 0.31, 0.305, 0.31),
        (-0.3, -0.31, -0.305, -0.31),
        (-0.31, -0.3, -0.305, -0.31),
        (0, 0.3, -0.15, -0.3),
        ("10%", 0.4, 0.3, 0.4),
    ],
)
def test_a_shift_has_the_sign_of_its_plus_side(load, entry, plus, minus, average, larger):
    content = table([{"value": 1}], [{"label": "s", "asymerror": {"plus": plus, "minus": minus}}])
    for asymmetric, expected in (("average", average), ("larger", larger)):
        data = load(entry(content, errors=STAT | {"s": "add"}, asymmetric=asymmetric))
        assert data.shifts(data.values).item() == pytest.approx(expected)


def test_a_description_of_several_lines(load, entry):
    head = HEAD.replace(": d\n", ': d\n1,2,3\n\nan "open quote\n#: x,7\n')
    data = load(entry(head + "x,F,stat +,stat -\n0.5,2,0.1,-0.1\n", "t.csv"))
    assert (data.kinematics["x"].item(), data.values.item()) == (0.5, 2)


def test_the_converters_own_table(load, outside_files):
    name = "Leading dilepton DELTA(PHI(LEPTON+,LEPTON-))"
    given = {"errors": STAT | {"sys*": "add"}, "kinematics": {"phi": name}}
    given["hepdata"] = outside_files / "hepdata/converter/Table5.csv"
    data = load(given, kinematics=["phi"])
    assert data.kinematics["phi"].tolist() == [0.25, 0.75, 1.35, 2.420795]
    assert data.additive[0].tolist() == [6600, 10]


def test_json_equals_yaml(load, entry):
    content = table([{"low": 0.1, "high": 0.3}, {"low": 0.3, "high": 0.5}])
    second = content["dependent_variables"][0]
    second["qualifiers"] = [{"name": "Q**2", "units": "GeV**2", "value": 10}]
    content["dependent_variables"].insert(
        0, {"header": {"name": "F"}, "values": [{"value": 1}] * 2}
    )
    bare = {"value": "1", "group": 0, "errors": [{"symerror": 0, "hide": True}]}
    spans = [{"type": "Q**2", "value": f"{q} GeV**2", "colspan": 1} for q in (5, 10)]
    served = {
        "x_count": 1,
        "headers": [{"name": "x", "colspan": 1}, {"name": "F", "colspan": 2}],
        "qualifiers": {"Q**2": [span | {"group": group} for group, span in enumerate(spans)]},
        "values": [
            {"x": [edges], "y": [bare, second["values"][0] | {"group": 1}]}
            for edges in content["independent_variables"][0]["values"]
        ],
    }
    expected = load(entry(content, value=2, bins="centre"))
    assert expected.kinematics["Q2"].tolist() == [10, 10]
    for each in (content, served):
        data = load(entry(json.dumps(each, indent="\t"), "t.json", value=2, bins="centre"))
        np.testing.assert_equal(asdict(data), asdict(expected))


@pytest.mark.parametrize(
    "text",
    ["", "3", "[]", '{"x_count": "a", "values": []}', '{"data_tables": []}', "[" * 10**5],
    ids=len,
)
def test_other_json_is_refused(load, entry, text):
    with pytest.raises(InputError, match=r"t\.json: is not"):
        load(entry(text, "t.json"))


def test_patterns(load, entry):
    labels = [*(f"sys,JES[{n}]" for n in range(66)), "sys,lumi", "sys,uncor"]
    content = table([{"value": 1}], [{"label": label, "symerror": 0.2} for label in labels])
    errors = {"*": "uncorrelated", "sys,JES[*]": "add", "sys,l": "mult_lumi"}
    for order in (errors, dict(reversed(errors.items()))):
        data = load(entry(content, errors=order))
        assert data.errors == pytest.approx([np.hypot(0.1, 0.2)])
        assert (np.count_nonzero(data.additive), data.multiplicative.sum()) == (66, 0.1)
    for errors, message in [
        ({"*": "add", "jer*": "add"}, r"'jer\*' fits no error"),
        ({"s*": "add", "*t": "uncorrelated"}, "equally well"),
        (STAT | {"sys": "add"}, r"write 'sys\*'"),
        (STAT | {"sys*": "add_all"}, "the one source 'all'"),
    ]:
        with pytest.raises(InputError, match=message):
            load(entry(content, errors=errors))


def test_a_table_in_another_variable_needs_no_x(load, entry):
    given = entry(table([{"value": 0.3}], name="Z"))
    assert load(given, kinematics=["z"]).kinematics["z"].tolist() == [0.3]
    with pytest.raises(InputError, match="say which column is x"):
        load(given)


@pytest.mark.parametrize("labels", ["stat", ["stat", "uncor"], "error"])
@pytest.mark.parametrize("unit", [1, 100])
def test_a_correlation_matrix_with_its_errors(load, entry, tmp_path, labels, unit):
    correlation = np.array([[1, 0.5, -0.2], [0.5, 1, 0.1], [-0.2, 0.1, 1]])
    pairs = np.triu_indices(3)
    column = lambda cells: {"header": {"name": "c"}, "values": [{"value": c} for c in cells]}  # noqa: E731
    matrix = {
        "independent_variables": [column(each.tolist()) for each in pairs],
        "dependent_variables": [column((unit * correlation[pairs]).tolist())],
    }
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(matrix))
    more = [{"label": "uncor", "symerror": "10%"}, {"label": "sys", "symerror": 0.3}]
    given = entry(
        table([{"value": x} for x in (1, 2, 3)], more),
        errors=STAT | {"uncor": "uncorrelated", "sys": "add"},
        covariance={"path": "c.yaml", "correlation_of": labels},
    )
    data = load(given, cuts="x != 2")
    kept = correlation[::2, ::2]
    expected = 0.01 * kept + 0.04 * (np.eye(2) if labels == "stat" else kept) + 0.09
    np.testing.assert_allclose(data.dense_covariance(data.values), expected, rtol=2e-6)


@pytest.mark.parametrize("between", ["", "  ", ",,,", "# 0.2,9,0.1,-0.1"])
@pytest.mark.parametrize("padding", ["", ",,"])
def test_an_edited_download_loses_no_points(load, entry, between, padding):
    lines = ["x,F,stat + , stat -", "0.1,1,.1,-.1", between, "0.3,2,.1,-.1", ""]
    lines += ["x,G,stat +,stat -", "0.1,3,.1,-.1", "0.3,4,.1,-.1"]
    text = HEAD + "".join(f"{line}{padding}\n" for line in lines)
    assert load(entry(text, "t.csv", value=1)).values.tolist() == [1, 2]
    assert load(entry(text, "t.csv", value="G")).values.tolist() == [3, 4]


def test_other_units_do_not_escape_a_cut(load, entry):
    def with_title(title, **choices):
        text = f"{HEAD}x,{title},F,stat +,stat -\n.1,2,1,.1,-.1\n.2,5,2,.1,-.1"
        return entry(text, "t.csv", **choices)

    for title in ("$Q^2$ [(GeV/c)$^2$]", "Q^2 (GeV^2)"):
        assert load(with_title(title), cuts="Q2 > 3").values.tolist() == [2]
    with pytest.raises(InputError, match="may be in other units"):
        load(with_title("Q2 [TeV2]"), cuts="Q2 > 3")
    assert len(load(with_title("Q2 [TeV2]", kinematics={"Q2": "Q2 [TeV2]"}), cuts="Q2 > 3")) == 1


def test_a_record_in_one_file_is_named(load, entry):
    with pytest.raises(InputError, match="a whole record"):
        load(entry("comment: c\n---\n" + yaml.safe_dump(table([{"value": 1}]))))
