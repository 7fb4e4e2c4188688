from itertools import product

import pytest
from pandas.testing import assert_frame_equal

CONFIG = {"methods": {"hessian": {}, "cv": {"method": "replicas", "replicas": 20}}}
SWEEP = {"data.toy.error_from": ["truth", "data"], "methods.cv.partition_fraction": [0.5, 1]}
SETTINGS = [dict(zip(SWEEP, row, strict=True)) for row in product(*SWEEP.values())]


def assert_equals_single_runs(run, single, table, column):
    gathered = run.table("sweep")
    assert len(run.combinations) == len(SETTINGS)
    for index, settings in enumerate(SETTINGS):
        alone = single(settings)
        assert_frame_equal(run.combination(index).table(table), alone.table(table))
        rows = gathered[gathered["index"] == index]
        assert rows[list(SWEEP)].to_dict("records") == [settings] * 2
        expected = [each[column] for each in alone.summary["methods"].values()]
        assert list(rows[column]) == pytest.approx(expected)
    assert gathered[column].nunique() > 3


def test_a_fit_sweep_equals_its_single_runs(fit):
    run = fit(CONFIG | {"sweep": SWEEP})
    assert_equals_single_runs(run, lambda each: fit(CONFIG, overrides=each), "bands", "chi2")


def test_a_coverage_sweep_equals_its_single_runs(coverage):
    run = coverage(CONFIG | {"sweep": SWEEP}, 5)
    assert_equals_single_runs(
        run, lambda each: coverage(CONFIG, 5, overrides=each), "coverage", "coverage"
    )


@pytest.mark.parametrize("command", ["fit", "coverage"])
@pytest.mark.parametrize(
    ("sweep", "named"),
    [
        ({"data.toy.pionts": [5, 10]}, "pionts"),
        ({"methods.cv.partition_fraction": [0.5, 1.5]}, "partition_fraction"),
        ({"methods.vc.replicas": [10]}, "vc"),
        ({"data.toy.points": []}, "data.toy.points"),
        ({"data.toy.points": 10}, "data.toy.points"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_combination_runs(refusal, command, sweep, named):
    assert named in refusal(CONFIG | {"sweep": sweep}, command=command)
