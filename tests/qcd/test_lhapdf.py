"""Sets out and in, checked by LHAPDF itself, which runs in an environment of its own."""

from dataclasses import replace

import numpy as np
import pytest

from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf import read_form
from pdfunc.numerics.quadrature import tanh_sinh
from pdfunc.run.writer import RunWriter
from pdfunc.studies.export.lhapdf import write_lhapdf_set
from tests.qcd.support import small_config

PIDS = {"xg": 21, "xu": 2, "xd": 1, "xubar": -2, "xdbar": -1, "xs": 3, "xc": 4, "xbbar": -5}
X = [2e-5, 1e-4, 3e-3, 0.05, 0.2, 0.45, 0.7]


@pytest.mark.outside
@pytest.mark.parametrize(("label", "kind"), [("hessian", "hessian"), ("replicas", "replicas")])
def test_lhapdf_returns_our_bands(hera, lhapdf, tmp_path, label, kind):
    write_lhapdf_set(hera, hera.config, label, tmp_path / "ours")
    cases = [
        (name, scale)
        for scale, count in ((1.9, 6), (3.5, 7), (30.0, 8), (8315.0, 8), (1e7, 8))
        for name in list(PIDS)[:count]
    ]
    error_type, alpha_s, bands = lhapdf(
        tmp_path / "ours",
        "[pdfs.errorType, members[0].alphasQ(91.1876), [[(u.central, u.errsymm) for u in "
        f"(pdfs.uncertainty([m.xfxQ2(pid, x, q2) for m in members]) for x in {X})] "
        f"for pid, q2 in {[(PIDS[name], scale) for name, scale in cases]}]]",
    )
    assert (error_type, alpha_s) == (kind, pytest.approx(0.118, rel=1e-4))
    for (name, scale), theirs in zip(cases, bands, strict=True):
        ours = hera.band(label, name, X, scale)
        # Charm at x = 0.7 is 2e-8, where a grid's interpolation errs by 1e-10.
        np.testing.assert_allclose(
            np.transpose(theirs), ours, 5e-3, 1e-10, err_msg=f"{name} {scale}"
        )


def gluon_of_members(folder):
    files = sorted(folder.glob("*.dat"))
    return np.array([read_form(file, 10.0, 4).at("xg", np.array(X)).payload for file in files])


def test_exported_set_serves_as_a_truth(fit, tmp_path):
    first = fit(small_config(tmp_path))
    write_lhapdf_set(first, first.config, "hessian", tmp_path / "truth")
    closure = {"level": 0, "truth": {"lhapdf": str(tmp_path / "truth")}}
    second = fit(small_config(tmp_path, closure=closure))
    truths = [run.table("bands")["truth"] for run in (first, second)]
    np.testing.assert_allclose(*truths, rtol=3e-4)
    assert [file.name for file in second.path.rglob("*.dat")] == ["truth_0000.dat"]


def test_weights_scale_and_calibration_reach_the_members(fit, tmp_path, monkeypatch):
    run = fit(small_config(tmp_path))
    hessian = replace(
        run.ensemble("hessian"),
        scale=np.array([1.0, 3.0, 9.0]),
        calibration_factor=1.5,
    )
    weights = np.array([0, 0.75, 0.25, 0, 0, 0, 0])
    samples = replace(hessian, kind="samples", scale=None, weights=weights, summary={})
    monkeypatch.setattr("pdfunc.studies.export.conversion.MOST_REPLICAS", 4)
    for name, ensemble in (("pairs", hessian), ("samples", samples)):
        RunWriter(run.path).write_ensemble("hessian", ensemble)
        write_lhapdf_set(run, run.config, "hessian", tmp_path / name)
        band, values = run.band("hessian", "xg", X, 10.0), gluon_of_members(tmp_path / name)
        np.testing.assert_allclose(values[0], band.mean, rtol=1e-3)
        if name == "pairs":
            width = np.linalg.norm(values[1::2] - values[2::2], axis=0) / 2
            np.testing.assert_allclose(width, band.std, rtol=1e-3)


def test_truth_that_does_not_reach_the_start_is_refused(refusal, outside_files, tmp_path):
    truth = {"lhapdf": str(outside_files / "lhapdf" / "NNPDF40_nnlo_as_01180")}
    assert "lies outside" in refusal(small_config(tmp_path, closure={"truth": truth}))


def test_file_that_is_no_member_is_refused(refusal, tmp_path):
    truth = {"lhapdf": str(tmp_path / "f2.csv")}
    assert "not a whole LHAPDF member" in refusal(small_config(tmp_path, closure={"truth": truth}))


def test_model_without_flavours_is_refused(fit, tmp_path):
    run = fit({"methods": {"hessian": {}}})
    with pytest.raises(InputError, match="needs flavours that evolve"):
        write_lhapdf_set(run, run.config, "hessian", tmp_path / "toy")
    assert not (tmp_path / "toy").exists()


def test_networks_export_with_their_sum_rules(fit, tmp_path):
    network = {"replicas": 3, "epochs": 50}
    run = fit(small_config(tmp_path, methods={"network": network}))
    write_lhapdf_set(run, run.config, "network", tmp_path / "net")
    values = gluon_of_members(tmp_path / "net")
    band = run.band("network", "xg", X, 10.0)
    np.testing.assert_allclose([values[0], values[1:].std(axis=0, ddof=1)], band, rtol=5e-3)
    x, weights = tanh_sinh(1e-7, 1)
    for file in (tmp_path / "net").glob("*.dat"):
        form = read_form(file, 10.0, 4)
        momentum = sum(form.at(name, x).payload for name in form.names) @ weights
        assert momentum == pytest.approx(1, abs=5e-3)  # the rest lies below the grid
