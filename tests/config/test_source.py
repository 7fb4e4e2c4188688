"""Configs as people save them, and the messages for their mistakes."""

import codecs

import pytest

from pdfunc import limits
from pdfunc.config.schema import Config, with_defaults
from pdfunc.config.source import Source, parse_assignments
from pdfunc.yaml_text import dump_yaml, load_yaml
from tests.support import CONFIGS

HESSIAN = "methods: {hessian: {}}\n"
TOY = (CONFIGS / "toy.yaml").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TOY.encode(),
        TOY.encode("utf-16"),
        TOY.replace("\n", "\r\n").encode(),
        TOY.replace("\n", "\r").encode(),
        TOY.replace("\n", "  \n\n").encode(),
        TOY.replace("\n", "\t\n").encode(),
        TOY.replace(": ", ":\t").encode(),
        TOY.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        TOY.replace("-1", "\N{MINUS SIGN}1").encode(),
        TOY.replace("10000", "1e4").replace("error: 0.1", "error: 1E-1").encode(),
        f"---\n{TOY}...\n".encode(),
    ],
)
def test_the_way_it_is_saved_changes_nothing(saved, tmp_path):
    (tmp_path / "toy.yaml").write_bytes(saved)
    expected = Config.of(Source.of(CONFIGS / "toy.yaml"))
    assert Config.of(Source.of(tmp_path / "toy.yaml")) == expected


def test_scalars_mean_what_they_look_like():
    content = load_yaml("{a: 1e5, b: 1e-3, c: no, d: 010, e: 2027-01-02, 1: 1:30, true: '1e5'}")[0]
    expected = {"a": 1e5, "b": 1e-3, "c": "no", "d": 10, "e": "2027-01-02", "1": "1:30"}
    assert content == expected | {"true": "1e5"}
    assert load_yaml(dump_yaml(content))[0] == content


def test_an_alias_is_not_changed_through_its_anchor(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &one {n: 1, m: 2}\nb: *one\nc: {<<: *one, m: 3}")
    content = Source.of(tmp_path / "a.yaml").overridden({"a.n": 5}).content
    assert [list(content[key].values()) for key in "abc"] == [[5, 2], [1, 2], [1, 3]]


_TENFOLD = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "config.yaml: expected keys and values"),
        ("seed: 1", "config.yaml: 'methods' is missing"),
        (HESSIAN + HESSIAN, "config.yaml:2: 'methods' is given twice (first on line 1)"),
        ("methods:\n\thessian: {}", "config.yaml:2: not valid YAML"),
        ("methods: {hessian: {}\nseed: 2\n", "config.yaml:1: not valid YAML"),
        ("methods: {hessian: {tolerance:1}}", "a space after the colon"),
        ("methods: {hessian: {tolerance: 1,5}}", "write decimals with a point"),
        ("methods: {hessian: {tolerance: }}", "methods.hessian.tolerance: has no value"),
        (
            "methods:\n replicas:\n  replicas: 1,000",
            ":3: methods.replicas.replicas: should be a wh",
        ),
        (
            HESSIAN + "data:\n  toy:\n    pionts: 3",
            ":4: data.toy.pionts: unknown key; did you mean",
        ),
        (HESSIAN + "data: a.csv", "data: should be a mapping (keys: toy, events, sets"),
        (HESSIAN + "data: {sets: [data\\a.csv]}", "write / between folders"),
        (HESSIAN + "data: {toy: {x: [0.1]}}", "data.toy.x: the list is too short"),
        (HESSIAN + "sweep: {seed: [1, a]}", ":2: sweep: with seed = 'a': seed: should be a whole"),
        (HESSIAN + '"\\e[2J": 1', "\\x1b[2J: unknown key"),
        ("a: &a [*a]", "nesting is limited"),
        ("a: " + "[" * 100_000, "nesting is limited"),
        ("- " * 100_000, "nesting is limited"),
        ("a0: &a0 1\n" + _TENFOLD, "aliases expand beyond the limit"),
        ("#" * (limits.CONFIG_BYTES + 1), "is limited to 1000000 bytes"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_gets_one_line_with_its_place_and_cure(refusal, text, message):
    said = refusal(text)
    assert message in said
    assert len(said.splitlines()) == 1


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("seed", "write dotted.key=value"),
        ("seed=[", "check the brackets"),
        ("data.toy.pionts=3", "did you mean 'points'"),
        ("methods.replica.replicas=5", "error: methods.replica: unknown method"),
        ("model.parameters.a1.range.5=1", "has no entry '5'"),
        ("data..toy=1", "write a key such as"),
    ],
)
def test_a_bad_set_is_refused(refusal, assignment, message):
    assert message in refusal(HESSIAN, "--set", assignment)


def test_set_reaches_defaults_lists_and_sweeps():
    given = {"methods": ["hessian", "replicas"], "sweep": {"seed": [1, 2]}}
    changes = parse_assignments(
        (
            "model.parameters.a1.range.0=-2",
            "methods.replicas.replicas=1e2",
            "seed=7",
            "sweep.data.toy.points=[5, 6]",
        )
    )
    config = Config.of(with_defaults(Source.of(given), changes))
    assert config.model.parameters["a1"].range == (-2, 1)
    assert (list(config.methods), config.methods["replicas"].replicas) == (given["methods"], 100)
    assert (config.seed, config.sweep) == (7, {"data.toy.points": [5, 6]})


def test_set_changes_the_likelihood_of_a_stored_config(fit):
    stored = Source.of(fit({"methods": ["hessian"]}).path / "config.yaml")
    config = Config.of(stored.overridden({"likelihood": "student_t"}))
    assert config.methods["hessian"].likelihood.kind == "student_t"
