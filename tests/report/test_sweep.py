import numpy as np
import pytest

from pdfunc.report.overview import TextTable
from pdfunc.report.page import save_figure
from pdfunc.report.style import Plot
from pdfunc.report.sweep import PREDICTED, sweep_section
from pdfunc.report.sweep_table import predicted_coverage, predicted_width

FRACTION = "methods.cv.partition_fraction"
SPLIT = {
    "data": {"toy": {"points": 100}},
    "methods": {
        "hessian": {},
        "cv": {"method": "replicas", "replicas": 1000, "early_stopping": False},
    },
    "sweep": {FRACTION: [0.8, 0.4, 0.6]},
}


def contents(run):
    items = list(sweep_section([run]))
    plots = {item.name: item for item in items if isinstance(item, Plot)}
    return plots, {item.title: item for item in items if isinstance(item, TextTable)}


def measured(axes, method):
    return axes.containers[method].lines[0].get_xydata().T


def prediction(axes):
    (line,) = (each for each in axes.lines if each.get_color() == PREDICTED["color"])
    return line.get_xydata().T


def test_the_prediction_is_that_of_a_mean_of_resampled_points():
    generator = np.random.default_rng(1)
    points, fraction, replicas = 1000, 0.3, 4000
    data = generator.standard_normal(points)
    chosen = generator.permuted(np.tile(data, (replicas, 1)), axis=1)[:, : int(fraction * points)]
    means = (chosen + generator.standard_normal(chosen.shape)).mean(axis=1)
    assert means.std() * np.sqrt(points) == pytest.approx(predicted_width(fraction), rel=0.05)
    assert predicted_coverage([1, 0.6, 0.2]) == pytest.approx([0.683, 0.873, 0.997], abs=6e-4)


def test_a_fit_sweep_draws_widths_beside_the_prediction(fit):
    plots, tables = contents(run := fit(SPLIT))
    axes = plots[f"sweep-{FRACTION}"].draw().axes[0]
    (fractions, plain), (_, split) = measured(axes, 0), measured(axes, 1)
    assert list(fractions) == [0.4, 0.6, 0.8]
    assert split / plain == pytest.approx([2, 1.53, 1.22], rel=0.15)
    stored = run.combination(1).table("bands").query("method == 'cv' and role == 'observable'")
    assert split[0] == pytest.approx(np.exp(np.log(stored["std"]).mean()))
    assert np.interp(fractions, *prediction(axes)) / plain == pytest.approx(
        [2, 1.528, 1.225], rel=1e-3
    )
    rows = [row for row in tables["Band widths"].rows if row[2] == "cv"]
    assert [float(row[3]) for row in rows] == pytest.approx(split[[2, 0, 1]], rel=1e-3)


def test_without_a_plain_method_the_prediction_meets_the_most_even_split(fit):
    plots, _ = contents(fit(SPLIT | {"methods": {"cv": {"method": "replicas", "replicas": 50}}}))
    axes = plots[f"sweep-{FRACTION}"].draw().axes[0]
    assert prediction(axes)[:, 0] == pytest.approx(measured(axes, 0)[:, 0])


def test_a_coverage_sweep_draws_the_predicted_coverage(coverage):
    run = coverage(SPLIT, 4, overrides={"methods.cv.replicas": 20})
    plots, _ = contents(run)
    axes = plots[f"sweep-{FRACTION}"].draw().axes[-1]
    stored = [run.combination(index).summary["methods"]["cv"]["coverage"] for index in (1, 2, 0)]
    assert measured(axes, 1)[1] == pytest.approx(100 * np.array(stored))
    assert prediction(axes)[:, 0] == pytest.approx([0.4, 95.45], abs=0.01)
    assert {"coverage-by-x-cv", "width-by-x-hessian"} <= plots.keys()


def test_several_keys_with_words_and_mappings_as_values(fit, tmp_path):
    methods = [{"a$": {"method": "hessian"}}, {"b": {"method": "hessian", "tolerance": 2}}]
    sweep = {"data.toy.error_from": ["truth", "data"], "methods": methods, "seed": [3]}
    plots, tables = contents(fit({"methods": ["hessian"], "sweep": sweep}))
    assert [row[0] for row in tables["Values of methods"].rows] == ["#1", "#2"]
    axes = plots["sweep-methods"].draw().axes
    assert [each.get_title() for each in axes[::3]] == [
        "error_from = truth, seed = 3",
        "error_from = data, seed = 3",
    ]
    assert measured(axes[0], 1)[1] / measured(axes[0], 0)[1] == pytest.approx([2], rel=0.02)
    assert "sweep-seed" not in plots
    assert save_figure(plots["sweep-data.toy.error_from"], tmp_path).is_file()


def test_other_runs_have_no_sweep_section(fit):
    assert not list(sweep_section([fit({"methods": ["hessian"]})]))
