"""Our tables against the Les Houches benchmark and against xFitter."""

import re

import numpy as np
import pytest
import yaml

from pdfunc.config.source import Source
from pdfunc.config.theory.qcd import QcdConfig
from pdfunc.formats.theory.table_store import TableStore
from pdfunc.model.theories.qcd import QcdTheory
from tests.qcd.support import HERA, SMALL_MODEL, problem_of, true_form

LES_HOUCHES_X = np.array([1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.5, 0.7, 0.9])
LES_HOUCHES_COLUMNS = {
    "u_v": {"xuv": 1},
    "d_v": {"xdv": 1},
    "L_m": {"xdbar": 1, "xubar": -1},
    "L_p": {"xdbar": 2, "xubar": 2},
    "s_p": {"xsplus": 1},
    "c_p": {"xcplus": 1},
    "b_p": {"xbplus": 1},
    "g": {"xg": 1},
}


@pytest.mark.parametrize(
    ("order", "table", "part"),
    [("LO", "table2", "part3"), ("NLO", "table4", "part1"), ("NNLO", "table15", "part1")],
)
def test_les_houches_evolution(outside_files, order, table, part):
    expected = yaml.safe_load((outside_files / "lha" / "LHA.yaml").read_text())[table][part]
    config = QcdConfig(order=order, Q2_0=2, alpha_s=0.35, alpha_s_Q2=2, mc=2**0.5, mb=4.5)
    theory = QcdTheory([], config.evolution(TableStore()), ())
    sea = SMALL_MODEL["parameters"] | {"Asea": {"start": 0, "truth": 0.1939875}}
    form = true_form(SMALL_MODEL | {"parameters": sea})
    chosen = (LES_HOUCHES_X >= 1e-4) & (LES_HOUCHES_X <= 0.7)
    for column, parts in LES_HOUCHES_COLUMNS.items():
        ours = sum(
            weight * theory.pdf(form, name, LES_HOUCHES_X[chosen], 1e4).payload
            for name, weight in parts.items()
        )
        theirs = np.array(expected[column], dtype=float)[chosen]
        np.testing.assert_allclose(ours, theirs, rtol=2e-4, err_msg=column)


def test_xfitter_predictions(outside_files):
    folder = outside_files / "xfitter" / "ceresZMVFNSfastChi2"
    fitted = re.findall(r"'(\w+)'\s+(\S+)", (folder / "parsout_0").read_text())
    pdfs = Source.of(HERA).content["model"]["pdfs"]
    model = {
        "pdfs": {name: pdfs[name] for name in ("xg", "xuv", "xdv")}
        | {
            "xubar": "Adbar * x^Bdbar * (1 - x)^Cubar * (1 + Dubar * x)",
            "xdbar": "Adbar * x^Bdbar * (1 - x)^Cdbar",
            "xs": "xdbar * 0.4 / 0.6",
        },
        "sum_rules": SMALL_MODEL["sum_rules"],
        "parameters": {name: {"start": float(value)} for name, value in fitted},
    }
    problem = problem_of(HERA, {"model": model, "theory.order": "NNLO"})
    ours = problem.model.program(problem.parameters.start[None])[0]
    data = problem.data
    x, scale = data.kinematics["x"], data.kinematics["Q2"]
    blocks = (folder / "fittedresults.txt").read_text().split("iplot")[1:]
    for name, block in zip(data.dataset_names, blocks, strict=True):
        rows = np.array([line.split()[:7] for line in block.splitlines() if "E+" in line], float)
        points = np.flatnonzero(data.datasets == name)
        np.testing.assert_allclose(rows[:, :2], np.c_[scale, x][points], rtol=1e-3)
        predictions = ours[points]
        if "_CC_" in name:  # xFitter gives d2sigma / dx dQ2, in pb / GeV2
            propagator = (80.385**2 / (80.385**2 + scale[points])) ** 2
            predictions *= 0.389379e9 * 1.16638e-5**2 / (2 * np.pi * x[points]) * propagator
        assert np.median(np.abs(predictions / rows[:, 6] - 1)) < 1e-3, name
