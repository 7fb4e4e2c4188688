"""Exported sets give back the run's bands, whatever they were converted from."""

import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pdfunc
from pdfunc.formats.theory.published_sets import read_published
from pdfunc.model.qcd.flavours import FLAVOURS
from tests.published.support import set_config
from tests.qcd.support import small_config

pytestmark = pytest.mark.slow

X, SCALE = np.array([3e-4, 0.02, 0.15, 0.45]), 70.0


def gluon_and_valence(folder):
    published = read_published(folder)
    values = [published.values(FLAVOURS[name], X, SCALE) for name in ("xg", "xuv")]
    return published.rule, np.hstack(values)


@pytest.mark.parametrize(
    ("label", "kind", "members"),
    [("hessian", "replicas", 8), ("replicas", "hessian", None), ("replicas", "replicas", 16)],
)
def test_widths_and_correlations_are_kept(own_sets, tmp_path, label, kind, members):
    run, ensemble = own_sets[0], own_sets[0].ensemble(label)
    folder = pdfunc.export(run.path, label, "lhapdf", tmp_path / "new", kind=kind, members=members)
    rule, values = gluon_and_valence(folder)
    assert (rule.error_type, rule.count) == (kind, members or rule.count)
    own = np.hstack([run.values(label, name, X, SCALE) for name in ("xg", "xuv")])
    old, new = ensemble.deviations(own), rule.deviations(values)
    mean, std = ensemble.band(own)
    assert_allclose(rule.centre(values), mean, 1e-3)
    assert_allclose((new / std).T @ (new / std), (old / std).T @ (old / std), atol=5e-3)
    assert json.loads((folder / "conversion.json").read_text())["width"] < 2e-3


def test_too_few_members_are_reported_with_their_loss(own_sets, cli, tmp_path):
    words = "export", own_sets[0].path, "--method", "replicas", "--format", "lhapdf", "--to", "new"
    assert "3 is odd" in cli(*words, "--as", "hessian", "--members", 3).stderr
    assert "go with" in cli(*words[:5], "csv", *words[6:], "--as", "hessian").stderr
    said = cli(*words, "--as", "hessian", "--members", 2).stderr
    lost = json.loads((tmp_path / "new" / "conversion.json").read_text())["width"]
    assert f"widths are kept to {lost:.2%}" in said
    kept = [read_published(tmp_path / "new").bands(name, X, 1.9)["std"] for name in ("xg", "xuv")]
    whole = [own_sets[0].band("replicas", name, X).std for name in ("xg", "xuv")]
    assert 0.3 < 1 - np.min(np.divide(kept, whole)) <= lost + 0.01


def assert_lhapdf_gives_our_bands(lhapdf, run, label, folder, **conversion):
    pdfunc.export(run.path, label, "lhapdf", folder, **conversion)
    places = [(number, x, SCALE) for number in (21, 2, -1) for x in X.tolist()]
    errors = f"(pdfs.uncertainty([m.xfxQ2(*p) for m in members], 68.268949) for p in {places})"
    mean, std = np.transpose(lhapdf(folder, f"[[u.central, u.errsymm] for u in {errors}]"))
    ours = np.hstack([run.band(label, name, X, SCALE) for name in ("xg", "xu", "xdbar")])
    assert_allclose(mean, ours[0], 1e-3)
    assert_allclose(std, ours[1], 1e-2)
    coupling = lhapdf(folder, "members.alphasQ(91.1876)", "pdfs.mkPDF(1)")
    assert coupling == pytest.approx(0.118, abs=5e-4)
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("name", "exports"),
    [
        ("CJ15nlo_mod", [("published", {}), ("hessian", {}), ("reweighting", {"members": 40})]),
        ("JAM25-PDF_proton_nlo", [("published", {"kind": "hessian", "members": 80})]),
    ],
)
def test_lhapdf_loads_converted_and_profiled_sets(
    outside_files, lhapdf, tmp_path, fit, name, exports
):
    archive = outside_files / "lhapdf" / f"{name}.tar.gz"
    config = set_config(tmp_path, archive, [label for label, _ in exports])
    run = fit(config, overrides={"model.tolerance": 5})
    for label, conversion in exports:
        assert_lhapdf_gives_our_bands(lhapdf, run, label, tmp_path / label, **conversion)


@pytest.mark.outside
def test_lhapdf_loads_network_and_pooled_sets(lhapdf, tmp_path, fit):
    config = small_config(tmp_path, closure={"level": 2})
    (table,) = config["data"]["sets"]
    config["data"]["sets"] = [
        {"path": table, "name": name, "cuts": cut}
        for name, cut in [("a", "Q2 < 10"), ("b", "10 < Q2 < 100"), ("c", "Q2 > 100")]
    ]
    pooled = {"method": "hessian", "likelihood": {"kind": "disjoint", "rivals": ["a", "b"]}}
    run = fit(config | {"methods": {"network": {"replicas": 12, "epochs": 200}, "pooled": pooled}})
    for label, conversion in [
        ("network", {}),
        ("network", {"kind": "hessian"}),
        ("pooled", {}),
        ("pooled", {"kind": "replicas", "members": 12}),
    ]:
        assert_lhapdf_gives_our_bands(lhapdf, run, label, tmp_path / label, **conversion)
