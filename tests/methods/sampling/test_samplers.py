import numpy as np
import pytest
from scipy import stats

from pdfunc.methods.sampling import guide
from pdfunc.methods.sampling.nested import Nested
from pdfunc.numerics.compiler import machine_code
from tests.support import CASES, CONFIGS, TOY10, parameters_of, write_table

pytestmark = pytest.mark.slow

CHAINS = ["hmc", "emcee", "metropolis"]
SAMPLERS = {"hmc": {}, "emcee": {}, "metropolis": {}, "nested": {"live_points": 300}}
GUIDED = {
    "hmc": {"sampler": "local"},
    "emcee": {"guided": True},
    "metropolis": {"guided": True},
    "nested": {"guided": True},
}
# Of configs/toy10.csv, by quadrature.
TOY_MEAN = np.array([0.39735, 2.62794, 0.13117, 2.97369])
TOY_STD = np.array([0.04428, 0.04496, 0.03972, 0.05106])
TOY_LOG_EVIDENCE = 20.55497


def one_parameter(tmp_path, expression, parameter, methods, **columns):
    return {
        "model": {"observables": {"y": expression}, "parameters": {"c": parameter}},
        "data": {"sets": [write_table(tmp_path / "d.csv", **{"x": 0.5} | columns)]},
        "methods": methods,
    }


def assert_matches(run, label, mean, std, log_evidence):
    result = run.summary["methods"][label]
    assert result["problems"] == []
    assert result["ess"] >= 400
    found, noise = parameters_of(run, label), 4 / np.sqrt(result["ess"])
    assert (found[0] - mean) / std == pytest.approx(0, abs=noise)
    assert found[1] == pytest.approx(std, rel=noise)
    if log_evidence is not None:
        error = result["log_evidence_error"]
        assert error < 0.03
        assert result["log_evidence"] == pytest.approx(log_evidence, abs=3.5 * error)


def quadrature(grid, joint):
    """The mean, the width and ln Z, from likelihood x prior on an even grid."""
    mean = np.average(grid, weights=joint)
    std = np.sqrt(np.average((grid - mean) ** 2, weights=joint))
    return mean, std, np.log(np.trapezoid(joint, grid))


@pytest.mark.parametrize("label", SAMPLERS)
def test_the_toy_agrees_with_quadrature(fit, label):
    run = fit(TOY10 | {"methods": {label: SAMPLERS[label]}})
    assert_matches(run, label, TOY_MEAN, TOY_STD, TOY_LOG_EVIDENCE)


def test_long_chains_resolve_the_posteriors_skew(fit):
    """The mean lies 0.06 sigma from the best fit, which is over ten of these errors."""
    run = fit(TOY10 | {"methods": {"hmc": {"draws": 15_000}}})
    assert run.summary["methods"]["hmc"]["ess"] > 30_000
    assert_matches(run, "hmc", TOY_MEAN, TOY_STD, None)


def test_the_samplers_agree_on_bcdms(fit):
    methods = SAMPLERS | {"hmc": {"draws": 8000}}
    run = fit(CONFIGS / "bcdms.yaml", overrides={"methods": methods})
    mean, std = parameters_of(run, "hmc")
    assert run.ok
    for label in ("emcee", "metropolis", "nested"):
        results = run.summary["methods"]
        noise = 4 * np.sqrt(1 / results[label]["ess"] + 1 / results["hmc"]["ess"])
        assert (parameters_of(run, label)[0] - mean) / std == pytest.approx(0, abs=noise)
        assert parameters_of(run, label)[1] == pytest.approx(std, rel=noise)


GRID = np.linspace(0, 6, 60_001)


@pytest.mark.parametrize(
    ("parameter", "prior"),
    [
        ({"range": [0, 6]}, stats.uniform(0, 6)),
        ({"range": [0, np.inf], "prior": {"normal": [-1, 1]}}, stats.truncnorm(1, np.inf, -1, 1)),
        ({"range": [0, 0.5], "prior": {"normal": [9, 1]}}, stats.truncnorm(-9, -8.5, 9, 1)),
    ],
    ids=["flat", "half-normal", "far tail"],
)
def test_a_posterior_against_a_bound_has_a_normalised_prior(fit, tmp_path, parameter, prior):
    run = fit(one_parameter(tmp_path, "c", parameter, SAMPLERS, value=-0.3, error=0.4))
    exact = quadrature(GRID, stats.norm(GRID, 0.4).pdf(-0.3) * prior.pdf(GRID))
    for label in SAMPLERS:
        assert_matches(run, label, *exact)
        assert run.ensemble(label).parameters.min() >= 0


