"""Small tables of every kind, as one table that the covariance compresses."""

from dataclasses import replace

import numpy as np

from pdfunc.inference.objective import Objective
from pdfunc.model.data.points import Data
from pdfunc.model.qcd.flavours import FLAVOURS, PARTONS, combination
from pdfunc.model.qcd.tables import PartonTable, Process
from tests.qcd.support import problem_of, small_config, true_form

X = np.geomspace(1e-3, 0.5, 4)


def test_ratios_and_hadronic_points_leave_dis_its_compression(tmp_path):
    random, order = np.random.default_rng(0), np.random.default_rng(1).permutation(100)
    dis, above, below = (random.random((count, 11, 4)) for count in (94, 3, 1))
    plus, minus = random.normal(size=(2, 3, 11, 3, 11, 3))
    hadronic = PartonTable(X[1:], plus), None, PartonTable(X[1:], minus)
    processes = [
        Process(order[:94], PartonTable(X, dis)),
        Process(order[94:97], PartonTable(X, above), PartonTable(X, below)),
        Process(order[97:], *hadronic),
    ]
    f = np.array([combination(true_form(), FLAVOURS[p], X).payload + 0 * X for p in PARTONS])
    first, second = np.einsum("kdpxqy,px,qy->kd", np.array([plus, minus]), f[:, 1:], f[:, 1:])
    ratios = np.tensordot(above, f) / np.tensordot(below, f)
    expected = np.r_[np.tensordot(dis, f), ratios, first - np.abs(second)][order.argsort()]

    problem = problem_of(small_config(tmp_path))
    model = replace(problem.model, theory=replace(problem.model.theory, processes=processes))
    data = Data.uncorrelated(expected + 1, np.ones(100), {"x": np.ones(100)}, np.full(100, "F"))
    data = replace(
        data, sources=("all",), additive=np.ones((100, 1)), multiplicative=np.zeros((100, 1))
    )
    objective = Objective.gaussian(
        replace(problem, model=model, data=data), data.covariance(expected)
    )
    truth, short = np.array([[-0.1, 3, 0.2]]), objective.compressed
    np.testing.assert_allclose(model.program(truth)[0], expected, rtol=1e-6)
    assert short.program.size <= 6 * len(X) + 6
    log_likelihood = short.log_normalisation - short.chi2(truth) / 2
    exact = -(100 / 101 + np.log(101) + 100 * np.log(2 * np.pi)) / 2
    np.testing.assert_allclose(log_likelihood, exact, rtol=1e-6)
