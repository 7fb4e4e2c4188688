"""The random walk of Metropolis and Hastings (Sec. II.1), on emcee's Gaussian move."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.methods.sampling.base import Chains, Draws, Stage
from pdfunc.methods.sampling.walkers import WalkerSampler, move_walkers
from pdfunc.model.problem import Problem
from pdfunc.options import Count, Positive

_TUNING_STAGES = 10


class Metropolis(WalkerSampler):
    chains: Annotated[Count, Field(le=2000)] = 16
    max_draws: Draws = 1_000_000
    tune: Count = 500
    step_size: Positive | None = None
    """A fixed width of the proposal, in standard deviations of the posterior."""

    first_draws: ClassVar[int] = 4000

    def seconds(self, problem: Problem) -> float:
        size = len(problem.parameters)
        step = 3e-5 + self.chains * problem.evaluation_seconds / min(size, 2)
        return (self.tune + (self.draws or 1000 * size)) * step

    def chain_count(self, size: int) -> int:
        return self.chains

    @property
    def has_set_step(self) -> bool:
        return self.step_size is not None

    def advance(self, stage: Stage) -> Chains:
        """The proposal has the posterior's covariance, and a size tuned before the draws.

        Its first size and the acceptance aimed at are the best for a normal posterior (Gelman,
        Roberts and Gilks 1996).
        """
        from emcee.moves import GaussianMove

        density, starts, draws, _, generator = stage

        def walk(length: int) -> tuple[Array, float]:
            # Given a matrix, this move would send every chain the same way.
            return move_walkers(density, starts, [(GaussianMove(step**2), 1.0)], length, generator)

        step = self.step_size or 2.38 / np.sqrt(density.size)
        for _ in range(_TUNING_STAGES):
            points, acceptance = walk(-(-self.tune // _TUNING_STAGES))
            starts = points[:, -1]
            if self.step_size is None:
                step *= np.exp(2 * (acceptance - 0.234 - 0.2 / density.size))
        points, acceptance = walk(draws)
        return Chains(points, {"acceptance": acceptance, "step_size": step})
