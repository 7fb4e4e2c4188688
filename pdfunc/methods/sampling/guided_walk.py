"""Nested sampling that starts from a guide q, with p / q in the likelihood's place.

Their product is still the posterior p, so the samples and Z are the same (Chen et al., Stat.
Comput. 29 (2019) 835). The run has few units of ln X to go, and spends them where q is too thin.
"""

import math

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.sampling.live_walk import walk_length
from pdfunc.numerics.sampling.density import Density
from pdfunc.numerics.sampling.mixtures import Mixture

_FEWEST_STEPS, _ACCEPTANCE = 10, 0.25
_LIVE_PER_WALKER = 12  # the floor passes a twenty-fourth of a batch before it is used


class GuidedWalk:
    """Walks many points at once, in free coordinates. Each batch's length is set by the last."""

    def __init__(
        self,
        density: Density,
        guide: Mixture,
        log_scale: float,
        max_steps: int,
        generator: np.random.Generator,
    ) -> None:
        self.density, self.guide, self.log_scale = density, guide, log_scale
        self.max_steps, self.generator = max_steps, generator
        self.travel_per_step = self.length = 1.0
        self.waiting: list[tuple[Array, float, int]] = []
        self.unmixed = 0
        """How many walks `max_steps` cut to a travel below 1."""

    def log_ratio(self, points: Array) -> Array:
        return self.density(points) + self.log_scale - self.guide.log_density(points)

    def __call__(self, live: Array, log_ratios: Array, floor: float) -> tuple[Array, float, int]:
        """A new point above `floor`, its log ratio, and the steps that it took."""
        while True:
            self.waiting = self.waiting or self._batch(live, log_ratios, floor)
            if (found := self.waiting.pop())[1] > floor:
                return found

    def _batch(
        self, live: Array, log_ratios: Array, floor: float
    ) -> list[tuple[Array, float, int]]:
        count = -(-len(live) // _LIVE_PER_WALKER)
        starts = self.generator.choice(np.flatnonzero(log_ratios > floor), count)
        points, logs = live[starts], log_ratios[starts]
        wanted, is_cut = walk_length(self.travel_per_step, _FEWEST_STEPS, self.max_steps)
        steps = math.ceil(wanted)
        self.unmixed += count * is_cut
        travelled, accepted, squared_moves = 0.0, 0, np.zeros(self.guide.size)
        for _ in range(steps):
            lengths = (self.length * np.exp(self.generator.standard_normal(count))).clip(max=1)
            trials = self.guide.moved(points, lengths, self.generator)
            is_taken = (new := self.log_ratio(trials)) > floor
            squared_moves += is_taken @ np.square(trials - points)
            points[is_taken], logs[is_taken] = trials[is_taken], new[is_taken]
            travelled, accepted = travelled + lengths @ is_taken, accepted + is_taken.sum()
        self.length = min(self.length * math.exp(accepted / steps / count - _ACCEPTANCE), 1)
        # Once the live points are far narrower than the guide, a short step crosses them.
        travelled = max(travelled, np.min(squared_moves / (2 * live.var(axis=0) + 1e-300)))
        self.travel_per_step = max(travelled / steps / count, self.travel_per_step / 2)
        return [(point, log, steps) for point, log in zip(points, logs.tolist(), strict=True)]
