import numpy as np
import pytest

from tests.support import parameters_of, write_table


@pytest.mark.parametrize("exponent", ["n", "(n + 2)", "-n"])
def test_a_negative_base_takes_a_whole_exponent_from_a_column(fit, tmp_path, exponent):
    x, n = np.linspace(0.1, 0.9, 8), np.arange(8)
    powers = {"n": n, "(n + 2)": n + 2, "-n": -n}[exponent]
    values, slopes = (x - 2) ** powers, -powers * (x - 2) ** (powers - 1)
    table = write_table(tmp_path / "powers.csv", x=x, n=n, value=values, error=0.01)
    model = {
        "pdfs": {"f": "x - a"},
        "observables": {"power": f"f^{exponent}"},
        "parameters": {"a": {"range": [1.5, 3]}},
    }
    run = fit({"model": model, "data": {"sets": [table]}, "methods": {"hessian": {}}})
    exact = [2, 0.01 / np.linalg.norm(slopes)]
    assert parameters_of(run, "hessian").ravel() == pytest.approx(exact, rel=1e-3)
