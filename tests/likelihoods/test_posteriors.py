"""Samplers under each likelihood, against quadrature."""

import numpy as np
import pytest
from scipy import integrate, stats

from tests.measurements import RIVALS, SCALES, constant, scale_density
from tests.support import parameters_of

pytestmark = pytest.mark.slow

VALUES, ERRORS = np.array([0.0, 1.0, -0.5, 4.0, 2.5, 5.0]), np.array([1, 1, 1, 1, 1.5, 1.5])
SHIFTS, RANGE = np.array([0.5, 0.5, 0.5, -0.3, -0.3, 0]), [-10, 15]


def assert_moments(run, label, grid, density):
    """Within four Monte Carlo errors, with a heavy tail's kurtosis allowed for."""
    weights = density / density.sum()
    mean = weights @ grid
    second, fourth = weights @ (grid - mean) ** 2, weights @ (grid - mean) ** 4
    errors = np.sqrt([second, (fourth - second**2) / second / 4])
    errors /= np.sqrt(run.summary["methods"][label]["ess"])
    assert run.summary["methods"][label]["problems"] == []
    assert np.all(abs(parameters_of(run, label).ravel() - [mean, second**0.5]) < 4 * errors)


@pytest.mark.parametrize("kind", ["student_t", "hierarchical"])
def test_moments_evidence_and_scales_with_a_shared_source(fit, tmp_path, kind):
    m, shift = np.linspace(*RANGE, 126), np.linspace(-6, 6, 31)
    pulls = (VALUES - m[:, None, None] - shift[:, None] * SHIFTS) / ERRORS
    by_scale = scale_density(pulls.reshape(len(m), len(shift), 2, 3))
    by_set = integrate.trapezoid(by_scale, np.log(SCALES))
    likelihood = (stats.t.pdf(pulls, 4) if kind == "student_t" else by_set).prod(axis=-1)
    joint = likelihood / ERRORS.prod() * stats.norm.pdf(shift) / np.ptp(RANGE)
    density = integrate.trapezoid(joint, shift)

    columns = {"dataset": [*"AAABBB"], "value": VALUES, "error": ERRORS, "add_s": SHIFTS}
    methods = {"metropolis": {}, "nested": {"live_points": 300}}
    config = constant(tmp_path, methods, parameter={"range": RANGE}, **columns)
    run = fit(config | {"likelihood": kind})
    for label in methods:
        assert_moments(run, label, m, density)
    nested = run.summary["methods"]["nested"]
    evidence = np.log(integrate.trapezoid(density, m))
    assert abs(nested["log_evidence"] - evidence) < 4 * nested["log_evidence_error"]
    if kind == "hierarchical":
        first, second = (
            np.tensordot(joint, by_scale @ SCALES**power / by_scale.sum(axis=-1)) / joint.sum()
            for power in (1, 2)
        )
        table = run.table("scales").query("method == 'metropolis'")
        assert table["scale"].to_numpy() == pytest.approx(first, rel=0.04)
        assert table["std"].to_numpy() == pytest.approx(np.sqrt(second - first**2), rel=0.08)


def test_two_distant_modes_are_sampled_or_flagged(fit, tmp_path):
    methods = {"metropolis": {}, "nested": {"live_points": 300}}
    config = constant(tmp_path, methods, value=[0, 20], error=1)
    run = fit(config | {"likelihood": "student_t"})
    m = np.linspace(-200, 200, 8001)
    density = stats.t.pdf(m, 4) * stats.t.pdf(m - 20, 4)
    assert parameters_of(run, "nested").ravel() == pytest.approx([10, 10], abs=1.5)
    if run.summary["methods"]["metropolis"]["status"] == "ok":
        assert_moments(run, "metropolis", m, density)


def test_disjoint_samplers_give_the_mixture_and_each_rivals_evidence(fit, tmp_path):
    methods = {"metropolis": {}, "nested": {"live_points": 200}}
    config = constant(tmp_path, methods, parameter={"range": RANGE}, value=[0, 6], error=[1, 0.5])
    run = fit(config | {"likelihood": RIVALS})
    m = np.linspace(*RANGE, 501)
    for label in methods:
        assert_moments(run, label, m, stats.norm.pdf(m) + stats.norm.pdf(m, 6, 0.5))
    nested = run.summary["methods"]["nested"]
    assert "log_evidence" not in nested
    for rival in nested["rivals"]:
        assert abs(rival["log_evidence"] + np.log(25)) < 4 * rival["log_evidence_error"]
