"""Mistakes in the model get exit 2 and a message that names the cause."""

import pytest

from tests.support import CONFIGS

TOY = (CONFIGS / "toy.yaml").read_text().partition("methods:")[0] + "methods: {replicas: {}}\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("4*q1 + q2", "__import__('os').getcwd()", "not allowed"),
        ("4*q1 + q2", "q1.real", "not allowed"),
        ("4*q1 + q2", "4*q1 + ln(q2)", "'ln' is not a function"),
        ("4*q1 + q2", "4 q1", "write every product with *"),
        ("4*q1 + q2", "4*q1 + q3", "unknown name 'q3'"),
        ("4*q1 + q2", "4*q1 + log(x - 0.5)", "sigma1 is not finite at x = 0.1"),
        ("x**a1 *", "q1 * x**a1 *", "defined by itself"),
        ("x**a1 *", "", "a1: is unused"),
        ("[-1, 1], truth: 0.5", "[1, 1]", "range [1.0, 1.0] is empty"),
        ("range: [-1, 1], truth: 0.5", "truth: 0.5", "needs a finite `range`"),
        (", truth: 0.5", "", "give every free parameter a `truth`"),
        ("truth: 0.5", "truth: 5", "outside the range"),
        ("replicas: {}", "replicas: {partition_fraction: 0.99}", "none to validate on"),
        ("replicas: {}", "replicas: {partition_fraction: 0.01}", "none to train on"),
        ("replicas: {}", "replica: {}", "did you mean 'replicas'?"),
    ],
)
def test_refusals(refusal, old, new, cause):
    assert old in TOY
    assert cause in refusal(TOY.replace(old, new))


def test_an_unknown_key_gets_its_line_and_the_nearest_name(refusal):
    line = TOY[: TOY.index("toy: {")].count("\n") + 1
    message = refusal(TOY.replace("points:", "poinst:"))
    assert f"config.yaml:{line}: data.toy.poinst: unknown key; did you mean 'points'?" in message


def test_names_that_python_reserves_are_ordinary(fit):
    changes = {
        "model.pdfs.q1": "N * x^lambda * (1 - x)^b1",
        "model.parameters.a1": {"fixed": 1},
        "model.parameters.N": {"fixed": 1},
        "model.parameters.lambda": {"range": [-1, 1], "truth": 0.5},
    }
    renamed, plain = (fit({"methods": ["hessian"]}, overrides=each) for each in (changes, {}))
    assert renamed.table("bands")["std"].to_numpy() == pytest.approx(
        plain.table("bands")["std"], rel=1e-5
    )
