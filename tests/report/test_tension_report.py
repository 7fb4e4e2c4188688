import re

import pytest

from pdfunc.report.overview import TextTable
from pdfunc.report.page import save_figure
from pdfunc.report.scans import scan_section
from pdfunc.report.tension import tension_section
from tests.measurements import constant
from tests.support import CONFIGS


def test_both_sections_show_every_finding_with_names_as_text(fit, tmp_path):
    names = ["NA", r"$\bad{"]
    methods = {
        "plain": {},
        "dynamic": {"tolerance": "dynamic"},
        "scaled": {"likelihood": "empirical_bayes"},
        "pooled": {"likelihood": {"kind": "disjoint", "rivals": names}},
    }
    methods = {label: {"method": "hessian"} | options for label, options in methods.items()}
    config = constant(tmp_path, methods, dataset=names, value=[0, 25], error=[3, 4], add_s=1)
    run = fit(config | {"derived": {"curve": "m * (1 + x)"}, "scans": {}})
    items = [*tension_section([run]), *scan_section([run])]
    tables = {item.title: item.rows for item in items if isinstance(item, TextTable)}
    assert tables["Scales of the uncorrelated errors"] == [["scaled", name, "5"] for name in names]
    assert [row[1] for row in tables["Each rival, fitted with all unlisted data sets"]] == names
    ((method, _, plus, minus),) = tables["Tolerances, and the data set that limits each"]
    assert (method, plus.split()[1], minus.split()[1]) == ("dynamic", *(f"({n})" for n in names))
    assert tables["Profile intervals"][0] == ["m", "1", "9.0", "-2.6", "+2.6", ""]
    assert not re.search(r"\bnan\b", str(tables))
    drawn = [save_figure(item, tmp_path).stem for item in items if not isinstance(item, TextTable)]
    assert drawn == ["pulls", "shifts", "profiles", "eigenscans", "sensitivities"]


@pytest.mark.parametrize("example", ["two_measurements", "tension"])
def test_the_examples_pass_their_own_diagnostics(fit, example):
    assert fit(CONFIGS / f"{example}.yaml").ok
