"""The p value of chi2. Every fit needs it, and importing SciPy's takes a third of a small one."""

from itertools import count
from math import exp, inf, lgamma, log, nan

_PRECISION = 1e-15


def p_value(chi2: float, freedom: float) -> float:
    """Q(freedom / 2, chi2 / 2), for any real `freedom` above 0.

    By the series of the incomplete gamma function below its peak, and by Legendre's continued
    fraction above it.
    """
    a, x = freedom / 2, chi2 / 2
    if not 0 < x < inf:
        return {0: 1.0, inf: 0.0}.get(x, nan)
    front = exp(a * log(x) - x - lgamma(a))
    if x < a + 1:
        total = term = 1 / a
        for n in count(1):
            term *= x / (a + n)
            total += term
            if term < _PRECISION * total:
                return 1 - front * total
    # Lentz's method: the fraction is the product of the ratios of successive convergents.
    above, below = inf, x + 1 - a
    fraction = 1 / below
    for n in count(1):
        numerator, denominator = n * (a - n), x + 2 * n + 1 - a
        above, below = denominator + numerator / above, denominator + numerator / below
        fraction *= above / below
        if abs(above / below - 1) < _PRECISION:
            break
    return front * fraction
