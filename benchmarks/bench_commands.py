"""Whole processes, from start to exit, on forms and tables that nothing was tuned on.

small: 2 parameters, 10 points. large: 30 parameters, 10,000 points, 50 relative systematics.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks import plain
from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS

PDFUNC = [sys.executable, "-m", "pdfunc"]
MEASURED = [sys.executable, "-P", Path(__file__).with_name("process.py")]
# Size, task of plain.py, its count, its library, and pdfunc's methods.
BESIDE_A_SCRIPT = [
    ("large", "hessian", 64, "SciPy", {"hessian": {}}),
    ("large", "replicas", 100, "SciPy", {"replicas": {"replicas": 100}}),
    ("small", "coverage", 50, "SciPy", {"replicas": {"replicas": 100}}),
    ("small", "emcee", 2000, "emcee", {"emcee": {}}),
    ("small", "nested", 1000, "dynesty", {"nested": {}}),
    ("small", "hmc", 1000, "PyMC", {"hmc": {}}),
]
COUNTED = {"hessian": "starts", "replicas": "replicas", "coverage": "trials"}
IMPORTS = "import numba, scipy.linalg, scipy.optimize, scipy.special"
ALONE = [
    ("small", "metropolis", {"methods": {"metropolis": {}}}),
    ("small", "network", {"methods": {"network": {}}}),
    ("small", "hierarchical", {"likelihood": "hierarchical"}),
    ("large", "hierarchical", {"likelihood": "hierarchical"}),
    ("large", "student_t", {"likelihood": "student_t"}),
    ("large", "empirical_bayes", {"likelihood": "empirical_bayes"}),
    ("small", "scans", {"scans": {}}),
]


def run_process(command, repeats=1, **environment):
    """The shortest wall time, the peak memory in MB, and the last line of output."""
    best = np.inf
    for earlier in range(repeats):
        done = subprocess.run(
            [*MEASURED, *map(str, command)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
            check=False,
        )
        assert done.returncode in (0, 3), (command, done.stderr)
        *_, last, cost = done.stdout.splitlines()
        seconds, memory = map(float, cost.split())
        best = min(best, seconds)
        if earlier and best > 5:  # the first run may have filled a cache
            break
    return best, memory, last


def write_table(path, size):
    random = np.random.default_rng(7)
    points, sources = (10, 0) if size == "small" else (10_000, 50)
    group = np.arange(points) * plain.FLAVOURS // points * (size == "large")
    x = random.uniform(0.001, 0.9, points)
    truth = plain.predict(plain.TRUTH[size], x, group if size == "large" else None)
    shares = 0.005 * np.sin(np.outer(x + group, random.uniform(0, 9, sources)) + np.arange(sources))
    values = truth * (1 + 0.03 * random.normal(size=points) + shares @ random.normal(size=sources))
    header = ["observable", "x", "value", "error", *(f"mult_s{k}" for k in range(sources))]
    rows = np.column_stack([group, x, values, 0.03 * truth, shares])
    np.savetxt(path, rows, "o%d" + ",%.6g" * (3 + sources), header=",".join(header), comments="")


def write_config(folder, size, **keys):
    if size == "small":
        model, names = {"pdfs": {"o0": "N * exp(-x/L)"}}, ["N", "L"]
    else:
        flavours = range(plain.FLAVOURS)
        form = "N{0} * x^a{0} * (1 - x)^b{0} * (1 + c{0}*sqrt(x) + d{0}*x)"
        model = {
            "pdfs": {f"f{k}": form.format(k) for k in flavours},
            "observables": {f"o{k}": f"f{k} + 0.2*f{(k + 1) % plain.FLAVOURS}" for k in flavours},
        }
        names = [f"{letter}{k}" for k in flavours for letter in "Nabcd"]
    model["parameters"] = {
        name: {"range": list(limits), "start": 1.05 * truth}
        for name, limits, truth in zip(names, plain.RANGES[size], plain.TRUTH[size], strict=True)
    }
    config = {"model": model, "data": {"sets": [f"{size}.csv"]}, "methods": {"hessian": {}}} | keys
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder / "config.yaml"


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in plain.TRUTH:
            write_table(folder / f"{size}.csv", size)
        yield _beside_imports(folder)
        yield from _beside_scripts(folder)
        yield "| Command | Seconds | Peak MB |\n|---|---|---|"
        for title, (seconds, memory, _) in _alone(folder):
            yield f"| {title} | {seconds:.2f} | {memory:.0f} |"


def _beside_imports(folder):
    """A small fit may take 1.5 times as long as importing what it stands on."""
    ours = run_process([*PDFUNC, "fit", write_config(folder, "small"), "--out", folder], repeats=4)
    theirs = run_process([sys.executable, "-c", f"{IMPORTS}; print()"], repeats=4)
    return Ratio("small hessian", "importing numba and SciPy", ours[0], theirs[0], 1 / 1.5)


def _beside_scripts(folder):
    for size, task, count, library, methods in BESIDE_A_SCRIPT:
        words = ["coverage", "--trials", count] if task == "coverage" else ["fit"]
        search = {"starts": count} if task == "hessian" else {}
        config = write_config(folder, size, methods=methods, search=search)
        ours = run_process([*PDFUNC, *words, config, "--out", folder], repeats=3)
        script = [sys.executable, "-P", plain.__file__, task, size, folder / f"{size}.csv", count]
        theirs = run_process(script, repeats=3)
        case = f"{size} {task}" + (f", {COUNTED[task]}: {count}" if task in COUNTED else "")
        yield Ratio(
            f"{case} ({ours[1]:.0f} MB)", f"{library} ({theirs[1]:.0f} MB)", ours[0], theirs[0]
        )


def _alone(folder):
    fit = [*PDFUNC, "fit", "--out", folder]
    yield "`--help`", run_process([*PDFUNC, "--help"], 3)
    config = write_config(folder, "small")
    yield (
        "small hessian, empty cache",
        run_process([*fit, config], PDFUNC_CACHE=str(folder / "cache")),
    )
    script = f"import pdfunc; print(pdfunc.fit({str(config)!r}, out={str(folder)!r}).path)"
    yield "small hessian, from Python", run_process([sys.executable, "-c", script], 3)
    for size, title, keys in ALONE:
        yield f"{size} {title}", run_process([*fit, write_config(folder, size, **keys)], 2)
    million = ["--set", "methods={replicas: {replicas: 1e6}}", "--set", "data.toy.points=50"]
    yield "a million toy replicas, 50 points", run_process([*fit, CONFIGS / "toy.yaml", *million])
    yield "`fit configs/toy.yaml`", (toy := run_process([*fit, CONFIGS / "toy.yaml"], 2))
    yield "`fit configs/hera.yaml`", (hera := run_process([*fit, CONFIGS / "hera.yaml"], 2))
    large = run_process([*fit, write_config(folder, "large")])
    for title, run in (("toy", toy), ("HERA", hera), ("large", large)):
        yield f"`plot`, {title}", run_process([*PDFUNC, "plot", run[2]])
    for title, run, kind in [("toy", toy, k) for k in ("csv", "getdist", "arviz")] + [
        ("HERA", hera, "lhapdf")
    ]:
        words = ["export", run[2], "--method", "hessian", "--format", kind, "--to", folder / kind]
        yield f"`export`, {title} to {kind}", run_process([*PDFUNC, *words])
