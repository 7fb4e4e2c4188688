"""Whatever users call things, the names stay text."""

import csv
from html.parser import HTMLParser

import pytest

import pdfunc
from pdfunc.report.bands import band_section
from pdfunc.report.terminal import print_summary
from pdfunc.run.encoding import file_name
from tests.support import write_table

NAMES = ["../x", "<b>", "=A1", "$a_$", "_[red]{{7*7}}", "NA", "\x1b[2J"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    table = write_table(folder / "a.csv", x=range(1, 7), value=1.0, error=0.1, dataset=NAMES[:6])
    config = {
        "name": "../<script>\x1b]0;",
        "model": {"pdfs": {"f": "a + 0*x"}, "parameters": {"a": {"range": [0, 2]}}},
        "data": {"sets": [table]},
        "methods": {name: {"method": "hessian"} for name in NAMES},
    }
    run = pdfunc.fit(config, out=folder / "runs", workers=1)
    pdfunc.plot(run)
    return run


def test_files_stay_in_the_run(run):
    assert sorted(path.name for path in run.path.parents[1].iterdir()) == ["a.csv", "runs"]
    assert list(run.path.parent.iterdir()) == [run.path]
    assert len(list(run.path.glob("samples/*.npz"))) == len(NAMES)
    assert all(run.ensemble(name).parameter_names == ("a",) for name in NAMES)


def test_no_two_labels_share_a_file():
    labels = ["", ".", "..", "%", "%2E", "a/b", "a%2Fb", "\N{GREEK SMALL LETTER CHI}" * 200]
    names = [file_name(label) for label in [*labels, labels[-1] + "2"]]
    assert len(set(names)) == len(names)
    assert all(0 < len(name) < 200 and "/" not in name and name[0] != "." for name in names)


def test_tables_hold_no_formula_and_read_back_unchanged(run):
    for path in run.path.glob("tables/*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert list(run.table("parameters")["method"]) == NAMES
    assert list(run.table("data")["dataset"]) == NAMES[:6]


def test_the_page_shows_them_as_text(run):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((run.path / "report.html").read_text())
    assert not {"b", "script"} & set(tags)
    assert set(NAMES[:6]) <= set(texts)


def test_figures_show_them_as_text(run):
    legend = next(iter(band_section([run]))).draw().legends[0]
    assert set(NAMES[:6]) <= {text.get_text() for text in legend.get_texts()}


def test_the_terminal_shows_them_as_text(run, capsys):
    print_summary(run)
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert all(name in shown for name in [*NAMES[:6], "\\x1b[2J"])
