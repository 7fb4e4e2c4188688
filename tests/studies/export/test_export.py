import numpy as np
import pandas as pd
import pytest

import pdfunc
from pdfunc.libraries import load
from tests.support import TOY10, parameters_of, write_table

NAMES = ["a1", "b1", "a2", "b2"]
METHODS = {"hessian": {"tolerance": 2}, "replicas": {}, "hmc": {}, "nested": {"live_points": 200}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return pdfunc.fit(TOY10 | {"methods": METHODS}, out=tmp_path_factory.mktemp("runs"), workers=1)


def from_csv(path, names):
    table = pd.read_csv(path)
    covariance = np.cov(table[names].T, aweights=table["weight"]).reshape(len(names), -1)
    return np.average(table[names], axis=0, weights=table["weight"]), np.sqrt(np.diag(covariance))


def from_arviz(path, names):
    posterior = load("arviz").from_netcdf(path).posterior
    return np.transpose([[posterior[name].mean(), posterior[name].std()] for name in names])


def from_getdist(path, names):
    from getdist import loadMCSamples

    samples = loadMCSamples(str(path), no_cache=True)
    return np.transpose([[samples.mean(name), samples.std(name)] for name in names])


READERS = {"csv": from_csv, "arviz": from_arviz, "getdist": from_getdist}


@pytest.fixture
def export(cli):
    return lambda run, label, format, to: cli(
        "export", run.path, "--method", label, "--format", format, "--to", to
    )


@pytest.mark.parametrize("format", READERS)
@pytest.mark.parametrize("label", METHODS)
def test_the_other_tool_reads_back_our_means_and_widths(export, run, tmp_path, label, format):
    assert export(run, label, format, tmp_path / "out").exit_code == 0
    mean, std = parameters_of(run, label)
    found = READERS[format](tmp_path / "out", NAMES)
    is_resampled = (label, format) == ("nested", "arviz")
    tolerance = 3 / np.sqrt(run.summary["methods"][label]["ess"]) if is_resampled else 1e-3
    assert (found[0] - mean) / std == pytest.approx(0, abs=tolerance)
    assert found[1] == pytest.approx(std, rel=tolerance)


def test_arviz_gets_the_chains_apart_and_in_order(export, run, tmp_path):
    export(run, "hmc", "arviz", tmp_path / "hmc.nc")
    draws = load("arviz").from_netcdf(tmp_path / "hmc.nc").posterior["b1"].to_numpy()
    assert np.array_equal(draws, run.ensemble("hmc").parameters[:, 1].reshape(4, -1))


@pytest.mark.parametrize(("format", "name"), [("csv", "out"), ("getdist", "out.ranges")])
def test_no_file_is_replaced(export, run, tmp_path, format, name):
    (tmp_path / name).write_text("mine")
    result = export(run, "hmc", format, tmp_path / "out")
    assert (result.exit_code, (tmp_path / name).read_text()) == (2, "mine")
    assert "exists already" in result.stderr
    assert not (tmp_path / "out.txt").exists()


def test_a_path_that_cannot_be_written_is_refused(export, run, tmp_path):
    (tmp_path / "file").touch()
    result = export(run, "hmc", "csv", tmp_path / "file" / "out.csv")
    assert result.exit_code == 2
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("format", READERS)
def test_parameters_may_be_named_like_a_formats_own_columns(export, fit, tmp_path, format):
    parameters = {"weight": {"start": 1}, "draw": {"start": 1}}
    run = fit(
        {
            "model": {"observables": {"y": "weight + draw*x"}, "parameters": parameters},
            "data": {"sets": [write_table(tmp_path / "d.csv", x=[0, 1], value=[1, 3], error=0.1)]},
            "methods": {"hessian": {}},
        }
    )
    export(run, "hessian", format, tmp_path / "out")
    found = READERS[format](tmp_path / "out", ["weight_", "draw_"])
    assert np.array(found) == pytest.approx(parameters_of(run, "hessian"), rel=1e-3)


def test_networks_export_their_curves(export, fit, tmp_path):
    run = fit(TOY10 | {"methods": {"network": {"replicas": 5, "epochs": 50}}})
    export(run, "network", "csv", tmp_path / "out")
    bands = run.table("bands")
    names = [f"{quantity}_{row}" for row, quantity in enumerate(bands["quantity"])]
    assert from_csv(tmp_path / "out", names)[1] == pytest.approx(bands["std"].to_numpy())
