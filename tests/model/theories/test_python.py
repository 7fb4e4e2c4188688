"""A theory as a Python function: its answers, its derivatives and its faults."""

import math
import pickle

import numpy as np
import pytest
from scipy import integrate, optimize

from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.errors import CodeError, InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.seeds import Streams
from pdfunc.user_code.code import Code
from tests.support import parameters_of, write_table

NU, ERROR = np.linspace(0.5, 8, 12), 0.002
_T, _W = np.polynomial.legendre.leggauss(30)
NODES = (1 + _T) ** 2 / 4  # x = t^2 smooths the power at 0
WEIGHTS = _W * (1 + _T) / 2
MATRIX = np.cos(np.outer(NU, NODES)) * WEIGHTS
TRUTH = (3, 0.5, 3)
RANGES = {"n": [0.5, 9], "a": [0, 2], "b": [1, 6]}


def by_quadrature(n, a, b):
    def integrand(x, nu):
        return n * math.cos(nu * x)

    return np.array(
        [integrate.quad(integrand, 0, 1, nu, weight="alg", wvar=(a, b))[0] for nu in NU]
    )


VALUES = by_quadrature(*TRUTH) + ERROR * np.random.default_rng(1).normal(size=len(NU))


def transform(parameters, pdfs, data):
    return np.cos(np.outer(data["nu"], NODES)) @ (WEIGHTS * pdfs["q"])


@pytest.fixture
def config(tmp_path):
    table = write_table(tmp_path / "m.csv", observable="M", nu=NU, value=VALUES, error=ERROR)

    def make(entry, methods=None, **parameters):
        model = {
            "pdfs": {"q": "n * x^a * (1 - x)^b"},
            "observables": {"M": entry if "integral" in entry else entry | {"x": NODES.tolist()}},
            "parameters": {name: {"range": each} for name, each in RANGES.items()} | parameters,
        }
        methods = methods or {"hessian": {"curvature": "gauss_newton"}}
        data, search = {"sets": [table]}, {"starts": 4}
        return {"model": model, "data": data, "methods": methods, "search": search}

    return make


def problem_of(config):
    return Config.of(Source.of(config).with_code(Code())).for_fit()[0]


@pytest.fixture(scope="module")
def expected():
    found = optimize.least_squares(
        lambda p: (by_quadrature(*p) - VALUES) / ERROR, TRUTH, "3-point", xtol=1e-12, ftol=1e-14
    )
    return found.x, np.sqrt(np.diag(np.linalg.inv(found.jac.T @ found.jac)))


@pytest.mark.parametrize(
    "entry",
    [
        {"integral": "cos(nu*x) * q"},
        {"matrix": MATRIX.tolist()},
        {"python": transform},
        {"python": transform, "linear": True},
        {"python": transform, "jacobian": lambda *_: {"q": MATRIX}},
    ],
    ids=["integral", "matrix", "function", "linear", "jacobian"],
)
def test_every_way_of_writing_a_theory_gives_scipys_answer(fit, config, expected, entry):
    run = fit(config(entry))
    mean, std = parameters_of(run, "hessian")
    assert run.summary["methods"]["hessian"]["status"] == "ok"
    assert (mean - expected[0]) / expected[1] == pytest.approx(0, abs=1e-3)
    assert std == pytest.approx(expected[1], rel=1e-3)


def test_a_linear_function_is_not_called_during_the_fit(config):
    problem = problem_of(config({"python": lambda *given: transform(*given) + 1, "linear": True}))
    assert not problem.model.program.black_boxes
    assert problem.model.program([TRUTH])[0] == pytest.approx(by_quadrature(*TRUTH) + 1, abs=1e-7)


def bent(library):
    def predict(parameters, pdfs, data):
        linear = library.cos(data["nu"][:, None] * library.asarray(NODES)) @ (
            library.asarray(WEIGHTS) * pdfs["q"]
        )
        return library.tanh(parameters["c"] * linear) + parameters["c"]

    return predict


@pytest.mark.parametrize("autodiff", [None, "torch", "jax"])
def test_derivatives_equal_the_compiled_ones(config, autodiff):
    library = pytest.importorskip({None: "numpy", "jax": "jax.numpy"}.get(autodiff, autodiff))
    c = {"range": [0, 4]}
    called = problem_of(config({"python": bent(library), "autodiff": autodiff}, c=c))
    compiled = config({"matrix": MATRIX.tolist()}, c=c)
    observables = compiled["model"]["observables"]
    observables |= {"L": observables["M"], "M": "tanh(c * L) + c"}
    members = np.array([[*TRUTH, 2], [0.5, 2, 1, 4], [9, 0, 6, 0], [*TRUTH, 1e-13]])
    exact = problem_of(compiled).model.program.with_derivatives(members)
    for program in (called.model.program, pickle.loads(pickle.dumps(called)).model.program):
        assert program.with_derivatives(members) == pytest.approx(exact, rel=1e-6, abs=1e-8)


