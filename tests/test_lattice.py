"""The lattice example does what its tutorial says."""

import shlex

import pytest

from tests.support import CONFIGS, ROOT, parameters_of
from tests.test_docs import blocks

PAGE = ROOT / "docs" / "theories.md"


def test_the_tutorial(cli, tmp_path):
    init, fit, _ = map(shlex.split, blocks(PAGE, "sh")[0].splitlines())
    assert cli(*init[1:]).exit_code == 0
    assert cli(*fit[1:], "--workers", 1, "--set", "methods.network.replicas=32").exit_code == 0
    assert blocks(PAGE, "yaml")[0] in (CONFIGS / "lattice.yaml").read_text()
    exec(blocks(PAGE, "python")[0], names := {})
    run = names["run"]
    mean, std = parameters_of(run, "hessian")
    assert [*mean[:2], *std[:2]] == pytest.approx([-0.18, 2.9, 0.07, 0.3], rel=0.02)
    narrow, wide = (run.band(label, "q", [0.5]) for label in ("hessian", "network"))
    assert 2 < wide.std / narrow.std < 12
    results = run.summary["methods"]
    assert results["network"]["chi2"] < results["hessian"]["chi2"] + 2
    stored = run.table("bands").query("method == 'hessian' and quantity == 'M'")
    again = run.band("hessian", "M", stored["nu"])
    assert again.std == pytest.approx(stored["std"].to_numpy(), rel=1e-4)
