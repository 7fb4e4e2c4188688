"""Damage to the cache or to a run is noticed, and costs no more than the time to mend it."""

import errno
import shutil

import numba
import numpy as np
import pytest
from numba.core import caching

import pdfunc
from pdfunc import files
from pdfunc.formats.theory import table_store
from pdfunc.numerics.compiler import jit, machine_code
from pdfunc.run.tasks import Task
from pdfunc.run.writer import RunWriter
from tests.processes import results
from tests.support import ROOT

QUICK = {"methods": {"hessian": {}}}
SOURCE = "define i64 @seven() {\n ret i64 7\n}"


def flipped(content, at=None):
    at = len(content) // 2 if at is None else at
    return content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]


damages = pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda c: c[: len(c) // 2], flipped], ids=["empty", "cut", "flipped"]
)


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def doubled(value):
    return 2 * value


@pytest.fixture
def cache(tmp_path, monkeypatch):
    for module in (jit, machine_code, table_store):
        monkeypatch.setattr(module, "cache_directory", lambda: tmp_path)
    return tmp_path


@damages
def test_a_damaged_object_file_is_compiled_again(cache, damage):
    machine_code.load_module.__wrapped__(SOURCE)
    (file,) = cache.rglob("*.o")
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert machine_code.load_module.__wrapped__(SOURCE).get_function_address("seven")
    assert file.read_bytes() == whole


@damages
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_is_compiled_again(cache, damage, suffix):
    def is_loaded():
        function = jit.kernel(doubled)
        assert function(1.5) == 3
        return bool(function.stats.cache_hits)

    assert [is_loaded(), is_loaded()] == [False, True]
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_callbacks_are_guarded_too(cache):
    jit.cached(numba.cfunc, doubled, sig="f8(f8)")
    next(cache.rglob("*.nbc")).write_bytes(b"")
    assert [jit.cached(numba.cfunc, doubled, sig="f8(f8)").cache_hits for _ in "12"] == [0, 1]


def test_a_full_disk_costs_only_the_cache(cache, monkeypatch):
    def write(path):
        return no_space() if cache in path.parents else files.write_archive(path, {"a": np.ones(2)})

    assert np.load(files.cached_archive(cache / "a.npz", write))["a"].sum() == 2
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", no_space)
    monkeypatch.setattr(files, "atomic", no_space)
    assert jit.kernel(doubled)(2) == 4
    assert machine_code.load_module.__wrapped__(SOURCE).get_function_address("seven")


def test_no_flipped_byte_changes_an_archive_unnoticed(tmp_path):
    path, arrays = tmp_path / "a.npz", {"a": np.arange(3.0), "b": np.ones(2)}
    files.write_archive(path, arrays, "stamp")
    whole = path.read_bytes()
    assert files.archive_stamp(path) == "stamp"
    for at in range(len(whole)):
        path.write_bytes(flipped(whole, at))
        if files.archive_stamp(path) == "stamp":
            with np.load(path) as file:
                np.testing.assert_equal(dict(file), arrays)


@pytest.mark.usefixtures("cache")
def test_a_theory_table_is_made_again_if_damaged_or_from_another_version(monkeypatch):
    made = []

    def make(_kind, _request, path):
        made.append(path)
        files.write_archive(path, {"a": np.arange(500.0)})

    monkeypatch.setattr(table_store, "_make", make)
    first, _ = (table_store.TableStore().get("dis", {}) for _ in "12")
    first.write_bytes(flipped(first.read_bytes()))
    table_store.TableStore().get("dis", {})
    monkeypatch.setattr(table_store.metadata, "version", lambda _: "99")
    assert table_store.TableStore([first]).get("dis", {}) == first
    newer = table_store.TableStore().get("dis", {})
    assert made == [first, first, newer]


@pytest.mark.parametrize("fault", ["flipped", "missing array"])
def test_a_damaged_task_is_computed_again(coverage, fault):
    run = coverage(QUICK, 4)
    (task,) = run.path.glob("tasks/*")
    whole = dict(np.load(task))
    if fault == "flipped":
        task.write_bytes(flipped(task.read_bytes()))
    else:
        np.savez(task, **dict(list(whole.items())[1:]))
    RunWriter(run).update_manifest(state="running")
    assert results(pdfunc.resume(run, workers=1).path) == results(coverage(QUICK, 4).path)


def test_tasks_of_an_earlier_revision_are_not_used(tmp_path):
    store, said = (
        RunWriter(shutil.copytree(ROOT / "tests/run/format1/coverage", tmp_path / "old")),
        [],
    )
    tasks = [Task(f"tasks/{file.stem}", 1, dict) for file in store.path.glob("tasks/*")]
    assert store.pending(tasks, said.append) == tasks
    assert "not from this revision" in said[0]


@pytest.mark.parametrize("whole_lines", [True, False])
def test_plot_refuses_a_cut_table(fit, cli, whole_lines):
    run = fit(QUICK)
    table = run.path / "tables" / "bands.csv"
    content = table.read_bytes()
    table.write_bytes(content[: content.rindex(b"\n", 0, -1) + 1] if whole_lines else content[:-3])
    refused = cli("plot", run.path)
    assert (refused.exit_code, "bands.csv is damaged" in refused.stderr) == (2, True)
