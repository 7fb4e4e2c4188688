"""A quick sample of a small posterior, by adaptive importance sampling.

The proposal is a mixture of normal kernels, each shaped by the Jacobian at its centre, so it
follows curved valleys, plateaus and separate modes. Each round moves the centres toward the
posterior, and all rounds are weighed together (Cornuet et al., Scand. J. Stat. 39 (2012) 798).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.minima import Minima
from pdfunc.inference.objective import Objective
from pdfunc.model.parameters import Parameters

_KERNELS, _DRAWS, _PRIOR_DRAWS, _ROUNDS = 64, 1920, 128, 6
_ENOUGH, _FEWEST = 1500, 400  # effective samples: to stop, and to be trusted
_MOST_PARAMETERS, _MOST_SECONDS = 8, 1.0
_KERNEL_WIDTH = 0.8  # in standard deviations
_LARGEST_BEND = 0.7  # of the whitened residuals, over a kernel's width
_HELD_VALUES = 8


def sample_posterior(
    objective: Objective, minima: Minima, limits: Array, generator: np.random.Generator
) -> Ensemble | None:
    """None if a prior is improper, the problem is large, or the weights stay too uneven."""
    parameters = objective.parameters
    seconds = _ROUNDS * _DRAWS * objective.evaluation_seconds / len(parameters)
    if len(parameters) > _MOST_PARAMETERS or seconds > _MOST_SECONDS:
        return None
    if not parameters.is_proper.all():
        return None
    centres = _first_centres(objective, minima, generator)
    proposals: list[_Kernels] = []
    points, log_target, density = np.zeros((0, len(parameters))), np.zeros(0), np.zeros(0)
    for finished in range(_ROUNDS):
        proposals.append(kernels := _Kernels.at(objective, centres, limits))
        new = np.vstack([kernels.draw(generator), _prior_draws(parameters, generator)])
        new = new[((parameters.lower < new) & (new < parameters.upper)).all(axis=1)]
        own = sum(each.density(new) for each in proposals)
        density = np.r_[density + kernels.density(points), own]
        points, log_target = np.vstack([points, new]), np.r_[log_target, -objective.chi2(new) / 2]
        if not np.isfinite(log_target).any():
            return None
        from_prior = len(proposals) * _PRIOR_DRAWS * _prior_density(parameters, points)
        logs = log_target - np.log(_DRAWS * density + from_prior + 1e-300)
        weights = np.exp(logs - logs.max())
        effective = weights.sum() ** 2 / (weights @ weights)
        if finished and (effective > _ENOUGH or (finished > 2 and effective < _FEWEST / 10)):
            break
        # Flatter weights put kernels in the tails too.
        centres = Ensemble.of_samples(points, (), weights**0.7).thinned(_KERNELS).parameters
    if effective < _FEWEST:
        return None
    return Ensemble.of_samples(points, parameters.names, weights, summary={"ess": effective})


def _first_centres(objective: Objective, minima: Minima, generator: np.random.Generator) -> Array:
    """The minima, fits to noisy data, and fits with one parameter held all over its prior."""
    parameters, known = objective.parameters, minima.parameters[np.isfinite(minima.chi2)]
    near = known[minima.chi2[: len(known)] < minima.chi2[0] + 30]
    noise = 1.3 * generator.standard_normal((_KERNELS // 2, objective.program.size))
    roughly: dict[str, Any] = {"tolerance": 1e-2, "max_evaluations": 40}
    starts = np.resize(near, (len(noise), len(parameters)))
    found = [known, objective.minimise(starts, noise, **roughly).parameters]
    for index, values in enumerate(_prior_draws(parameters, generator)[:_HELD_VALUES].T):
        starts = np.resize(near, (_HELD_VALUES, len(parameters)))
        starts[:, index] = values
        fits = objective.minimise(starts, held=index, **roughly)
        found.append(fits.parameters[fits.chi2 < minima.chi2[0] + 40])
    return np.vstack(found)


def _prior_draws(parameters: Parameters, generator: np.random.Generator) -> Array:
    """A normal prior's draws may leave the range. Flat ones are spread evenly from the first."""
    shape = _PRIOR_DRAWS, len(parameters)
    even = (generator.random(shape[1]) + np.arange(shape[0])[:, None] * (np.sqrt(5) - 1) / 2) % 1
    even[_HELD_VALUES:] = generator.permuted(even[_HELD_VALUES:], axis=0)
    normal = parameters.prior_mean + parameters.prior_std * generator.standard_normal(shape)
    with np.errstate(invalid="ignore"):
        flat = parameters.lower + (parameters.upper - parameters.lower) * even
    return np.where(parameters.has_prior, normal, flat)


