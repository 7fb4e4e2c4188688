"""Run each bench_<name>.py in a process of its own, on one core, and print Markdown tables.

A benchmark module has `measure()`, which yields a `Ratio` or a line of text. One that sets
`ALL_CORES = True` is not pinned.
"""

import importlib
import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_here(name):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    module = importlib.import_module(f"benchmarks.bench_{name}")
    if getattr(module, "ALL_CORES", False):
        os.sched_setaffinity(0, cores)
    print(f"\n### {name}\n\n| Case | pdfunc | Peer | Its cost | Ratio | Target |\n{'|---' * 6}|")
    notes = []
    for result in module.measure():
        if isinstance(result, str):
            notes.append(result)
        else:
            print(result.row(), flush=True)
    print("", *notes, sep="\n")


if sys.argv[1:2] == ["--here"]:
    run_here(sys.argv[2])
else:
    found = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    command = [sys.executable, "-m", "benchmarks", "--here"]
    codes = [
        subprocess.run([*command, name], env=os.environ | ONE_THREAD, check=False).returncode
        for name in sys.argv[1:] or found
    ]
    sys.exit(any(codes))
