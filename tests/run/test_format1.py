"""Runs written by pdfunc 0.1.0. Every later version must read them: never write them anew."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import pdfunc

STORED = Path(__file__).with_name("format1")
FITTED = ["hessian", "replicas", "hmc", "emcee", "metropolis", "nested"]


def rows(name, label):
    with (STORED / "fit" / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["method"] == label]


def band_of(chosen):
    return np.array([[row["mean"], row["std"]] for row in chosen], dtype=float).T


@pytest.mark.parametrize("label", [*FITTED, "network"])
def test_the_members_still_give_the_stored_band(label):
    run = pdfunc.load(STORED / "fit")
    assert run.manifest["format_version"] == 1
    stored = [row for row in rows("bands", label) if row["quantity"] == "sigma1"]
    band = run.band(label, "sigma1", [float(row["x"]) for row in stored])
    np.testing.assert_allclose(band, band_of(stored), rtol=1e-4)


@pytest.mark.parametrize("label", FITTED)
def test_an_export_has_the_stored_means(label, tmp_path):
    written = pdfunc.export(STORED / "fit", label, "csv", tmp_path / "members.csv")
    table = np.loadtxt(written, delimiter=",", skiprows=1)
    means = np.average(table[:, 1:], weights=table[:, 0], axis=0)
    np.testing.assert_allclose(means, band_of(rows("parameters", label))[0], rtol=1e-9)


@pytest.mark.parametrize(
    ("kind", "label", "format"),
    [("fit", "hmc", "arviz"), ("fit", "network", "csv"), ("coverage", "replicas", "getdist")],
)
def test_the_other_exports(kind, label, format, tmp_path):
    pdfunc.export(STORED / kind, label, format, tmp_path / "exported")
    assert max(file.stat().st_size for file in tmp_path.iterdir()) > 500


@pytest.mark.parametrize("kind", ["fit", "coverage"])
def test_it_plots(kind, tmp_path):
    run = pdfunc.load(shutil.copytree(STORED / kind, tmp_path / kind))
    page = pdfunc.plot(run).read_text(encoding="utf-8")
    assert all(f"<td>{label}</td>" in page for label in run.labels)
    assert page.count("<img") == len(list(run.path.glob("figures/*.png"))) > 1
