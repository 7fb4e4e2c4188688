import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pdfunc.cli import main
from pdfunc.config import examples
from pdfunc.config.schema import Config, with_defaults
from pdfunc.config.source import Source
from pdfunc.studies.progress import Progress
from tests.processes import ENVIRONMENT, PDFUNC
from tests.support import ONE_MEMBER

QUICK = ("--set", "methods=[hessian, replicas]")


def imported_by(*words, folder):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PDFUNC[1:], *map(str, words)],
        cwd=folder,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_commands_import_only_what_they_use(tmp_path):
    heavy = {"torch", "pymc", "matplotlib", "pandas", "distributed"}
    for_help = imported_by("--help", folder=tmp_path)
    assert "click" in for_help
    assert not for_help & {*heavy, "numba", "numpy"}
    assert not imported_by("init", "toy", folder=tmp_path) & {*heavy, "numba", "numpy"}
    assert not imported_by("fit", "toy.yaml", *QUICK, folder=tmp_path) & heavy


def test_compiling_is_explained_once(capsys):
    progress = Progress(shown=True)
    with progress.explaining_waits():
        logging.getLogger("pdfunc.compiling").info("a kernel")
        assert not capsys.readouterr().err  # the input may yet be refused
        with progress.bar("fit"):
            logging.getLogger("pdfunc.compiling").info("another")
    assert capsys.readouterr().err.count("Compiling") == 1


def test_the_last_line_is_the_run_and_progress_goes_elsewhere(cli):
    cli("init", "toy")
    result = cli("fit", "toy.yaml", *QUICK)
    assert result.exit_code == 0
    assert [Path(result.stdout.splitlines()[-1])] == list(Path("runs").iterdir())
    assert "100%" in result.stderr
    assert "100%" not in result.stdout


def test_init_lists_every_example_and_writes_nothing(cli, tmp_path):
    listing = cli("init").stdout
    assert all(name in listing and each.description for name, each in examples.examples().items())
    assert not list(tmp_path.iterdir())
    assert "did you mean 'bcdms'" in cli("init", "bcmds").stderr


@pytest.mark.parametrize("name", examples.examples())
def test_an_example_comes_with_its_data(cli, name):
    shutil.copytree(ONE_MEMBER, "CJ15nlo_mod")  # the user supplies published sets
    written = cli("init", name).stdout.splitlines()[-1]
    assert Config.of(with_defaults(Source.of(written), {})).methods


@pytest.mark.parametrize("mine", ["bcdms.yaml", "bcdms.csv"])
def test_init_overwrites_nothing(cli, tmp_path, mine):
    Path(mine).write_text("mine")
    assert cli("init", "bcdms").exit_code == 2
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(mine, "mine")]


def test_examples_in_folders_share_their_data(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "FOLDER", shipped := tmp_path / "shipped")
    (shipped / "paper").mkdir(parents=True)
    (shipped / "a.csv").write_text("x")
    for name in ("one", "two"):
        (shipped / f"paper/{name}.yaml").write_text("{methods: [hessian], data: {sets: ../a.csv}}")
    assert cli("init", "paper/one").stdout.split() == ["a.csv", "paper/one.yaml"]
    assert cli("init", "two.yaml").stdout.split() == ["a.csv", "paper/two.yaml"]


def test_export_writes_once_and_says_what_is_unreliable(cli, fit):
    flat = {
        "pdfs": {"f": "(a + b) * x", "g": "a * x"},
        "observables": {"sigma": "f"},
        "parameters": {name: {"start": 1, "truth": 1} for name in "ab"},
    }
    run = fit({"model": flat, "methods": ["replicas"]}).path
    words = ("export", run, "--format", "csv", "--to", "a.csv", "--method")
    assert "did you mean 'replicas'" in cli(*words, "replica").stderr
    result = cli(*words, "replicas")
    assert (result.exit_code, result.stdout) == (0, "a.csv\n")
    assert "replicas is unreliable" in result.stderr
    assert cli(*words, "replicas").exit_code == 2
    assert completed(f"export {run} --method r") == "plain,replicas\n"


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("cov", "coverage"),
        ("init bc", "bcdms"),
        ("fit --set unfinished --wor", "--workers"),
        ("export run --format lh", "lhapdf"),
    ],
)
def test_the_shell_completes_words(cli, typed, word):
    assert "_PDFUNC_COMPLETE=bash_complete" in cli("completion", "bash").stdout
    assert completed(typed) == f"plain,{word}\n"


def completed(typed):
    asked = {"_PDFUNC_COMPLETE": "bash_complete", "COMP_WORDS": f"pdfunc {typed}"}
    asked["COMP_CWORD"] = str(len(typed.split()))
    return CliRunner().invoke(main, env=asked, prog_name="pdfunc").stdout
