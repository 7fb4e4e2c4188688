"""How dynesty finds each new live point: a compiled walk that tunes its own step and length."""

import math

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.parameters import Parameters
from pdfunc.numerics.sampling.constrained_walk import DRAWS_PER_STEP, walk
from pdfunc.numerics.sampling.density import Density

_ACCEPTANCE = 0.35
_TRAVEL = 3.0  # a new point then remembers the one it came from by about exp(-3)
_MEMORY = 30  # walks over which the tuning averages
_FEWEST_STEPS = 30
_SLOWEST = 0.25


def walk_length(travel_per_step: float, fewest: int, most: int) -> tuple[float, bool]:
    """The steps that leave a start behind, and whether `most` cuts their travel below 1."""
    wanted = _TRAVEL / max(travel_per_step, 1e-12)
    return min(max(wanted, fewest), most), wanted > _TRAVEL * most


class LiveWalk:
    """It moves among parameters, not in dynesty's unit cube, and weighs the prior itself.

    A walk's length is set by the walks before it: stopping on its own progress would bias it.
    """

    def __init__(
        self,
        density: Density,
        parameters: Parameters,
        max_steps: int,
        generator: np.random.Generator,
    ) -> None:
        self.density, self.max_steps, self.generator = density, max_steps, generator
        self.bounds = np.array([parameters.lower, parameters.upper])
        self.scale = 1 / math.sqrt(density.size)
        self.travel_per_step = 0.1 / density.size
        self.walks = self.steps = 0
        self.travelled, self.squared_moves = 0.0, np.zeros(density.size)
        self.unmixed = 0
        """How many walks `max_steps` cut to a travel below 1."""

    def __call__(
        self, live: Array, log_likelihoods: Array, floor: float
    ) -> tuple[Array, float, int]:
        """A new point above `floor`, its log likelihood, and the steps that it took."""
        random = self.generator.random
        while log_likelihoods[start := int(random() * len(live))] <= floor:
            pass  # dynesty has checked that some point lies above the floor
        wanted, is_cut = walk_length(self.travel_per_step, _FEWEST_STEPS, self.max_steps)
        steps = int(wanted)
        self.unmixed += is_cut
        out, uniforms = np.zeros((3, live.shape[1])), random((steps, DRAWS_PER_STEP))
        chi2, accepted, travelled = walk(
            self.density.state, live, start, -2 * floor, self.scale, self.bounds, uniforms, out
        )
        self.density.raise_failure()
        self.walks, self.steps = self.walks + 1, self.steps + steps
        self.travelled += travelled
        self.squared_moves += out[2]
        if self.walks % _MEMORY == 0:
            self._measure_travel(live)
        self.scale *= math.exp(3 * (accepted / steps - _ACCEPTANCE) / _MEMORY)
        return out[0], -chi2 / 2, steps

    def _measure_travel(self, live: Array) -> None:
        """By the slowest parameter: in a curved valley, the steps that succeed hardly move it.

        Between separate modes it need not move at all, so it counts only down to `_SLOWEST`.
        """
        slowest = np.min(self.squared_moves / np.maximum(2 * live.var(axis=0), 1e-300))
        self.travel_per_step = max(slowest, _SLOWEST * self.travelled) / self.steps
        self.steps, self.travelled, self.squared_moves = 0, 0.0, 0 * self.squared_moves
