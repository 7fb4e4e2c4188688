"""Two workers against one on a coverage run of a minute, as whole processes."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import Ratio

ALL_CORES = True
SECONDS = 60


def seconds_of(trials, workers):
    with tempfile.TemporaryDirectory() as out:
        options = ["--trials", str(trials), "--workers", str(workers), "--out", out]
        options += ["--set", "methods={hessian: {}, replicas: {replicas: 10000}}"]
        start = time.perf_counter()
        command = [sys.executable, "-m", "pdfunc", "coverage", *options]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def measure():
    if len(os.sched_getaffinity(0)) < 2:
        yield "Not measured: it needs two cores."
        return
    seconds_of(2, 1)  # fills the cache of compiled code
    each = (seconds_of(152, 1) - seconds_of(2, 1)) / 150
    trials = round(SECONDS / each)
    one, two = seconds_of(trials, 1), seconds_of(trials, 2)
    yield Ratio(f"Coverage, {trials} trials, two workers", "one worker", two, one, target=1.7)
