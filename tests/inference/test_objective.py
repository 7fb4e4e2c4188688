from dataclasses import replace

import numpy as np
import pytest

from pdfunc.inference.objective import Objective
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.fitting.whitening import Whitener
from tests.support import experiment_of

RANDOM = np.random.default_rng(3)
NODES, TABLES = np.linspace(0.1, 0.9, 9), RANDOM.random((2, 60, 9)) ** 4


class TableTheory(Theory):
    def predict(self, form):
        return graph.linear([(TABLES[0], form.at("q1", NODES)), (TABLES[1], form.at("q2", NODES))])


@pytest.fixture(scope="module")
def objective():
    changes = {"data.toy.points": 30, "model.parameters.a1.prior": {"normal": [0.4, 0.1]}}
    problem = experiment_of({"methods": {"hessian": {}}}, changes)[1].problem
    problem = replace(problem, model=replace(problem.model, theory=TableTheory()))
    expected = problem.model.program(np.array([[0.5, 2.5, 0.1, 3]]))[0, :60]
    covariance = Whitener.of(np.full(60, 0.02), 0.02 * RANDOM.normal(size=(60, 5)))
    problem = problem.with_values(expected + covariance.colour(RANDOM.normal(size=60)))
    return Objective.gaussian(problem, covariance)


def test_compression_keeps_the_log_likelihood(objective):
    points = objective.parameters.random_starts(np.random.default_rng(0), 5)
    small = objective.compressed
    assert small.program.size == 19
    np.testing.assert_allclose(
        small.log_normalisation - small.chi2(points) / 2,
        objective.log_normalisation - objective.chi2(points) / 2,
    )


@pytest.mark.parametrize("validated", [False, True])
def test_fits_do_not_depend_on_the_shortcuts_for_tables(objective, validated):
    random = np.random.default_rng(1)
    start, noise = np.array([[0.5, 2.5, 0.1, 3]]), random.normal(size=(20, 61))
    options = {"training": random.random((20, 61)) < 0.6} if validated else {}
    quick = objective.minimise(start, noise, **options)
    plain = replace(objective, prediction_table=None).minimise(start, noise, **options)
    np.testing.assert_allclose(quick.parameters, plain.parameters, atol=1e-5)
    np.testing.assert_allclose(quick.chi2, plain.chi2, atol=1e-6)