@pytest.mark.parametrize(
    "methods", [SAMPLERS | {"nested": {"live_points": 200, "runs": 2}}, GUIDED], ids=["", "guided"]
)
def test_where_the_model_is_not_finite_the_likelihood_is_zero(fit, tmp_path, methods):
    run = fit(one_parameter(tmp_path, "sqrt(c)", {"range": [-9, 6]}, methods, value=1.5, error=0.2))
    exact = quadrature(GRID, stats.norm(np.sqrt(GRID), 0.2).pdf(1.5) / 15)
    for label in SAMPLERS:
        assert_matches(run, label, *exact)


@pytest.mark.parametrize("tilt", [0, 0.15], ids=["mirror", "unequal"])
def test_chains_that_miss_a_mode_are_unreliable_and_nested_weighs_both(fit, tmp_path, tilt):
    methods = SAMPLERS | {"nested": {"live_points": 500}, "hmc": {"sampler": "nutpie"}}
    methods["auto"] = {"method": "hmc"}
    expression, data = f"(1 - x)*c^2 + x*{tilt}*c", {"x": [0, 1], "value": [4, 0.3], "error": 0.3}
    run = fit(one_parameter(tmp_path, expression, {"range": [-3, 3]}, methods, **data))
    for label in CHAINS:
        assert "misses a mode" in " ".join(run.summary["methods"][label]["problems"])
    grid = GRID - 3
    joint = stats.norm(grid**2, 0.3).pdf(4) * stats.norm(tilt * grid, 0.3).pdf(0.3) / 6
    result, nested = run.summary["methods"]["nested"], run.ensemble("nested")
    assert result["status"] == "ok"
    for each in run.summary["methods"].values():  # the search knows the mode that chains miss
        error = each["log_evidence_error"]
        assert each["log_evidence"] == pytest.approx(quadrature(grid, joint)[2], abs=3.5 * error)
    share = joint[grid < 0].sum() / joint.sum()
    assert nested.weights @ (nested.parameters[:, 0] < 0) == pytest.approx(share, abs=0.08)
    assert_matches(run, "auto", *quadrature(grid, joint))


def test_a_guide_lets_every_sampler_weigh_both_modes(fit, tmp_path):
    expression, data = "(1 - x)*c^2 + x*0.15*c", {"x": [0, 1], "value": [4, 0.3], "error": 0.3}
    run = fit(one_parameter(tmp_path, expression, {"range": [-3, 3]}, GUIDED, **data))
    grid = GRID - 3
    joint = stats.norm(grid**2, 0.3).pdf(4) * stats.norm(0.15 * grid, 0.3).pdf(0.3) / 6
    for label in GUIDED:
        assert_matches(run, label, *quadrature(grid, joint))


@pytest.mark.parametrize(
    ("expression", "value"),
    [("(1 - x)*c^2 + x*c", [4, 2]), ("(1 - x)*c^2", [0.3, 0])],
    ids=["negligible", "visited"],
)
def test_a_second_minimum_alone_flags_nothing(fit, tmp_path, expression, value):
    data = {"x": [0, 1], "value": value, "error": 0.3}
    run = fit(one_parameter(tmp_path, expression, {"range": [-3, 3]}, SAMPLERS, **data))
    assert len(run.summary["minima"]) >= 2
    assert run.ok


@pytest.mark.parametrize("seed", range(3))
def test_chains_that_seldom_visit_a_plateau_do_not_know_their_width(fit, seed):
    """1.3% of the posterior lies far from the peak, and gives nearly all of the variance."""
    overrides = {"methods": {"hmc": {"max_draws": 8000, "sampler": "nutpie"}}, "seed": seed}
    result = fit(CASES / "plateau.yaml", overrides=overrides).summary["methods"]["hmc"]
    assert result["ess"] > 400
    assert any("width of b" in each or "far tail" in each for each in result["problems"])


@pytest.mark.parametrize("seed", range(3))
def test_local_chains_get_the_width_of_a_plateau(fit, seed):
    run = fit(CASES / "plateau.yaml", overrides={"methods": {"hmc": {}}, "seed": seed})
    error = run.summary["methods"]["hmc"]["width_error"]
    assert run.ok
    assert parameters_of(run, "hmc")[1] == pytest.approx(2.00, rel=3.5 * error)


