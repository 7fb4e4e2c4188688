"""Series, and parameters that constraints fix."""

import numpy as np
import pytest
from numpy.polynomial import chebyshev
from scipy import integrate, interpolate, special

from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.numerics.compiler.program import Program

X = np.array([0.01, 0.3, 0.8])


def config_of(pdf, parameters, **model):
    data = {"toy": {"points": 8}}
    model = {"pdfs": {"q": pdf}, "parameters": parameters} | model
    return {"model": model, "data": data, "methods": {"hessian": {}}}


def function_of(config, point):
    model = Config.of(Source.of(config)).for_fit()[0].model
    return lambda x: Program(model.form.at("q", np.atleast_1d(x)), len(point))(np.array([point]))[0]


def test_series_equal_numpys_and_scipys():
    c = [0.3, -1.2, 0.7, 2.0]
    series = {"c": {"orders": [1, 4], "truth": 0.1}}
    found = function_of(config_of("2 + chebyshev(c, 1 - 2*sqrt(x))", series), c)(X)
    assert found == pytest.approx(chebyshev.chebval(1 - 2 * np.sqrt(X), [2, *c]))
    series = {"c": {"orders": [0, 4], "truth": [1, 2, 3, 4, 5]}, "c_4": {"fixed": 1}}
    found = function_of(config_of("bernstein(c, x)", series), c)(X)
    assert found == pytest.approx(interpolate.BPoly(np.c_[[*c, 1]], [0, 1])(X))


POWERS = {"a": {"range": [-0.95, 1], "truth": 0.3}, "b": {"range": [0, 6], "truth": 3}}


def test_a_normalisation_is_the_beta_function():
    config = config_of(
        "N * x^a * (1 - x)^b", POWERS, constraints={"N": {"integral": "q", "equals": 2}}
    )
    expected = 2 * X**-0.9 * (1 - X) ** 0.4 / special.beta(0.1, 1.4)
    assert function_of(config, [-0.9, 0.4])(X) == pytest.approx(expected, rel=1e-6)


CONSTRAINTS = {
    "N": {"integral": "q", "equals": 1},
    "c": {"integral": "x * q", "x": [0, 1], "equals": "b / 10"},
    "d": {"value": "q(0.2) - q(0.6)", "equals": 0},
}


def test_several_constraints_hold_together(fit):
    config = config_of("x^a * (1 - x)^b * (N + c*x + d*x^2)", POWERS, constraints=CONSTRAINTS)
    run = fit(config, overrides={"methods.network": {"replicas": 4, "epochs": 50}})
    t, weights = special.roots_sh_legendre(100)
    x, weights = t**10, 10 * t**9 * weights
    b = run.ensemble("hessian").parameters[:, 1]
    for label, second in (("hessian", b / 10), ("network", None)):
        q = run.values(label, "q", [*x, 0.2, 0.6])
        assert q[:, :-2] @ weights == pytest.approx(1, abs=1e-4 if second is None else 1e-6)
        assert q[:, -2] == pytest.approx(q[:, -1])
        assert second is None or q[:, :-2] @ (x * weights) == pytest.approx(second, abs=1e-6)


def test_a_double_integral_can_be_normalised():
    norm = {"N": {"integral": "2*pi*k * q", "x": [0, 1], "k": [0, "inf"], "equals": 1}}
    config = config_of("N * x^a * exp(-k^2 / (b + x))", POWERS, constraints=norm)
    config["model"]["observables"] = {"F": "q(k=0)"}
    model = Config.of(Source.of(config)).for_fit()[0].model
    area = integrate.quad(lambda x: np.pi * x**-0.5 * (2 + x), 0, 1)[0]
    assert model.program(np.array([[-0.5, 2]]))[0, 0] == pytest.approx(0.1**-0.5 / area, rel=1e-6)


@pytest.mark.parametrize(
    ("pdf", "constraint", "cause"),
    [
        ("N^2 * x^a * b", {"integral": "q", "equals": 1}, "N must enter the PDFs linearly"),
        ("N * x^a * b", {"integral": "q^2", "equals": 1}, "N must enter the PDFs linearly"),
        ("N*(1 - x) + b*x^a", {"value": "q(1)", "equals": 0}, "does not change this"),
        ("N * x^a * b", {"value": "q", "equals": 1}, "depends on 'x'"),
        ("N * x^a * b", {"integral": "q"}, "equals"),
        ("N * x^a * b", {"integral": "q / x^2", "equals": 1}, "diverges at x = 0"),
        ("N * x^a * chebyshev(e, b)", {"integral": "q", "equals": 1}, "e has no coefficients"),
    ],
)
def test_refusals(refusal, pdf, constraint, cause):
    assert cause in refusal(config_of(pdf, POWERS, constraints={"N": constraint}))
