"""Pseudodata and training splits (Sec. II.5), the same for every method that uses them."""

from collections.abc import Callable

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment

BLOCK = 500
"""Replicas drawn from one random stream. Replica r is the same whatever their number."""


def blocks(replicas: int) -> list[int]:
    """The size of each block."""
    return [min(BLOCK, replicas - start) for start in range(0, replicas, BLOCK)]


def for_replicas(replicas: range, draw: Callable[[int, int], Array]) -> Array:
    """The rows of these replicas, where `draw(block, count)` gives a block's first rows."""
    first, skipped = divmod(replicas.start, BLOCK)
    drawn = [draw(*each) for each in enumerate(blocks(replicas.stop)[first:], first)]
    return np.concatenate(drawn)[skipped:]


def replica_noise(experiment: Experiment, block: int, count: int) -> Array:
    """Unit normal noise[replica, measurement], to add to whitened data.

    In the data's units it is `covariance.colour(noise)`. Negative pseudodata are kept:
    redrawing them would shift the mean.
    """
    shape = (count, experiment.objective.measurements)
    if not experiment.problem.noisy_replicas:
        return np.zeros(shape)
    return experiment.streams.generator("replica noise", block).standard_normal(shape)


def training_points(fraction: float, points: int) -> int:
    """How many points train. A fraction of 1 means no validation."""
    count = round(fraction * points)
    if fraction < 1 and not 0 < count < points:
        side = "train" if count == 0 else "validate"
        raise InputError(
            f"a fraction of {fraction:g} of {points} points leaves none to {side} on",
            ("partition_fraction",),
        )
    return count


def training_masks(experiment: Experiment, block: int, count: int, fraction: float) -> Array:
    """mask[replica, row]: a new split of the whitened data for each. Constraints always train."""
    objective = experiment.objective
    keys = experiment.streams.generator("replica splits", block).random((count, objective.points))
    last = training_points(fraction, objective.points) - 1
    masks = np.ones((count, objective.program.size), bool)
    masks[:, : objective.points] = keys <= np.partition(keys, last, axis=1)[:, [last]]
    return masks
