import html
import re
import shutil

import numpy as np
import pytest

import pdfunc
from pdfunc.report import page
from pdfunc.report.corner import corner_section
from pdfunc.report.overview import with_error
from tests.support import CASES, CONFIGS, write_table


@pytest.mark.parametrize(
    ("words", "figures"),
    [
        (["fit"], {"pdfs", "pdfs-ratio", "corner"}),
        (["coverage", "--trials", 5], {"coverage", "coverage-levels", "pulls"}),
    ],
)
def test_a_run_is_plotted_from_its_directory_alone(cli, tmp_path, words, figures):
    for name in ("bcdms.yaml", "bcdms.csv"):
        shutil.copy(CONFIGS / name, tmp_path)
    result = cli(*words, "bcdms.yaml", "--workers", 1)
    assert result.exit_code in (0, 3)  # one of the five trials is rightly flagged
    run = (tmp_path / result.stdout.splitlines()[-1]).rename(tmp_path / "moved")
    (tmp_path / "bcdms.csv").unlink()
    assert cli("plot", run).exit_code == 0
    for suffix in ("pdf", "png"):
        assert figures <= {path.stem for path in run.glob(f"figures/*.{suffix}")}
    text = (run / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="(.{5})', text)
    assert links.count("data:") == len(list(run.glob("figures/*.png")))
    assert all(link.startswith(("data:", "#")) for link in links)


def test_numbers_show_two_digits_of_their_error():
    assert with_error(0.39479, 0.04385) == "0.395 ± 0.044"
    assert with_error(1288.14, 46.6) == "1288 ± 47"
    assert with_error(2.16648e-5, 2.013e-9) == "2.1665e-05 ± 2e-09"
    assert with_error(1.0, float("nan")) == "1 ± ?"


def test_the_page_opens_with_the_answer_and_an_unreliable_result_is_not_folded(fit, monkeypatch):
    monkeypatch.setattr(page, "SECTIONS", {key: page.SECTIONS[key] for key in ("Summary", "PDFs")})
    run = fit(CASES / "skewed_ratio.yaml", overrides={"methods.replicas.replicas": 100})
    opening, folded = pdfunc.plot(run).read_text(encoding="utf-8").split("<details", 1)
    results = run.summary["methods"]
    assert results["hessian"]["status"] == "unreliable"
    assert '<span class="verdict bad">unreliable</span>' in opening
    assert results["hessian"]["problems"][0] in html.unescape(opening)
    assert all(f"χ² = {each['chi2']:.1f}" in opening for each in results.values())
    assert re.findall(r"figures/(.*)\.pdf", opening) == ["pdfs"]
    assert "<table" not in opening
    assert "<caption>Parameters" in folded


def test_many_parameters_get_one_corner_and_a_map_of_all(fit, tmp_path):
    names = [f"c{k}" for k in range(12)]
    model = {
        "observables": {f"y{k}": f"{name} + {names[k - 1]} / 2" for k, name in enumerate(names)},
        "parameters": {name: {"range": [-9, 9]} for name in names},
    }
    labels = [*model["observables"]]
    table = write_table(tmp_path / "d.csv", x=0.5, value=1, error=0.1, observable=labels)
    run = fit({"model": model, "data": {"sets": [table]}, "methods": ["hessian"]})
    corner, correlations = corner_section([run])
    assert len(corner.draw.charts) == 8**2
    design = np.eye(12) + np.roll(np.eye(12), -1, axis=1) / 2
    covariance = np.linalg.inv(design.T @ design)
    np.testing.assert_allclose(correlations.draw.args[0], covariance / covariance[0, 0], atol=1e-5)
