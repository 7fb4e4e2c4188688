"""A published set as the form: as it is, profiled and reweighted."""

import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pdfunc
from pdfunc.formats.theory.lhapdf import member_text
from pdfunc.formats.theory.published_sets import read_published
from tests.published.support import COVARIANCE, VALUES, rows, set_config


def members_predictions(run):
    return run.ensemble("published").values[:, : len(VALUES)]


def updated(centre, prior, tolerance=1):
    """The closed form of a Gaussian prior times a Gaussian likelihood."""
    gain = prior @ np.linalg.inv(prior + tolerance**2 * COVARIANCE)
    return centre + gain @ (VALUES - centre), np.sqrt(np.diag(prior - gain @ prior))


def chi2(residuals, covariance):
    return np.sum(residuals * np.linalg.solve(covariance, residuals.T).T, axis=-1)


@pytest.mark.parametrize("tolerance", [1, 3])
def test_a_hessian_set_against_closed_forms(own_sets, tmp_path, fit, tolerance):
    original, folder = own_sets
    methods = {"published": {}, "hessian": {}, "reweighting": {}, "replicas": {}}
    config = set_config(tmp_path, folder / "hessian", methods)
    run = fit(config, overrides={"model.tolerance": tolerance})
    assert run.config.scheme.loops == 1
    assert "asymmetric" not in str(run.summary)
    results = run.summary["methods"]
    assert {result["status"] for result in results.values()} == {"ok"}
    x = [1e-3, 0.1, 0.5]
    assert_allclose(run.band("published", "xg", x, 50), original.band("hessian", "xg", x, 50), 2e-3)

    members = members_predictions(run)
    steps = (members[1::2] - members[2::2]) / 2
    prior, residuals = steps.T @ steps, VALUES - members[0]
    table = run.table("published")
    for row, kept in enumerate([slice(3), slice(3, 5), slice(5)]):
        assert_allclose(table.chi2[row], chi2(residuals[kept], COVARIANCE[kept, kept]))
        both = (COVARIANCE + prior)[kept, kept]
        assert_allclose(table.chi2_with_uncertainty[row], chi2(residuals[kept], both))
    assert_allclose(results["published"]["chi2"], table.chi2[2])

    mean, std = updated(members[0], prior, tolerance)
    assert_allclose(rows(run, "hessian")[["mean", "std"]].T, [mean, std], 1e-6)
    assert_allclose(results["hessian"]["chi2"], chi2(VALUES - mean, COVARIANCE), 1e-5)
    total = run.table("datasets").query("dataset == '(total)'")
    assert_allclose(total.chi2, [result["chi2"] for result in results.values()])
    assert_allclose(run.table("data").total_error, np.sqrt(np.diag(COVARIANCE)))
    for label, count in ("reweighting", results["reweighting"]["ess"]), ("replicas", 1000):
        assert count > 500
        assert_allclose((rows(run, label)["mean"] - mean) / std, 0, atol=4 / np.sqrt(count))
        assert_allclose(rows(run, label)["std"], std, 4 / np.sqrt(2 * count))


def test_a_replica_set_against_closed_forms(own_sets, tmp_path, fit):
    nnpdf = {"method": "reweighting", "weights": "nnpdf"}
    methods = {"published": {}, "hessian": {}, "reweighting": {}, "nnpdf": nnpdf}
    run = fit(set_config(tmp_path, own_sets[1] / "replicas", methods))
    replicas = members_predictions(run)
    expected = updated(replicas.mean(axis=0), np.cov(replicas.T))
    assert_allclose(rows(run, "hessian")[["mean", "std"]].T, expected, 1e-4)
    each = chi2(VALUES - replicas, COVARIANCE)
    for label, power in ("reweighting", 0), ("nnpdf", (len(VALUES) - 1) / 2):
        weights = each**power * np.exp(-each / 2)
        weights /= weights.sum()
        assert_allclose(run.ensemble(label).weights, weights, atol=1e-3)
        result = run.summary["methods"][label]
        assert_allclose(result["effective_replicas"], np.prod(weights**-weights), 2e-3)
        assert "30 replicas are worth only" in result["problems"][0]


def test_too_few_components_are_flagged(own_sets, tmp_path, fit):
    config = set_config(tmp_path, own_sets[1] / "replicas", ["hessian"])
    (problem,) = fit(config, overrides={"model.components": 1}).summary["methods"]["hessian"][
        "problems"
    ]
    assert "raise model.components" in problem


