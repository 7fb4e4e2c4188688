"""Extending, sweeping, and what may not be mixed."""

import errno
import json
import shutil
from pathlib import Path

import pytest

import pdfunc
from pdfunc.run.writer import RunWriter
from tests.processes import SLOW, finished_tasks, results
from tests.support import CONFIGS

pytestmark = pytest.mark.slow

QUICK = {"methods": {"hessian": {}, "replicas": {"replicas": 50}}}


@pytest.fixture
def failing(monkeypatch):
    """Make the nth call of an attribute raise."""

    def arm(owner, name, call, error=None):
        original, calls = getattr(owner, name), iter(range(1, 10**6))

        def wrapper(*arguments):
            if next(calls) == call:
                raise error or OSError(errno.ENOSPC, "No space left on device")
            return original(*arguments)

        monkeypatch.setattr(owner, name, wrapper)

    return arm


@pytest.fixture
def measured(tmp_path):
    shutil.copy(CONFIGS / "toy10.csv", tmp_path / "a.csv")
    return QUICK | {"data": {"sets": [tmp_path / "a.csv"]}}


@pytest.mark.parametrize("sweep", [{}, {"data.toy.points": [5, 10]}])
def test_an_extension_equals_a_fresh_run(coverage, sweep):
    run = coverage(SLOW | {"sweep": sweep}, 17)
    assert any(file.stem.endswith("-17") for file in finished_tasks(run.path))
    pdfunc.resume(run, 33, workers=1)
    assert results(run.path) == results(coverage(SLOW | {"sweep": sweep}, 33).path)


@pytest.mark.parametrize(
    ("method", "call", "error"),
    [("write_arrays", 1, KeyboardInterrupt()), ("write_table", 3, None), ("write_json", 3, None)],
)
def test_an_interrupted_extension_loses_nothing(coverage, failing, method, call, error):
    run = coverage(QUICK, 10)
    before = results(run.path)
    failing(RunWriter, method, call, error)
    with pytest.raises((KeyboardInterrupt, pdfunc.Stopped)) as stop:
        pdfunc.resume(run, 20, workers=1)
    assert run.resume_command in stop.value.__notes__[0]
    after = results(run.path)
    assert after["manifest.json"].pop("extending_to") == 20
    assert after == before
    assert results(pdfunc.resume(run, workers=1).path) == results(coverage(QUICK, 20).path)


def test_an_extension_cut_while_its_files_move_is_never_read_half_done(coverage, failing):
    run = coverage(QUICK, 10)
    moves = []
    with pytest.MonkeyPatch.context() as patch:

        def replace(self, target, original=Path.replace):
            moves.extend([self] * (".draft" in self.parts and ".draft" not in target.parts))
            if len(moves) == 4:
                raise KeyboardInterrupt
            return original(self, target)

        patch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            pdfunc.resume(run, 20, workers=1)
    with pytest.raises(pdfunc.InputError, match="unfinished"):
        run.summary  # noqa: B018
    assert results(pdfunc.resume(run, workers=1).path) == results(coverage(QUICK, 20).path)


def test_figures_of_fewer_trials_are_set_aside(coverage):
    run = coverage(QUICK, 5)
    (run.path / "figures").mkdir()
    (run.path / "figures" / "mine.png").touch()
    (run.path / "report.html").touch()
    pdfunc.resume(run, 5)
    assert (run.path / "report.html").exists()
    pdfunc.resume(run, 6)
    assert not (run.path / "report.html").exists()
    assert [*run.path.rglob("mine.png")] == [run.path / "superseded/5-trials/figures/mine.png"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("config.yaml", "seed: 1", "seed: 2", "config.yaml has changed"),
        ("inputs/1/a.csv", "0.1", "0.11", "a.csv has changed"),
        ("manifest.json", '"pdfunc": "', '"pdfunc": "0.0.', "began with pdfunc 0.0."),
    ],
)
def test_changed_inputs_are_not_mixed_with_old_results(coverage, measured, name, old, new, message):
    run = coverage(measured, 5)
    file = run.path / name
    file.write_text(file.read_text().replace(old, new, 1))
    before = results(run.path)
    with pytest.raises(pdfunc.InputError, match=message):
        pdfunc.resume(run, 10)
    assert results(run.path) == before


def test_a_moved_run_needs_no_originals_and_may_be_annotated(coverage, measured, tmp_path):
    expected = results(coverage(measured, 10).path)
    run = coverage(measured, 5).path.rename(tmp_path / "moved")
    (tmp_path / "a.csv").unlink()
    (run / "config.yaml").write_text("# For the thesis.\n" + (run / "config.yaml").read_text())
    assert results(pdfunc.resume(run, 10).path) == expected


def test_impossible_extensions_change_nothing(cli, coverage, fit):
    for run, trials, message in [
        (coverage(QUICK, 5), 4, "has 5 trials already"),
        (coverage(QUICK, 5), 10**9, "from 1 to"),
        (fit(QUICK), 4, "is a fit"),
    ]:
        before = results(run.path)
        refused = cli("resume", run.path, "--trials", trials)
        assert (refused.exit_code, message in refused.stderr) == (2, True)
        assert cli("resume", run.path).exit_code == 0
        assert results(run.path) == before


def test_a_sweep_of_files_resumes_and_repeats_without_them(fit, measured, failing, tmp_path):
    lines = (tmp_path / "a.csv").read_text().splitlines()
    (tmp_path / "b.csv").write_text("\n".join(lines[:-1]))
    config = measured | {"sweep": {"data.sets": [[tmp_path / "a.csv"], [tmp_path / "b.csv"]]}}
    expected = results(fit(config).path)
    failing(RunWriter, "write_arrays", 4)
    with pytest.raises(pdfunc.Stopped):
        fit(config, out=tmp_path / "cut")
    for file in tmp_path.glob("*.csv"):
        file.unlink()
    run = next((tmp_path / "cut").iterdir())
    finished_tasks(run)[0].write_bytes(b"cut short by a copy")
    with pytest.raises(pdfunc.InputError, match="part of a sweep"):
        pdfunc.resume(run / "sweep" / "1")
    pdfunc.resume(run, workers=1)
    repeated = results(fit(run / "config.yaml").path)
    for name in (name for name in expected if name.startswith("sweep/") and "manifest" not in name):
        assert results(run)[name] == repeated[name] == expected[name]
    assert json.loads((run / "manifest.json").read_text())["state"] == "finished"


def test_a_run_that_could_not_begin_leaves_nothing(fit, failing, tmp_path):
    failing(RunWriter, "write_json", 1)
    with pytest.raises(OSError, match="No space"):
        fit(QUICK)
    assert not list((tmp_path / "runs").iterdir())


def test_runs_of_the_same_second_get_their_own_directories(tmp_path):
    assert len({RunWriter.create(tmp_path, "toy").path for _ in range(20)}) == 20
