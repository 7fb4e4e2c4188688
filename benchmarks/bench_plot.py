"""`pdfunc plot` against the fit that it shows, as whole processes. HERA's may take three fits."""

import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.bench_commands import CONFIGS, PDFUNC, run_process
from benchmarks.harness import Ratio

ALL_CORES = True


def write_many(folder, count):
    """So many data sets, each with a parameter of its own."""
    x, group = np.tile(np.linspace(0.1, 0.9, 6), count), np.arange(count).repeat(6)
    rows = np.column_stack([group, group, x, np.random.default_rng(0).normal(1 + x, 0.1)])
    header = "dataset,observable,x,value,error"
    np.savetxt(folder / "many.csv", rows, "set%d,y%d,%g,%g,0.1", header=header, comments="")
    model = {
        "observables": {f"y{k}": f"c{k} * (1 + x)" for k in range(count)},
        "parameters": {f"c{k}": {"range": [-5, 5]} for k in range(count)},
    }
    config = {"model": model, "data": {"sets": ["many.csv"]}, "search": {"starts": 1}}
    (folder / "many.yaml").write_text(yaml.safe_dump(config | {"methods": ["hessian"]}))
    return folder / "many.yaml"


def measure():
    with tempfile.TemporaryDirectory() as out:
        fit = [*PDFUNC, "fit", "--out", out]
        run_process([*fit, CONFIGS / "hera.yaml"])  # fills the caches
        seconds, _, run = run_process([*fit, CONFIGS / "hera.yaml"])
        yield Ratio("plot, HERA", "3 fits", run_process([*PDFUNC, "plot", run], 2)[0], 3 * seconds)
        run = run_process([*fit, write_many(Path(out), 200)])[2]
        seconds, figures = run_process([*PDFUNC, "plot", run])[0], Path(run).glob("figures/*.png")
        yield f"200 data sets and 200 parameters: {len([*figures])} figures in {seconds:.1f} s."
