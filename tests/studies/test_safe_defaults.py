import numpy as np
import pytest

from tests.support import write_table


def test_a_scan_that_gets_below_the_best_fit_makes_every_method_unreliable(fit, tmp_path):
    """From its one start the fit ends near c = -1, though c = 1 is better."""
    table = write_table(tmp_path / "d.csv", x=[0, 1], value=[1, 1.5], error=[0.6, 0.7])
    config = {
        "model": {"pdfs": {"f": "c^2 + 0.5*x*c"}, "parameters": {"c": {"start": -1}}},
        "data": {"sets": [table]},
        "methods": {"hessian": {}, "replicas": {}},
        "search": {"starts": 1},
    }
    assert fit(config).table("minima")["value"][0] < 0
    for result in fit(config | {"scans": {}}).summary["methods"].values():
        assert "a scan found a chi2 below" in result["problems"][-1]


@pytest.mark.parametrize("kind", ["empirical_bayes", "hierarchical", "student_t"])
def test_error_scales_refuse_a_matrix_that_hides_the_uncorrelated_errors(refusal, tmp_path, kind):
    np.save(tmp_path / "c.npy", np.eye(3) + np.outer([1, 2, 3], [1, 2, 3]) + 0.5)
    table = write_table(tmp_path / "d.csv", x=[1, 2, 3], value=[1, 2, 3])
    config = {
        "model": {"pdfs": {"f": "a*x"}, "parameters": {"a": {"start": 1}}},
        "data": {"sets": [{"path": table, "covariance": "c.npy"}]},
        "methods": {"hessian": {"likelihood": kind}},
    }
    assert "acts on the uncorrelated errors" in refusal(config)
