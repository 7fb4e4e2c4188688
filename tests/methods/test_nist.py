"""NIST's certified nonlinear regressions, through the command line."""

import re

import numpy as np
import pytest
import yaml

import pdfunc
from tests.support import parameters_of, write_table

MODELS = {
    "Chwirut2": "exp(-b1*x)/(b2+b3*x)",
    "DanWood": "b1*x**b2",
    "Eckerle4": "(b1/b2) * exp(-0.5*((x-b3)/b2)**2)",
    "Gauss1": "b1*exp(-b2*x) + b3*exp(-(x-b4)**2/b5**2) + b6*exp(-(x-b7)**2/b8**2)",
    "Kirby2": "(b1 + b2*x + b3*x**2) / (1 + b4*x + b5*x**2)",
    "MGH09": "b1*(x**2+x*b2) / (x**2+x*b3+b4)",
    "Misra1a": "b1*(1-exp(-b2*x))",
    "Thurber": "(b1 + b2*x + b3*x**2 + b4*x**3) / (1 + b5*x + b6*x**2 + b7*x**3)",
}


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", MODELS)
def test_certified_values(outside_files, cli, tmp_path, name, start):
    text = (outside_files / "nist" / f"{name}.dat").read_text()
    rows = np.loadtxt(re.findall(r"^ +b\d+ = (.*)", text, re.MULTILINE))
    y, x = np.loadtxt(text.splitlines()[60:]).T
    error = float(re.search(r"Residual Standard Deviation: +(\S+)", text)[1])
    parameters = {f"b{n}": {"start": float(row[start])} for n, row in enumerate(rows, 1)}
    config = {
        "model": {"pdfs": {"y": MODELS[name]}, "parameters": parameters},
        "data": {"sets": [write_table(tmp_path / "data.csv", x=x, value=y, error=error)]},
        "methods": {"hessian": {"curvature": "gauss_newton"}},
    }
    (tmp_path / "nist.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    result = cli("fit", "nist.yaml")
    run = pdfunc.load(result.stdout.splitlines()[-1])
    marked = run.table("bands").query("status != 'ok'")
    if name == "MGH09":  # it has a second minimum only 2.6 higher in chi2
        assert "misses a mode" in result.output
    elif name == "Eckerle4":  # far down its Gaussian's tails, an error exceeds half the value
        assert (marked["std"] > marked["mean"] / 2).all()
    else:
        assert result.exit_code == 0, result.output
    mean, std = parameters_of(run, "hessian")
    np.testing.assert_allclose(mean, rows[:, 2], rtol=1e-5)
    np.testing.assert_allclose(std, rows[:, 3], rtol=1e-4)
