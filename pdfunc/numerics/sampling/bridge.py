"""The integral of a density that has been sampled, by bridge sampling.

See Meng and Wong, Statistica Sinica 6 (1996) 831. With many draws from a good proposal it is
importance sampling. Where the proposal is thin, the samples take over, so no weight grows large.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.numerics.sampling.mixtures import Mixture
from pdfunc.numerics.sampling.width_errors import Batches

_FITTED, _FIRST_DRAWS, _DRAWS_AT_ONCE = 3000, 4000, 2**14
_MOST_COMPONENTS, _SAMPLES_PER_AXIS = 32, 8
_WORTH_IT, _CLOSE = 0.05, 0.4  # a gain in the mean log density; a spread of the log weights
_FEWEST = 50  # effective terms on either side, below which their error is not known
_MODES_SHARE = 0.1
_ITERATIONS = 100


class Estimate(NamedTuple):
    value: float
    error: float


def log_integral(
    density: Callable[[Array], Array],
    batches: Batches,
    effective: float,
    modes: Mixture,
    aim: float,
    most: int,
    generator: np.random.Generator,
) -> Estimate | None:
    """To an error of `aim`, or with `most` draws. None if no proposal overlaps the density enough.

    `density` gives its logarithm, and its samples are worth `effective` independent ones. `modes`
    is a first guess, which may know of peaks that the samples have missed.
    """
    weights = batches.shares.sum(axis=0).clip(0)
    # Samples that shaped the proposal would flatter it, so half of the batches are held out.
    is_held = batches.shares.argmax(axis=0) % 2 == 1
    shaping = Ensemble.of_samples(batches.samples[~is_held], (), weights[~is_held])
    held, shares = batches.samples[is_held], batches.shares[:, is_held] / weights[is_held].sum()
    heights = density(held)
    if effective < 2 * _FEWEST or not np.isfinite(heights).all():
        return None
    proposal = _proposal(shaping, effective / 2, modes, held, shares, heights, generator)
    at_samples, at_draws = heights - proposal.log_density(held), np.zeros(0)
    wanted = min(_FIRST_DRAWS, most)
    while True:
        parts = [at_draws]
        for start in range(len(at_draws), wanted, _DRAWS_AT_ONCE):
            draws = proposal.draw(min(_DRAWS_AT_ONCE, wanted - start), generator)
            parts.append(density(draws) - proposal.log_density(draws))
        at_draws = np.concatenate(parts)
        found = _bridge(at_samples, shares, effective / 2, at_draws)
        found = found and _unless_missed(found, at_draws)
        if wanted >= most or (found and found.error <= aim):
            return found
        growth = min(1.2 * (found.error / aim) ** 2, most) if found else 4
        wanted = min(int(wanted * growth), most)


def _proposal(
    shaping: Ensemble,
    effective: float,
    modes: Mixture,
    held: Array,
    shares: Array,
    heights: Array,
    generator: np.random.Generator,
) -> Mixture:
    """Components are split for as long as that describes the held-out samples better."""
    points, weights = shaping.thinned(_FITTED).parameters, shares.sum(axis=0)
    most = min(_MOST_COMPONENTS, min(effective, len(points)) / _SAMPLES_PER_AXIS / modes.size)

    def misfit(mixture: Mixture) -> tuple[float, float]:
        logs = heights - mixture.log_density(held)
        return weights @ logs, weights @ np.square(logs - weights @ logs)

    mixture = modes.fitted(points)
    loss, variance = misfit(mixture)
    while variance > _CLOSE**2 and 2 * len(mixture.shares) <= most:
        finer = mixture.split(generator).fitted(points)
        (loss, variance), before = misfit(finer), loss
        mixture = finer if loss < before else mixture
        if loss > before - _WORTH_IT:
            break
    if len(modes.shares) == 1:
        return mixture
    return Mixture.joined([(1 - _MODES_SHARE, mixture), (_MODES_SHARE, modes)])


def _unless_missed(bridged: Estimate, at_draws: Array) -> Estimate:
    """The bridge is low if the samples lack a mode. Plain importance sampling then shows more."""
    weights = np.exp(at_draws - at_draws.max())
    error = float(weights.std() / weights.mean() / np.sqrt(len(weights)))
    value = float(at_draws.max() + np.log(weights.mean()))
    return Estimate(value, error) if value > bridged.value + 2 * error else bridged


def _bridge(at_samples: Array, shares: Array, effective: float, at_draws: Array) -> Estimate | None:
    """From ln(density / proposal) at both. It iterates Meng and Wong's optimal bridge."""
    weights, odds = shares.sum(axis=0), np.log(effective / len(at_draws))
    value = float(weights @ at_samples)
    for _ in range(_ITERATIONS):
        of_draws, of_samples = expit(at_draws - value + odds), expit(value - odds - at_samples)
        above, below = of_draws.mean(), weights @ of_samples
        if not (above > 0 and below > 0):
            return None
        value += (step := float(np.log(above / below) - odds))
        if abs(step) < 1e-5:
            break
    variances = (
        of_draws.var() / len(at_draws) / above**2,
        len(shares) * np.var(shares @ (of_samples - below), ddof=1) / below**2,
    )
    if abs(step) > 1e-3 or max(variances) > 1 / _FEWEST:
        return None
    return Estimate(value, float(np.sqrt(sum(variances))))
