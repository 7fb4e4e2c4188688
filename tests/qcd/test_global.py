"""The global fit against values that were computed without pdfunc."""

import numpy as np
import pandas as pd
import pytest

from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.formats.theory.lhapdf import read_forms
from tests.support import CONFIGS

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
