import numpy as np
import pytest
import yaml

from pdfunc.errors import InputError
from tests.support import parameters_of, write_table

X = np.linspace(0.1, 0.9, 5)
VALUES = np.array([1.2, 1.7, 1.9, 2.6, 2.7])
WIDTHS = np.array([0.1, 0.2, 0.1, 0.3, 0.2])
FULL = np.outer(WIDTHS, WIDTHS) * 0.6 ** np.abs(np.subtract.outer(range(5), range(5)))
THEORY = np.outer(X, X) + np.outer(X**2, X**2)


def dense(data):
    shifts = data.shifts(data.values)
    return np.diag(data.uncorrelated_errors(data.values) ** 2) + shifts @ shifts.T


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_table(tmp_path / "bare.csv", x=X, value=VALUES)
    write_table(tmp_path / "t.csv", x=X, value=VALUES, error=0.05)
    np.save(tmp_path / "full.npy", FULL)
    np.save(tmp_path / "theory.npy", THEORY)


def test_a_full_covariance_gives_generalised_least_squares(fit, tmp_path):
    model = {"pdfs": {"f": "a + b*x"}, "parameters": {"a": {"start": 0}, "b": {"start": 0}}}
    data = {"sets": [str(tmp_path / "bare.csv")], "covariance": str(tmp_path / "full.npy")}
    run = fit({"model": model, "data": data, "methods": ["hessian"]})
    design, weights = np.stack([X**0, X], axis=1), np.linalg.inv(FULL)
    covariance = np.linalg.inv(design.T @ weights @ design)
    expected = [covariance @ design.T @ weights @ VALUES, np.sqrt(np.diag(covariance))]
    np.testing.assert_allclose(parameters_of(run, "hessian"), expected, rtol=1e-6)
    (tmp_path / "full.npy").unlink()
    again = fit(run.path / "config.yaml")
    np.testing.assert_allclose(parameters_of(again, "hessian"), expected, rtol=1e-6)


def test_a_low_rank_matrix_adds_few_sources(load):
    data = load("t.csv", covariance="theory.npy")
    assert len(data.sources) == 2
    np.testing.assert_allclose(dense(data), THEORY + 0.05**2 * np.eye(5))


@pytest.mark.parametrize("matrix", [FULL, FULL[2:, 2:]], ids=["before", "after"])
def test_the_matrix_may_be_from_before_or_after_the_cuts(load, tmp_path, matrix):
    np.save(tmp_path / "c.npy", matrix)
    data = load("t.csv", {"path": "bare.csv", "covariance": "c.npy", "cuts": "x > 0.4"})
    np.testing.assert_allclose(dense(data)[5:, 5:], FULL[2:, 2:])
    np.testing.assert_allclose(dense(data)[:5], 0.05**2 * np.eye(5, 8))


def test_points_of_very_different_size_keep_their_precision(load, tmp_path):
    matrix = FULL * np.outer(*[np.logspace(-10, 10, 5)] * 2)
    np.save(tmp_path / "c.npy", matrix)
    whiten = load("bare.csv", covariance="c.npy").covariance(VALUES).whiten
    np.testing.assert_allclose(whiten(whiten(matrix).T), np.eye(5), atol=1e-10)


def test_errors_are_not_counted_twice_unawares(load):
    with pytest.raises(InputError, match="count twice"):
        load("t.csv", covariance="full.npy")
    for replaces, extra in ((True, 0), (False, 0.05**2)):
        data = load("t.csv", covariance={"path": "full.npy", "replaces_error": replaces})
        np.testing.assert_allclose(dense(data), FULL + extra * np.eye(5))


def _text(mark):
    return "\n".join(mark.join(map(repr, row)) for row in FULL.tolist())


def _hepdata():
    pairs = np.indices((5, 5)).reshape(2, -1).tolist()
    column = lambda name, cells: {"header": {"name": name}, "values": [{"value": c} for c in cells]}  # noqa: E731
    return yaml.safe_dump(
        {
            "independent_variables": [column("bin", each) for each in pairs],
            "dependent_variables": [column("cov", FULL.ravel().tolist())],
        }
    )


FORMS = {
    "commas.csv": _text(","),
    "padded.csv": _text(", "),
    "spaces.txt": "# covariance\n" + _text("  "),
    "decimal.csv": _text(";").replace(".", ","),
    "decimal.tsv": _text("\t").replace(".", ","),
    "header.csv": "a,b,c,d,e\n" + _text(","),
    "pandas.csv": ",0,1,2,3,4\n" + "\n".join(f"{n},{r}" for n, r in enumerate(_text(",").split())),
    "hepdata.yaml": _hepdata(),
}


@pytest.mark.parametrize("name", FORMS)
def test_file_forms(load, tmp_path, name):
    (tmp_path / name).write_text(FORMS[name])
    np.testing.assert_allclose(dense(load("bare.csv", covariance=name)), FULL)


def test_rounding_of_a_low_rank_matrix_is_accepted(load, tmp_path):
    np.savetxt(tmp_path / "c.txt", THEORY, fmt="%.3e")
    data = load("t.csv", covariance="c.txt")
    np.testing.assert_allclose(dense(data), THEORY + 0.05**2 * np.eye(5), rtol=1e-3)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.tril(FULL), "must be symmetric"),
        (FULL[:4, :4], "4 rows, but there are 5 points"),
        (FULL[:4], "square"),
        (3 * FULL - 2 * np.diag(WIDTHS**2), "not positive semi-definite"),
        (-FULL, "negative variance"),
        (FULL * np.nan, "row 1, column 1 is not a finite number"),
        ((FULL / np.outer(WIDTHS, WIDTHS)).round(3), "correlation matrix"),
        (THEORY, "singular"),
        (np.diag(WIDTHS * (X > 0.2)), "bare.csv:2: the point has no usable"),
        (FULL.astype(object), "not an array of real numbers"),
    ],
)
def test_a_bad_matrix_is_refused(load, tmp_path, matrix, message):
    np.save(tmp_path / "c.npy", matrix)
    with pytest.raises(InputError, match=message):
        load("bare.csv", covariance="c.npy")
