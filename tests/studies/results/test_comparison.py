import numpy as np

from tests.support import write_table


def test_the_errors_are_those_of_the_monte_carlo_noise(fit, tmp_path):
    """For a linear model replicas and the Hessian agree, so the differences are unit pulls."""
    table = write_table(tmp_path / "d.csv", x=[0, 1, 2], value=[1, 2, 4], error=1)
    config = {
        "model": {"pdfs": {"f": "a + b*x"}, "parameters": {"a": {"start": 0}, "b": {"start": 0}}},
        "data": {"sets": [table]},
        "methods": {"replicas": {"replicas": 300}, "hessian": {}},
        "reference": "hessian",
    }
    pulls, verdicts = [], []
    for seed in range(40):
        run = fit(config | {"seed": seed})
        row = run.table("comparison").query("quantity == 'b'").iloc[0]
        pulls.append(
            [row["shift"] / row["shift_error"], (row["width_ratio"] - 1) / row["width_ratio_error"]]
        )
        verdicts.append(run.summary["methods"]["replicas"]["comparison"]["verdict"])
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(pulls), axis=0)), 1, atol=3 / np.sqrt(80))
    assert verdicts.count("within noise") >= 39


def test_a_real_difference_is_called_real(fit):
    methods = {"hessian": {}, "wide": {"method": "hessian", "tolerance": 2}}
    comparison = fit({"methods": methods}).summary["methods"]["wide"]["comparison"]
    assert comparison["verdict"] == "real"
    assert np.isclose(comparison["width_ratio"], 2, rtol=0.01)  # the curves are not quite linear


def test_noise_does_not_make_a_slight_difference_real(fit):
    """The widths differ by 2% here; these 1000 replicas happen to make that 10%."""
    run = fit({"methods": {"hessian": {}, "replicas": {"replicas": 1000}}})
    assert run.summary["methods"]["replicas"]["comparison"]["verdict"] != "real"
