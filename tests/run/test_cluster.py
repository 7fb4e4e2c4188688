"""A real Dask scheduler and two workers, all on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

import pdfunc
from pdfunc.run.executors import cluster
from tests.processes import (
    PDFUNC,
    SLOW,
    TRIALS,
    finished_tasks,
    results,
    running,
    wait_until,
    write_config,
)
from tests.support import CONFIGS

pytestmark = pytest.mark.slow

# The command line's own scheduler and worker would serve HTTP on every interface.
_SERVE = """
import asyncio, sys, distributed
async def serve(kind, *arguments, **options):
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with kind(*arguments, **local, **options) as server:
        print(server.address, flush=True)
        await server.finished()
if sys.argv[1:]:
    asyncio.run(serve(distributed.Worker, sys.argv[1], nthreads=1, local_directory="."))
else:
    asyncio.run(serve(distributed.Scheduler, port=0))
"""


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address and process, and the workers."""
    (elsewhere := tmp_path / "another machine").mkdir()
    with ExitStack() as stack:

        def start(*words):
            command = (sys.executable, "-c", _SERVE, *words)
            return stack.enter_context(running(*command, cwd=elsewhere, stderr=subprocess.DEVNULL))

        scheduler = start()
        address = scheduler.stdout.readline().strip()
        assert address.startswith("tcp://127.0.0.1:")
        workers = [start(address), start(address)]
        assert all(worker.stdout.readline() for worker in workers)
        yield address, scheduler, workers


def test_a_cluster_gives_the_local_numbers_whatever_dies(dask, tmp_path, fit, undisturbed):
    address, scheduler, workers = dask
    remote = fit(CONFIGS / "bcdms.yaml", workers=None, scheduler=address)
    assert results(remote.path) == results(fit(CONFIGS / "bcdms.yaml").path)

    def coverage(out):
        words = (write_config(tmp_path, SLOW), "--trials", TRIALS, "--scheduler", address)
        return running(*PDFUNC, "coverage", *words, "--out", out)

    with coverage(out := tmp_path / "worker dies") as process:
        wait_until(lambda: finished_tasks(out), process)
        workers[0].kill()
        done = len(finished_tasks(out))
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert len(finished_tasks(out)) > done + 2
    assert results(next(out.iterdir())) == undisturbed

    with coverage(out := tmp_path / "scheduler dies") as process:
        wait_until(lambda: finished_tasks(out), process)
        scheduler.kill()
        errors = process.communicate()[1]
    run = next(out.iterdir())
    assert process.returncode == 1, errors
    assert "pdfunc resume" in errors
    assert json.loads((run / "manifest.json").read_text())["state"] == "running"
    assert results(pdfunc.resume(run, workers=1).path) == undisturbed


def test_a_silent_scheduler_is_bad_input(refusal, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in refusal(SLOW, "--scheduler", address)
        assert "leave out --workers" in refusal(SLOW, "--scheduler", address, "--workers", 2)
    assert "is empty" in refusal(SLOW, "--scheduler", "")


def test_only_a_scheduler_needs_dask(refusal, fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert ".[cluster]" in refusal(SLOW, "--scheduler", "unused")
    assert fit(SLOW, workers=2).ok
