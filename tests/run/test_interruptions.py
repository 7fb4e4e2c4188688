"""Real signals to real processes."""

import os
import resource
import shlex
import signal
from contextlib import contextmanager
from functools import partial

import pytest

import pdfunc
from pdfunc.run.executors.local import open_executor
from pdfunc.run.signals import interruptible
from pdfunc.run.tasks import Task
from tests.processes import (
    PDFUNC,
    SLOW,
    TRIALS,
    finished_tasks,
    is_gone,
    results,
    running,
    wait_until,
    workers_of,
    write_config,
)

pytestmark = pytest.mark.slow


@contextmanager
def under_way(folder, workers):
    """A coverage run that has finished some of its tasks."""
    config, out = write_config(folder, SLOW), folder / "my runs"
    words = ("coverage", config, "--trials", TRIALS, "--out", out, "--workers", workers)
    with running(*PDFUNC, *words) as process:
        wait_until(lambda: finished_tasks(out), process)
        yield process, next(out.iterdir())


@pytest.mark.parametrize(
    ("number", "workers", "send", "status"),
    [
        (signal.SIGINT, 2, os.killpg, 130),
        (signal.SIGTERM, 1, os.kill, 130),
        (signal.SIGKILL, 2, os.kill, -signal.SIGKILL),
    ],
)
def test_a_signal_loses_no_finished_work(number, workers, send, status, tmp_path, cli, undisturbed):
    with under_way(tmp_path, workers) as (process, run):
        children = workers_of(process)
        send(process.pid, number)
        errors = process.communicate()[1]
    assert process.returncode == status
    assert len(children) == (0 if workers == 1 else workers)
    wait_until(lambda: all(map(is_gone, children)))
    command = f"pdfunc resume {shlex.quote(str(run))}"
    if status == 130:
        assert command in errors
        assert "Traceback" not in errors
    refused = cli("plot", run)
    assert (refused.exit_code, "unfinished" in refused.stderr) == (2, True)
    assert command in refused.stderr
    kept = {file: file.stat().st_mtime_ns for file in finished_tasks(run)}
    assert cli("resume", run, "--workers", 1).stdout.splitlines()[-1] == str(run)
    assert results(run) == undisturbed
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert len(finished_tasks(run)) > len(kept)


def test_a_run_outlives_a_worker_and_admits_no_second_writer(tmp_path, undisturbed):
    with under_way(tmp_path, workers=2) as (process, run):
        workers_of(process)[0].kill()
        with pytest.raises(pdfunc.InputError, match="in use"):
            pdfunc.resume(run)
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert "A worker died" in errors
    assert results(run) == undisturbed


def test_workers_that_keep_dying_stop_the_run():
    tasks = [Task(name, 1.0, partial(os._exit, 1)) for name in "ab"]
    with open_executor(2, None, print) as execute, pytest.raises(pdfunc.Stopped, match="died 3"):
        list(execute(tasks))


def test_workers_leave_ctrl_c_to_their_parent():
    blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK, ())
    with open_executor(2, None, print) as execute:
        masks = [mask for _, mask in execute([Task(name, 1.0, blocked) for name in "ab"])]
    assert masks == [{signal.SIGINT}] * 2


def test_a_disk_that_takes_no_more_stops_the_run_cleanly(tmp_path, undisturbed):
    with under_way(tmp_path, workers=1) as (process, run):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        errors = process.communicate()[1]
    assert process.returncode == 1
    assert "pdfunc resume" in errors
    assert "Traceback" not in errors
    assert not list(run.rglob(".partial*"))
    assert results(pdfunc.resume(run, workers=1).path) == undisturbed


def test_a_signal_counts_even_if_a_library_swallows_it():
    before = signal.getsignal(signal.SIGTERM)
    with interruptible() as check:
        check()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        with pytest.raises(KeyboardInterrupt):
            check()
    assert signal.getsignal(signal.SIGTERM) == before