@pytest.mark.parametrize("label", GUIDED)
def test_guided_samplers_follow_a_curved_funnel(fit, tmp_path, label):
    """Given a, b is normal about a^2 with the width e^a, so a has the density N(a) e^a."""
    table = write_table(tmp_path / "d.csv", x=[0, 1], value=0, error=1)
    parameters = {"a": {"range": [-8, 8]}, "b": {"range": [-2000, 2000]}}
    model = {"observables": {"y": "(1 - x)*a + x*(b - a^2)*exp(-a)"}, "parameters": parameters}
    run = fit({"model": model, "data": {"sets": [table]}, "methods": {label: GUIDED[label]}})
    result, ensemble = run.summary["methods"][label], run.ensemble(label)
    (a, b), noise = ensemble.parameters.T, 4 / np.sqrt(result["ess"])
    mean, std = ensemble.band(np.column_stack([a - 1, (b - a**2) * np.exp(-a)]))
    assert [*mean, *std] == pytest.approx([0, 0, 1, 1], abs=noise)
    exact, error = 0.5 - np.log(16 * 4000), result["log_evidence_error"]
    assert result["log_evidence"] == pytest.approx(exact, abs=3.5 * error)
    if label == "hmc":
        assert result["divergences"] == 0
    if label == "nested":
        error = result["unrefined_log_evidence_error"]
        assert result["unrefined_log_evidence"] == pytest.approx(exact, abs=3.5 * error)


def test_a_costly_walk_turns_to_a_guide_unless_its_step_is_set(fit, monkeypatch):
    monkeypatch.setattr(guide, "_COSTLY", 0)
    fixed = {"method": "metropolis", "step_size": 1, "max_draws": 16_000}
    run = fit(CASES / "plateau.yaml", overrides={"methods": {"metropolis": {}, "fixed": fixed}})
    result = run.summary["methods"]["metropolis"]
    assert (result["status"], result["guided"]) == ("ok", True)
    assert parameters_of(run, "metropolis")[1] == pytest.approx(2, rel=3.5 * result["width_error"])
    assert "guided" not in run.summary["methods"]["fixed"]


def test_hmc_follows_a_valley_among_thirty_parameters(fit, tmp_path):
    """Given a, b is normal about 4 a^2, which nutpie cannot follow. The rest are unit normals."""
    observables = {f"y{k}": f"c{k}" for k in range(28)} | {"ya": "a", "yb": "b - 4 * a^2"}
    parameters = {name: {"range": [-8, 8]} for name in [*observables.values()][:-1]}
    model = {"observables": observables, "parameters": parameters | {"b": {"range": [-10, 300]}}}
    table = write_table(tmp_path / "d.csv", observable=[*observables], x=0, value=0, error=1)
    run = fit({"model": model, "data": {"sets": [table]}, "methods": {"hmc": {}}})
    result, members = run.summary["methods"]["hmc"], run.ensemble("hmc").parameters
    assert (result["status"], result["sampler"]) == ("ok", "local")
    members[:, -1] -= 4 * members[:, -2] ** 2
    noise = 4 / np.sqrt(result["ess"])
    np.testing.assert_allclose(members.mean(axis=0), 0, atol=noise)
    np.testing.assert_allclose(members.std(axis=0), 1, atol=noise)


@pytest.mark.parametrize("options", [{"live_points": 600}, {"live_points": 5000, "guided": True}])
def test_nested_gets_the_width_of_a_plateau(fit, options):
    run = fit(CASES / "plateau.yaml", overrides={"methods": {"nested": options}})
    error = run.summary["methods"]["nested"]["width_error"]
    assert run.ok
    assert parameters_of(run, "nested")[1] == pytest.approx(2.00, rel=3.5 * error)


def test_live_points_grow_with_the_parameters():
    assert [Nested(method="nested").live_count(size) for size in (4, 30)] == [1000, 1500]


def test_slow_chains_are_thinned(fit):
    run = fit(TOY10 | {"methods": {"metropolis": {"chains": 32, "draws": 4000, "step_size": 0.2}}})
    result = run.summary["methods"]["metropolis"]
    assert 8 * result["ess"] < 32_000
    assert np.bincount(run.ensemble("metropolis").arrays["chain"]).tolist() == [1000] * 32


def test_chains_grow_until_they_converge(fit):
    run = fit(TOY10 | {"methods": {label: {"min_ess": 6000} for label in CHAINS}})
    for result in run.summary["methods"].values():
        assert result["rounds"] > 1
        assert result["ess"] >= 6000
        assert result["status"] == "ok"


