"""gamma, lgamma, beta and erf against SciPy, in every evaluator and every kind of method."""

import numpy as np
import pytest
from scipy import optimize, special

from pdfunc.config.model.expressions import ExpressionModel
from pdfunc.errors import InputError
from pdfunc.model.expressions import Expression
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph.derivatives import partial_derivatives
from pdfunc.numerics.graph.interpreter import Interpreter
from tests.qcd.support import SMALL_MODEL
from tests.support import parameters_of, write_table

U = np.array([-150.3, -20.5, -3.001, -1.5, -0.2, -1e-9, 1e-9, 0.3, 0.5, 1, 2, 5, 9.99, 33.3, 170])
HUGE = np.array([-1e4 - 0.5, 1e3, 1e8, 1e100])


def evaluated(name, *columns):
    """Values and derivatives of the compiled function, whose values NumPy must share."""
    size = len(columns[0])
    shifted = [graph.parameter(p) + column for p, column in enumerate(columns)]
    found = Program(graph.apply(name, *shifted), len(columns))
    rows = found.with_derivatives(np.zeros((1, len(columns))))[0]
    node = graph.apply(name, *(graph.placeholder(p, size) for p in range(len(columns))))
    with np.errstate(all="ignore"):
        interpreted = Interpreter(node)(lambda p: columns[p][:, None], 1)[:, 0]
    np.testing.assert_allclose(interpreted, rows[0], rtol=1e-12, atol=1e-15)
    return rows


@pytest.mark.parametrize(
    ("name", "u", "value", "slope"),
    [
        ("gamma", U, special.gamma, lambda u: special.gamma(u) * special.digamma(u)),
        ("lgamma", np.r_[U, HUGE], special.gammaln, special.digamma),
        ("erf", np.r_[U, HUGE], special.erf, lambda u: 2 * np.exp(-u * u) / np.sqrt(np.pi)),
    ],
)
def test_functions_of_one_argument(name, u, value, slope):
    values, slopes = evaluated(name, u)
    np.testing.assert_allclose(values, value(u), rtol=1e-12, atol=1e-15)
    np.testing.assert_allclose(slopes, slope(u), rtol=1e-11)


def test_beta():
    a, b = (each.ravel() for each in np.meshgrid([*U[1:], 400], [-12.25, -0.7, 0.01, 1, 3.6, 250]))
    values, *slopes = evaluated("beta", a, b)
    np.testing.assert_allclose(values, special.beta(a, b), rtol=1e-10)
    for found, u in zip(slopes, (a, b), strict=True):
        expected = special.beta(a, b) * (special.digamma(u) - special.digamma(a + b))
        rounding = 1e-13 * np.abs(values)  # of the two digammas, in SciPy's answer too
        assert np.all(np.abs(found - expected) <= 1e-9 * np.abs(expected) + rounding)


def test_beta_of_a_huge_argument_keeps_its_digits():
    """A difference of lgammas would lose all of them."""
    a = np.array([1e3, 1e6, 1e10, 1e17, 1e100])
    np.testing.assert_allclose(evaluated("beta", a, a * 0 + 2)[0], 1 / a / (a + 1), rtol=1e-12)


def test_second_derivatives():
    u = graph.parameter(0)
    slope = partial_derivatives(graph.apply("lgamma", u))[u]
    found = Program(slope, 1).with_derivatives(U[:, None])[:, 1, 0]
    np.testing.assert_allclose(found, special.polygamma(1, U), rtol=1e-10)


def test_their_names_still_serve_for_parameters():
    given = {"beta": 3.0, "gamma": 4.0}.__getitem__
    found = Expression.parse("gamma * gamma(gamma) / beta(1, beta)").evaluate(given)
    assert found.payload == pytest.approx(4 * 6 * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [("beta(1 - x)", r"beta\(a, b\)"), ("erf(x, 1)", r"erf\(a\)"), ("0,5 * x", "decimal")],
)
def test_a_wrong_number_of_arguments_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Expression.parse(text)


def test_the_exact_hessian_of_a_normalised_form(fit, tmp_path):
    x = np.linspace(0.05, 0.9, 12)

    def form(a, b):
        return x**a * (1 - x) ** b / special.beta(a + 1, b + 1) * special.erf(b * x)

    values = form(-0.4, 3) + 0.05 * np.random.default_rng(0).normal(size=len(x))
    model = {
        "pdfs": {"q": "x^a * (1 - x)^beta / beta(a + 1, beta + 1) * erf(beta*x)"},
        "parameters": {"a": {"range": [-0.9, 1]}, "beta": {"range": [1, 6]}},
    }
    data = {"sets": [write_table(tmp_path / "q.csv", x=x, value=values, error=0.05)]}
    run = fit({"model": model, "data": data, "methods": {"hessian": {"curvature": "exact"}}})

    def half_chi2(point):
        return np.sum(((form(*point) - values) / 0.05) ** 2) / 2

    best = optimize.minimize(half_chi2, [-0.4, 3], method="Nelder-Mead", tol=1e-10).x
    steps = 1e-4 * np.eye(2)
    signs = [(s, t) for s in (1, -1) for t in (1, -1)]
    hessian = [
        [sum(s * t * half_chi2(best + s * u + t * v) for s, t in signs) / 4e-8 for u in steps]
        for v in steps
    ]
    mean, std = parameters_of(run, "hessian")
    assert mean == pytest.approx(best, rel=1e-6)
    assert std == pytest.approx(np.sqrt(np.diag(np.linalg.inv(hessian))), rel=1e-3)


def test_a_sum_rule_cancels_a_beta_function():
    """The solved normalisation is 1 whatever the exponent, so its derivative vanishes too."""
    pdfs = SMALL_MODEL["pdfs"] | {"xdv": "Adv * x^0.7 * (1 - x)^Cuv / beta(0.7, Cuv + 1)"}
    config = ExpressionModel.model_validate(SMALL_MODEL | {"pdfs": pdfs})
    program = Program(config.form().parameters["Adv"], len(config.free_names))
    assert program.with_derivatives([[-0.1, 3, 0.2]]).ravel() == pytest.approx(
        [1, 0, 0, 0], abs=1e-6
    )
