"""Chains for a posterior that no one metric suits: curved valleys, funnels and separate modes."""

from dataclasses import replace

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.likeness import laplace_roots, refitted
from pdfunc.inference.posterior import Mode, density_of, main_coordinates, mixture_of, modes_mixture
from pdfunc.methods.sampling.base import Chains, Stage
from pdfunc.numerics.sampling.local_moves import Walk, walk
from pdfunc.numerics.sampling.mixtures import Mixture

_WALKERS, _COMPONENTS = 32, 48
_SCOUT_NOISE = 1.3
_WARM_UP = ((0, 10), (6, 12), (10, 20), (10, 40))  # the jumps and the draws of each walker
_JUMPS = 10
_MODES_SHARE, _EVEN_SHARE = 0.02, 0.15
_FITTED = 6000


class LocalChains:
    """Learns a mixture from walkers that start all over the posterior, and then from each round."""

    def __init__(self, experiment: Experiment, generator: np.random.Generator) -> None:
        self.objective, self.generator = experiment.objective.compressed, generator
        coordinates = main_coordinates(self.objective, experiment.minima)
        self.density = density_of(self.objective, coordinates)
        self.modes = modes_mixture(self.objective, experiment.minima, coordinates)
        self.ends = self._scouts()
        roots = laplace_roots(self.objective, self.density, self.ends)
        self.fitted = Mixture(np.full(_WALKERS, 1 / _WALKERS), self.ends, roots)
        self.seen = self.ends[:0]
        self.kept: list[list[Walk]] = []

    def __call__(self, stage: Stage) -> Chains:
        """A later round goes on from the one before: any mixture leaves the posterior as it is."""
        if not self.kept:
            for jumps, draws in _WARM_UP:
                self._walk(draws, jumps)
            self.ends = np.resize(self.generator.permutation(self.ends), stage.starts.shape)
        done = sum(len(walks[0].points) for walks in self.kept)
        self.kept.append(self._walk(stage.draws - done, _JUMPS))
        points = np.hstack([[each.points for each in walks] for walks in self.kept])
        divergences, jumps, leaps = np.sum([w[1:] for each in self.kept for w in each], axis=0)
        samples = self.density.parameters(points).reshape(-1, self.density.size)
        summary = {
            "sampler": "local",
            "divergences": int(divergences),
            "acceptance": jumps / len(samples) / _JUMPS,
            "leapfrog_steps": leaps / len(samples),
        }
        points = stage.density.coordinates.points(samples).reshape(points.shape)
        return Chains(points, summary, can_go_on=True)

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

    def _walk(self, draws: int, jumps: int) -> list[Walk]:
        mixture, generator = self._learnt(), self.generator
        walks = [walk(self.density, mixture, each, draws, jumps, generator) for each in self.ends]
        points = np.array([each.points for each in walks])
        self.ends = points[:, -1]
        # Older draws fade, but keep the tails known.
        self.seen = np.vstack([self.seen[::2], *points])
        return walks

    def _learnt(self) -> Mixture:
        """Light components get more offers than their due, so that no chain sticks in a tail."""
        if len(self.seen):
            points = self.seen[:: -(-len(self.seen) // _FITTED)]
            self.fitted = refitted(self._replenished(points), points, self.objective, self.density)
        shares = self.fitted.shares
        even = replace(self.fitted, shares=(1 - _EVEN_SHARE) * shares + _EVEN_SHARE / len(shares))
        return Mixture.joined([(1 - _MODES_SHARE, even), (_MODES_SHARE, self.modes)])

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
