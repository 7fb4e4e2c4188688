"""Hamiltonian Monte Carlo (Sec. II.2), as the No-U-Turn sampler or with a local metric."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.sampling import guide
from pdfunc.methods.sampling.base import Chains, Draws, MarkovSampler, Round, Stage
from pdfunc.methods.sampling.local_chains import LocalChains
from pdfunc.methods.sampling.nuts import CHAIN_RUNNERS, Settings
from pdfunc.model.problem import Problem
from pdfunc.options import Count, Positive

_TARGETS = (0.8, 0.95, 0.99, 0.998, 0.9995, 0.9999)  # the next follows a divergent round
_OF_NUTS = ("tune", "target_accept", "step_size", "adapt_step_size", "max_tree_depth")
_ONE_MODE = 0.999  # of the posterior


class Hmc(MarkovSampler):
    sampler: Literal["auto", "nutpie", "pymc", "local"] = "auto"
    chains: Annotated[Count, Field(le=1000)] = 4
    max_draws: Draws = 32_000
    tune: Count = 300
    target_accept: Annotated[Positive, Field(lt=1)] | None = None
    step_size: Positive = 0.2
    """The leapfrog step that tuning starts from, in standard deviations of the posterior."""
    adapt_step_size: bool = True
    max_tree_depth: Annotated[Count, Field(le=20)] = 10

    first_draws: ClassVar[int] = 1000
    effort: ClassVar[frozenset[str]] = MarkovSampler.effort | {"sampler"}

    @property
    def _settings_of_nuts(self) -> list[str]:
        fields = type(self).model_fields
        return [key for key in _OF_NUTS if getattr(self, key) != fields[key].default]

    def check(self, problem: Problem) -> None:
        super().check(problem)
        for key in self._settings_of_nuts if self.sampler == "local" else ():
            raise InputError("is a setting of nutpie and pymc; `local` tunes itself", (key,))

    def seconds(self, problem: Problem) -> float:
        steps = self.chains * (self.tune + (self.draws or self.first_draws))
        overhead = 2e-6 if self.sampler != "pymc" else 2e-4
        return steps * len(problem.parameters) * (overhead + problem.evaluation_seconds)

    def chain_count(self, size: int) -> int:
        return self.chains

    def runner(
        self, experiment: Experiment, generator: np.random.Generator
    ) -> Callable[[Stage], Chains]:
        """`auto` goes local at once where NUTS would miss a mode or be slow to fail."""
        objective, local = experiment.objective, cache(partial(LocalChains, experiment, generator))
        may_switch = self.sampler == "auto" and not self._settings_of_nuts
        may_switch &= len(objective.parameters) <= guide.MOST_PARAMETERS
        is_local = self.sampler == "local"
        if may_switch and not (survey := experiment.survey).is_gaussian:
            is_local = guide.is_worthwhile(experiment) or survey.modes[1].max() < _ONE_MODE

        def run(stage: Stage) -> Chains:
            has_failed = may_switch and _divergent(stage.earlier)
            return local()(stage) if is_local or has_failed else self.advance(stage)

        return run

    def advance(self, stage: Stage) -> Chains:
        density, starts, draws, earlier, generator = stage
        target = self.target_accept or _TARGETS[min(_divergent(earlier), len(_TARGETS) - 1)]
        settings = Settings(
            draws, self.tune, target, self.step_size, self.adapt_step_size, self.max_tree_depth
        )
        seeds = generator.integers(2**31, size=len(starts)).tolist()
        sampler = "pymc" if self.sampler == "pymc" else "nutpie"
        points, diverging = CHAIN_RUNNERS[sampler](density, starts, seeds, settings)
        summary = {"sampler": sampler, "divergences": int(diverging.sum()), "target_accept": target}
        return Chains(points, summary)

    def can_retune(self, rounds: list[Round]) -> bool:
        is_free = self.target_accept is None and self.adapt_step_size
        is_free &= rounds[-1].summary["sampler"] != "local"
        return is_free and _divergent(rounds[-1:]) > 0 and _divergent(rounds) < len(_TARGETS)

    def other_flags(self, last: Round) -> list[str]:
        if not (count := last.summary["divergences"]):
            return []
        cure = "raise `target_accept`" if self.adapt_step_size else "lower `step_size`"
        cure = "" if last.summary["sampler"] == "local" else f"{cure}, "
        return [
            f"{count} trajectories diverged; {cure}keep each `range` where the model is "
            "finite, or use nested"
        ]


def _divergent(rounds: list[Round]) -> int:
    return sum(each.summary["divergences"] > 0 for each in rounds)
