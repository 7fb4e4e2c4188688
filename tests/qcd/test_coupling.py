"""`alpha_s` as a parameter, against tables made at fixed values."""

from pathlib import Path

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy.optimize import least_squares

from pdfunc.model.theories.coupling import coupling_nodes
from pdfunc.studies.export.lhapdf import write_lhapdf_set
from tests.qcd.fk_support import hadronic_config, write_grid
from tests.qcd.support import problem_of, small_config
from tests.qcd.test_grids import filled_grid

FREE = {"range": [0.114, 0.122], "truth": 0.118}
SLOW = pytest.mark.outside  # hoppet makes tables for each node


def free_config(folder, **changes):
    """With errors that hold the coupling well inside its range."""
    config = small_config(folder, theory={"order": "LO", "alpha_s": FREE}, **changes)
    table = Path(config["data"]["sets"][0])
    table.write_text(table.read_text().replace("2%", "0.2%"))
    return config


@SLOW
def test_predictions_and_evolved_pdfs_are_those_of_fixed_tables(tmp_path):
    """0.12 is none of the nodes. The grid holds a power of the coupling."""
    config = hadronic_config(tmp_path, filled_grid(tmp_path / "z.pineappl.lz4", (2212, 2212)))
    config["data"]["sets"] += small_config(tmp_path)["data"]["sets"]
    config["bands"]["Q2"] = [1e4]
    fixed = problem_of(config, {"theory.alpha_s": 0.12}).model.evaluate(np.array([[-0.1, 3, 0.2]]))[
        0
    ]
    free = problem_of(config, {"theory.alpha_s": FREE}).model
    at_value, nearby = free.evaluate(np.array([[-0.1, 3, 0.2, a] for a in (0.12, 0.121)]))
    np.testing.assert_allclose(at_value, fixed, rtol=2e-4)
    assert np.abs(nearby[:3] / fixed[:3] - 1).min() > 1e-3


@SLOW
def test_a_run_fits_stores_and_exports_the_coupling(tmp_path, fit, lhapdf):
    closure = {"level": 0, "truth": {"parameters": {"alpha_s": 0.12}}}
    run = fit(free_config(tmp_path, closure=closure))
    fitted = run.table("parameters").set_index("parameter").loc["alpha_s"]
    assert fitted["mean"] == pytest.approx(0.12, abs=1e-6)
    assert fitted["truth"] == 0.12
    write_lhapdf_set(run, run.config, "hessian", tmp_path / "ours")
    coupling, gluon = lhapdf(
        tmp_path / "ours",
        "[(u.central, u.errsymm) for u in map(pdfs.uncertainty, zip(*[(m.alphasQ(91.1876), "
        "m.xfxQ2(21, 0.1, 1e4)) for m in members]))]",
    )
    np.testing.assert_allclose(coupling, [0.12, fitted["std"]], rtol=1e-2)
    np.testing.assert_allclose(gluon, np.ravel(run.band("hessian", "xg", [0.1], 1e4)), rtol=5e-3)
    fixed = problem_of(run.path / "config.yaml", {"theory.alpha_s": 0.118, "closure": {}})
    assert "alpha_s" not in fixed.parameters.names


@SLOW
def test_coverage_of_the_coupling_under_a_truth_of_another_form(tmp_path, coverage):
    """The same PDFs, written otherwise. The binomial error of 200 trials is 3.3%."""
    truth = {"pdfs": {"xs": "0.2 * xubar + 0.2 * xdbar"}}
    run = coverage(free_config(tmp_path, closure={"truth": truth}), 200)
    scored = run.table("verdicts").set_index("quantity").loc["alpha_s"]
    assert scored["coverage"] == pytest.approx(0.683, abs=0.1)


@SLOW
def test_the_fitted_coupling_is_that_of_a_scan(tmp_path):
    """SciPy minimises chi2 on tables made at fixed values, of which 0.12 is no node."""
    config = free_config(tmp_path, closure={"level": 1})
    problem = problem_of(config)
    data = problem.data

    def fitted(model, start):
        def residuals(point):
            return (model.program(point[None])[0] - data.values) / (0.002 * data.values)

        return least_squares(residuals, start, x_scale="jac", xtol=1e-12)

    free = fitted(problem.model, [-0.1, 3, 0.2, 0.118])
    error = np.sqrt(np.linalg.inv(free.jac.T @ free.jac)[-1, -1])
    values = [*coupling_nodes(problem.model.theory.evolves.scheme, *FREE["range"]).tolist(), 0.12]
    models = (problem_of(config, {"theory.alpha_s": value}).model for value in values)
    scan = Polynomial.fit(values, [2 * fitted(each, free.x[:3]).cost for each in models], 3)
    best = min(scan.deriv().roots(), key=lambda root: abs(root - 0.118))
    assert free.x[-1] == pytest.approx(best, abs=error / 10)
    assert error == pytest.approx(np.sqrt(2 / scan.deriv(2)(best)), rel=0.1)


def test_a_coupling_that_cannot_be_free_is_refused(tmp_path, refusal):
    def message(coupling):
        return refusal(small_config(tmp_path, theory={"order": "LO", "alpha_s": coupling}))

    assert "theory.alpha_s.range: tables cannot be" in message({"range": [0.05, 0.2]})
    assert "range" in message({"start": 0.118})
    assert "theory.alpha_s.start" in message({"range": [0.11, 0.12], "start": 0.13})
    table = write_grid(tmp_path / "z.pineappl.lz4")
    assert "is an FK table" in refusal(hadronic_config(tmp_path, table, alpha_s=FREE))
