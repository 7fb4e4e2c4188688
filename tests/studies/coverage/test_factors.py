"""Calibration along x: measured across truths, applied to fits, trials and exported sets."""

import numpy as np
import pytest
from scipy import integrate, stats

import pdfunc
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf import read_forms
from pdfunc.studies.coverage.factors import Pulls
from tests.support import CASES, write_table

X = np.linspace(0.1, 0.9, 9)
RISING = {"x": [0.2, 0.8], "pdfs": {"q": [1, 4]}}


def rising(x):
    return 4 ** ((np.clip(x, 0.2, 0.8) - 0.2) / 0.6)


@pytest.fixture
def line(tmp_path):
    table = write_table(tmp_path / "line.csv", x=X, value=2 + 2 * X, error=0.2, observable="F")
    parameters = {name: {"range": [-9, 9], "truth": 1} for name in "ab"}
    return {
        "model": {"pdfs": {"q": "a + b*x"}, "observables": {"F": "2*q"}, "parameters": parameters},
        "data": {"sets": [table]},
        "bands": {"points": 9},
        "search": {"starts": 1},
        "methods": {"hessian": {}},
    }


def test_all_that_follows_from_the_pdfs_is_widened_with_them(line, fit):
    line["methods"]["replicas"] = {"replicas": 50}
    line["derived"] = {"area": {"integral": "q"}}
    plain = fit(line)
    run = fit(line | {"calibration": {"hessian": RISING, "replicas": RISING}})
    before, after = (each.table("bands").query("role != 'derived'") for each in (plain, run))
    np.testing.assert_allclose(after["mean"], before["mean"])
    np.testing.assert_allclose(after["std"], before["std"] * rising(after["x"]))
    x = [0.05, 0.33, 1]
    for name in ("q", "F"):
        widths = [each.band("replicas", name, x).std for each in (run, plain)]
        np.testing.assert_allclose(np.divide(*widths), rising(x))
    design = np.column_stack([X**0, X]) * 2 / 0.2
    slopes = integrate.quad_vec(lambda x: rising(x) * np.array([1, x]), 0, 1)[0]
    exact = np.sqrt(slopes @ np.linalg.inv(design.T @ design) @ slopes)
    assert run.band("hessian", "area").std == pytest.approx(exact, rel=1e-3)
    assert run.band("replicas", "area").std == pytest.approx(exact, rel=4 / np.sqrt(2 * 50))
    assert "0.2 <= x <= 0.8" in run.summary["methods"]["hessian"]["notes"][-1]


def test_coverage_applies_written_factors_and_does_not_calibrate_twice(line, fit, tmp_path):
    line["methods"]["halved"] = {"method": "hessian"}
    factors = {"calibration": {"hessian": RISING, "halved": 0.5}}
    run = pdfunc.coverage(line | factors, 3, out=tmp_path, workers=1)
    own, halved = (run.arrays(f"trials/{label}")["std"][:, 9:18] for label in run.labels)
    np.testing.assert_allclose(own, 2 * halved * rising(X))
    with pytest.raises(InputError, match="already calibrated"):
        fit(line | {"calibration": str(run.path)})


def test_factors_recover_a_known_curve_and_each_truth_is_judged_without_itself():
    generator, x = np.random.default_rng(0), np.linspace(0.1, 0.9, 21)
    truths, curve = np.array(list("abcd")).repeat(200), 1 + 2 * x
    sizes = np.abs(generator.standard_normal((800, 21))) * curve
    pulls = Pulls(sizes, truths, np.full(21, "q"), x)
    factors = pulls.factors()
    assert (factors.x[0], factors.x[-1]) == (0.1, 0.9)
    # Pooling draws the ends toward the middle by a quarter of their distance, and a little more.
    np.testing.assert_allclose(factors.at("q", x), curve, rtol=0.25)
    assert (sizes < factors.at("q", x)).mean() == pytest.approx(0.683, abs=0.01)
    sizes = np.where((truths == "d")[:, None], 5 * sizes, sizes)
    pulls = Pulls(sizes, truths, pulls.pdfs, x)
    inside = sizes < pulls.left_out_factors(Pulls.factors)
    assert inside[truths == "d"].mean() == pytest.approx(2 * stats.norm.cdf(0.2) - 1, abs=0.025)


