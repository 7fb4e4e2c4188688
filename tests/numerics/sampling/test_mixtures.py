import numpy as np
import pytest
from scipy import stats

from pdfunc.numerics.sampling.mixtures import Mixture


@pytest.mark.parametrize("length", [0.3, 1])
def test_steps_keep_a_mixture_of_student_distributions(length):
    roots = np.array([[[1, 0], [0.5, 0.3]], [[0.2, 0], [-1, 2]]])
    mixture = Mixture(np.array([0.3, 0.7]), np.array([[0.0, 0], [1, 2]]), roots)
    generator = np.random.default_rng(1)
    points = start = mixture.draw(20_000, generator)
    for _ in range(20):
        points = mixture.moved(points, np.full(len(points), length), generator)
    assert abs(np.corrcoef(points[:, 1], start[:, 1])[0, 1]) < 0.3
    for axis, values in enumerate(points.T):
        marginals = stats.t(mixture.freedom, mixture.centres[:, axis], np.hypot(*roots[:, axis].T))
        assert (
            stats.kstest(marginals.cdf(values[:, None]) @ mixture.shares, "uniform").pvalue > 1e-3
        )
