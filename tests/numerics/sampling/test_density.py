import numpy as np
import pytest
from scipy.signal import lfilter

from pdfunc.inference.posterior import density_of, main_coordinates
from pdfunc.libraries import load
from pdfunc.numerics.sampling.convergence import r_hat_and_ess
from tests.support import CONFIGS, experiment_of


def test_the_density_is_chi2_with_the_jacobian_for_every_kind_of_bound():
    changes = {
        "model.parameters.Nu": {"range": [0, np.inf], "prior": {"normal": [4, 1]}},
        "model.parameters.bd": {"range": [-np.inf, 6], "prior": {"normal": [5, 1]}},
        "model.parameters.g": {"prior": {"normal": [0, 0.1]}},
    }
    experiment = experiment_of(CONFIGS / "bcdms.yaml", changes)[1]
    objective = experiment.objective
    density = density_of(objective, main_coordinates(objective, experiment.minima))
    steps = 1e-5 * np.eye(6)
    constants = []
    for point in np.random.default_rng(1).standard_normal((5, 6)):
        value, gradient = density.with_gradient(point)
        slopes = (density(point + steps) - density(point - steps)) / 2e-5
        assert gradient == pytest.approx(slopes, rel=1e-5, abs=1e-6)
        jacobian = density.parameters(point + steps) - density.parameters(point - steps)
        chi2 = objective.chi2(density.parameters(point))
        constants.append(value + chi2 / 2 - np.linalg.slogdet(jacobian)[1])
    assert np.ptp(constants) < 1e-6


@pytest.mark.parametrize(("memory", "offset"), [(0, 0), (0.9, 0), (-0.3, 0), (0.5, 1)])
def test_r_hat_and_ess_are_those_of_arviz(memory, offset):
    arviz = load("arviz")
    draws = lfilter([1], [1, -memory], np.random.default_rng(2).standard_normal((4, 2000)))
    draws[0] += offset
    r_hat, ess = r_hat_and_ess(draws)
    assert r_hat == pytest.approx(float(arviz.rhat(draws)), abs=1e-6)
    tail = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
    assert ess == pytest.approx(min(float(arviz.ess(draws)), float(tail)), rel=0.03)


def test_chains_that_never_moved_have_not_converged():
    assert r_hat_and_ess(np.ones((4, 100))) == (np.inf, 0)
