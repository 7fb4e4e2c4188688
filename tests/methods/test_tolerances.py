import numpy as np
import pytest
from scipy import stats

from tests.measurements import Line, constant
from tests.support import CONFIGS, parameters_of


@pytest.mark.parametrize("fraction", [0.5, 0.68, 1])
def test_data_fraction_is_a_quantile_of_the_distances(fit, tmp_path, fraction):
    line = Line(tmp_path, shift=0.05)
    mean, covariance = line.solve()
    band = np.sqrt(np.diag(line.design @ covariance @ line.design.T))
    distances = np.abs(line.values - line.design @ mean) / band
    tolerance = np.quantile(distances, fraction)
    run = fit(line.config({"hessian": {"tolerance": {"data_fraction": fraction}}}))
    table = run.table("eigendirections")
    assert table["tolerance"].to_numpy() == pytest.approx(tolerance)
    assert parameters_of(run, "hessian")[1] == pytest.approx(tolerance * np.diag(covariance) ** 0.5)
    if fraction == 1:
        assert set(table["limited_by"]) == {line.sets[distances.argmax()]}


def test_dynamic_stops_at_the_first_set_to_leave_its_range(fit, tmp_path):
    line = Line(tmp_path, offset=1.5)
    run = fit(line.config({"hessian": {"tolerance": "dynamic", "step": "full"}}))
    best, *members = run.ensemble("hessian").parameters
    inverse = np.linalg.inv(line.solve()[1])
    pulls = ((line.design @ best - line.values) / line.errors).reshape(3, 6)
    allowed = np.square(pulls).sum(axis=1) * (stats.chi2.ppf(0.68, 6) / stats.chi2.median(6) - 1)
    table = run.table("eigendirections")
    for member, row in zip(members, table.to_dict("records"), strict=True):
        length = np.sqrt((member - best) @ inverse @ (member - best))
        slopes = (line.design @ (member - best) / length / line.errors).reshape(3, 6)
        square, cross = np.square(slopes).sum(axis=1), (slopes * pulls).sum(axis=1)
        roots = (np.sqrt(cross**2 + square * allowed) - cross) / square
        assert (length, row["tolerance"]) == pytest.approx((roots.min(), roots.min()), rel=1e-5)
        assert row["limited_by"] == "ABC"[roots.argmin()]
    assert len(set(table["limited_by"])) > 1


@pytest.mark.parametrize("tolerance", ["dynamic", {"data_fraction": 0.68}])
@pytest.mark.parametrize("distance", [0, 0.01])
def test_a_tolerance_that_collapses_the_band_is_flagged(fit, tmp_path, tolerance, distance):
    methods = {"hessian": {"tolerance": tolerance}}
    run = fit(constant(tmp_path, methods, value=[0, distance], error=1))
    assert "far narrower" in run.summary["methods"]["hessian"]["problems"][0]


def test_both_rules_serve_correlated_data(fit):
    methods = {
        "dynamic": {"method": "hessian", "tolerance": "dynamic"},
        "fraction": {"method": "hessian", "tolerance": {"data_fraction": 0.68}},
    }
    run = fit(CONFIGS / "bcdms.yaml", overrides={"methods": methods})
    assert run.ok
    assert set(run.table("eigendirections")["limited_by"]) == {"BCDMS_p", "BCDMS_d"}


@pytest.mark.parametrize(
    ("tolerance", "words"),
    [({"data_fraction": 68}, "less than or equal to 1"), ({"fraction": 0.5}, "'data_fraction'")],
)
def test_bad_tolerances_are_refused(refusal, tolerance, words):
    assert words in refusal({"methods": {"hessian": {"tolerance": tolerance}}})