def _prior_density(parameters: Parameters, points: Array) -> Array:
    normal, flat = parameters.has_prior, ~parameters.has_prior
    pulls = (points[:, normal] - parameters.prior_mean[normal]) / parameters.prior_std[normal]
    volume = np.prod(np.sqrt(2 * np.pi) * parameters.prior_std[normal])
    volume *= np.prod((parameters.upper - parameters.lower)[flat])
    return np.exp(-np.square(pulls).sum(axis=1) / 2) / volume


@dataclass(frozen=True)
class _Kernels:
    centres: Array
    axes: Array
    """[kernel, axis, parameter]"""
    to_round: Array
    """To coordinates in which the kernels lie about as wide as long, which keeps digits."""
    exponents: Array
    """[monomial, kernel]: the log density as a quadratic in those coordinates."""

    @classmethod
    def at(cls, objective: Objective, centres: Array, limits: Array) -> Self:
        axes, size = _KERNEL_WIDTH * _local_axes(objective, centres, limits), centres.shape[1]
        spread = np.vstack([centres - centres[0], axes.reshape(-1, size)])
        to_round = np.linalg.inv(np.linalg.qr(spread, mode="r"))
        inverse = np.linalg.inv(axes @ to_round)
        offsets = -((centres - centres[0]) @ to_round)[:, None] @ inverse
        affine = np.concatenate([inverse, offsets], axis=1)
        exponents = -(affine @ affine.mT).reshape(len(centres), -1) / 2
        exponents[:, -1] -= np.linalg.slogdet(np.sqrt(2 * np.pi) * axes)[1]
        return cls(centres, axes, to_round, exponents.T)

    def draw(self, generator: np.random.Generator) -> Array:
        chosen = np.arange(_DRAWS) % len(self.centres)
        noise = generator.standard_normal((_DRAWS, self.centres.shape[1]))
        return self.centres[chosen] + np.vecmat(noise, self.axes[chosen])

    def density(self, points: Array) -> Array:
        y = np.column_stack([(points - self.centres[0]) @ self.to_round, np.ones(len(points))])
        monomials = (y[:, :, None] * y[:, None]).reshape(len(y), len(self.exponents))
        logs = np.maximum(monomials @ self.exponents, -700)
        return np.exp(logs, out=logs).mean(axis=1)


def _local_axes(objective: Objective, centres: Array, limits: Array) -> Array:
    """Laplace's approximation at each centre, with an axis shortened where the model bends."""
    parameters, size = objective.parameters, centres.shape[1]
    jacobians = np.nan_to_num(objective.jacobians(centres), posinf=0, neginf=0)
    units = np.where(parameters.has_prior, parameters.prior_std, 1 / np.maximum(limits, 1e-300))
    rows = np.concatenate(
        [jacobians.mT, np.broadcast_to(np.diag(limits), (len(centres), size, size))], 1
    )
    _, stiffness, directions = np.linalg.svd(rows * units, full_matrices=False)
    axes = directions * units / stiffness[:, :, None]
    at_centres = objective.residuals(centres)[:, None]
    for _ in range(3):
        moves = np.concatenate([axes, -axes], axis=1)
        ends = np.clip(centres[:, None] + moves, parameters.lower, parameters.upper)
        found = objective.residuals(ends.reshape(-1, size)).reshape(len(centres), 2 * size, -1)
        with np.errstate(all="ignore"):
            bends = np.linalg.norm(
                found - at_centres - (ends - centres[:, None]) @ jacobians, axis=2
            )
            bends = np.nan_to_num(bends, nan=0).reshape(-1, 2, size).max(axis=1)
            shrink = np.clip(np.sqrt(_LARGEST_BEND / bends), 0.2, 1)
        axes *= shrink[:, :, None]
        if shrink.min() > 0.2:
            break
    return axes
