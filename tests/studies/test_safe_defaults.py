import numpy as np
import pytest
import yaml

from tests.support import write_table


def test_a_lower_minimum_that_a_scan_finds_is_taken_up(fit, tmp_path):
    """From its one start the fit ends near c = -1, though c = 1 is better."""
    table = write_table(tmp_path / "d.csv", x=[0, 1], value=[1, 1.5], error=[0.6, 0.7])
    config = {
        "model": {"pdfs": {"f": "c^2 + 0.5*x*c"}, "parameters": {"c": {"start": -1}}},
        "data": {"sets": [table]},
        "methods": {"hessian": {}},
        "search": {"starts": 1},
    }
    assert fit(config).table("minima")["value"][0] < 0
    assert fit(config | {"scans": {}}).table("parameters")["mean"][0] == pytest.approx(1)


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


def test_a_band_that_is_wide_on_average_but_misses_somewhere_is_pointed_out(cli, tmp_path):
    """Two points of B are biased by 3 errors; the wide band on A's 18 points hides that."""
    sets = [
        write_table(tmp_path / "A.csv", x=np.arange(18), value=0, error=1, observable="f"),
        write_table(tmp_path / "B.csv", x=[20, 21], value=0, error=1, observable="g"),
    ]
    parameters = {name: {"start": 0, "truth": 0} for name in "ab"}
    config = {
        "model": {"pdfs": {"f": "a", "g": "b"}, "parameters": parameters},
        "data": {"sets": sets},
        "closure": {"shift": {"B": 3}},
        "methods": {"hessian": {"tolerance": 2}},
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    output = cli("coverage", "config.yaml", "--trials", 100).stdout
    assert "too wide" in output
    assert "at g, x = 20, which its average hides" in output
