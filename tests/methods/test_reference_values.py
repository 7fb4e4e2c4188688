"""Values computed independently, with SciPy, iminuit and quadrature."""

import numpy as np
import pytest

from tests.support import CONFIGS, TOY10, parameters_of, write_table


def test_hessian_on_the_toy(fit):
    run = fit(TOY10 | {"methods": {"hessian": {}}})
    mean, std = parameters_of(run, "hessian")
    result = run.summary["methods"]["hessian"]
    assert result["chi2"] == pytest.approx(27.88280, abs=1e-5)
    np.testing.assert_allclose(mean, [0.39479, 2.62513, 0.12907, 2.97040], atol=1e-5)
    np.testing.assert_allclose(std, [0.04385, 0.04450, 0.03938, 0.05052], atol=1e-5)
    tolerances = [1.0024, 0.9984, 0.9937, 0.9885]
    np.testing.assert_allclose(result["posterior_tolerances"], tolerances, atol=1e-4)


def test_replicas_on_the_toy(fit):
    count = 100_000
    run = fit(TOY10 | {"methods": {"replicas": {"replicas": count}}})
    mean, std = parameters_of(run, "replicas")
    # The reference is a sample of the same size, given to four decimals.
    np.testing.assert_array_less(
        np.abs(mean - [0.3963, 2.6265, 0.1300, 2.9717]), 4 * std * np.sqrt(2 / count) + 5e-5
    )
    np.testing.assert_array_less(
        np.abs(std - [0.0445, 0.0444, 0.0390, 0.0495]), 4 * std / np.sqrt(count) + 5e-5
    )
    assert run.summary["methods"]["replicas"]["failed"] == 0


def test_bcdms_with_t0_and_with_errors_scaled_by_the_data(fit):
    changes = {"methods": {"hessian": {}}}
    right = fit(CONFIGS / "bcdms.yaml", overrides=changes)
    mean, std = parameters_of(right, "hessian")
    assert right.summary["methods"]["hessian"]["chi2"] == pytest.approx(115.97, abs=0.005)
    assert right.summary["methods"]["hessian"]["points"] == 141
    np.testing.assert_allclose(mean, [4.348, 0.6918, 3.5855, 2.918, 5.163, -0.2054], rtol=3e-4)
    np.testing.assert_allclose(std, [0.348, 0.0407, 0.0602, 0.369, 0.275, 0.0322], rtol=2e-3)

    biased = fit(CONFIGS / "bcdms.yaml", overrides=changes | {"data.scale_errors_by": "data"})
    assert biased.summary["methods"]["hessian"]["chi2"] == pytest.approx(104.89, abs=0.005)
    ratio = biased.table("bands")["mean"][:141] / right.table("bands")["mean"][:141]
    assert ratio.mean() == pytest.approx(0.906, abs=0.002)


@pytest.mark.parametrize(("scale_by", "expected"), [("prediction", 8.235), ("data", 7.874)])
def test_two_points_with_a_shared_normalisation(fit, tmp_path, scale_by, expected):
    table = write_table(tmp_path / "d.csv", x=0.5, value=[8, 8.5], error=[0.16, 0.17], mult_n=0.1)
    config = {
        "model": {"pdfs": {"f": "m"}, "parameters": {"m": {"start": 1}}},
        "data": {"sets": [table], "scale_errors_by": scale_by},
        "methods": {"hessian": {}},
    }
    assert parameters_of(fit(config), "hessian")[0] == pytest.approx(expected, abs=5e-4)
