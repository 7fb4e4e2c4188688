"""A run directory may come from anyone."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import pdfunc
from pdfunc.run.writer import RunWriter
from tests.support import CONFIGS, TOY10


@pytest.fixture
def run(fit):
    return fit(TOY10 | {"methods": {"hessian": {}}}).path


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def commands(run):
    export = ("export", run, "--method", "hessian", "--format", "csv", "--to", "exported.csv")
    return [("plot", run), ("resume", run), export]


def test_a_newer_format_is_refused(run, cli):
    edit_json(run / "manifest.json", format_version=2, state=["new"])
    for command in commands(run):
        result = cli(*command)
        assert result.exit_code == 2
        assert "has format 2" in result.stderr
        assert "upgrade" in result.stderr


@pytest.mark.parametrize(
    "name", ["manifest.json", "summary.json", "samples/hessian.npz", "tables/bands.csv"]
)
@pytest.mark.parametrize("content", [b"", b"{}", b"[[" * 10_000])
def test_a_damaged_file_is_named(run, cli, name, content):
    (run / name).write_bytes(content)
    result = cli("plot", run)
    assert result.exit_code == 2
    assert f"{name} is damaged" in result.stderr


class _Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickles_are_not_loaded(run, tmp_path):
    np.savez(run / "samples/hessian.npz", parameters=np.array([_Touch(tmp_path / "ran")]))
    with pytest.raises(pdfunc.InputError, match="damaged"):
        pdfunc.load(run).ensemble("hessian")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seed: 1", "seed: !!python/object/apply:os.mkdir [ran]"),
        ("4*q1 + q2", "__import__('os').mkdir('ran')"),
    ],
)
def test_its_config_is_not_executed(run, old, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (run / "config.yaml").write_text((run / "config.yaml").read_text().replace(old, new))
    with pytest.raises(pdfunc.InputError):
        pdfunc.load(run).band("hessian", "q1")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_absolute", [True, False])
def test_its_config_cannot_name_a_file_outside(run, tmp_path, is_absolute):
    private = shutil.copy(CONFIGS / "toy10.csv", tmp_path / "private.csv")
    path = str(private) if is_absolute else "../../private.csv"
    text = (run / "config.yaml").read_text()
    (run / "config.yaml").write_text(text.replace("inputs/1/toy10.csv", path))
    with pytest.raises(pdfunc.InputError, match="outside the run"):
        pdfunc.load(run).band("hessian", "q1")


@pytest.mark.parametrize("name", ["figures", "config.yaml", "inputs/1/toy10.csv", ".lock"])
def test_links_that_lead_outside_are_refused(run, cli, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    (run / name).unlink(missing_ok=True)
    (run / name).symlink_to(outside)
    for command in commands(run):
        result = cli(*command)
        assert (result.exit_code, "is a link" in result.stderr) == (2, True)
    assert not list(outside.iterdir())


def test_a_pipe_is_not_waited_on(run, cli):
    (run / "summary.json").unlink()
    os.mkfifo(run / "summary.json")
    assert "not a plain file" in cli("plot", run).stderr


def test_a_table_name_from_a_stored_task_stays_inside(tmp_path):
    RunWriter(tmp_path / "run").write_table("../../escaped", {"a": [1]})
    assert [file.parent for file in tmp_path.rglob("*.csv")] == [tmp_path / "run" / "tables"]


def test_a_link_to_the_run_itself_is_welcome(run, tmp_path):
    (tmp_path / "latest").symlink_to(run)
    assert pdfunc.load(tmp_path / "latest").band("hessian", "q1", 0.5).std > 0
