"""An LHAPDF set in a trial's folder, as another program's result."""

import numpy as np

import pdfunc
from tests.qcd.support import small_config


def test_a_set_is_scored_as_the_fit_that_made_it(fit, coverage, tmp_path):
    config = small_config(tmp_path, closure={"level": 2})
    folder = pdfunc.pseudodata(config, 2, tmp_path / "trials", workers=1)
    own = fit(config | {"closure": {}, "data": {"sets": [folder / "1" / "data.csv"]}})
    pdfunc.export(own, "hessian", "lhapdf", folder / "1" / "mine")
    config["methods"]["mine"] = {"method": "external", "results": folder}
    run = coverage(config, 2)
    ours, theirs = (run.arrays(f"trials/{label}") for label in ("hessian", "mine"))
    mean, std = ours["mean"][1, :12], ours["std"][1, :12]
    assert np.allclose((theirs["mean"][1, :12] - mean) / std, 0, atol=0.05)
    assert np.allclose(theirs["std"][1, :12] / std, 1, atol=0.05)
    assert run.summary["methods"]["mine"]["missing"] == 1
