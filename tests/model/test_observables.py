"""Integrals and matrices as observables, against SciPy's adaptive quadrature and closed forms."""

import numpy as np
import pytest
from scipy import integrate, optimize, special

import pdfunc
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.errors import InputError
from pdfunc.formats.data.matrices import read_numbers
from tests.support import CONFIGS, parameters_of, write_table

A, B = -0.3, 2.6
PARAMETERS = {"a": {"range": [-0.8, 1], "start": 0.2}, "b": {"range": [0.5, 6], "start": 3}}
X = np.array([0.003, 0.1, 0.5, 0.95])


def q(x):
    return x**A * (1 - x) ** B


def quad(function, low, high, **options):
    return integrate.quad(function, low, high, epsabs=1e-13, epsrel=1e-11, limit=2000, **options)[0]


def config_of(tmp_path, observables, pdfs=None, **columns):
    columns.setdefault("observable", [*observables][-1])
    table = write_table(tmp_path / "points.csv", **{"value": 1, "error": 0.1} | columns)
    model = {"pdfs": pdfs or {"q": "x^a * (1 - x)^b"}, "observables": observables}
    return {
        "model": model | {"parameters": PARAMETERS},
        "data": {"sets": [table]},
        "methods": ["hessian"],
    }


def predictions(config):
    """At parameters that the rules were not chosen for."""
    model = Config.of(Source.of(config)).for_fit()[0].model
    return model.program(np.array([[A, B]]))[0]


def plus(x):
    """The convolution with (1 + z^2) / (1 - z)_+."""
    inside = quad(lambda z: ((1 + z * z) * q(x / z) / z - 2 * q(x)) / (1 - z), x, 1)
    return inside + 2 * q(x) * np.log(1 - x)


def matched(nu):
    """The moments of ln(1 - u) / (1 - u)_+ are harmonic sums."""
    n = np.arange(2, 80, 2)
    first, second = (np.cumsum(np.arange(1.0, 80) ** -k)[n - 1] for k in (1, 2))
    terms = (
        (-1.0) ** (n // 2) * float(nu) ** n / special.factorial(n) * special.beta(A + n + 1, B + 1)
    )
    return terms @ (first**2 + second) / 2


CASES = {
    "Fourier transform": (
        {"M": {"integral": "cos(nu*x) * q"}},
        {"nu": [0, 0.5, 12, 300]},
        lambda nu: special.beta(A + 1, B + 1) * special.hyp1f1(A + 1, A + B + 2, 1j * nu).real,
    ),
    "moments": (
        {"M": {"integral": "x^(n - 1) * q", "x": [0, 1]}},
        {"n": [1, 2, 3.5, 40]},
        lambda n: special.beta(A + n, B + 1),
    ),
    "bin averages": (
        {"M": {"integral": "q / (upper - lower)", "x": ["lower", "upper"]}},
        {"lower": [0, 0.1, 0.9, 0.5], "upper": [0.1, 0.9, 1, 0.2]},
        lambda lower, upper: quad(q, lower, upper) / (upper - lower),
    ),
    "convolution": (
        {"M": {"integral": "(1 + z^2) / z * q(x/z)", "z": ["x", 1]}},
        {"x": X},
        lambda x: quad(lambda z: (1 + z * z) / z * q(x / z), x, 1),
    ),
    "plus prescription": (
        {
            "P": {"integral": "((1 + z^2) * q(x/z) / z - 2*q) / (1 - z)", "z": ["x", 1]},
            "M": "P + 2 * q * log(1 - x)",
        },
        {"x": X},
        plus,
    ),
    "not linear": (
        {"M": {"integral": "q(z) * q(x/z) / z", "z": ["x", 1]}},
        {"x": X},
        lambda x: quad(lambda z: q(z) * q(x / z) / z, x, 1),
    ),
    "ratio to another argument": (
        {"I": {"integral": "exp(-t*x) * q"}, "M": "I / I(0)"},
        {"t": [1, 5, 50]},
        lambda t: special.hyp1f1(A + 1, A + B + 2, -t),
    ),
    "plus prescription on an integral": (
        {
            "I": {"integral": "cos(nu*x) * q"},
            "M": {"integral": "log(1 - u) / (1 - u) * (I(u*nu) - I)", "u": [0, 1]},
        },
        {"nu": np.linspace(1, 12, 9)},
        matched,
    ),
    "infinite limit": (
        {"M": {"integral": "q * k * j0(k*r) * exp(-b * k^2)", "k": [0, "inf"]}},
        {"x": [0.2, 0.2, 0.6], "r": [0, 2, 4]},
        lambda x, r: q(x) * np.exp(-r * r / (4 * B)) / (2 * B),
    ),
    "two variables": (
        {"M": {"integral": "t * u * q(t*u)", "t": ["x", 1], "u": [0.1, "t"]}},
        {"x": [0.2, 0.6]},
        lambda x: integrate.dblquad(lambda u, t: t * u * q(t * u), x, 1, 0.1, lambda t: t)[0],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_integrals_have_their_accuracy(tmp_path, case):
    observables, columns, exact = CASES[case]
    expected = [exact(*row) for row in zip(*columns.values(), strict=True)]
    found = predictions(config_of(tmp_path, observables, **columns))
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-7)


def test_an_integral_and_a_matrix_give_scipys_fit(fit, tmp_path):
    table = np.genfromtxt(CONFIGS / "lattice.csv", delimiter=",", skip_header=2, names=True)
    whiten = np.linalg.inv(np.linalg.cholesky(np.loadtxt(CONFIGS / "lattice_covariance.txt")))
    nus, rows = np.unique(table["nu"], return_inverse=True)

    def residuals(powers):
        parts = [quad(lambda x, n=n: np.cos(n * x), 0, 1, weight="alg", wvar=powers) for n in nus]
        return whiten @ (np.array(parts)[rows] / special.beta(*powers + 1) - table["value"])

    best = optimize.least_squares(residuals, [0.0, 3.0], jac="3-point")
    errors = np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))
    t, weights = special.roots_sh_legendre(60)
    np.save(tmp_path / "x.npy", x := t**8)
    np.savetxt(tmp_path / "a.txt", np.cos(np.outer(table["nu"], x)) * 8 * t**7 * weights)
    matrix = {"matrix": tmp_path / "a.txt", "of": "q", "x": tmp_path / "x.npy"}
    hessian = {"methods": {"hessian": {"curvature": "gauss_newton"}}}
    for changes in ({}, {"model.observables.M": matrix}):
        mean, std = parameters_of(
            fit(CONFIGS / "lattice.yaml", overrides=hessian | changes), "hessian"
        )
        assert (mean[:2] - best.x) / errors == pytest.approx([0, 0], abs=1e-3)
        assert std[:2] == pytest.approx(errors, rel=1e-3)


