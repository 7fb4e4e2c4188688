"""Result files as people write them."""

import runpy
import shlex

import numpy as np
import pandas as pd
import pytest

import pdfunc
from pdfunc.errors import InputError
from pdfunc.formats.external.answers import read_answer
from tests.support import ROOT
from tests.test_docs import blocks

X = np.geomspace(1e-3, 0.7, 12)
REQUEST = {
    "quantity": np.array(["xg"] * 24 + ["moment"]),
    "x": np.r_[X, X, np.nan],
    "Q2": np.r_[[2.0] * 12, [100.0] * 12, 2],
    "dataset": [None] * 25,
    "point": [None] * 25,
}
CLEAN = pd.DataFrame(REQUEST).assign(mean=np.arange(25.0), std=np.arange(25) / 8 + 1)


def _read(tmp_path, text):
    (tmp_path / "result.csv").write_text(text, encoding="utf-8")
    return read_answer(tmp_path / "result.csv", REQUEST, ["a", "b"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.to_csv(),
        CLEAN.sample(frac=1, random_state=1).to_csv(float_format="%.4g"),
        CLEAN[::-1].assign(chi2=1.0).to_csv(float_format="%.4f", sep=";", decimal=","),
        CLEAN.drop(columns=["dataset", "point"]).to_string(index=False).upper(),
        pd.concat(
            [CLEAN, CLEAN.eval("x = 1.02 * x").eval("mean = -1").dropna(subset="x")]
        ).to_csv(),
    ],
    ids=["indexed", "shuffled", "semicolons", "fortran", "more rows"],
)
def test_every_spelling_gives_the_same_band(tmp_path, text):
    assert _read(tmp_path, text).values == pytest.approx(CLEAN[["mean", "std"]].to_numpy().T)


def test_replicas_keep_their_weights(tmp_path):
    members = [CLEAN.assign(member=k, value=k * CLEAN["mean"], weight=k) for k in (3, 1, 2)]
    answer = _read(tmp_path, pd.concat(members).drop(columns=["mean", "std"]).to_csv())
    assert np.array_equal(answer.values, np.outer(answer.weights, CLEAN["mean"]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.eval("x = 1.01 * x"), "no row for xg at x = 0.001"),
        (CLEAN.drop(columns="Q2")[::-1], "different rows for xg"),
        (CLEAN.drop(columns="Q2").drop(range(12, 24)), "one row for xg"),
        (CLEAN.rename(columns={"std": "variance"}), "no column 'std'"),
        (CLEAN.eval("std = -std"), "std = -1 for xg"),
    ],
)
def test_an_unclear_result_names_its_fault(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        _read(tmp_path, table.to_csv())


@pytest.mark.slow
def test_the_tutorial_runs_and_finds_what_it_says(cli, tmp_path, monkeypatch):
    lines = "".join(blocks(ROOT / "docs" / "external.md", "sh"))
    lines = lines.replace("200", "100").replace(".yaml --", ".yaml --workers 1 --")
    for program, *words in map(shlex.split, lines.splitlines()):
        if program == "python":
            monkeypatch.setattr("sys.argv", words)
            runpy.run_path(words[0], run_name="__main__")
        else:
            assert cli(*words).exit_code == 0
    first, second = (pdfunc.load(run).summary["methods"] for run in sorted(tmp_path.glob("runs/*")))
    assert (first["minuit"]["verdict"], first["halved"]["verdict"]) == ("consistent", "too narrow")
    halved = first["halved"]
    assert halved["coverage"] == pytest.approx(0.383, abs=3 * halved["coverage_error"])
    assert second["mine"]["coverage"] == pytest.approx(first["minuit"]["coverage"], abs=1e-3)
