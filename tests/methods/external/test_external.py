"""Another program is scored on the very trials of the built-in methods."""

import shutil

import numpy as np
import pandas as pd
import pytest

import pdfunc
from pdfunc.errors import InputError, Stopped
from tests.support import parameters_of, write_table

X = np.linspace(0.1, 0.9, 6)
MODEL = {
    "pdfs": {"q": "a + b*x"},
    "parameters": {"a": {"start": 1}, "b": {"start": 1, "prior": {"normal": [1, 0.05]}}},
}


def line(data, request, priors):
    """Generalised least squares, from nothing but the tables as the manual describes them."""
    shifts = np.hstack(
        [data.filter(like="add_"), data.filter(like="mult_").mul(data["t0"], axis=0)]
    )
    weight = np.linalg.inv(np.diag(data["error"] ** 2) + shifts @ shifts.T)
    design, rows = (np.vander(each["x"], 2, increasing=True) for each in (data, request))
    prior = np.array([0, priors["std"][0] ** -2])
    covariance = np.linalg.inv(design.T @ weight @ design + np.diag(prior))
    best = covariance @ (design.T @ weight @ data["value"] + prior * priors["mean"][0])
    return request.assign(mean=rows @ best, std=np.sqrt(np.sum(rows @ covariance * rows, axis=1)))


def halved(data, request, priors):
    return line(data, request, priors).eval("std = std / 2")


def answer(folder, fit=line):
    for path in folder.glob("*/data.csv"):
        tables = path, folder / "request.csv", path.with_name("priors.csv")
        fit(*map(pd.read_csv, tables)).to_csv(path.with_name("result.csv"))


@pytest.fixture
def config(tmp_path):
    """Two sets, with relative and correlated errors, a cut, and a prior that is redrawn."""
    one = write_table(tmp_path / "one.csv", x=X, value=1 + X, error="3%", mult_norm="4%")
    two = write_table(tmp_path / "two.csv", x=X, value=1.03 + X, error=0.05, add_tilt=0.1 * X)
    data = {"sets": [one, two], "cuts": "row > 0"}
    methods = {"hessian": {}, "mine": {"method": "external", "results": tmp_path / "trials"}}
    return {"model": MODEL, "data": data, "bands": {"points": 5}, "methods": methods}


@pytest.fixture
def folder(config, tmp_path):
    answer(folder := pdfunc.pseudodata(config, 6, tmp_path / "trials", workers=1))
    return folder


def test_files_and_functions_see_the_trials_of_the_hessian(config, folder, coverage):
    config["methods"]["function"] = {"method": "external", "python": line}
    run = coverage(config, 6)
    shutil.rmtree(folder)
    ours = run.arrays("trials/hessian")
    assert ours["mean"][:, 0].std() > 0.01
    for label in ("mine", "function"):
        theirs = run.arrays(f"trials/{label}")
        for key in ("mean", "std"):
            assert theirs[key] == pytest.approx(ours[key][:, :-2], rel=1e-5)
        assert "xi" not in run.summary["methods"][label]
    again = coverage(run.path / "config.yaml", 6, code=line)
    assert np.array_equal(*(each.arrays("trials/mine")["mean"] for each in (run, again)))
    with pytest.raises(InputError, match="keeps the results of 6 trials"):
        pdfunc.resume(run, 7, code=line)


def test_fit_reads_a_trial(config, coverage, fit, tmp_path):
    config |= {"methods": {"hessian": {}}, "closure": {"priors": "fixed"}}
    folder = pdfunc.pseudodata(config, 3, tmp_path / "trials")
    trials = coverage(config, 3).arrays("trials/hessian")
    run = fit(config | {"data": {"sets": [folder / "2" / "data.csv"], "cuts": "row > 0"}})
    assert parameters_of(run, "hessian") == pytest.approx(
        np.array([trials["mean"][2, -2:], trials["std"][2, -2:]]), rel=1e-5
    )


