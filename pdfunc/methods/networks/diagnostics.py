"""Whether trained networks have learnt the data."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.methods.networks.scales import Curves
from pdfunc.methods.networks.training import Training

_STILL_FALLING = 0.1
_UNTRAINED_LOSS = 10
_MOST_UNTRAINED = 0.1
_HEAVY_TAILS, _ENOUGH_FOR_TAILS = 2, 20  # std over half the interval; replicas
_MORE_TRAINING = "raise epochs, or change learning_rate or layers"
_NO_VALIDATION = "set partition_fraction to 1"


def untrained_share(arrays: dict[str, Array]) -> float:
    """Of the replicas, those whose kept epoch is far from their own training points."""
    return float(np.mean(arrays["training_loss"] > _UNTRAINED_LOSS))


def flags(training: Training, arrays: dict[str, Array], fitted: Array) -> list[str]:
    """For predictions fitted[member, point]. Only the first fault is named: it causes the rest.

    A high validation loss alone is poor generalisation: a result, and no fault.
    """
    experiment, points = training.experiment, fitted.shape[1]
    # Real data, with an imperfect theory, may stay above 1 for any form.
    good = np.clip(experiment.minima.chi2[0] / len(experiment.problem.data), 1, 2)
    with_noise = good + (training.noise and experiment.problem.noisy_replicas)
    reached = np.median(arrays["lowest_training_loss"])
    if reached > _largest_loss(with_noise, arrays["is_training"][0].sum()):
        return [
            f"the networks are undertrained, or the data inconsistent: the median training chi2 "
            f"per point is {reached:.3g}, where a good fit has {with_noise:.2g}; {_MORE_TRAINING}"
        ]
    is_split = training.partition_fraction < 1
    if is_split and training.early_stopping:
        early, last = arrays["early_validation_loss"], arrays["validation_loss"]
        if (fall := np.median((early - last) / np.maximum(last, 1))) > _STILL_FALLING:
            return [
                f"the networks are undertrained: the validation loss still fell by {fall:.0%} "
                f"in the last quarter of the epochs; {_MORE_TRAINING}"
            ]
    cure = _NO_VALIDATION if is_split else _MORE_TRAINING
    if (share := untrained_share(arrays)) > _MOST_UNTRAINED:
        return [
            f"{share:.0%} of the networks were kept untrained, with a training chi2 per point "
            f"above {_UNTRAINED_LOSS}; {cure}"
        ]
    (chi2,) = training.chi2(fitted.mean(axis=0, keepdims=True))
    # The mean of few replicas keeps some of their noise.
    if chi2 / points > _largest_loss(good + (with_noise - good) / len(fitted), points):
        return [
            f"the networks' mean does not describe the data: chi2 is {chi2:.0f} for {points} "
            f"points; {cure}"
        ]
    return []


def notes(curves: Curves) -> list[str]:
    """Where a few replicas set the std. Where a curve dies away, its median width is the scale."""
    found = []
    for name, (x, values) in curves.items():
        ensemble = Ensemble.of_samples(values, ())
        lower, _, upper = ensemble.interval(values)
        half = np.maximum(upper - lower, np.median(upper - lower)) / 2
        ratios = ensemble.band(values).std / (half + 1e-300)
        if len(values) >= _ENOUGH_FOR_TAILS and ratios.max() > _HEAVY_TAILS:
            found.append(
                f"a few replicas set the std of {name}: at {x[ratios.argmax()]:.2g} it is "
                f"{ratios.max():.2g} times the central interval's half width, and it changes with "
                "the seed; quote the interval"
            )
    return found


def _largest_loss(expected: float, points: int) -> float:
    """A quarter more chi2 per point than expected, and the data's own fluctuation."""
    return 1.25 * expected + 3 * np.sqrt(2 / points)
