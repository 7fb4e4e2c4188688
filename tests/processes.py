"""Real pdfunc processes, and a comparison of the runs that they leave."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import yaml

from tests.support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
PDFUNC = (sys.executable, "-m", "pdfunc")
SLOW = {"name": "slow", "methods": {"hessian": {}, "replicas": {"replicas": 4000}}}
TRIALS = 150
"""With SLOW, a dozen or so tasks."""


def write_config(folder, content):
    (folder / "config.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return folder / "config.yaml"


@contextmanager
def running(*command, **options):
    """A process in a group of its own, as in a terminal. Nothing of it outlives the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT}
    # A shell's background job ignores Ctrl-C, and so would its children.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        list(map(str, command)), text=True, start_new_session=True, **pipes | options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def finished_tasks(folder):
    return sorted(folder.glob("**/tasks/[0-9]*.npz"))


def workers_of(process):
    return [c for c in psutil.Process(process.pid).children() if "LokyProcess" in str(c.cmdline())]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _untimed(value):
    if isinstance(value, dict):
        return {key: _untimed(item) for key, item in value.items() if key != "seconds"}
    return value


def results(run):
    """Everything that a run reports, to the last bit, but for its timings."""
    found = {}
    for file in sorted(run.rglob("*")):
        name = file.relative_to(run).as_posix()
        if {"tasks", "figures", "superseded"} & set(name.split("/")):
            continue
        if file.suffix == ".json":
            found[name] = _untimed(json.loads(file.read_text()))
        elif file.suffix == ".npz":
            with np.load(file) as arrays:
                found[name] = {key: arrays[key].tobytes() for key in arrays}
        elif file.suffix == ".csv":
            rows = [line.split(",") for line in file.read_text().splitlines()]
            found[name] = [column for column in zip(*rows, strict=False) if column[0] != "seconds"]
    assert "summary.json" in found
    return found
