import numpy as np
import pytest
from scipy import stats

from pdfunc.numerics.chi2_distribution import p_value


@pytest.mark.parametrize("freedom", [1e-4, 0.5, 1, 2, 7.3, 135, 1e4, 1e6])
def test_p_values_match_scipy(freedom):
    typical = stats.chi2.isf([1e-100, 1e-8, 0.01, 0.4, 0.5, 0.99], freedom)
    chi2 = [0, 1e-20, freedom + 2, 1e300, np.inf, np.nan, *typical[typical > 1e-300].tolist()]
    ours = [p_value(each, freedom) for each in chi2]
    np.testing.assert_allclose(ours, stats.chi2.sf(chi2, freedom), rtol=1e-7)