def test_past_the_cap_a_result_is_saved_as_unreliable_with_the_reason(fit):
    methods = {label: {"max_draws": 40} for label in CHAINS}
    methods["nested"] = {"live_points": 50, "max_iterations": 100}
    methods["rough"] = {"method": "hmc", "step_size": 3, "adapt_step_size": False, "draws": 100}
    run = fit(TOY10 | {"methods": methods})
    reasons = {label: " ".join(each["problems"]) for label, each in run.summary["methods"].items()}
    assert all("raise `max_draws`" in reasons[label] for label in CHAINS)
    assert "R-hat" in reasons["metropolis"]
    assert "autocorrelation times" in reasons["emcee"]
    assert "`max_iterations`" in reasons["nested"]
    assert "diverged" in reasons["rough"]
    assert len(run.ensemble("hmc").parameters) == 4 * 40


def test_divergences_raise_the_acceptance_target(fit, tmp_path):
    """c^4 steepens too fast in its tails for the step that suits its flat middle."""
    config = one_parameter(tmp_path, "c^4", {"range": [-50, 50]}, {}, value=0, error=1)
    methods = {"hmc": {"sampler": "nutpie"}, "held": {"method": "hmc", "target_accept": 0.6}}
    methods["auto"] = {"method": "hmc"}
    run = fit(config | {"methods": methods})
    free, held, auto = run.summary["methods"].values()
    assert (auto["status"], auto["sampler"]) == ("ok", "local")
    assert (free["status"], free["divergences"]) == ("ok", 0)
    assert free["target_accept"] > 0.8
    assert (held["status"], held["target_accept"]) == ("unreliable", 0.6)


def test_the_samples_depend_on_the_seed_and_not_on_the_workers(fit):
    methods = {label: {"draws": 100} for label in CHAINS}
    config = TOY10 | {"methods": methods | {"nested": {"live_points": 30, "runs": 3}}}
    one, two, other = fit(config), fit(config, workers=2), fit(config | {"seed": 2})
    for label in SAMPLERS:
        assert np.array_equal(one.ensemble(label).parameters, two.ensemble(label).parameters)
        assert np.array_equal(one.ensemble(label).weights, two.ensemble(label).weights)
        assert one.ensemble(label).parameters[-1, 0] != other.ensemble(label).parameters[-1, 0]


@pytest.mark.parametrize("label", SAMPLERS)
@pytest.mark.parametrize("parameter", [{"start": 1}, {"start": 1, "range": [0, np.inf]}])
def test_a_parameter_without_a_prior_is_refused(refusal, tmp_path, label, parameter):
    config = one_parameter(tmp_path, "c", parameter, {label: {}}, value=1, error=1)
    assert f"{label} needs a prior for c" in refusal(config)


@pytest.mark.parametrize(("label", "key"), [("emcee", "walkers"), ("nested", "live_points")])
def test_too_few_points_to_span_the_parameters_are_refused(refusal, label, key):
    assert "4 parameters need at least" in refusal({"methods": {label: {key: 7}}})


def test_coverage_compiles_nothing_for_further_trials(coverage):
    methods = {label: {"draws": 50, "tune": 20} for label in CHAINS}
    config = {"methods": methods | {"nested": {"live_points": 20, "dlogz": 1}}}
    coverage(config, 2)
    compiled = machine_code.load_module.cache_info().misses
    coverage(config | {"seed": 2}, 4)
    assert machine_code.load_module.cache_info().misses == compiled


def test_hmc_covers_the_toy_at_one_sigma(coverage):
    result = coverage({"methods": {"hmc": {}}}, 60).summary["methods"]["hmc"]
    assert result["status"] == "ok"
    assert result["coverage"] == pytest.approx(0.683, abs=3 * result["coverage_error"])


def test_replicas_pile_up_where_the_quadratic_models_posterior_does_not(fit):
    run = fit(CONFIGS / "quadratic.yaml")
    at_zero = {label: np.mean(run.ensemble(label).parameters < 0.01) for label in run.labels}
    assert at_zero["replicas"] == pytest.approx(stats.norm.cdf(-0.5), abs=0.02)
    assert at_zero["hmc"] < 0.03
    assert_matches(run, "hmc", *quadrature(GRID, stats.norm(1 + GRID**2, 0.2).pdf(1.1) / 3))
