"""Beyond the limits, a refusal. Below them, a cost in proportion to the points."""

import re
import tracemalloc

import numpy as np
import pytest

from pdfunc import limits
from tests.support import ROOT, experiment_of, write_table

HESSIAN = {"methods": {"hessian": {}}}
MANY = {f"p{n}": {"range": [0, 1]} for n in range(limits.PARAMETERS + 1)}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"data": {"toy": {"points": 10**12}}}, "less than or equal to"),
        ({"data": {"toy": {"points": limits.POINTS}}}, "2000000 points in all"),
        ({"methods": {"replicas": {"replicas": 10**12}}}, "less than or equal to"),
        ({"search": {"starts": 10**12}}, "less than or equal to"),
        ({"model": {"pdfs": {"f": "x"}, "parameters": MANY}}, "at most 200"),
        ({"derived": {"long": "x+" * limits.EXPRESSION_CHARACTERS + "x"}}, "are limited to"),
        ({"sweep": {key: list(range(1, 101)) for key in ("seed", "name", "a")}}, "combinations"),
    ],
)
def test_excess_is_refused(refusal, config, message):
    assert message in refusal(HESSIAN | config)


def test_too_many_trials_or_workers_are_refused(refusal):
    assert "trials must be" in refusal(HESSIAN, "--trials", 10**9, command="coverage")
    assert "workers must be" in refusal(HESSIAN, "--workers", 10**6)


def test_work_beyond_the_memory_is_refused(refusal):
    config = HESSIAN | {"data": {"toy": {"points": 100_000}}}
    assert "GB of memory" in refusal(config, "--trials", limits.TRIALS, command="coverage")


def test_the_manual_states_every_limit():
    manual = (ROOT / "docs" / "running.md").read_text()
    stated = {int(n.replace(",", "")) for n in re.findall(r"\| (\d[\d,]*)\b", manual)}
    assert {value for name, value in vars(limits).items() if name.isupper()} <= stated


def table_of(points, folder):
    x = np.linspace(0.1, 0.9, points)
    value = 2 * (1 - x) ** 3 + 0.01 * np.random.default_rng(0).standard_normal(points)
    columns = {"x": x, "value": value, "error": 0.01, "add_a": 0.01 * x, "mult_b": 0.02}
    parameters = {"N": {"range": [0, 5]}, "b": {"range": [0, 5]}}
    return {
        "model": {"pdfs": {"f": "N * (1 - x)^b"}, "parameters": parameters},
        "data": {"sets": [write_table(folder / f"{points}.csv", **columns)]},
        "search": {"starts": 4},
        "methods": {
            "hessian": {},
            "replicas": {"replicas": 10},
            "cv": {"method": "replicas", "replicas": 10, "partition_fraction": 0.6},
        },
    }


@pytest.mark.parametrize("trials", [None, 2])
def test_memory_grows_in_proportion_to_the_points(fit, coverage, tmp_path, trials):
    def peak(points):
        config = table_of(points, tmp_path)
        tracemalloc.start()
        try:
            assert (coverage(config, trials) if trials else fit(config)).ok
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(20)  # imports and compiling are not part of it
    small, large = peak(400), peak(4000)
    assert large < 12 * small
    assert large < 2 * 4000**2  # a quarter of one dense matrix


def test_work_grows_in_proportion_to_the_points(tmp_path):
    def numbers_touched(points):
        """By one evaluation of the whitened residuals and their derivatives."""

        def count(part):
            return sum(map(count, part)) if isinstance(part, tuple) else np.size(part)

        return count(experiment_of(table_of(points, tmp_path))[1].objective.tape())

    assert 8 < numbers_touched(5000) / numbers_touched(500) < 11
