import os
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import pdfunc
from pdfunc.cli import main
from tests.support import ROOT


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_collection_modifyitems(items):
    for item in items:
        if "outside_files" in item.fixturenames:
            item.add_marker("outside")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def outside_files():
    """Other people's files, which are not ours to commit."""
    folder = Path(os.environ.get("PDFUNC_OUTSIDE_FILES", ROOT.parent / "shared" / "files"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture
def fit(tmp_path):
    """pdfunc.fit, in this process and into a scratch folder."""
    defaults = {"out": tmp_path / "runs", "workers": 1}
    return lambda config, **options: pdfunc.fit(config, **defaults | options)


@pytest.fixture
def coverage(tmp_path):
    defaults = {"out": tmp_path / "runs", "workers": 1}
    return lambda config, trials, **options: pdfunc.coverage(config, trials, **defaults | options)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, run in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def refusal(cli, tmp_path):
    """The message for a config (a dict or YAML text) that must be refused as bad input."""

    def run(config, *words, command="fit"):
        text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        result = cli(command, "config.yaml", "--out", "refused", *words)
        assert result.exit_code == 2, result.output
        assert not (tmp_path / "refused").exists()
        return result.stderr

    return run
