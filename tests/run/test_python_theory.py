"""A Python theory in whole runs: the tutorial, workers, exceptions, and reading without it."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import pdfunc
from pdfunc.errors import InputError, Stopped
from tests.processes import finished_tasks, results, write_config
from tests.support import CONFIGS, ROOT, parameters_of
from tests.test_docs import blocks

CONFIG = {
    "model": {
        "pdfs": {"q": "1 + x"},
        "observables": {"F": {"python": "predict"}},
        "parameters": {"m": {"range": [0, 4], "truth": 2}},
    },
    "data": {"toy": {"points": 16, "error": 0.04}},
    "search": {"starts": 2},
}
WIDTH = 2 * 0.04 / np.sqrt(16)
FILE = """from pathlib import Path

BROKEN = Path(__file__).with_name("broken").exists

def predict(parameters, pdfs, data):
    if BROKEN() and any(Path("runs").glob("*/tasks/*.npz")):
        raise ValueError("no licence")
    return parameters["m"] * pdfs["q"]
"""


def test_the_tutorial_finds_the_truth_and_reading_needs_no_code(cli):
    page = ROOT / "docs" / "python.md"
    for line in blocks(page, "sh")[0].splitlines():
        done = cli(*shlex.split(line)[1:])
        assert done.exit_code == 0, done.output
    assert blocks(page, "python")[0] in Path("own_theory.py").read_text()
    assert blocks(page, "yaml")[0] in (CONFIGS / "own_theory.yaml").read_text()
    run = pdfunc.load(done.stdout.splitlines()[-1])
    for file in Path().rglob("*.py"):
        file.write_text("raise SystemExit('executed')")
    mean, std = parameters_of(run, "replicas")
    assert np.all(np.abs(mean - [3, 0.5, 3, 0.06]) < 3 * std)
    stored = run.table("bands").query("method == 'hessian' and quantity == 'q'")
    assert run.band("hessian", "q").std == pytest.approx(stored["std"].to_numpy())
    with pytest.raises(InputError, match="bands"):
        run.band("hessian", "rate")
    assert pdfunc.export(run, "replicas", "csv", "members").exists()


def test_an_exception_in_a_sampler_names_the_line_and_loses_nothing(cli, tmp_path):
    write_config(tmp_path, CONFIG | {"methods": {"hessian": {}, "hmc": {"draws": 500}}})
    Path("mine.py").write_text(FILE)
    Path("broken").touch()
    with pytest.raises(Stopped, match=r"mine\.py:7: predict raised ValueError: no licence \(at m"):
        pdfunc.fit("config.yaml", code="mine.py", workers=1)
    kept = {file: file.stat().st_mtime_ns for file in finished_tasks(tmp_path)}
    assert kept
    Path("broken").unlink()
    (folder,) = Path("runs").iterdir()
    assert "--code" in cli("resume", folder).stderr
    run = pdfunc.resume(folder, code="mine.py", workers=1)
    assert all(not file.exists() or file.stat().st_mtime_ns == t for file, t in kept.items())
    error = 1 / np.sqrt(2 * run.summary["methods"]["hmc"]["ess"])
    assert parameters_of(run, "hmc")[1] == pytest.approx([WIDTH], rel=6 * error)


def test_workers_give_the_same_closure_test(coverage):
    def predict(parameters, pdfs, data):
        return parameters["m"] * pdfs["q"]

    model = CONFIG["model"] | {"observables": {"F": {"python": predict, "seconds": 0.01}}}
    config = CONFIG | {"model": model, "methods": {"hessian": {}}}
    alone, shared = (coverage(config, 6, workers=count) for count in (1, 2))
    assert results(alone.path) == results(shared.path)
    assert parameters_of(alone, "hessian")[1] == pytest.approx([WIDTH])
