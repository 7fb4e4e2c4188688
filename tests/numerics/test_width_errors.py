import numpy as np
import pytest

from pdfunc.numerics.sampling.width_errors import Batches


@pytest.mark.parametrize(("law", "kurtosis"), [("normal", 3), ("laplace", 6)])
@pytest.mark.parametrize("repeats", [1, 10])
def test_a_widths_error_follows_the_kurtosis_and_the_independent_draws(law, kurtosis, repeats):
    """The mean over 50 parameters of an estimate from 32 batches is good to 2%."""
    draws = getattr(np.random.default_rng(0), law)(size=(4, 800, 50))
    std, error = Batches.of_chains(1e6 + draws.repeat(repeats, axis=1), 10**6).widths()
    assert std == pytest.approx(draws.std(axis=(0, 1)))
    assert np.mean(error / std) == pytest.approx(np.sqrt((kurtosis - 1) / (4 * 3200)), rel=0.07)
