"""Every integral is right to 1e-6, or says why it is not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import beta, erf

from pdfunc.ensemble import Ensemble
from pdfunc.model.expressions import Expression
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.integrals import Integral
from pdfunc.numerics.quadrature import Rule
from tests.support import CASES, experiment_of, parameters_of, write_table

HESSIAN = {"hessian": {}}
ROOT_PI = np.sqrt(np.pi)


def integral_of(text, low=0, high=1):
    def integrand(at):
        return [Expression.parse(text).evaluate({"x": at.nodes, "a": graph.parameter(0)}.get)]

    return Integral(Rule.plain(low, high), integrand)


@pytest.mark.parametrize(
    ("text", "limits", "members", "exact"),
    [
        ("x^a * (1 - x)^3", (0, 1), [-0.999, -0.97, 0.5, 9], lambda a: beta(a + 1, 4)),
        ("x^-0.5 * (1 - x)^a", (0, 1), [-0.99, -0.9, 0.1, 80], lambda a: beta(0.5, a + 1)),
        ("x^a * log(x)", (0, 1), [-0.9, 0], lambda a: -1 / (a + 1) ** 2),
        ("x^a + x^-0.8", (0, 1), [-0.97], lambda a: 1 / (a + 1) + 5),
        ("(1 - x^2)^a", (-1, 1), [-0.5, -0.7], lambda a: beta(0.5, a + 1)),
        ("x^a", (1e-9, 1), [-1.2, -3], lambda a: (1 - 1e-9 ** (a + 1)) / (a + 1)),
        ("abs(x - a)", (0, 1), [0.3, 0.5001], lambda a: (a**2 + (1 - a) ** 2) / 2),
        ("sqrt(abs(x - a))", (0, 1), [0.3], lambda a: (a**1.5 + (1 - a) ** 1.5) / 1.5),
        ("cos(a * x)", (0, 1), [3, 200], lambda a: np.sin(a) / a),
        ("1 + exp(-((x - a) / 1e-4)^2) / 1e-4", (0, 1), [0.123, 0.77], lambda a: 1 + ROOT_PI),
        ("exp(-(a * x)^2)", (0, 1e4), [1, 30], lambda a: ROOT_PI / 2 / a * erf(1e4 * a)),
        ("exp(-a * (x - 1e6))", (1e6, 1e6 + 1), [2], lambda a: (1 - np.exp(-a)) / a),
    ],
)
def test_awkward_integrands(text, limits, members, exact):
    integral, members = integral_of(text, *limits), np.array(members, float)[:, None]
    rule, fault = integral.probed(members)
    assert fault is None
    integral = replace(integral, rule=rule)
    program = Program(graph.concatenate([*integral.values(), *integral.checked()]), 1)
    np.testing.assert_allclose(program(members) / exact(members), 1, rtol=1e-6)


def test_an_integral_that_cancels_is_accurate_beside_that_of_its_absolute_value():
    integral, members = integral_of("cos(a * x)"), np.array([[2000.0], [600 * np.pi]])
    (node,) = replace(integral, rule=integral.probed(members).rule).values()
    np.testing.assert_allclose(Program(node, 1)(members), np.sin(members) / members, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("a / x", "diverges at x = 0"),
        ("a / x^4", "diverges at x = 0"),
        ("a + 1e-5 / x", "diverges at x = 0"),
        ("a * (1 - x)^-1.01", "diverges at x = 1"),
        ("a / (x - 0.3)", "diverges at x = 0.3"),
        ("a / (x - 0.5)", "diverges at x = 0.5"),
        ("a / x / (1 - log(x))", "diverges at x = 0"),
        ("sqrt(a / 2 - x)", "not finite"),
        ("sin(1e7 * a * x)", "varies too fast"),
    ],
)
def test_what_cannot_be_integrated_is_named(text, fault):
    integral = integral_of(text)
    assert fault in integral.probed(np.ones((1, 1))).fault
    assert not np.isfinite(Program(integral.checked()[0], 1)([[1]]))


def test_each_row_has_its_own_limits_and_integrand():
    powers, low = np.array([-0.9, 2, -1.5]), np.array([0, 0.2, 1e-6])
    integral = Integral(
        Rule.plain(low, [1, 1, 1]), lambda at: [graph.parameter(0) * at.nodes ** powers[at.rows]]
    )
    (node,) = replace(integral, rule=integral.probed(np.ones((1, 1))).rule).values()
    exact = (1 - low ** (powers + 1)) / (powers + 1)
    np.testing.assert_allclose(
        Program(node, 1).with_derivatives([[2]])[0], [2 * exact, exact], 1e-7
    )


@pytest.mark.parametrize(("case", "exact"), [("narrow", 1), ("steep", beta(0.03, 4))])
def test_derived_integral_at_the_truth_and_the_fit(fit, case, exact):
    run = fit(CASES / f"{case}_integral.yaml")
    row = run.table("bands").set_index("quantity").loc["I"]
    expected = exact * np.r_[1, parameters_of(run, "hessian").ravel()]
    np.testing.assert_allclose(row[["truth", "mean", "std"]].astype(float), expected, rtol=1e-6)


@pytest.mark.parametrize("lowest", [1e-5, 1e-9])
def test_steep_events(fit, lowest):
    run = fit(CASES / "steep_events.yaml", overrides={"data.events.x": [lowest, 1]})
    mean, std = parameters_of(run, "hessian")
    assert np.all(np.abs(mean - [1, -1.2, 3]) < 3.5 * std)
    assert std[1] < 0.05


def evaluator_of(config):
    return experiment_of(config | {"methods": HESSIAN})[1].problem.model.evaluate


PEAK = {
    "pdfs": {"f": "1 + exp(-((x - m) / w)^2) / w"},
    "parameters": {"m": {"range": [0, 1], "truth": 0.5}, "w": {"range": [0, 9], "truth": 0.3}},
}


def test_rules_are_refined_at_members_that_no_probe_foresaw():
    evaluate = evaluator_of({"model": PEAK, "derived": {"I": {"integral": "f"}}})
    members = np.array([0.4321, 2e-4]) * np.random.default_rng(1).normal(1, [2e-4, 0.1], (300, 2))
    np.testing.assert_allclose(evaluate(members)[:, -1], 1 + ROOT_PI, rtol=1e-6)
    assert evaluate.flags(Ensemble.of_samples(members, ("m", "w"))) == []


def test_bins_that_miss_their_accuracy_at_the_result_are_a_problem():
    evaluate = evaluator_of({"model": PEAK, "data": {"events": {}}})
    good, bad = (Ensemble.of_samples(np.array([[0.43, w]]), ("m", "w")) for w in (0.2, 2e-4))
    assert evaluate.flags(good) == []
    assert "a bin's integral of f misses its accuracy" in evaluate.flags(bad)[0]


def test_a_divergence_at_some_members_is_named():
    evaluate = evaluator_of({"derived": {"I": {"integral": "q1 / x"}}})
    members = np.array([[a, 2.5, 0.1, 3] for a in (0.5, 0.01, -0.01)])
    np.testing.assert_allclose(evaluate(members)[:, -1], [*beta([0.5, 0.01], 3.5), np.nan], 1e-6)
    problems = evaluate.flags(Ensemble.of_samples(members, ("a1", "b1", "a2", "b2")))
    assert problems == ["the integral I diverges at x = 0"]


def test_a_stored_run_refines_as_the_fit_did(fit, tmp_path):
    parameters = {"m": {"range": [0, 1], "start": 0.4}, "w": {"fixed": 3e-4}}
    data = write_table(tmp_path / "m.csv", x=[0.5], value=0.7123, error=1e-3)
    model = {"pdfs": {"f": "m"}, "parameters": parameters}
    derived = {"I": {"integral": PEAK["pdfs"]["f"]}}
    run = fit({"model": model, "data": {"sets": [data]}, "derived": derived, "methods": HESSIAN})
    assert run.band("hessian", "I").mean == pytest.approx(1 + ROOT_PI, rel=1e-6)
    assert run.table("bands")["mean"].iloc[-1] == pytest.approx(1 + ROOT_PI, rel=1e-6)


def test_a_network_whose_integral_diverges_is_flagged(fit):
    derived = {"fine": {"integral": "x * q1"}, "pole": {"integral": "q1 / (x - 0.5)"}}
    network = {"replicas": 4, "epochs": 50, "fit": "pdfs"}
    run = fit({"derived": derived, "methods": {"network": network}})
    problems = [p for p in run.summary["methods"]["network"]["problems"] if "integral" in p]
    assert problems == ["the integral pole diverges, or misses an accuracy of 0.0001"]
