"""Principal components of a correlation matrix, so that small quantities count like large ones."""

import numpy as np

from pdfunc.arrays import Array

_FIXED = 1e-4  # a relative width below this may be the rounding of a file


def normalised(deviations: Array, centre: Array) -> tuple[Array, Array]:
    """Which columns of deviations[row, quantity] vary, and the width of each of those."""
    widths = np.linalg.norm(deviations, axis=0)
    varies = widths > _FIXED * np.abs(centre) + 1e-12 * widths.max(initial=0)
    return varies, widths[varies]


def principal_components(deviations: Array, centre: Array) -> tuple[Array, Array]:
    """rotation[row, component], and the components of the quantities that vary, at unit width.

    The largest comes first. Signs are fixed, so that every machine finds the same.
    """
    varies, widths = normalised(deviations, centre)
    rotation, sizes, axes = np.linalg.svd(deviations[:, varies] / widths, full_matrices=False)
    signs = np.sign(np.cos(np.arange(len(rotation))) @ rotation)
    return rotation * signs, (signs * sizes)[:, None] * axes


def variance_left(components: Array) -> Array:
    """For 0, 1, ... components kept: the largest share of a quantity's variance that is lost."""
    tails = np.square(components)[::-1].cumsum(axis=0)[::-1]
    return np.r_[tails.max(axis=1, initial=0), 0]