def test_bad_results_are_named_and_count_as_misses(config, folder, coverage):
    (folder / "0" / "result.csv").unlink()
    pd.read_csv(path := folder / "2" / "result.csv").query("x < 0.8").to_csv(path)
    pd.read_csv(path := folder / "3" / "result.csv").assign(std=np.nan).to_csv(path)
    run = coverage(config, 6)
    result = run.summary["methods"]["mine"]
    assert (result["missing"], result["status"]) == (3, "unreliable")
    assert "misses: 0, 2, 3." in result["notes"][0]
    reasons = run.table("flagged").set_index("trial")["problems"]
    assert "is missing" in reasons[0]
    assert "no row for q at x = 0.9" in reasons[2]
    assert "std = nan" in reasons[3]
    ours = run.arrays("trials/hessian")
    hits = (abs(ours["mean"] - ours["truth"]) <= ours["std"])[[1, 4, 5], :10]
    assert result["coverage"] == pytest.approx(hits.sum() / 60)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"seed": 2}, "other values"),
        ({"closure": {"priors": "fixed"}}, "other priors"),
        ({"closure": {"understate": {"tilt": 0.5}}}, "other errors"),
    ],
)
def test_results_for_other_pseudodata_are_refused(config, folder, coverage, change, fault):
    with pytest.raises(InputError, match=fault):
        coverage(config | change, 6)
    with pytest.raises(InputError, match=fault):
        pdfunc.pseudodata(config | change, 6, folder)


def test_more_trials_join_the_folder_but_never_a_stale_result(config, folder, coverage):
    with pytest.raises(InputError, match="holds 6 trials, and not 7"):
        coverage(config, 7)
    pdfunc.pseudodata(config, 7, folder)
    assert coverage(config, 7).summary["methods"]["mine"]["missing"] == 1
    (folder / "1" / "data.csv").unlink()
    with pytest.raises(InputError, match="may answer other pseudodata"):
        pdfunc.pseudodata(config, 7, folder)
    with pytest.raises(InputError, match=r"no data\.csv"):
        coverage(config, 7)


def test_a_function_is_calibrated_until_its_code_changes(config, coverage, fit):
    config["methods"]["mine"] = {"method": "external", "python": "f"}
    study = coverage(config, 40, code={"f": halved})
    found = study.summary["methods"]["mine"]["calibration"]
    assert found["factor"] == pytest.approx(2, abs=3 * found["factor_error"])
    run = fit(config | {"calibration": study.path}, code={"f": halved})
    widths = run.table("bands").groupby("method")["std"].sum()
    assert widths["mine"] / widths["hessian"] == pytest.approx(found["factor"] / 2, rel=1e-5)
    with pytest.raises(InputError, match="another code"):
        fit(config | {"calibration": study.path}, code={"f": line})


def test_an_exception_names_its_line_and_keeps_the_finished_trials(config, coverage, tmp_path):
    calls, broken = [], [2]

    def mine(data, request, priors, trial):
        calls.append(trial)
        return 1 / 0 if trial in broken else line(data, request, priors)

    config["methods"]["mine"] = {"method": "external", "python": mine}
    with pytest.raises(Stopped, match=r"test_external\.py:\d+: mine raised Zero.*\(trial 2\)"):
        coverage(config, 4)
    broken.clear()
    assert pdfunc.resume(next((tmp_path / "runs").iterdir()), code=mine, workers=1).ok
    assert calls == [0, 1, 2, 2, 3]


def test_few_replicas_lower_the_expected_coverage(config, coverage):
    def mine(request, rng, trial):
        return None if trial == 0 else rng.normal(size=(5, len(request)))

    config["methods"]["mine"] = {"method": "external", "python": mine}
    result = coverage(config, 3).summary["methods"]["mine"]
    assert result["expected_coverage"] == pytest.approx(0.587, abs=1e-3)  # Student's t, 4 dof


def test_replicas_from_elsewhere_stand_beside_ours(config, fit, tmp_path):
    config["methods"] = {"replicas": {"replicas": 50}}
    exported = pdfunc.export(first := fit(config), "replicas", "csv", tmp_path / "theirs.csv")
    config["methods"]["theirs"] = {"method": "external", "results": exported}
    run = fit(config)
    assert parameters_of(run, "theirs") == pytest.approx(parameters_of(first, "replicas"))
    assert np.allclose(run.band("theirs", "q", 0.01), run.band("replicas", "q", 0.01))
    assert run.summary["methods"]["theirs"]["comparison"]["verdict"] == "within noise"
