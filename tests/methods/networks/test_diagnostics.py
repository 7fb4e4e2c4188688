import re

import numpy as np
import pytest

from pdfunc.methods.networks.diagnostics import notes


def test_a_std_that_one_replica_sets_is_noted_but_not_the_tail_of_a_dying_curve():
    x, noise = np.linspace(0, 0.99, 100), np.random.default_rng(0).standard_normal((100, 2))
    values = (1 + 0.1 * noise[:, :1]) * (1 - x) ** (3 + 0.5 * noise[:, 1:])
    assert notes({"q": (x, values)}) == []
    values[0, 30] += 5  # which makes the std 0.5, where the others have about 0.07
    (note,) = notes({"q": (x, values)})
    ratio = re.search(r"std of q: at 0.3 it is (\S+) times", note)[1]
    assert float(ratio) == pytest.approx(0.5 / 0.07, rel=0.3)  # an interval of 100 errs by 10%