def test_differences_stay_inside_the_ranges(config):
    def predict(parameters, pdfs, data):
        assert 0 <= parameters["c"] <= 1e-9
        return transform(parameters, pdfs, data) + 1e18 * parameters["c"] ** 2

    program = problem_of(config({"python": predict}, c={"range": [0, 1e-9]})).model.program
    slopes = program.with_derivatives([[*TRUTH, 0], [*TRUTH, 1e-9]])[:, -1, 0]
    assert slopes == pytest.approx([0, 2e9], abs=1e3)


def rounded(digits):
    return lambda *given: np.round(transform(*given), digits)


@pytest.mark.parametrize("noisy", [lambda *given: transform(*given).astype("f4"), rounded(7)])
def test_noise_that_is_small_beside_the_errors_changes_no_band(fit, config, noisy):
    methods = {"hessian": {"curvature": "exact"}}
    exact = fit(config({"matrix": MATRIX.tolist()}, methods))
    run = fit(config({"python": noisy}, methods))
    assert run.summary["methods"]["hessian"]["status"] == "ok"
    found, wanted = (each.table("bands").query("not x > 0.8") for each in (run, exact))
    assert found["std"].to_numpy() == pytest.approx(wanted["std"].to_numpy(), rel=0.02)
    assert (abs(found["mean"] - wanted["mean"]) <= 0.05 * wanted["std"]).all()


def test_noise_that_moves_the_minimum_is_flagged(config):
    (flag,) = Experiment.prepare(problem_of(config({"python": rounded(4)})), Streams(1)).flags
    assert "the noise of lambda moves chi2" in flag


def test_a_jacobian_that_is_wrong_only_near_the_best_fit_is_flagged(config):
    def jacobian(parameters, pdfs, data):
        is_near = np.abs(MATRIX @ pdfs["q"] - VALUES).max() < 10 * ERROR
        return {"q": MATRIX * (1.1 if is_near else 1)}

    problem = problem_of(config({"python": transform, "jacobian": jacobian}))
    (flag,) = Experiment.prepare(problem, Streams(1)).flags
    assert "derivatives of transform do not describe it" in flag


_RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"python": lambda *_: None}, "returned None"),
        ({"python": lambda *_: np.ones(5)}, r"shape \(5,\) for 12 points"),
        ({"python": lambda *_: NU * 1j}, "complex"),
        ({"python": lambda *_: NU * np.nan}, "not finite"),
        ({"python": lambda p, q, d: d["mu"]}, r"test_python.py:\d+: lambda raised KeyError.*n = "),
        ({"python": lambda *g: transform(*g) * _RANDOM.normal(1, 0.01)}, "fixed seed"),
        ({"python": lambda *g: transform(*g) ** 2, "linear": True}, "not linear"),
        ({"python": lambda p, q, d: MATRIX @ q["q"].clip(0), "linear": True}, "not linear"),
        ({"python": lambda p, q, d: p["a"] * MATRIX @ q["q"], "linear": True}, "parameter a"),
        ({"python": transform, "jacobian": lambda *_: {"q": 1.01 * MATRIX}}, "by q differ"),
        ({"python": transform, "jacobian": lambda *_: {}}, "by q differ"),
        ({"python": transform, "jacobian": lambda *_: {"q": MATRIX.T}}, r"not \(12, 30\)"),
        ({"python": transform, "liner": [1]}, "did you mean 'linear'"),
        ({"python": "transform"}, "--code"),
    ],
)
def test_a_function_that_cannot_serve_is_refused(config, entry, message):
    with pytest.raises((InputError, CodeError), match=message):
        problem_of(config(entry))


def test_it_gets_the_points_that_pass_the_cuts_and_may_change_its_arguments(config):
    def predict(parameters, pdfs, data):
        assert data["nu"].tolist() == NU[data["row"]].tolist()
        data["nu"] *= 0
        pdfs["q"] *= 2
        return list(MATRIX[data["row"]] @ pdfs["q"] / 2)

    given = config({"python": predict})
    given["data"]["cuts"] = ["nu > 2"]
    found = problem_of(given).model.program([TRUTH, TRUTH])[1]
    assert found == pytest.approx(by_quadrature(*TRUTH)[NU > 2], abs=1e-7)


def test_methods_likelihoods_and_scans_agree_with_the_compiled_theory(fit, config):
    methods = {
        "replicas": {"replicas": 50},
        "student": {"method": "hessian", "likelihood": "student_t"},
        "network": {"replicas": 2, "epochs": 60, "preprocessing": False, "trainer": "torch"},
    }
    compiled = config({"matrix": MATRIX.tolist()}, methods)
    observables = compiled["model"]["observables"]
    observables |= {"L": observables["M"], "M": "L + L^2 / 20"}
    called = config({"python": lambda p, q, d: (t := MATRIX @ q["q"]) + t * t / 20}, methods)
    scans = {"scans": {"points": 5}}
    found, wanted = fit(called | scans), fit(compiled | scans)
    for name in ("parameters", "profiles"):
        tables = (run.table(name).select_dtypes("number") for run in (found, wanted))
        np.testing.assert_allclose(*tables, rtol=1e-3, atol=1e-4)
    members = (run.values("network", "q", [0.1, 0.4]) for run in (found, wanted))
    np.testing.assert_allclose(*members, rtol=0.01)  # it reuses Jacobians that are good to 2%
