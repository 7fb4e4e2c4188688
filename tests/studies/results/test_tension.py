import numpy as np
import pytest
from iminuit import Minuit
from scipy import stats

from tests.measurements import Line, constant
from tests.support import CONFIGS, TOY10, experiment_of

HESSIAN = {"hessian": {}}


def minuit_of(chi2, start, lower, upper):
    minuit = Minuit(chi2, start)
    minuit.limits, minuit.strategy, minuit.tol = list(zip(lower, upper, strict=True)), 2, 1e-4
    return minuit.migrad()


def errors_of(run):
    table = run.table("intervals")
    assert not any(table["problems"].dropna())
    return table[["lower", "upper"]].to_numpy() - table[["best"]].to_numpy()


def test_each_set_is_taken_at_the_fitted_shifts(fit, tmp_path):
    line = Line(tmp_path, shift=0.05)
    run = fit(line.config(HESSIAN))
    design = np.vstack([np.c_[line.design, line.shift] / line.errors[:, None], [0, 0, 1]])
    target = np.r_[line.values / line.errors, 0]
    solution, (total,), *_ = np.linalg.lstsq(design, target)
    pulls = (target - design @ solution)[:-1]
    assert run.table("pulls")["pull"].to_numpy() == pytest.approx(pulls)
    shift = run.table("shifts")[["shift", "error"]].to_numpy()[0]
    assert shift == pytest.approx([solution[2], np.linalg.inv(design.T @ design)[2, 2] ** 0.5])
    table = run.table("datasets")
    assert list(table["dataset"]) == [*"ABC", "(shared systematics)", "(total)"]
    by_set = np.square(pulls).reshape(3, 6).sum(axis=1)
    assert table["chi2"].to_numpy() == pytest.approx([*by_set, solution[2] ** 2, total])
    assert table["p_value"].iloc[-1] == pytest.approx(stats.chi2.sf(total, 16))


def test_a_sets_own_source_counts_toward_it(fit, tmp_path):
    columns = {"dataset": [*"AAB"], "value": [3, 4, 0], "error": 1, "add_own": [2, 1, 0]}
    run = fit(constant(tmp_path, HESSIAN, **columns))
    residuals = np.array([3, 4]) - run.table("parameters")["mean"][0]
    expected = residuals @ np.linalg.solve(np.eye(2) + np.outer([2, 1], [2, 1]), residuals)
    assert run.table("datasets")["chi2"][0] == pytest.approx(expected)


def test_bcdms_intervals_match_minos(fit):
    changes = {"methods": HESSIAN, "scans": {"delta_chi2": [1, 4]}}
    run = fit(CONFIGS / "bcdms.yaml", overrides=changes)
    _, experiment = experiment_of(CONFIGS / "bcdms.yaml")
    data, parameters = experiment.problem.data, experiment.problem.parameters
    x, q2, shifts = data.kinematics["x"], data.kinematics["Q2"], data.shifts(experiment.reference)
    inverse = np.linalg.inv(np.diag(data.errors**2) + shifts @ shifts.T)

    def chi2(point):
        nu, a, bu, nd, bd, g = point
        up, down = nu * x**a * (1 - x) ** bu, nd * x**a * (1 - x) ** bd
        f2 = np.where(data.observables == "F2p", (4 * up + down) / 9, 5 * (up + down) / 18)
        residuals = f2 * (q2 / 45) ** (g * x) - data.values
        return residuals @ inverse @ residuals

    minuit = minuit_of(chi2, [4, 0.7, 3.5, 3, 5, -0.2], parameters.lower, parameters.upper)
    for index, sigmas in enumerate((1, 2)):
        minos = [(each.lower, each.upper) for each in minuit.minos(cl=sigmas).merrors.values()]
        assert errors_of(run)[index::2] == pytest.approx(np.array(minos), rel=2e-3)


