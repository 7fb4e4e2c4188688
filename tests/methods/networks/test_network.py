import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import pdfunc
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.method_run import MethodRun
from pdfunc.methods.networks.method import Network
from pdfunc.methods.networks.preprocessing import are_steep_power_laws, effective_exponents
from pdfunc.seeds import Streams
from tests.support import CASES, CONFIGS, ROOT, experiment_of, parameters_of, write_table

TOY50 = {"data": {"toy": {"points": 50}}}


def toy(**options):
    return TOY50 | {"methods": {"network": {"replicas": 16} | options}}


def train(experiment, **options):
    return MethodRun.of(Network(method="network", **{"replicas": 16} | options), experiment).run()


def toy_experiments(count, unit=1.0):
    """Data sets in other units, which the toy's own form then cannot fit."""
    problem, truth = experiment_of(toy())[0].for_coverage()
    for trial in range(count):
        data = truth.trial(problem, Streams(5, trial)).data
        data = replace(data, values=unit * data.values, errors=unit * data.errors)
        yield Experiment.prepare(replace(problem, data=data), Streams(5, trial))


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
@pytest.mark.parametrize("target", ["pdfs", "observables"])
@pytest.mark.parametrize("preprocessing", ["auto", False])
@pytest.mark.slow
def test_defaults_converge_in_any_units(target, unit, preprocessing):
    options = {"fit": target, "preprocessing": preprocessing}
    ensembles = [train(each, **options)[0] for each in toy_experiments(20, unit)]
    assert not any(each.flags for each in ensembles)
    chi2 = np.median([each.arrays["chi2"] for each in ensembles]) / 100
    assert 1.7 < chi2 <= 2.5


@pytest.fixture
def line(tmp_path):
    """A straight line with correlated errors, which a network without hidden layers is too."""
    rng, x = np.random.default_rng(2), np.linspace(0.1, 0.9, 30)
    values = (1 + 2 * x + 0.1 * rng.normal(size=30)) * (1 + 0.3 * (np.arange(30) % 3 - 1))
    columns = {"Q2": np.arange(30) % 3 - 1.0, "add_tilt": 0.3 * x**2, "mult_norm": 0.05}
    path = write_table(tmp_path / "line.csv", x=x, value=values, error=0.1, **columns)
    return {
        "model": {
            "pdfs": {"f": "a + b*x"},
            "observables": {"F": "f * (1 + g*Q2)"},
            "parameters": {
                "a": {"start": 1},
                "b": {"start": 1},
                "g": {"range": [0, 2], "prior": {"normal": [0.28, 0.01]}},
            },
        },
        "derived": {"scaled": "g * f", "slope": "b"},
        "data": {"sets": [path]},
    }


@pytest.mark.parametrize("trainer", ["auto", "torch"])
def test_a_linear_network_is_the_parametric_replica_with_the_same_noise(fit, line, trainer):
    """Correlations, a parameter of the theory and its prior, member by member."""
    network = {"layers": [], "partition_fraction": 1, "trainer": trainer, "epochs": 800}
    run = fit(
        line | {"methods": {"replicas": {"replicas": 20}, "network": network | {"replicas": 20}}}
    )
    members, networks = run.ensemble("replicas").parameters, run.ensemble("network")
    expected = run.problem.model.evaluate(members)
    assert np.isnan(networks.values[:, -1]).all()  # a network has no b
    assert np.abs((networks.values - expected) / expected.std(axis=0))[:, :-1].max() < 0.05
    mean, std = parameters_of(run, "network")
    assert mean[0] == pytest.approx(members[:, 2].mean(), abs=0.02 * std[0])
    assert std[0] == pytest.approx(members[:, 2].std(ddof=1), rel=0.02)


