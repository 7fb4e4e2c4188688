"""What the Bayesian methods share, and the loop that runs Markov chains until they converge."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.evidence import log_evidence, log_mass_of_modes
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.posterior import density_of, main_coordinates
from pdfunc.methods.base import Method
from pdfunc.methods.sampling import precision
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics.sampling.convergence import r_hat_and_ess
from pdfunc.numerics.sampling.density import Coordinates, Density
from pdfunc.numerics.sampling.tails import unvisited_variance
from pdfunc.numerics.sampling.width_errors import Batches
from pdfunc.options import Count

LARGEST_R_HAT = 1.01
_GRADIENTS = 4000
_DRAWS_PER_SAMPLE = 8  # the most for ln Z, which so stays a small part of the cost
_FEW_JUDGED, _MOST_JUDGED = 4000, 2**17  # samples; thinning can only overstate an error
_FOR_EVIDENCE = 8000
_ALWAYS_KEPT, _KEPT_FOR_EACH_EFFECTIVE = 32_000, 8
_UNVISITED_VARIANCE = 0.1
_ROUNDS_TO_REACH_A_TAIL = 3
Draws = Annotated[Count, Field(ge=8)]


class Sampler(Method):
    min_ess: Count = 400

    evidence_aim: ClassVar[float] = 0.02
    """The error of ln Z at which no more draws are spent on it."""

    def check(self, problem: Problem) -> None:
        super().check(problem)
        parameters = problem.parameters
        if (improper := ~(parameters.has_range | parameters.has_prior)).any():
            raise InputError(
                f"{self.method} needs a prior for {parameters.named(improper)}: under "
                "model.parameters give each a finite `range: [low, high]` or "
                "`prior: {normal: [mean, std]}`"
            )

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        if np.isfinite(experiment.minima.chi2[0]):
            return self.sample(experiment, experiment.streams.generator(self.method, part))
        return self.failure(experiment, "the model is not finite at any point that was tried")

    def sample(self, experiment: Experiment, generator: np.random.Generator) -> Ensemble:
        raise NotImplementedError

    def evidence(self, experiment: Experiment, batches: Batches, ess: float) -> dict[str, float]:
        """Entries for the summary; none if the samples cannot give ln Z."""
        objective, generator = experiment.objective.compressed, experiment.streams.generator("ln Z")
        most = _DRAWS_PER_SAMPLE * len(batches.samples)
        found = log_evidence(
            objective, experiment.minima, batches, ess, self.evidence_aim, most, generator
        )
        return {"log_evidence": found.value, "log_evidence_error": found.error} if found else {}

    def with_mass_at_minima(
        self, experiment: Experiment, summary: dict[str, Any]
    ) -> dict[str, Any]:
        """A guide offers every minimum, so its ln Z is that of the whole posterior.

        On a bound, or at the tip of a valley, the minima may hold very little of that.
        """
        if not (summary.get("guided") and "log_evidence" in summary):
            return summary
        laplace = log_mass_of_modes(experiment.objective.compressed, experiment.minima)
        least = summary["log_evidence"] - 3 * summary["log_evidence_error"]
        return summary | {"mass_at_minima": np.exp(min(laplace - least, 0))}

    def failure(self, experiment: Experiment, reason: str) -> Ensemble:
        names = experiment.objective.parameters.names
        return Ensemble.of_samples(np.empty((0, len(names))), names, flags=(reason,))


@dataclass(frozen=True)
class Chains:
    points: Array
    """[chain, draw, coordinate], after tuning."""
    summary: dict[str, Any] = field(default_factory=dict)
    can_go_on: bool = False
    """Whether the next round keeps these draws, so that they may grow in small steps."""


@dataclass(frozen=True)
class Round:
    """One run of the chains, and the verdict on it."""

    draws: int
    summary: dict[str, Any]
    flags: list[str]
    shortfall: float
    """How many times longer the chains need to be; at most 1 if they are long enough."""
    unvisited: str = ""
    """A parameter with a tail that the chains have not reached."""


class Stage(NamedTuple):
    """What a round begins with."""

    density: Density
    starts: Array
    draws: int
    earlier: list[Round]
    generator: np.random.Generator


class MarkovSampler(Sampler):
    """Runs in rounds. Each starts where the last ended, in coordinates fitted to its draws.

    Only the last round's chains are kept.
    """

    draws: Draws | None = None
    """Of each chain. By default as many as convergence takes, up to `max_draws`."""
    max_draws: Draws

    effort: ClassVar[frozenset[str]] = frozenset({"min_ess", "draws", "max_draws"})
    first_draws: ClassVar[int]

    def chain_count(self, size: int) -> int:
        raise NotImplementedError

    def advance(self, stage: Stage) -> Chains:
        """Tune, then take `draws` draws from each start."""
        raise NotImplementedError

    def runner(
        self, experiment: Experiment, generator: np.random.Generator
    ) -> Callable[[Stage], Chains]:
        """What runs each round. It may learn from those before."""
        return self.advance

    def judge(self, samples: Array, names: tuple[str, ...], draws: int, chains: Chains) -> Round:
        r_hat, ess = np.transpose([r_hat_and_ess(each) for each in np.moveaxis(samples, -1, 0)])
        flags = self.ess_flags(ess, names)
        if r_hat.max() > LARGEST_R_HAT:
            name = names[r_hat.argmax()]
            flags.append(f"R-hat of {name} is {r_hat.max():.3f}, above {LARGEST_R_HAT}")
        shortfall = max(self.min_ess / max(ess.min(), 1), (r_hat.max() - 1) / (LARGEST_R_HAT - 1))
        summary = {"ess": ess.min(), "r_hat": r_hat.max(), **chains.summary}
        return Round(draws, summary, flags, shortfall)

    def ess_flags(self, ess: Array, names: tuple[str, ...]) -> list[str]:
        if ess.min() >= self.min_ess:
            return []
        return [f"ESS of {names[ess.argmin()]} is {int(ess.min())}, below {self.min_ess}"]

    def judge_widths(
        self, mixed: Round, density: Density, points: Array, names: tuple[str, ...], model: Model
    ) -> Round:
        """Chains can mix well and still have seen too little of a tail to know their widths."""
        samples = density.parameters(points)
        batches = Batches.of_chains(samples, _MOST_JUDGED)
        own = precision.of_parameters(batches, names, self.min_ess)
        judged = _with_error(mixed, own)
        judged = replace(judged, summary=mixed.summary | {"width_error": own.relative})
        if judged.flags:
            return judged
        added = unvisited_variance(density, points.reshape(-1, density.size))
        if added.max() > _UNVISITED_VARIANCE:
            return replace(judged, shortfall=np.inf, unvisited=names[added.argmax()])
        curves = precision.of_curves(Batches.of_chains(samples, _FEW_JUDGED), model, self.min_ess)
        if curves.flags:
            curves = precision.of_curves(batches, model, self.min_ess)
        return _with_error(judged, curves)

    def can_retune(self, rounds: list[Round]) -> bool:
        """Whether another round of the same length would be run differently, and better."""
        return False

    def sample(self, experiment: Experiment, generator: np.random.Generator) -> Ensemble:
        objective = experiment.objective.compressed
        names = objective.parameters.names
        coordinates = main_coordinates(objective, experiment.minima)
        density = density_of(objective, coordinates)
        starts = _scattered_starts(density, self.chain_count(len(names)), generator)
        if not np.isfinite([density.with_gradient(start)[0] for start in starts]).all():
            return self.failure(experiment, "the model is not finite around the best fit")
        cap = self.draws or self.max_draws
        draws, rounds = self.draws or min(self.first_draws, cap), list[Round]()
        advance = self.runner(experiment, generator)
        while True:
            chains = advance(Stage(density, starts, draws, rounds, generator))
            samples = density.parameters(chains.points)
            last = self.judge(samples, names, draws, chains)
            last = self.judge_widths(last, density, chains.points, names, experiment.problem.model)
            rounds.append(last)
            if not self.can_retune(rounds):
                is_hopeless = sum(bool(r.unvisited) for r in rounds) >= _ROUNDS_TO_REACH_A_TAIL
                if last.shortfall <= 1 or draws == cap or (last.unvisited and is_hopeless):
                    break
                growth = (1.5, 2) if chains.can_go_on and not last.unvisited else (2, 4)
                draws = min(cap, int(draws * np.clip(1.3 * last.shortfall, *growth)))
            coordinates, starts = _refitted(density, chains.points)
            density = density_of(objective, coordinates)
        flags = last.flags
        if last.shortfall > 1:
            key = "draws" if self.draws else "max_draws"
            flags = [f"{each} after {draws} draws a chain; raise `{key}`" for each in flags]
        if last.unvisited:
            flags.append(
                f"the posterior of {last.unvisited} has a far tail that the chains never reached; "
                "use nested, or a `range` that leaves it out"
            )
        summary = last.summary | {"chains": len(samples), "draws": draws, "rounds": len(rounds)}
        batches = Batches.of_chains(samples, _FOR_EVIDENCE)
        summary |= self.evidence(experiment, batches, min(summary["ess"], len(batches.samples)))
        samples = _thinned(samples, summary["ess"])
        return Ensemble.of_samples(
            samples.reshape(-1, len(names)),
            names,
            flags=(*flags, *self.other_flags(last)),
            summary=self.with_mass_at_minima(experiment, summary),
            arrays={"chain": np.arange(len(samples)).repeat(samples.shape[1])},
        )

    def other_flags(self, last: Round) -> list[str]:
        """Those that longer chains would not cure."""
        return []


def _thinned(samples: Array, ess: float) -> Array:
    """Of samples[chain, draw]. Each costs a prediction, and near neighbours add nothing."""
    enough = max(_ALWAYS_KEPT, _KEPT_FOR_EACH_EFFECTIVE * ess)
    return samples[:, :: max(1, int(samples[..., 0].size / enough))]


def _with_error(judged: Round, error: precision.WidthError) -> Round:
    shortfall = max(judged.shortfall, error.shortfall)
    return replace(judged, flags=judged.flags + error.flags, shortfall=shortfall)


def _scattered_starts(density: Density, count: int, generator: np.random.Generator) -> Array:
    """Wider than the posterior, but pulled in from where a chain would be stranded."""
    starts = 1.5 * generator.standard_normal((count, density.size))
    floor = density(np.zeros((1, density.size)))[0] - 3 * density.size - 5
    for _ in range(40):
        values = density(starts)
        if not (is_low := (values < floor) | np.isinf(values)).any():
            break
        starts[is_low] *= -0.7
    return starts


def _refitted(density: Density, points: Array) -> tuple[Coordinates, Array]:
    """A frame fitted to points[chain, draw, coordinate], and each chain's end in it.

    In it the points and their gradients have the same covariance. For a normal posterior both
    are then 1; in a curved valley this is a compromise between its length and its narrowest part.
    """
    flat, coordinates = points.reshape(-1, density.size), density.coordinates
    chosen = flat[:: -(-len(flat) // _GRADIENTS)]
    gradients = np.nan_to_num([density.with_gradient(point)[1] for point in chosen])

    def second_moment(rows: Array) -> Array:
        # The old frame counts as a few draws, so that chains that never moved leave a usable one.
        return (rows.T @ rows + density.size * np.eye(density.size)) / len(rows)

    mean = flat.mean(axis=0)
    root = np.linalg.cholesky(second_moment(flat - mean))
    stiffness, directions = np.linalg.eigh(second_moment(gradients @ root))
    axes = root @ directions / np.maximum(stiffness, 1) ** 0.25
    ends = np.linalg.solve(axes, (points[:, -1] - mean).T).T
    return coordinates._replace(
        shift=coordinates.shift + coordinates.axes @ mean, axes=coordinates.axes @ axes
    ), ends
