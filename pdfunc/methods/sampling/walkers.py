"""Running emcee's moves on the compiled density, all walkers in one call."""

from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.sampling.density import Density

_MOST_KEPT = 4000  # draws of one walker: longer chains are thinned


def move_walkers(
    density: Density, starts: Array, moves: Any, draws: int, generator: np.random.Generator
) -> tuple[Array, float]:
    """points[walker, draw, coordinate], and the share of steps accepted.

    `moves` are pairs of an emcee move and its probability. They are called directly, because
    EnsembleSampler's own bookkeeping costs more than the steps do.
    """
    from emcee import State
    from emcee.model import Model

    random = np.random.RandomState(generator.integers(2**32))
    model = Model(None, lambda points: (density(points), None), map, random)
    state = State(starts.copy(), log_prob=density(starts))
    stride = -(-draws // _MOST_KEPT)
    choices = generator.choice(len(moves), (draws // stride, stride), p=[p for _, p in moves])
    points = np.empty((len(starts), len(choices), density.size))
    accepted = np.zeros(len(starts))
    with np.errstate(invalid="ignore"):
        for kept, steps in enumerate(choices.tolist()):
            for choice in steps:
                state, moved = moves[choice][0].propose(model, state)
                accepted += moved
            points[:, kept] = state.coords
    return points, accepted.mean() / choices.size