def test_observables_fitted_directly_see_the_further_kinematics(fit, line):
    run = fit(line | {"methods": {"network": {"fit": "observables", "replicas": 32}}})
    assert run.ensemble("network").arrays["input_names"].tolist() == ["x", "Q2"]
    low, high = (run.band("network", "F", [0.5], scale=q2) for q2 in (0, 1))
    assert high.mean[0] - low.mean[0] == pytest.approx(0.6, abs=0.2)
    with pytest.raises(InputError, match="Q2"):
        run.band("network", "F", [0.5])
    with pytest.raises(InputError, match="no PDFs"):
        run.band("network", "f", [0.5])


def test_a_ratio_of_pdfs_is_fitted(fit):
    model = {"model.observables": {"total": "q1 + q2", "ratio": "q1 / q2"}}
    run = fit(toy(preprocessing=True), overrides=model)
    assert run.ok
    assert run.summary["methods"]["network"]["replica_chi2_per_point"] < 2.5
    bands = run.table("bands").query("role == 'pdf'")
    assert np.abs(bands["mean"] / bands["truth"] - 1).max() < 0.25


@pytest.mark.parametrize(
    ("options", "quantity"), [({"preprocessing": True}, "q2"), ({"fit": "observables"}, "sigma2")]
)
def test_saved_weights_give_the_bands_again_and_are_plotted(fit, options, quantity):
    run = pdfunc.load(fit(toy(**options)).path)
    rows = run.table("bands").query("quantity == @quantity")
    np.testing.assert_allclose(run.band("network", quantity, rows["x"]), rows[["mean", "std"]].T)
    arrays = run.ensemble("network").arrays
    assert arrays["loss_history"].shape == (4, 2, 2001)
    assert np.array_equal(arrays["loss_history"][:, 1].argmin(axis=1), arrays["best_epoch"][:4])
    split = 60 * arrays["training_loss"] + 40 * arrays["validation_loss"]
    np.testing.assert_allclose(arrays["chi2"], split, rtol=1e-4)


def test_the_report_shows_the_training(fit):
    run = fit(toy(preprocessing=True, histories=1))
    from pdfunc.report.networks import network_section

    table, *plots = network_section([run])
    assert table.rows[0][:3] == ["network", "pdfs", "fused"]
    assert [len(plot.draw().axes) for plot in plots] == [1, 2, 4]


def test_a_replica_is_the_same_whatever_their_number():
    (experiment,) = toy_experiments(1)
    few, many = (train(experiment, replicas=count, epochs=300)[0] for count in (3, 1500))
    assert Network(method="network", replicas=1500, epochs=300).parts(experiment.problem) > 1
    np.testing.assert_array_equal(few.arrays["network_weights"], many.arrays["network_weights"][:3])
    assert len(np.unique(many.arrays["is_training"], axis=0)) == 1500


@pytest.mark.parametrize("options", [{"epochs": 300}, {"learning_rate": 1e-4}])
def test_undertraining_is_unreliable(fit, options):
    (problem,) = fit(toy(preprocessing=False, **options)).summary["methods"]["network"]["problems"]
    assert "undertrained" in problem


def test_poor_generalisation_is_a_result(fit):
    run = fit(toy(partition_fraction=0.1, early_stopping=False, replicas=100))
    assert run.ok
    assert run.summary["methods"]["network"]["replica_chi2_per_point"] > 4


def test_few_points_are_all_trained_on(fit):
    """The networks then pass through their pseudodata, so the band there is the data's."""
    run = fit(CASES / "network_ends.yaml")
    result, data = run.summary["methods"]["network"], run.problem.data
    assert (result["status"], result["partition_fraction"]) == ("ok", 1)
    mean, std = run.band("network", "f", data.kinematics["x"])
    assert mean == pytest.approx(data.values, abs=4 * 0.01 / np.sqrt(100))
    assert std == pytest.approx(0.01, rel=4 / np.sqrt(200))


@pytest.mark.parametrize(
    ("early_stopping", "words"),
    [(True, "were kept untrained"), (False, "mean does not describe the data")],
)
def test_a_split_that_spoils_the_fit_is_unreliable(fit, early_stopping, words):
    network = {"partition_fraction": 0.6, "early_stopping": early_stopping}
    run = fit(CASES / "network_ends.yaml", overrides={"methods": {"network": network}})
    result = run.summary["methods"]["network"]
    assert result["chi2"] > 100
    assert words in result["problems"][0]


