"""Forms averaged by their evidence, against the closed form for linear models."""

import numpy as np
import pytest
from scipy import special, stats

import pdfunc
from pdfunc.errors import InputError
from tests.support import write_table

X, ERROR = np.linspace(0.1, 0.9, 9), 0.1
VALUES = 1 + X + 1.1 * (X - 0.5) ** 2
GRID = np.array([0.0, 0.5, 1.2])
WIDE = {"prior": {"normal": [0, 2]}}


@pytest.fixture
def config(tmp_path):
    table = write_table(tmp_path / "points.csv", x=X, value=VALUES, error=ERROR, observable="F")
    bent = {
        "pdfs": {"curve": "c*x^2", "q": "a + b*x + curve"},
        "parameters": dict.fromkeys("cab", WIDE),
    }
    return {
        "model": {
            "pdfs": {"q": "a + b*x"},
            "observables": {"F": "q"},
            "parameters": dict.fromkeys("ab", WIDE),
        },
        "forms": {"bent": bent},
        "data": {"sets": [table]},
        "search": {"starts": 1},
        "methods": {"average": {}},
    }


def exact(x):
    """Each form's ln Z and weight, and the mixture's mean and std."""
    logs, means, variances = [], [], []
    for size in (2, 3):
        design, at = np.vander(X, size), np.vander(x, size)
        covariance = 4 * design @ design.T + ERROR**2 * np.eye(len(X))
        logs.append(stats.multivariate_normal(cov=covariance).logpdf(VALUES))
        gain = 4 * at @ design.T @ np.linalg.inv(covariance)
        means.append(gain @ VALUES)
        variances.append(np.diag(4 * at @ at.T - 4 * gain @ design @ at.T))
    weights = special.softmax(logs)
    mean = weights @ means
    return logs, weights, mean, np.sqrt(weights @ (variances + (means - mean) ** 2))


def test_the_hessians_average_is_exact_for_linear_forms(config, fit):
    config["methods"]["alone"] = {"method": "average", "forms": "model"}
    config["methods"]["hessian"] = {}
    run = fit(config)
    logs, weights, mean, std = exact(GRID)
    assert 0.2 < weights[0] < 0.8
    forms = run.table("forms").query("method == 'average'")
    np.testing.assert_allclose(forms[["log_evidence", "weight"]].T, [logs, weights], atol=1e-6)
    np.testing.assert_allclose(run.band("average", "q", GRID), [mean, std], rtol=1e-6)
    rows = run.table("bands").query("method == 'average' and role == 'pdf'")
    np.testing.assert_allclose(rows[["mean", "std"]].T, exact(rows["x"])[2:], rtol=1e-6)
    np.testing.assert_allclose(run.band("alone", "F", GRID), run.band("hessian", "F", GRID))
    assert run.summary["methods"]["average"]["status"] == "ok"


def test_samples_are_weighted_by_the_evidence_too(config, fit):
    run = fit(
        config | {"methods": {"average": {"using": {"method": "replicas", "replicas": 2000}}}}
    )
    (_, _, mean, std), band = exact(GRID), run.band("average", "q", GRID)
    np.testing.assert_allclose((band.mean - mean) / std, 0, atol=4 / np.sqrt(2000))
    np.testing.assert_allclose(band.std, std, rtol=4 / np.sqrt(2 * 2000))


def test_each_trial_weighs_the_forms_on_its_own_data(config, tmp_path):
    truth = {"pdfs": {"q": "1 + x + 5*(x - 0.5)^2"}}
    config |= {"closure": {"truth": truth}, "methods": {"hessian": {}, "average": {}}}
    results = pdfunc.coverage(config, 40, out=tmp_path, workers=1).summary["methods"]
    assert results["hessian"]["pdf_coverage"] < 0.3
    error = results["average"]["pdf_coverage_error"]
    assert results["average"]["pdf_coverage"] == pytest.approx(0.68, abs=3 * error)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"forms": {}}, "nothing to average"),
        ({"methods.average.forms": ["bnet"]}, "bent"),
        ({"methods.average.using": "network"}, "gives no evidence"),
        ({"forms.bent.parameters.c": {"start": 1}}, "evidence of bent needs .* c"),
        ({"forms.bent.observables": {"F": "2*q"}}, "same observables"),
        ({"model.pdfs.tail": "b*x"}, "no PDF tail"),
        ({"forms.model": {"pdfs": {"q": "a"}, "parameters": {"a": WIDE}}}, "rename"),
    ],
)
def test_refusals(config, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        pdfunc.fit(config, out=tmp_path, overrides=changes, workers=1)
