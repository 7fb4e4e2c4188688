import numpy as np
import pytest
from scipy import stats

from tests.measurements import RIVALS, Line, constant
from tests.support import parameters_of

HESSIAN = {"disjoint": {"method": "hessian", "likelihood": RIVALS}}
REPLICAS = {"replicas": {"replicas": 10_000, "likelihood": RIVALS}}


@pytest.mark.parametrize("sigmas", [1, 5, 20])
def test_two_measurements_give_the_closed_forms(fit, tmp_path, sigmas):
    (d1, d2), m1 = (1.0, 2.5), 3.0
    m2 = m1 + sigmas * np.hypot(d1, d2)
    methods = {"joint": {"method": "hessian"}} | HESSIAN | REPLICAS
    run = fit(constant(tmp_path, methods, value=[m1, m2], error=[d1, d2]))
    assert run.ok
    joint = (m1 * d2**2 + m2 * d1**2) / (d1**2 + d2**2), d1 * d2 / np.hypot(d1, d2)
    disjoint = (m1 + m2) / 2, np.sqrt((d1**2 + d2**2) / 2 + ((m1 - m2) / 2) ** 2)
    assert parameters_of(run, "joint").ravel() == pytest.approx(joint, abs=1e-5)
    assert parameters_of(run, "disjoint").ravel() == pytest.approx(disjoint, abs=1e-5)
    assert parameters_of(run, "replicas").ravel() == pytest.approx(disjoint, abs=0.06)


def test_several_parameters_with_a_common_set_and_a_shared_source(fit, tmp_path):
    line = Line(tmp_path, shift=0.05)
    run = fit(line.config(HESSIAN | REPLICAS))
    (first, within_first), (second, within_second) = line.solve("AC"), line.solve("BC")
    mean = (first + second) / 2
    covariance = (within_first + within_second) / 2 + np.outer(first - mean, first - mean)
    widths = np.sqrt(np.diag(line.design @ covariance @ line.design.T))
    bands = run.table("bands").query("role == 'observable'")
    for label, error in (("disjoint", 1e-6), ("replicas", 0.005)):
        band = bands[bands["method"] == label]
        assert band["mean"].to_numpy() == pytest.approx(line.design @ mean, abs=error)
        assert band["std"].to_numpy() == pytest.approx(widths, abs=error)


def test_three_rivals_have_equal_mass(fit, tmp_path):
    values, errors = np.array([0.0, 4.0, 11.0]), np.array([1.0, 0.5, 3.0])
    methods = {"hessian": {"likelihood": {"kind": "disjoint", "rivals": ["A", "B", "C"]}}}
    run = fit(constant(tmp_path, methods, dataset=[*"ABC"], value=values, error=errors))
    expected = values.mean(), np.sqrt(np.mean(errors**2) + values.var())
    assert parameters_of(run, "hessian").ravel() == pytest.approx(expected)


def test_the_units_of_a_data_set_do_not_matter(fit, tmp_path):
    config = constant(tmp_path, HESSIAN, x=[1, 1000], value=[2, 9000], error=[1, 2000])
    config["model"]["observables"]["y"] = "m * x"
    expected = 5.5, np.sqrt(2.5 + 3.5**2)
    assert parameters_of(fit(config), "disjoint").ravel() == pytest.approx(expected)


def test_each_rival_has_its_evidence_and_there_is_none_overall(fit, tmp_path):
    parameter = {"prior": {"normal": [1, 10]}}
    run = fit(constant(tmp_path, HESSIAN, parameter=parameter, value=[2, 9], error=[1, 2]))
    summary = run.summary["methods"]["disjoint"]
    expected = stats.norm.logpdf([2, 9], 1, np.hypot(10, [1, 2]))
    assert [each["laplace_log_evidence"] for each in summary["rivals"]] == pytest.approx(expected)
    assert "log_evidence" not in summary


def test_rivals_do_not_share_replica_noise(fit, tmp_path):
    run = fit(constant(tmp_path, REPLICAS, value=[0, 9], error=[1, 1]))
    assert abs(np.corrcoef(run.ensemble("replicas").parameters.reshape(2, -1))[0, 1]) < 0.04


def test_a_rival_that_cannot_constrain_the_model_is_flagged(fit):
    likelihood = {"kind": "disjoint", "rivals": ["sigma1", "sigma2"]}
    run = fit({"methods": {"replicas": {"replicas": 100, "likelihood": likelihood}}})
    assert "cannot constrain" in run.summary["methods"]["replicas"]["problems"][0]


def test_a_central_member_that_misses_the_pooled_mean_is_flagged(fit, tmp_path):
    config = constant(tmp_path, HESSIAN | REPLICAS, value=[-5, 5], error=[0.1, 0.1])
    run = fit(config | {"derived": {"square": "m^2"}})
    assert "too curved" in run.summary["methods"]["disjoint"]["problems"][0]
    assert run.summary["methods"]["replicas"]["status"] == "ok"


@pytest.mark.parametrize(
    ("rivals", "words"),
    [([["A"], ["b"]], "did you mean 'B'"), ([["A"], ["A"]], "twice"), ([["A"]], "rivals")],
)
def test_bad_rivals_are_refused(refusal, tmp_path, rivals, words):
    methods = {"hessian": {"likelihood": {"kind": "disjoint", "rivals": rivals}}}
    assert words in refusal(constant(tmp_path, methods, value=[0, 1], error=1))