NODES, MATRIX = [0.1, 0.4, 0.7], np.array([[1, 2, 0], [0, 1, 1], [3, 0, 1], [1, 1, 5.0]])


def test_a_matrix_has_the_rows_before_cuts_and_travels_with_the_run(fit, tmp_path):
    np.save(tmp_path / "a.npy", MATRIX)
    values = MATRIX @ q(np.array(NODES))
    matrix = {"M": {"matrix": str(tmp_path / "a.npy"), "x": NODES}}
    config = config_of(tmp_path, matrix, value=values, error=1e-3, t=[1, 2, 3, 4])
    run = fit(config, overrides={"data.cuts": "t != 2"})
    assert parameters_of(run, "hessian")[0] == pytest.approx([A, B], abs=1e-6)
    assert run.table("data")["t"].tolist() == [1, 3, 4]
    (tmp_path / "a.npy").unlink()
    moved = pdfunc.load(run.path.rename(tmp_path / "elsewhere"))
    assert moved.band("hessian", "q", [0.3]).mean == pytest.approx(q(0.3))


def test_a_text_matrix_may_have_labels_but_no_bad_cell(tmp_path):
    for labels in (",0,1\n0,1,2\n1,3,4\n2,5,6", "a;b\n1;2\n3;4\n5;6"):
        (path := tmp_path / "a.csv").write_text(labels)
        assert read_numbers(path).tolist() == [[1, 2], [3, 4], [5, 6]]
    path.write_text("NA,2\n3,4\n5,6")
    with pytest.raises(InputError, match="row 1, column 1 is not a finite number"):
        read_numbers(path)


def test_a_matrix_may_cover_only_its_own_rows_of_a_mixed_table(tmp_path):
    observables = {"F": "2 * q", "M": {"matrix": MATRIX.tolist(), "of": "x * q", "x": NODES}}
    config = config_of(tmp_path, observables, observable=[*"MFMMFM"], x=0.25)
    found, nodes = predictions(config), np.array(NODES)
    assert found[[0, 2, 3, 5]] == pytest.approx(MATRIX @ (nodes * q(nodes)))
    assert found[[1, 4]] == pytest.approx(2 * q(0.25))


@pytest.mark.parametrize(
    ("observable", "cause"),
    [
        ({"integral": "cos(mu*x) * q"}, "unknown name 'mu'; choose from: nu, a"),
        ({"integral": "nu * q / x^3"}, "the integral over x in observables.M diverges at x = 0"),
        ({"integral": "nu * q", "z": [0, 1]}, "the integrand does not depend on z"),
        ({"integral": "nu * q", "x": [0, "b"]}, "M.x: a limit cannot depend on a free parameter"),
        ({"integral": "nu * q", "a": [0, 1]}, "cannot be a variable"),
        ({"integral": "nu * q(x, 1)"}, "q is a function of x"),
        ({"integral": "nu * b(1 - x)"}, "'b' is not a function"),
        ({"integrand": "nu * q"}, "give one of the keys integral, matrix"),
        ("nu * q", "the data set points has no column 'x'"),
        ({"matrix": MATRIX.T.tolist(), "x": NODES}, "transpose it"),
        ({"matrix": MATRIX[:3].tolist(), "x": NODES}, "has 3 rows, and its data set has 4"),
        ({"matrix": MATRIX.tolist()}, "give its nodes"),
    ],
)
def test_refusals(refusal, tmp_path, observable, cause):
    assert cause in refusal(config_of(tmp_path, {"M": observable}, nu=[1, 2, 3, 4]))
