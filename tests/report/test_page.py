import re
import shutil

import pytest

from pdfunc.report.overview import with_error
from tests.support import CONFIGS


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
    page = (run / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert links.count("data:") == len(list(run.glob("figures/*.png")))
    assert all(link.startswith(("data:", "#")) for link in links)


def test_numbers_show_two_digits_of_their_error():
    assert with_error(0.39479, 0.04385) == "0.395 ± 0.044"
    assert with_error(1288.14, 46.6) == "1288 ± 47"
    assert with_error(2.16648e-5, 2.013e-9) == "2.1665e-05 ± 2e-09"
    assert with_error(1.0, float("nan")) == "1 ± ?"
