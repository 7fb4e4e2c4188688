"""Running emcee's moves on the compiled density, all walkers in one call."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar, Literal

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.sampling.base import Chains, MarkovSampler, Stage
from pdfunc.methods.sampling.guide import Guide, has_gradient, is_worthwhile
from pdfunc.numerics.sampling.density import Density
from pdfunc.numerics.sampling.mixtures import Mixture
from pdfunc.options import Count

_MOST_KEPT = 4000  # draws of one walker, which bounds the memory: longer chains are thinned
_LONG_ROUND = 250_000  # evaluations, which is what training a guide takes
_LENGTHS = np.geomspace(0.03, 8, 32).clip(max=1)  # of guided steps: two in five are jumps


class WalkerSampler(MarkovSampler):
    tune: Count
    guided: Literal["auto"] | bool = "auto"
    """Whether to step in the local shape of the posterior, as a learnt mixture describes it."""

    effort: ClassVar[frozenset[str]] = MarkovSampler.effort | {"guided"}

    @property
    def has_set_step(self) -> bool:
        """Whether the user has asked for one kind of step, which `auto` then leaves alone."""
        raise NotImplementedError

    def beside(self, guided_move: Any, size: int) -> list[tuple[Any, float]]:
        """The moves of a guided run, with their probabilities."""
        return [(guided_move, 1.0)]

    def runner(
        self, experiment: Experiment, generator: np.random.Generator
    ) -> Callable[[Stage], Chains]:
        may_switch = self.guided == "auto" and not self.has_set_step and has_gradient(experiment)
        trained = cache(partial(Guide.trained, experiment, generator))

        def run(stage: Stage) -> Chains:
            is_long = bool(stage.earlier) and stage.draws * len(stage.starts) > _LONG_ROUND
            if not (self.guided is True or (may_switch and is_long and is_worthwhile(experiment))):
                return self.advance(stage)
            guide = trained()
            starts = generator.choice(guide.seen, len(stage.starts))
            moves = self.beside(_guided_move(guide.blurred(), generator), guide.density.size)
            chains = tuned_walk(
                stage._replace(density=guide.density, starts=starts), moves, self.tune
            )
            guide.show(chains.points)
            points = stage.density.points_of(guide.density, chains.points)
            return replace(chains, points=points, summary=chains.summary | {"guided": True})

        return run


def _guided_move(mixture: Mixture, generator: np.random.Generator) -> Any:
    from emcee.moves import MHMove

    def propose(points: Array, _: Any) -> tuple[Array, Array]:
        trials = mixture.moved(points, generator.choice(_LENGTHS, len(points)), generator)
        return trials, mixture.log_density(points) - mixture.log_density(trials)

    return MHMove(propose)


def tuned_walk(stage: Stage, moves: Any, tune: int) -> Chains:
    density, starts, draws, _, generator = stage
    tuned = move_walkers(density, starts, moves, tune, generator)[0][:, -1]
    points, acceptance = move_walkers(density, tuned, moves, draws, generator)
    return Chains(points, {"acceptance": acceptance})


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