def test_the_default_toy_is_unbiased_at_its_end(coverage):
    """With a split, sigma2 is 15% low at x = 0.9: here 1.2 widths, or over five of these errors."""
    run = coverage({"methods": {"network": {"replicas": 32}}}, 30)
    edge = run.table("coverage").query("quantity == 'sigma2' and x > 0.899")
    assert run.summary["methods"]["network"]["status"] == "ok"
    assert abs(edge["pull_mean"].item()) < 3 / np.sqrt(30)


def test_without_validation_the_network_overfits():
    (experiment,) = toy_experiments(1)
    options = {"partition_fraction": 1, "noise": False, "replicas": 2, "fit": "observables"}
    ensemble, _ = train(experiment, epochs=50_000, preprocessing=False, **options)
    assert not ensemble.flags
    assert ensemble.arrays["chi2"].max() < experiment.minima.chi2[0] - 15


def test_without_early_stopping_the_split_stays():
    (experiment,) = toy_experiments(1)
    stopped, free = (
        train(experiment, early_stopping=stop, preprocessing=False)[0].arrays
        for stop in (True, False)
    )
    np.testing.assert_array_equal(free["training_loss"], stopped["lowest_training_loss"])


def test_effective_exponents_follow_equation_31_in_any_units():
    """Of a member beside two typical ones, whose norm and other power are divided out."""
    x = np.linspace(0.1, 0.9, 9)
    typical = x**0.5 * (1 - x) ** 2.5
    q = typical * (1 + x)
    found = effective_exponents(x, 1e3 * np.array([typical, typical, q]))
    np.testing.assert_allclose(found[0], np.tile([0.5, 2.5], (9, 1)))
    np.testing.assert_allclose(found[2, :, 0], np.log(q / (1 - x) ** 2.5) / np.log(x))
    np.testing.assert_allclose(found[2, :, 1], np.log(q / x**0.5) / np.log(1 - x))


@pytest.mark.parametrize("unit", [1, 1e3])
def test_preprocessing_ranges_settle_near_the_true_exponents(unit):
    (experiment,) = toy_experiments(1, unit)
    ensemble, _ = train(experiment, preprocessing=True)
    assert not ensemble.flags
    table = ensemble.tables["preprocessing"]
    low, high = table["low"][-4:], table["high"][-4:]
    true = np.array([0.5, 2.5, 0.1, 3.0])
    assert np.all((high - low < 0.8) & (np.abs((low + high) / 2 - true) < 0.2))
    drawn = ensemble.arrays["exponents"].reshape(-1, 4)
    assert np.all((low <= drawn) & (drawn <= high))
    assert np.all(np.ptp(drawn, axis=0) > (high - low) / 2)


@pytest.mark.slow
def test_the_default_band_holds_the_steep_end_of_the_data(tmp_path):
    """At 68% or more, fewer than 12 hits in 30 have a chance of 0.05%."""
    methods = {"network": {"replicas": 32}}
    methods["bare"] = {"method": "network", "replicas": 32, "preprocessing": False}
    run = pdfunc.coverage(TOY50 | {"methods": methods}, trials=30, out=tmp_path, workers=1)
    edge = run.table("coverage").query("quantity == 'sigma2' and x < 0.101")
    default, bare = edge["coverage"]
    assert bare < 0.4 <= default