def test_a_pdf_value_with_a_prior_and_an_active_bound_matches_minos(fit):
    """MINOS needs the value as a parameter, so it stands in for a1."""
    changes = {
        "model.parameters.b2.range": [0, 2.98],
        "model.parameters.b2.truth": 2.9,
        "model.parameters.a2.prior": {"normal": [0.2, 0.05]},
        "scans": {"profiles": [{"quantity": "q1", "x": 0.3}], "delta_chi2": [4]},
    }
    run = fit(TOY10 | {"methods": HESSIAN}, overrides=changes)
    data = run.problem.data
    x, is_first = data.kinematics["x"], data.observables == "sigma1"

    def chi2(point):
        value, b1, a2, b2 = point
        q1 = x ** (np.log(value / 0.7**b1) / np.log(0.3)) * (1 - x) ** b1
        q2 = x**a2 * (1 - x) ** b2
        pulls = (np.where(is_first, 4 * q1 + q2, q1 + 4 * q2) - data.values) / data.errors
        return pulls @ pulls + ((a2 - 0.2) / 0.05) ** 2

    minuit = minuit_of(chi2, [0.24, 2.6, 0.1, 2.9], [0.1, 0, -1, 0], [0.4, 5, 1, 2.98])
    minos = minuit.minos("x0", cl=2).merrors["x0"]
    assert errors_of(run)[0] == pytest.approx([minos.lower, minos.upper], rel=2e-3)


def test_every_kind_of_quantity_has_its_linear_interval(fit, tmp_path):
    line = Line(tmp_path, shift=0.05)
    config = line.config(HESSIAN, derived={"area": {"integral": "y"}})
    config["model"]["observables"] = {"seen": "y"}
    scanned = [
        "b",
        "area",
        {"quantity": "y", "x": 3},
        {"quantity": "seen", "x": 0.33},
        {"dataset": "B", "point": 1},
    ]
    run = fit(config | {"scans": {"profiles": scanned, "delta_chi2": [1]}})
    slopes = np.array([[0, 1], [1, 0.5], [1, 3], [1, 0.33], [1, 0.2]])
    widths = np.sqrt(np.diag(slopes @ line.solve()[1] @ slopes.T))
    assert errors_of(run) == pytest.approx(np.outer(widths, [-1, 1]), rel=1e-6)
    curve = run.table("profiles").query("quantity == 'area' and dataset == '(total)'")
    parabola = ((curve["value"] - slopes[1] @ line.solve()[0]) / widths[1]) ** 2
    assert curve["delta_chi2"].to_numpy() == pytest.approx(parabola.to_numpy(), abs=1e-6)
    assert curve["delta_chi2"].iloc[[0, -1]].to_numpy() == pytest.approx(9, rel=1e-3)


@pytest.mark.parametrize("quantity", ["m", "copy"])
@pytest.mark.parametrize(("value", "upper"), [(0.5, 1.5), (-1, np.sqrt(2) - 1)])
def test_an_interval_ends_at_a_bound_and_says_so(fit, tmp_path, quantity, value, upper):
    columns = {"dataset": "A", "value": value, "error": 1}
    config = constant(tmp_path, HESSIAN, parameter={"range": [0, 10]}, **columns)
    scans = {"profiles": [quantity], "delta_chi2": [1]}
    row = (
        fit(config | {"derived": {"copy": "2 * m / 2"}, "scans": scans}).table("intervals").iloc[0]
    )
    assert (row["lower"], row["upper"]) == pytest.approx((0, upper), abs=1e-4)
    assert "lower end" in row["problems"]


def test_a_flat_direction_leaves_its_intervals_open_and_the_others_right(fit, tmp_path):
    config = constant(tmp_path, HESSIAN, dataset="A", value=1, error=0.1)
    config["model"] = {
        "observables": {"y": "u + v"},
        "parameters": {"u": {"range": [-2, 2]}, "v": {"range": [-5, 5]}},
    }
    scans = {"profiles": ["u", "total"], "delta_chi2": [1]}
    table = fit(config | {"derived": {"total": "u + v"}, "scans": scans}).table("intervals")
    assert table[["lower", "upper"]].to_numpy().ravel() == pytest.approx([-2, 2, 0.9, 1.1])


