"""A mixture that is learnt to resemble a posterior with curved valleys, funnels or several modes.

Samplers move by its shape. It sets only their efficiency, and never the distribution they sample.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.likeness import laplace_roots, refitted
from pdfunc.inference.posterior import Mode, density_of, main_coordinates, mixture_of, modes_mixture
from pdfunc.numerics.sampling.local_moves import Walk, walk
from pdfunc.numerics.sampling.mixtures import Mixture

MOST_PARAMETERS = 48  # with more, a mixture is seldom near enough for jumps
_COSTLY = 5e-6  # seconds for a gradient
_WALKERS, _COMPONENTS = 32, 48
_SCOUT_NOISE = 1.3
_WARM_UP = ((0, 10), (6, 12), (10, 20), (10, 40))  # the jumps and the draws of each walker
_TRAINING = ((10, 80),) * 4
_MODES_SHARE, _EVEN_SHARE = 0.02, 0.15
_FITTED = 6000
_BLUR = 0.15


def is_worthwhile(experiment: Experiment) -> bool:
    """Whether chains without a guide would be slow: on a costly posterior that is not Gaussian."""
    objective = experiment.objective
    is_costly = objective.evaluation_seconds > _COSTLY
    is_small = len(objective.parameters) <= MOST_PARAMETERS
    return is_costly and is_small and not experiment.survey.is_gaussian


def has_gradient(experiment: Experiment) -> bool:
    """An exact one. Training on a black box's differences would cost more than a guide saves."""
    return not experiment.objective.program.black_boxes


class Guide:
    """Learns from walkers that start all over the posterior, and then from a sampler's draws."""

    def __init__(self, experiment: Experiment, generator: np.random.Generator) -> None:
        self.objective, self.generator = experiment.objective.compressed, generator
        coordinates = main_coordinates(self.objective, experiment.minima)
        self.density = density_of(self.objective, coordinates)
        self.modes = modes_mixture(self.objective, experiment.minima, coordinates)
        self.ends = self._scouts()
        """Where its walkers stand."""
        roots = laplace_roots(self.objective, self.density, self.ends)
        self.fitted = Mixture(np.full(_WALKERS, 1 / _WALKERS), self.ends, roots)
        self.seen = self.ends[:0]
        for jumps, draws in _WARM_UP:
            self.walk(draws, jumps)

    @classmethod
    def trained(cls, experiment: Experiment, generator: np.random.Generator) -> Self:
        """For moves without gradients, which stick wherever the mixture is too thin."""
        guide = cls(experiment, generator)
        for jumps, draws in _TRAINING:
            guide.walk(draws, jumps)
        return guide

    def walk(self, draws: int, jumps: int) -> list[Walk]:
        mixture, generator = self.learnt(), self.generator
        walks = [walk(self.density, mixture, each, draws, jumps, generator) for each in self.ends]
        self.show(np.array([each.points for each in walks]))
        return walks

    def show(self, points: Array) -> None:
        """points[walker, draw, coordinate]. Older draws fade, but keep the tails known."""
        self.ends, self.seen = points[:, -1], np.vstack([self.seen[::2], *points])

    def learnt(self) -> Mixture:
        """Light components get more offers than their due, so that no chain sticks in a tail."""
        if len(self.seen):
            points = self.seen[:: -(-len(self.seen) // _FITTED)]
            self.fitted = refitted(self._replenished(points), points, self.objective, self.density)
        shares = self.fitted.shares
        even = replace(self.fitted, shares=(1 - _EVEN_SHARE) * shares + _EVEN_SHARE / len(shares))
        return Mixture.joined([(1 - _MODES_SHARE, even), (_MODES_SHARE, self.modes)])

    def blurred(self) -> Mixture:
        """With fuller tails: half of it is widened by a share of the posterior's covariance."""
        sharp, spread = self.learnt(), np.atleast_2d(np.cov(self.seen.T))
        roots = laplace_roots(self.objective, self.density, sharp.centres)
        roots = np.linalg.cholesky(roots @ roots.mT + _BLUR * spread)
        return Mixture.joined([(0.5, sharp), (0.5, replace(sharp, roots=roots))])

    def _scouts(self) -> Array:
        """The minima, and fits to noisy data from each, which spread along the valleys."""
        objective, density, parameters = self.objective, self.density, self.objective.parameters
        count = _WALKERS - len(self.modes.shares)
        noise = _SCOUT_NOISE * self.generator.standard_normal((count, objective.measurements))
        starts = np.resize(density.parameters(self.modes.centres), (count, density.size))
        fits = objective.minimise(starts, noise, tolerance=1e-2, max_evaluations=40).parameters
        modes = [Mode.at(objective, point, parameters.upper - parameters.lower) for point in fits]
        found = mixture_of(modes, np.ones(count), parameters, density.coordinates)
        points = np.vstack([self.modes.centres, found.centres])
        return np.resize(points[np.isfinite(density(points))], points.shape)

    def _replenished(self, points: Array) -> Mixture:
        """With new components where the posterior most exceeds the mixture: chains linger there."""
        mixture = self.fitted
        if (wanted := min(_COMPONENTS - len(mixture.shares), len(points) // 50)) <= 0:
            return mixture
        order = np.argsort(mixture.log_density(points) - self.density(points))
        centres = points[order[np.geomspace(1, len(points) / 2, wanted).astype(int)]]
        roots = laplace_roots(self.objective, self.density, centres)
        new = Mixture(np.full(wanted, 1 / wanted), centres, roots)
        return Mixture.joined([(len(mixture.shares), mixture), (wanted, new)])