def test_a_run_across_truths_calibrates_a_fit_where_the_form_fails(line, fit, tmp_path):
    bends = [{"pdfs": {"q": f"a + b*x + {c}*(x - 0.5)^2"}} for c in (1.6, -1.8, 2, -1.5)]
    study = pdfunc.coverage(line | {"closure": {"truths": bends}}, 80, out=tmp_path, workers=1)
    result = study.summary["methods"]["hessian"]
    found = result["calibration"]["along_x"]
    assert result["pdf_verdict"] == "too narrow"
    assert found["left_out_coverage"] == pytest.approx(0.683, abs=3 * found["left_out_error"])
    pulls = study.arrays("trials/hessian")
    pulls = (np.abs(pulls["mean"] - pulls["truth"]) / pulls["std"])[:, 9:18]
    assert (pulls <= found["tolerance"]).mean() == pytest.approx(0.683, abs=0.003)
    factors = study.table("factors")["factor"].to_numpy()
    assert factors[1] < factors[2]  # the bend's bias has its zeros near x = 0.25 and 0.75
    widths = [
        fit(line | more).band("hessian", "q", found["x"]).std
        for more in ({"calibration": str(study.path)}, {})
    ]
    np.testing.assert_allclose(np.divide(*widths), factors)


def test_a_right_band_is_left_alone(line, fit, tmp_path):
    truths = [{"parameters": {"b": b}} for b in (1, 2)]
    study = pdfunc.coverage(line | {"closure": {"truths": truths}}, 120, out=tmp_path, workers=1)
    assert not study.summary["methods"]["hessian"]["calibration"]["along_x"]["is_needed"]
    assert fit(line | {"calibration": str(study.path)}).ensemble("hessian").values is None


def test_an_exported_set_has_the_calibrated_bands(tmp_path):
    pytest.importorskip("hoppet")
    factors = {"x": [1e-3, 0.5], "pdfs": {"xuv": [3, 1.5]}}
    overrides = {"calibration": {"hessian": factors}, "bands": {"Q2": [100]}}
    run = pdfunc.fit(CASES / "lhapdf_indented.yaml", out=tmp_path, overrides=overrides, workers=1)
    folder, x = (
        pdfunc.export(run.path, "hessian", "lhapdf", tmp_path / "set"),
        np.array([0.01, 0.3]),
    )
    assert "0.001 <= x <= 0.5" in (folder / "set.info").read_text()
    for scale, flavours in ((1.9, 3), (100, 5)):
        up, down = (f.at("xu", x).payload for f in read_forms(folder, [1, 2], scale, flavours))
        band = run.band("hessian", "xu", x, scale)
        np.testing.assert_allclose(np.abs(up - down) / 2, band.std, rtol=3e-3)
    relative = run.band("hessian", "xuv", [1e-3, 0.5])
    assert np.divide(*(relative.std / relative.mean)) == pytest.approx(2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"hesian": 2}, "hessian"),
        ({"hessian": 0}, "greater than 0"),
        ({"hessian": {"x": [0.5, 0.1], "pdfs": {"q": [1, 2]}}}, "must rise"),
        ({"hessian": {"x": [0.1, 0.5], "pdfs": {"q": [1]}}}, "1 factors for 2 x"),
        ({"hessian": {"x": [0.1], "pdfs": {"F": [1]}}}, "unknown PDF"),
    ],
)
def test_refusals(line, fit, given, message):
    with pytest.raises(InputError, match=message):
        fit(line | {"calibration": given})
