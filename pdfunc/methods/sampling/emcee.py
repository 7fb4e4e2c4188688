"""Ensemble MCMC with emcee: walkers that take their steps from each other's positions."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.methods.sampling.base import Chains, Draws, Round, Stage
from pdfunc.methods.sampling.walkers import WalkerSampler, tuned_walk
from pdfunc.model.problem import Problem
from pdfunc.options import Count

_AUTOCORRELATION_TIMES = 50
_GUIDED_SHARE = 0.8


class Emcee(WalkerSampler):
    walkers: Annotated[Count, Field(le=2000)] | None = None
    """By default 32, or four for each parameter."""
    move: Literal["differential", "stretch"] = "differential"
    max_draws: Draws = 200_000
    tune: Count = 300

    first_draws: ClassVar[int] = 1200

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.walkers and self.walkers < (fewest := 2 * len(problem.parameters) + 2):
            raise InputError(
                f"{len(problem.parameters)} parameters need at least {fewest} walkers", ("walkers",)
            )

    def seconds(self, problem: Problem) -> float:
        size = len(problem.parameters)
        step = 2e-4 + self.chain_count(size) * problem.evaluation_seconds / min(size, 2)
        return (self.tune + (self.draws or 400 * size)) * step

    def chain_count(self, size: int) -> int:
        # A likelihood's nuisance parameters may need more walkers than `check` could know.
        return max(self.walkers, 2 * size + 2) if self.walkers else max(32, 4 * size)

    @property
    def has_set_step(self) -> bool:
        return self.move == "stretch"

    def _moves(self, size: int) -> list[tuple[Any, float]]:
        from emcee.moves import DEMove, StretchMove

        if self.move == "stretch":
            return [(StretchMove(), 1.0)]
        short = DEMove(gamma0=0.5 / np.sqrt(size))  # it keeps moving in a curved valley
        return [(DEMove(), 0.8), (short, 0.1), (StretchMove(), 0.1)]

    def beside(self, guided_move: Any, size: int) -> list[tuple[Any, float]]:
        own = [(move, (1 - _GUIDED_SHARE) * share) for move, share in self._moves(size)]
        return [*own, (guided_move, _GUIDED_SHARE)]

    def advance(self, stage: Stage) -> Chains:
        return tuned_walk(stage, self._moves(stage.density.size), self.tune)

    def judge(self, samples: Array, names: tuple[str, ...], draws: int, chains: Chains) -> Round:
        """Walkers are not independent chains, so R-hat does not apply to them."""
        from emcee.autocorr import integrated_time

        walkers, kept, _ = samples.shape
        with np.errstate(all="ignore"):
            times = integrated_time(samples.swapaxes(0, 1), tol=0)
            # That time is taken about each walker's own mean, so it hides one that is stranded.
            apart = kept * samples.mean(axis=1).var(axis=0) / samples.var(axis=(0, 1))
        times = np.nan_to_num(np.maximum(times, apart / 2), nan=kept).clip(1, kept)
        ess, lengths = walkers * kept / times, kept / times.max()
        flags = self.ess_flags(ess, names)
        if lengths < _AUTOCORRELATION_TIMES:
            flags.append(
                f"the walkers span {int(lengths)} autocorrelation times of "
                f"{names[times.argmax()]}, not {_AUTOCORRELATION_TIMES},"
            )
        summary = {"ess": ess.min(), "autocorrelation_time": draws / lengths, **chains.summary}
        shortfall = max(self.min_ess / ess.min(), _AUTOCORRELATION_TIMES / lengths)
        return Round(draws, summary, flags, shortfall)