def test_eigendirection_scans_and_sensitivities_of_two_measurements(fit, tmp_path):
    config = constant(tmp_path, HESSIAN, value=[0, 25], error=[3, 4])
    run = fit(config | {"derived": {"minus": "-2 * m"}, "scans": {}})
    best, width = 9, 2.4
    rows = run.table("eigenscans").query("dataset == 'A'")
    expected = ((best + width * rows["step"].to_numpy()) ** 2 - best**2) / 9
    assert rows["delta_chi2"].to_numpy() == pytest.approx(expected, abs=1e-6)
    slope = 2 * best / 9 * width
    assert run.table("sensitivities")["sensitivity"].to_numpy() == pytest.approx([-slope, slope])


def test_sensitivities_are_the_slopes_of_each_set_along_the_profile(fit):
    scans = {"profiles": [{"quantity": "q2", "x": 0.1}], "reach": 0.01, "delta_chi2": [0.01]}
    run = fit(CONFIGS / "tension.yaml", overrides={"methods": HESSIAN, "scans": scans})
    rises = run.table("profiles").query("dataset == 'B'")["delta_chi2"].to_numpy()
    row = run.table("sensitivities").query("quantity == 'q2' and dataset == 'B'").iloc[0]
    assert row["sensitivity"] == pytest.approx((rises[-1] - rises[0]) / 0.2, rel=0.02)
    assert row["sensitivity"] < -1


@pytest.mark.parametrize(
    ("scanned", "words"),
    [
        ("A1", "did you mean 'a1'"),
        ("q1", "depends on x"),
        ("sigma1", "depends on x"),
        ({"quantity": "q1", "x": 0.3, "Q2": 10}, "bands.Q2"),
        ({"quantity": "q1", "x": 2}, "not finite"),
        ({"dataset": "sigma1", "point": 10}, "0 to 9"),
        ({"dataset": "sigma1"}, "`dataset` and `point`"),
    ],
)
def test_what_cannot_be_scanned_is_refused(refusal, scanned, words):
    assert words in refusal({"methods": HESSIAN, "scans": {"profiles": [scanned]}})


def test_a_quantity_with_no_slope_at_the_best_fit(fit, tmp_path):
    config = constant(tmp_path, HESSIAN, dataset="A", value=0, error=2)
    scans = {"profiles": ["square"], "delta_chi2": [1]}
    row = fit(config | {"derived": {"square": "m^2"}, "scans": scans}).table("intervals").iloc[0]
    assert (row["lower"], row["upper"]) == pytest.approx((0, 4), abs=1e-3)


def test_a_model_that_ends_before_the_level_is_reached(fit, tmp_path):
    config = constant(tmp_path, HESSIAN, dataset="A", value=1, error=1, parameter={"start": 2})
    config["model"]["observables"]["y"] = "sqrt(m)"
    row = fit(config | {"scans": {"delta_chi2": [4]}}).table("intervals").iloc[0]
    assert (row["lower"], row["upper"]) == pytest.approx((0, 9), abs=1e-3)
    assert "lower end" in row["problems"]


def test_a_network_borrows_no_degrees_of_freedom(fit):
    run = fit({"methods": HESSIAN | {"network": {"replicas": 4, "epochs": 50}}})
    totals = run.table("datasets").groupby("method").nth(-1).set_index("method")
    assert totals.loc["hessian", "degrees_of_freedom"] == pytest.approx(16)
    assert np.isfinite(totals.loc["network", "chi2"])
    assert totals.loc["network", ["degrees_of_freedom", "p_value"]].isna().all()
