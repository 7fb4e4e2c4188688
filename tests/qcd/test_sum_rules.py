import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import beta

from pdfunc.config.model.expressions import ExpressionModel
from pdfunc.errors import InputError
from pdfunc.model.qcd.flavours import FLAVOURS, PARTONS, combination, partons_from
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from tests.qcd.support import SMALL_MODEL, true_form


def changed(**pdfs):
    return SMALL_MODEL | {"pdfs": SMALL_MODEL["pdfs"] | pdfs}


def solved_program(model):
    config = ExpressionModel.model_validate(model)
    form = config.form()
    node = graph.concatenate([form.parameters[name] for name in config.solved_names])
    return Program(node, len(config.free_names))


def integral(form, name, power):
    def integrand(log_x):
        x = np.exp([log_x])
        return (x ** (power + 1) * combination(form, FLAVOURS[name], x).payload)[0]

    return quad(integrand, -60, 0, points=[-10, -3, -1], epsabs=1e-8)[0]


@pytest.mark.parametrize("small", [0.01, 0.1, 0.5, 2.0])
@pytest.mark.parametrize("large", [0.1, 3.0, 25.0])
def test_normalisation_is_a_beta_function(small, large):
    form = true_form(changed(xdv=f"Adv * x^{small} * (1 - x)^{large}"))
    assert form.parameters["Adv"].payload == pytest.approx(1 / beta(small, large + 1), rel=1e-7)


@pytest.mark.parametrize(
    "pdfs",
    [
        {"xdv": "Adv * (1 - x)^3"},
        {"xdv": "Adv * x^-0.2 * (1 - x)^3"},
        {"xdv": "Adv * x / (1 - x)"},
        {"xs": "0.1 / x"},
    ],
)
def test_integral_that_diverges_gives_no_number(pdfs):
    assert np.isnan(solved_program(changed(**pdfs))([[-0.1, 3, 0.2]])).any()
    with pytest.raises(InputError, match=r"diverges at x = [01]"):
        true_form(changed(**pdfs))


def test_a_narrow_peak_counts_toward_a_rule():
    form = true_form(changed(xdv="Adv * x * (1 + exp(-((x - 0.5) / 0.001)^2) / 0.001)"))
    assert form.parameters["Adv"].payload == pytest.approx(1 / (1 + np.sqrt(np.pi)), rel=1e-6)


def test_derivatives_pass_through_the_solution():
    program, point = solved_program(SMALL_MODEL), np.array([-0.1, 3, 0.2])
    steps = 1e-6 * np.eye(3)
    numeric = (program(point + steps) - program(point - steps)) / 2e-6
    np.testing.assert_allclose(program.with_derivatives([point])[0, 1:], numeric, atol=1e-7)


@pytest.mark.parametrize(
    "pdfs",
    [
        {
            "xu": "Auv * x^0.6 * (1 - x)^Cuv + xubar",
            "xd": "xdbar + Adv * x^0.7 * exp(-3*x) * (1 - x)^2",
            "xubar": "Asea * x^-0.3 * (1 - x)^7",
            "xdbar": "1.1 * xubar",
            "xs": "xsbar + x^0.9 * (1 - x)^5 * (0.1 - As * x)",
            "xsbar": "0.3 * xubar",
        },
        {
            "xV": "Auv * x^0.6 * (1 - x)^Cuv",
            "xV3": "Adv * x^0.9 * (1 - x)^3",
            "xV8": "As * x^0.7 * (1 - x)^3",
            "xSigma": "Asea * x^-0.2 * (1 - x)^3",
            "xT3": "x * (1 - x)^3",
            "xT8": "0.4 * xSigma",
        },
    ],
    ids=["quarks", "evolution basis"],
)
def test_any_basis_obeys_all_four_rules(pdfs):
    rules = SMALL_MODEL["sum_rules"] | {"sv": "As"}
    gluon = {"xg": SMALL_MODEL["pdfs"]["xg"]}
    form = true_form(SMALL_MODEL | {"pdfs": gluon | pdfs, "sum_rules": rules})
    numbers = [integral(form, name, -1) for name in ("xuv", "xdv", "xsv")]
    momentum = integral(form, "xSigma", 0) + integral(form, "xg", 0)
    np.testing.assert_allclose([*numbers, momentum], [2, 1, 0, 1], atol=1e-6)


def test_flavours_left_open_are_symmetric_or_zero():
    partons = partons_from(("xg", "xuv", "xdv", "xubar", "xdbar", "xs")) @ [1, 2, 3, 4, 5, 6]
    expected = {"xg": 1, "xu": 6, "xd": 8, "xubar": 4, "xdbar": 5, "xs": 6, "xsbar": 6}
    np.testing.assert_allclose(partons, [expected.get(name, 0) for name in PARTONS])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (changed(xdv="Adv^2 * x * (1 - x)"), "Adv must enter the PDFs linearly"),
        (changed(xdv="x * (1 - x)"), "does not change this integral"),
        (changed(xu="xuv + xubar"), "the others already fix"),
        (SMALL_MODEL | {"pdfs": {"xg": "Ag * x"}}, "do not fix xubar"),
    ],
)
def test_impossible_rules_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        true_form(model)


def test_derived_integral_that_diverges_is_not_a_number(fit):
    derived = {"finite": {"integral": "q1 / x"}, "infinite": {"integral": "q1 / x^2"}}
    run = fit({"derived": derived, "closure": {"level": 0}, "methods": {"hessian": {}}})
    means = run.table("bands").groupby("quantity")["mean"].mean()
    assert means["finite"] == pytest.approx(beta(0.5, 3.5), rel=1e-5)
    assert np.isnan(means["infinite"])
    assert run.summary["methods"]["hessian"]["problems"] == [
        "the integral infinite diverges at x = 0"
    ]
