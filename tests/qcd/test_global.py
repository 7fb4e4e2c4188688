"""The global fit against values that were computed without pdfunc."""

import numpy as np
import pandas as pd
import pytest

import pdfunc
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.formats.theory.lhapdf import read_forms
from pdfunc.studies.export.lhapdf import write_lhapdf_set
from tests.support import CONFIGS, experiment_of

GLOBAL = CONFIGS / "global.yaml"


@pytest.fixture(scope="module")
def tables(outside_files):
    return {"theory.tables": str(outside_files / "nnpdf_theory")}


@pytest.fixture(scope="module")
def nnpdf40(outside_files, tables):
    """The data, and their predictions by NNPDF4.0's central member."""
    config = Config.of(Source.of(GLOBAL).overridden(tables))
    theory, data = config.theory.build(config.model, config.data, None)
    folder = outside_files / "lhapdf" / "NNPDF40_nnlo_as_01180"
    (form,) = read_forms(folder, [0], scale=1.65**2, flavours=4)
    return data, theory.predict(form).payload


def chi2(data, predictions, scaled_by):
    residuals = data.values - predictions
    return residuals @ np.linalg.solve(data.dense_covariance(scaled_by), residuals)


def test_predictions_are_those_of_direct_convolution(nnpdf40, outside_files):
    data, predictions = nnpdf40
    reference = pd.read_csv(outside_files.parent / "reference" / "global_points.csv")
    assert data.datasets.tolist() == reference["dataset"].tolist()
    assert data.kinematics["row"].tolist() == reference["row"].tolist()
    errors = np.abs(predictions / reference["prediction"] - 1)
    assert errors.max() < 3e-3
    assert errors.median() < 1e-4


def test_chi2_is_that_of_validphys(nnpdf40, outside_files):
    data, predictions = nnpdf40
    reference = pd.read_csv(outside_files.parent / "reference" / "global_sets.csv")
    assert len(reference) == 48
    for name, expected in zip(reference["dataset"], reference["chi2"], strict=True):
        alone = data.select(rows := data.datasets == name)
        found = chi2(alone, predictions[rows], alone.values)
        assert found == pytest.approx(expected, rel=0.01, abs=0.1), name
    assert chi2(data, predictions, data.values) == pytest.approx(3571.8, abs=3)
    assert chi2(data, predictions, predictions) == pytest.approx(3681.0, abs=3)


def test_collider_data_have_their_bin_edges(nnpdf40):
    dijets = nnpdf40[0].select(nnpdf40[0].datasets == "CMS_2JET_7TEV_M12-Y").kinematics
    assert (dijets["m_jj_low"][0], dijets["m_jj_high"][0]) == (197, 296)


def test_the_reduced_tables_hold_near_the_pole_of_a_ratio(tables):
    """SeaQuest's last bin needs antiquarks that the data allow to vanish, as some replicas do."""
    experiment = experiment_of(GLOBAL, tables | {"search.starts": 1})[1]
    problem, best = experiment.problem, experiment.minima.best
    row = np.flatnonzero(problem.data.datasets == "DYE906_Z0_120GEV_DW_PDXSECRATIO")[-1]
    reduced, steps = problem.model.theory.reduced, experiment.survey.shape.steps
    (below,) = (part.tangents[1] for part in reduced.parts if row in part.process.rows)

    def share_left(members):
        changes = problem.model.approximated(members) - reduced.expansion.centre
        return below.exact(changes)[:, -1] / below.values[-1]

    slopes = share_left(best + 1e-3 * steps) - share_left(best - 1e-3 * steps)
    noise = np.random.default_rng(1).standard_normal((30, len(problem.data)))
    members = experiment.objective.minimise(best[None], noise, tolerance=1e-2).parameters
    for _ in range(10):  # Newton's method, with the slopes at the best fit
        members += np.outer(0.02 - share_left(members), 2e-3 * slopes @ steps / (slopes @ slopes))
    np.testing.assert_allclose(share_left(members), 0.02, rtol=0.1)
    errors = problem.model.theory.errors(problem.model.approximated(members))[:, row]
    assert np.abs(errors).max() < 0.05 * experiment.covariance.conditional_errors[row]


@pytest.fixture(scope="module")
def fitted(tables, tmp_path_factory):
    overrides = tables | {"methods.replicas.replicas": 20}
    return pdfunc.fit(GLOBAL, out=tmp_path_factory.mktemp("global"), overrides=overrides, workers=1)


def test_the_fit_is_ok_and_better_than_nnpdf40(fitted):
    for result in fitted.summary["methods"].values():
        assert (result["status"], result["points"]) == ("ok", 2845), result["problems"]
        assert result["chi2"] < 3681
    assert sum(file.stat().st_size for file in fitted.path.rglob("*")) < 200e6


@pytest.mark.parametrize("label", ["hessian", "replicas"])
def test_sum_rules_hold_for_every_member(fitted, label):
    nodes, weights = np.polynomial.legendre.leggauss(200)
    x = ((nodes + 1) / 2) ** 8
    weights = 4 * weights * x ** (7 / 8)
    for name, expected in (("xuv", 2), ("xdv", 1)):
        np.testing.assert_allclose(fitted.values(label, name, x) @ (weights / x), expected, 1e-6)
    momentum = fitted.values(label, "xg", x) + fitted.values(label, "xSigma", x)
    np.testing.assert_allclose(momentum @ weights, 1, 1e-6)


def test_lhapdf_loads_the_export(fitted, lhapdf, tmp_path):
    write_lhapdf_set(fitted, fitted.config, "hessian", tmp_path / "ours")
    x = [1e-3, 0.03, 0.3]
    theirs = lhapdf(
        tmp_path / "ours",
        "[(u.central, u.errsymm) for u in "
        f"(pdfs.uncertainty([m.xfxQ2(21, x, 1e4) for m in members]) for x in {x})]",
    )
    np.testing.assert_allclose(np.transpose(theirs), fitted.band("hessian", "xg", x, 1e4), 5e-3)
