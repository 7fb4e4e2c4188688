"""Parameters whose derivatives nearly coincide, as a's and b's do in a + b x far from x = 0.

The normal equations square a Jacobian's condition number, and lose such a fit to rounding. In
coordinates that take from each such derivative what the others explain, they lose nothing.
"""

import numpy as np

from pdfunc.arrays import Array

FLAT = 1e-12
"""A singular value of a Jacobian with unit rows, below which rounding hides it."""
NEARLY_FLAT = 1e-5


def mixing(jacobian: Array, is_free: Array) -> Array:
    """Gram-Schmidt's coefficients[parameter, earlier one] for the rows that need them.

    The result is empty if none does. Parameters that are not free are left as they are.
    """
    coefficients, rows = np.zeros((len(jacobian), len(jacobian))), jacobian.copy()
    norms = np.linalg.norm(jacobian, axis=1)
    earlier: list[int] = []
    for index in np.flatnonzero(is_free & (norms > 0) & np.isfinite(norms)):
        units = np.linalg.norm(rows[earlier], axis=1)
        shares = np.linalg.lstsq(rows[earlier].T / units, rows[index])[0] / units
        rest = rows[index] - shares @ rows[earlier]
        if (left := np.linalg.norm(rest) / norms[index]) < FLAT:
            continue
        if left < NEARLY_FLAT:
            coefficients[index, earlier], rows[index] = shares, rest
        earlier.append(int(index))
    return coefficients if coefficients.any() else coefficients[:0]