def test_confidence_level_and_variations(own_sets, tmp_path, fit):
    """The last pair is declared to vary alpha_s, at 90%: only `published` may count it."""
    path = shutil.copytree(own_sets[1] / "hessian", tmp_path / "hessian")
    info = path / "hessian.info"
    text = info.read_text().replace("ErrorType: hessian", "ErrorType: hessian+as")
    info.write_text(text.replace("ErrorConfLevel:", "ErrorConfLevel: 90\nWas:"))
    run = fit(set_config(tmp_path, path, ["published", "hessian"]))
    members = members_predictions(run)
    steps = (members[1::2] - members[2::2]) / 2 / 1.6448536
    assert_allclose(rows(run, "published")["std"], np.linalg.norm(steps, axis=0), 1e-3)
    expected = updated(members[0], steps[:2].T @ steps[:2])
    assert_allclose(rows(run, "hessian")[["mean", "std"]].T, expected, 1e-6)
    assert "also varies as" in run.summary["notes"][0]


@pytest.mark.parametrize(("excess", "status"), [(0, "ok"), (0.004, "ok"), (0.03, "unreliable")])
def test_a_grid_that_departs_from_the_evolution(own_sets, tmp_path, fit, excess, status):
    """Above the charm threshold, the grid is raised by a known share."""
    source = own_sets[1] / "hessian" / "hessian_0000.dat"
    shutil.copy(source.with_name("hessian.info"), tmp_path)
    subgrids = [
        grid._replace(values=grid.values[0, ..., :11] * (1 + excess * (k > 0)))
        for k, grid in enumerate(read_published(source).pdfs.grid.subgrids)
    ]
    (tmp_path / source.name).write_text(member_text("central", subgrids))
    run = fit(set_config(tmp_path, tmp_path / source.name, ["published"]))
    result = run.summary["methods"]["published"]
    assert result["status"] == status
    said = re.findall(r"predictions by up to (\S+)", str(run.summary))
    expected = np.max(excess * rows(run, "published")["mean"] / np.diag(COVARIANCE) ** 0.5)
    assert [*map(float, said)] == pytest.approx([expected] * bool(excess), rel=0.05)


def test_a_set_is_found_by_name_and_its_run_outlives_it(own_sets, tmp_path, fit, monkeypatch):
    shutil.copytree(own_sets[1] / "hessian", tmp_path / "sets" / "hessian")
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(tmp_path / "sets"))
    whole = fit(set_config(tmp_path, "hessian", ["published"]))
    one = fit(set_config(tmp_path, tmp_path / "sets/hessian/hessian_0000.dat", ["published"]))
    shutil.rmtree(tmp_path / "sets")
    for run in whole, one:
        stored = rows(run, "published", "quantity == 'xuv' and Q2 == 100")
        band = pdfunc.load(run.path).band("published", "xuv", stored.x, 100)
        assert_allclose(band, stored[["mean", "std"]].T)
    assert_allclose(rows(one, "published")["mean"], rows(whole, "published")["mean"])
    assert not rows(one, "published")["std"].any()


@pytest.mark.parametrize(
    ("path", "changes", "words"),
    [
        ("CT18NNLO", {}, "downloads nothing"),
        ("hessian/hessian_0000.dat", {}, "one member has no errors"),
        ("hessian", {"theory": {"Q2_0": 1.2}}, "covers Q2 = 1.9 to"),
        ("hessian", {"methods": {"hessian": {"tolerance": 10}}}, "model.tolerance"),
        ("hessian", {"methods": ["network"]}, "network"),
    ],
)
def test_refusals(own_sets, tmp_path, refusal, path, changes, words):
    config = set_config(tmp_path, own_sets[1] / path, ["hessian"]) | changes
    assert words in refusal(config)


def test_profiling_covers_truths_from_the_set(own_sets, tmp_path, coverage):
    config = set_config(tmp_path, own_sets[1] / "hessian", ["published", "hessian"])
    results = coverage(config | {"closure": {"truths": "prior"}}, 80).summary["methods"]
    assert results["hessian"]["width_ratio"] < 0.85
    for result in results.values():
        assert abs(result["pdf_coverage"] - 0.6827) < 3.5 * result["pdf_coverage_error"] < 0.2


@pytest.mark.parametrize("name", ["CJ15nlo_mod", "JAM25-PDF_proton_nlo"])
def test_bands_of_real_sets_are_those_of_lhapdf(outside_files, lhapdf, tmp_path, fit, name):
    archive = outside_files / "lhapdf" / f"{name}.tar.gz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    bands = {"x": [1e-4, 0.7], "points": 7, "Q2": [10, 1e4]}
    run = fit(set_config(tmp_path, archive, ["published"], bands=bands))
    assert run.config.scheme.start == read_published(archive).start
    numbers = {"xg": 21, "xubar": -2, "xdbar": -1, "xs": 3, "xc": 4}
    ours = rows(run, "published", f"quantity in {list(numbers)}")
    places = [(numbers[row.quantity], row.x, row.Q2) for row in ours.itertuples()]
    errors = f"(pdfs.uncertainty([m.xfxQ2(*p) for m in members], 68.268949) for p in {places})"
    theirs = lhapdf(tmp_path / name, f"[[u.central, u.errsymm] for u in {errors}]")
    assert_allclose(ours[["mean", "std"]], theirs, 1e-4, 1e-12)
