import numpy as np
import pytest
from scipy import integrate, optimize, stats

from tests.measurements import SCALES, Line, constant, scale_density
from tests.support import experiment_of, parameters_of


def log_likelihood(kind, line, a, b, shift=0.0):
    """From SciPy's densities, with the scales integrated out numerically."""
    pulls = (line.values - a - b * line.x - shift * line.shift) / line.errors
    if kind == "student_t":
        return stats.t.logpdf(pulls, 4).sum() - np.log(line.errors).sum()
    by_set = integrate.trapezoid(scale_density(pulls.reshape(3, 6)), np.log(SCALES))
    return np.log(by_set).sum() - np.log(line.errors).sum()


def objective_of(config):
    config, experiment = experiment_of(config)
    (method,) = config.methods.values()
    return method.likelihood.components(experiment)[0].objective


@pytest.mark.parametrize("kind", ["student_t", "hierarchical"])
def test_the_sum_of_squares_is_the_normalised_density(tmp_path, kind):
    line = Line(tmp_path, shift=0.05)
    objective = objective_of(line.config({"hessian": {"likelihood": kind}}))
    for point in np.random.default_rng(1).normal([1, 2, 0], [0.5, 0.5, 2], (10, 3)):
        ours = objective.log_normalisation - (objective.chi2(point) - point[2] ** 2) / 2
        assert ours == pytest.approx(log_likelihood(kind, line, *point), abs=1e-7)


@pytest.mark.parametrize("kind", ["student_t", "hierarchical"])
def test_hessian_is_laplaces_approximation_with_the_source_integrated_out(fit, tmp_path, kind):
    line = Line(tmp_path, offset=1.5, shift=0.05)

    def cost(point):
        return point[2] ** 2 / 2 - log_likelihood(kind, line, *point)

    best = optimize.minimize(cost, [1, 2, 0], method="Nelder-Mead", tol=1e-9).x
    moves = 1e-3 * np.eye(3)
    second = [
        [sum(i * j * cost(best + i * u + j * v) for i in (1, -1) for j in (1, -1)) for u in moves]
        for v in moves
    ]
    widths = np.sqrt(np.diag(np.linalg.inv(np.array(second) / 4e-6)))
    run = fit(line.config({"hessian": {"likelihood": kind}}))
    mean, std = parameters_of(run, "hessian")
    assert run.ok
    assert run.ensemble("hessian").parameters.shape == (5, 2)
    assert mean == pytest.approx(best[:2], abs=1e-5)
    assert std == pytest.approx(widths[:2], rel=1e-3)
    assert run.table("likelihood_shifts")["shift"][0] == pytest.approx(best[2], abs=1e-4)


@pytest.mark.parametrize("kind", ["student_t", "hierarchical"])
def test_data_that_lie_exactly_on_the_fit(fit, tmp_path, kind):
    methods = {"hessian": {"likelihood": kind}}
    run = fit(constant(tmp_path, methods, dataset=[*"ABCD"], value=0.0, error=1.0))
    assert run.ok
    assert parameters_of(run, "hessian").ravel() == pytest.approx([0, np.sqrt(4 / 5 / 4)])


@pytest.mark.parametrize("kind", ["student_t", "hierarchical"])
@pytest.mark.parametrize(("distance", "error"), [(3.9, 1), (20, 1), (40, 2)])
def test_hessian_is_flagged_for_two_modes_or_a_flat_top(fit, tmp_path, kind, distance, error):
    methods = {"hessian": {"likelihood": kind}}
    assert not fit(constant(tmp_path, methods, value=[0, distance], error=[1, error])).ok


def test_an_outlier_hardly_moves_student_t(fit, tmp_path):
    values = [-1, -0.5, 0, 0.5, 1, 100]
    methods = {"hessian": {"likelihood": "student_t"}}
    run = fit(constant(tmp_path, methods, dataset="A", value=values, error=1))
    assert run.ok
    assert abs(parameters_of(run, "hessian")[0, 0]) < 0.02


def test_priors_and_multiplicative_sources_keep_their_gaussian_form(fit, tmp_path):
    methods = {
        "hessian": {},
        "student_t": {"likelihood": {"kind": "student_t", "degrees_of_freedom": 1e8}},
        "hierarchical": {"likelihood": {"kind": "hierarchical", "shape": 1e8}},
    }
    methods = {label: {"method": "hessian"} | each for label, each in methods.items()}
    columns = {"value": [8.0, 8.5], "error": [0.16, 0.17], "mult_norm": 0.1}
    run = fit(constant(tmp_path, methods, parameter={"prior": {"normal": [7, 1]}}, **columns))
    for label in ("student_t", "hierarchical"):
        assert parameters_of(run, label) == pytest.approx(parameters_of(run, "hessian"), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "replicas"}, "redraws the data from a Gaussian"),
        ({"method": "hessian", "curvature": "gauss_newton"}, "use exact"),
        ({"method": "hessian", "tolerance": "dynamic"}, "one of the two remedies"),
    ],
)
def test_impossible_pairings_are_refused(refusal, options, words):
    assert words in refusal({"likelihood": "student_t", "methods": {"mine": options}})
