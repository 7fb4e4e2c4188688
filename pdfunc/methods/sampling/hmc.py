"""Hamiltonian Monte Carlo (Sec. II.2), as the No-U-Turn sampler of nutpie or of PyMC."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from pdfunc.methods.sampling.base import Chains, Draws, MarkovSampler, Round, Stage
from pdfunc.methods.sampling.nuts import CHAIN_RUNNERS, Settings
from pdfunc.model.problem import Problem
from pdfunc.options import Count, Positive

_TARGETS = (0.8, 0.95, 0.99, 0.998, 0.9995, 0.9999)  # the next follows a divergent round


class Hmc(MarkovSampler):
    sampler: Literal["nutpie", "pymc"] = "nutpie"
    chains: Annotated[Count, Field(le=1000)] = 4
    max_draws: Draws = 32_000
    tune: Count = 300
    target_accept: Annotated[Positive, Field(lt=1)] | None = None
    step_size: Positive = 0.2
    """The leapfrog step that tuning starts from, in standard deviations of the posterior."""
    adapt_step_size: bool = True
    max_tree_depth: Annotated[Count, Field(le=20)] = 10

    first_draws: ClassVar[int] = 1000

    def seconds(self, problem: Problem) -> float:
        steps = self.chains * (self.tune + (self.draws or self.first_draws))
        overhead = 2e-6 if self.sampler == "nutpie" else 2e-4
        return steps * len(problem.parameters) * (overhead + problem.evaluation_seconds)

    def chain_count(self, size: int) -> int:
        return self.chains

    def advance(self, stage: Stage) -> Chains:
        density, starts, draws, earlier, generator = stage
        target = self.target_accept or _TARGETS[min(_divergent(earlier), len(_TARGETS) - 1)]
        settings = Settings(
            draws, self.tune, target, self.step_size, self.adapt_step_size, self.max_tree_depth
        )
        seeds = generator.integers(2**31, size=len(starts)).tolist()
        points, diverging = CHAIN_RUNNERS[self.sampler](density, starts, seeds, settings)
        return Chains(points, {"divergences": int(diverging.sum()), "target_accept": target})

    def can_retune(self, rounds: list[Round]) -> bool:
        is_free = self.target_accept is None and self.adapt_step_size
        return is_free and _divergent(rounds[-1:]) > 0 and _divergent(rounds) < len(_TARGETS)

    def other_flags(self, last: Round) -> list[str]:
        if not (count := last.summary["divergences"]):
            return []
        cure = "raise `target_accept`" if self.adapt_step_size else "lower `step_size`"
        return [
            f"{count} trajectories diverged; {cure}, keep each `range` where the model is "
            "finite, or use nested"
        ]


def _divergent(rounds: list[Round]) -> int:
    return sum(each.summary["divergences"] > 0 for each in rounds)
