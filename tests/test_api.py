import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pdfunc
from pdfunc.files import cache_directory
from tests.processes import ENVIRONMENT, results
from tests.support import CONFIGS, ROOT


@pytest.mark.slow
def test_the_manual_runs_as_a_script_with_no_main_guard(tmp_path):
    manual = (ROOT / "docs" / "api.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    assert "workers=2" in script
    (tmp_path / "script.py").write_text("print('once')\n" + script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("once") == 1


def test_python_values_give_the_run_that_their_yaml_gives(fit):
    python = {
        "seed": np.int64(3),
        "data": {"sets": (CONFIGS / "toy10.csv",)},
        "bands": {"x": np.array([0.25, 0.5])},
        "methods": {1: {"method": np.str_("hessian")}},
        "sweep": {"methods.1.tolerance": np.arange(1.0, 3.0)},
    }
    plain = {
        "seed": 3,
        "data": {"sets": [str(CONFIGS / "toy10.csv")]},
        "bands": {"x": [0.25, 0.5]},
        "methods": {"1": {"method": "hessian"}},
        "sweep": {"methods.1.tolerance": [1.0, 2.0]},
    }
    assert results(fit(python).path) == results(fit(plain).path)


def test_overrides_leave_the_callers_dict_alone(fit):
    config = {"methods": {"hessian": {}}, "data": {"toy": {"points": 5}}}
    run = fit(config, overrides={"data.toy.points": np.int32(7)})
    assert run.summary["methods"]["hessian"]["points"] == 14
    assert config == {"methods": {"hessian": {}}, "data": {"toy": {"points": 5}}}


def test_a_thread_may_call_it(fit):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(fit, {"methods": ["hessian"]}).result().ok


def test_a_loaded_run_gives_its_bands_at_any_x(fit):
    run = pdfunc.load(str(fit(CONFIGS / "toy.yaml").path))
    for quantity in ("q1", "sigma2"):
        rows = run.table("bands").query("method == 'replicas' and quantity == @quantity")
        band = run.band("replicas", quantity, rows["x"])
        np.testing.assert_allclose(band, rows[["mean", "std"]].T, rtol=1e-9)
    with pytest.raises(pdfunc.InputError, match="did you mean 'sigma1'"):
        run.band("replicas", "Sigma1")


@pytest.mark.parametrize(
    "options", [{"trials": 0}, {"trials": 2.5}, {"trials": None}, {"workers": 0}, {"config": 5}]
)
def test_bad_arguments_are_input_errors(options, tmp_path):
    with pytest.raises(pdfunc.InputError):
        pdfunc.coverage(out=tmp_path, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_a_spare_cache_is_used_only_if_it_is_private(mode, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("PDFUNC_CACHE", str(tmp_path / "file" / "cache"))
    spare = cache_directory.__wrapped__()
    assert spare.parent == tmp_path
    spare.chmod(mode)
    monkeypatch.setenv("PDFUNC_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr("pdfunc.files._private_directory", lambda: tmp_path / "fresh")
    assert (cache_directory.__wrapped__() == spare) == (mode == 0o700)