@pytest.mark.parametrize(
    ("x", "shape", "expected"),
    [
        (np.geomspace(1e-4, 0.8, 40), lambda x: -(x**-0.2) * (1 - x) ** 5 * (1 + 3 * x), True),
        (np.linspace(0.1, 0.9, 40), lambda x: 1 + x, False),
        (np.linspace(0.1, 0.9, 40), lambda x: (1 - x) ** 3 * (1 - 2 * x), False),
        (np.linspace(0.01, 0.99, 40), lambda x: np.exp(-50 * (x - 0.5) ** 2), False),
        (np.linspace(0.1, 3, 40), lambda x: x**-2, False),
    ],
)
def test_only_steep_power_laws_are_preprocessed_by_default(x, shape, expected):
    assert are_steep_power_laws({"f": (x, shape(x))}) == expected


def test_pdfs_that_the_data_cannot_separate_get_no_band(fit, refusal):
    one = {"data": {"toy": {"points": 50, "observables": ["sigma1"]}}}
    run = fit(toy() | one)
    assert run.summary["methods"]["network"]["fit"] == "observables"
    assert run.table("bands").query("role == 'pdf'")["std"].isna().all()
    assert "no band for any PDF" in run.summary["methods"]["network"]["notes"][0]
    assert "cannot separate q1, q2" in refusal(toy(fit="pdfs") | one)


def test_rivals_are_pooled(fit):
    data = {"data": {"toy": {"points": 30, "experiments": ["A", "B"]}}}
    run = fit(toy() | data | {"likelihood": {"kind": "disjoint", "rivals": ["A", "B"]}})
    assert run.ok
    rows = run.table("bands").query("quantity == 'q1'")
    np.testing.assert_allclose(run.band("network", "q1", rows["x"]), rows[["mean", "std"]].T)


def test_real_data_give_the_theory_its_parameter(fit):
    run = fit(CONFIGS / "bcdms.yaml", overrides={"methods": {"network": {"replicas": 48}}})
    assert run.ok
    (mean,), (std,) = parameters_of(run, "network")
    assert mean == pytest.approx(-0.2054, abs=0.04)
    assert 0.032 < std < 0.08  # the Hessian's error, widened by cross validation


@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_other_activations_train_in_torch(activation):
    (experiment,) = toy_experiments(1)
    ensemble, _ = train(
        experiment, activation=activation, epochs=300, replicas=4, preprocessing=False
    )
    arrays = ensemble.arrays
    assert ensemble.summary["trainer"] == "torch"
    assert np.all(arrays["lowest_training_loss"] < 0.8 * arrays["loss_history"][:, 0, 0])
    split = 60 * arrays["training_loss"] + 40 * arrays["validation_loss"]
    np.testing.assert_allclose(arrays["chi2"], split, rtol=1e-4)


def test_the_fused_kernel_does_not_import_torch(tmp_path):
    code = (
        f"import pdfunc, sys; pdfunc.fit({toy(epochs=5)}, out=sys.argv[1], workers=1); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, cwd=ROOT)


RANGES = {"alpha": [0, 1], "beta": [2, 3]}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (toy(device="cuda:99"), "'cuda:99' is not available"),
        (toy(device="abacus"), "'abacus' is not available"),
        (toy(device="meta"), "'meta' is not available"),
        (toy(partition_fraction=0.001), "none to train on"),
        (toy(layers=[10, 0]), "layers"),
        (toy(layers=[1000] * 20, replicas=100_000), "GB of memory"),
        (toy(preprocessing={"q1": RANGES}), "ranges for q2"),
        (toy(preprocessing={"q1": RANGES, "q3": RANGES}), "no such output"),
        (toy(preprocessing={"q1": {"alpha": [1, 0], "beta": [2, 3]}}), "is empty"),
        (toy() | {"likelihood": "student_t"}, "redraws the data"),
    ],
)
def test_bad_input_is_refused(refusal, config, words):
    assert words in refusal(config)


def test_preprocessing_needs_x_between_0_and_1(refusal, line, tmp_path):
    path = write_table(tmp_path / "wide.csv", x=[0.5, 1, 2, 3], value=1, error=1, Q2=[1, 2, 3, 4])
    config = line | {"data": {"sets": [path]}, "methods": {"network": {"preprocessing": True}}}
    assert "0 < x < 1" in refusal(config)
