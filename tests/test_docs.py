"""The manual is true: its commands run, its configs are valid and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pdfunc
from pdfunc import methods
from pdfunc.cli import main
from pdfunc.config.schema import Config, with_defaults
from pdfunc.config.source import Source
from pdfunc.yaml_text import load_yaml
from tests.support import CONFIGS, ONE_MEMBER, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run_script(lines, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", "\n".join(lines)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_the_tutorial_runs_and_finds_what_it_says(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (tmp_path / "points.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "valence.yaml").write_text(blocks(page, "yaml")[0])
    run_script(blocks(page, "sh"), tmp_path)
    _, study, calibrated = map(pdfunc.load, sorted((tmp_path / "runs").iterdir()))
    verdicts = [result["verdict"] for result in study.summary["methods"].values()]
    assert verdicts == ["consistent", "consistent", "too wide"]
    assert calibrated.summary["methods"]["replicas_cv"]["calibration_factor"] < 0.7


@pytest.mark.slow
def test_the_readme_commands_run(tmp_path):
    """With fewer trials; `make paper` runs all 500."""
    shutil.copytree(CONFIGS, tmp_path / "configs")
    lines = "".join(blocks(ROOT / "README.md", "sh"))
    lines = lines.replace("--trials 500", "--trials 2 || test $? = 3")
    commands = [line for line in lines.splitlines() if line.startswith("pdfunc ")]
    assert len(commands) >= 3
    run_script(commands, tmp_path)
    (study,) = tmp_path.glob("runs/*figure9")
    results = pdfunc.load(study).summary["methods"]
    assert {label for label in results if results[label]["status"] != "ok"} <= {"network_f0.2"}


@each_page
def test_commands_parse_and_name_real_configs_and_targets(page):
    text = page.read_text(encoding="utf-8")
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("pdfunc "):
            name, *words = shlex.split(re.split(r" [>|] ", line)[0], comments=True)[1:]
            main.commands[name].make_context(name, words)
    for path in re.findall(r"(?<![\w/])configs/[\w/]+\.\w+", text):
        assert (ROOT / path).exists()
    makefile = (ROOT / "Makefile").read_text()
    for target in re.findall(r"(?:`|^)make ([a-z][\w-]*)", "".join([text, *blocks(page, "sh")])):
        assert re.search(rf"^{target}:", makefile, re.M)


@each_page
def test_configs_are_valid_but_for_the_users_own_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in blocks(page, "yaml"):
        for name in re.findall(r"model: {lhapdf: ([\w/.-]+)", text):
            shutil.copytree(ONE_MEMBER, name, dirs_exist_ok=True)
        for name in re.findall(
            r"(?:path|lhapdf): ([\w/.-]+)|([\w/.-]+\.(?:csv|yaml|npy|txt|lz4))", text
        ):
            Path("".join(name)).parent.mkdir(parents=True, exist_ok=True)
            Path("".join(name)).touch()
        content = load_yaml(text)[0] or {}
        Config.of(with_defaults(Source.of({"methods": {"hessian": {}}} | content), {}))


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_a_new_method_takes_one_file_and_one_line(tmp_path, monkeypatch, fit, coverage):
    (tmp_path / "laplace.py").write_text(blocks(ROOT / "docs" / "architecture.md", "python")[0])
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    monkeypatch.setitem(methods.METHODS, "laplace", "pdfunc.methods.laplace:Laplace")
    config = {"methods": {"hessian": {"curvature": "gauss_newton"}, "laplace": {}}}
    compared = fit(config).table("comparison").query("role == 'parameter'")
    assert compared.eval("abs(shift) < 4 * shift_error").all()
    assert compared.eval("abs(width_ratio - 1) < 4 * width_ratio_error").all()
    assert coverage(config, 30).summary["methods"]["laplace"]["width_ratio"] == pytest.approx(
        1, abs=0.03
    )
