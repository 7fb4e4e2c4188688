"""Nested sampling (Sec. II.3) with dynesty: weighted samples, and the evidence."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import dynesty
import numpy as np
from dynesty.utils import merge_runs
from pydantic import Field, PrivateAttr
from scipy.special import log_ndtr, ndtri_exp

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.evidence import log_prior_scale
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.posterior import density_of, main_coordinates
from pdfunc.methods.sampling import precision
from pdfunc.methods.sampling.base import Sampler
from pdfunc.methods.sampling.dynesty_internals import proposing_with, record_of, results_of
from pdfunc.methods.sampling.guide import MOST_PARAMETERS, Guide, has_gradient
from pdfunc.methods.sampling.guided_walk import GuidedWalk
from pdfunc.methods.sampling.live_walk import LiveWalk
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.numerics.sampling.density import Coordinates
from pdfunc.numerics.sampling.mixtures import Mixture
from pdfunc.numerics.sampling.width_errors import Batches
from pdfunc.options import Count, Positive

_NEGLIGIBLE_MASS = 1e-12
_UNMIXED_SHARE = 0.05
_FEWEST_LIVE, _LIVE_PER_PARAMETER = 1000, 50
_FEWEST_TO_GUIDE, _GUIDED_LIVE = 20, 400  # with fewer parameters, a guide saves little
_GUIDED_SLACK = 100  # dynesty judges by the best live point, whose ratio lies far above the rest
_PATIENCE = 120  # estimated seconds from the prior, which a curved posterior exceeds many times


class _Start(NamedTuple):
    walk: LiveWalk | GuidedWalk
    functions: dict[str, Any]
    """dynesty's arguments."""
    to_parameters: Callable[[Array], Array]


class Nested(Sampler):
    live_points: Annotated[Count, Field(le=100_000)] | None = None
    """By default 1000, or 50 for each parameter: fewer lose the tips of curved valleys."""
    runs: Annotated[Count, Field(le=1000)] = 1
    """Independent runs, each with `live_points`, that are merged into one."""
    dlogz: Positive = 0.001
    """Stop when the live points could add less than this to ln Z."""
    max_iterations: Count = 1_000_000
    max_steps: Annotated[Count, Field(le=1_000_000)] = 10_000
    """Of the walk to one new live point."""
    guided: Literal["auto"] | bool = "auto"
    """Whether to start from a mixture learnt from the posterior, and not from the prior."""

    _guide: tuple[Coordinates, Mixture] | None = PrivateAttr(None)
    effort: ClassVar[frozenset[str]] = frozenset({"min_ess", "live_points", "runs", "guided"})
    other_modes_cure: ClassVar[str] = "raise `live_points`"
    evidence_aim: ClassVar[float] = 0.002

    def live_count(self, size: int) -> int:
        usual = _GUIDED_LIVE if self._guide else max(_FEWEST_LIVE, _LIVE_PER_PARAMETER * size)
        return self.live_points or usual

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.live_points and self.live_points < (fewest := 4 * len(problem.parameters) + 4):
            raise InputError(
                f"{len(problem.parameters)} parameters need at least {fewest} live points",
                ("live_points",),
            )

    def seconds(self, problem: Problem) -> float:
        size = len(problem.parameters)
        iterations = self.runs * self.live_count(size) * (10 + 3 * size)
        return iterations * (8e-5 + 2 * size * problem.evaluation_seconds)

    def parts(self, problem: Problem) -> int:
        return self.runs

    def prepare(self, experiment: Experiment) -> Self:
        """All runs share one guide: only runs of one likelihood can be merged."""
        prepared = self.model_copy()
        is_guided = _needs_guide(experiment) if self.guided == "auto" else self.guided
        if is_guided and np.isfinite(experiment.minima.chi2[0]):
            guide = Guide.trained(experiment, experiment.streams.generator("guide"))
            prepared._guide = guide.density.coordinates, guide.blurred()
        return prepared

    def _from_prior(self, experiment: Experiment, generator: np.random.Generator) -> _Start:
        objective = experiment.objective.compressed
        density = density_of(objective, main_coordinates(objective, experiment.minima))
        functions = {
            "loglikelihood": lambda point: -density.chi2_parts(point)[0] / 2,
            "prior_transform": partial(_from_unit_cube, objective.parameters),
        }
        walk = LiveWalk(density, objective.parameters, self.max_steps, generator)
        return _Start(walk, functions, np.asarray)

    def _from_guide(self, experiment: Experiment, generator: np.random.Generator) -> _Start:
        assert self._guide is not None
        objective, (coordinates, mixture) = experiment.objective.compressed, self._guide
        density = density_of(objective, coordinates)
        walk = GuidedWalk(
            density, mixture, log_prior_scale(objective, coordinates), self.max_steps, generator
        )
        functions = {
            "loglikelihood": lambda point: walk.log_ratio(point[None])[0],
            # dynesty only draws with it, and never asks for the same point twice.
            "prior_transform": lambda _: mixture.draw(1, generator)[0],
        }
        return _Start(walk, functions, density.parameters)

    def sample(self, experiment: Experiment, generator: np.random.Generator) -> Ensemble:
        parameters = experiment.objective.parameters
        start = self._from_guide if self._guide else self._from_prior
        walk, functions, to_parameters = start(experiment, generator)
        with warnings.catch_warnings():
            # A plateau is integrated exactly, and the cap is reported below.
            warnings.filterwarnings("ignore", ".*(plateau|stopped short|very inefficient)")
            try:
                sampler = dynesty.NestedSampler(
                    **functions,
                    ndim=len(parameters),
                    nlive=self.live_count(len(parameters)),
                    bound="none",
                    sample=proposing_with(walk),
                    first_update={"min_ncall": 0, "min_eff": np.inf},
                    update_interval=2**62,
                    rstate=generator,
                )
            except RuntimeError:
                return self.failure(experiment, "the model is not finite on nearly all the prior")
            dlogz = self.dlogz * (_GUIDED_SLACK if self._guide else 1)
            sampler.run_nested(dlogz=dlogz, maxiter=self.max_iterations, print_progress=False)
        results, flags = sampler.results, []
        if results.niter > self.max_iterations:
            flags.append(f"`dlogz` was not reached in `max_iterations` = {self.max_iterations}")
        if walk.unmixed > _UNMIXED_SHARE * results.niter:
            flags.append(
                f"new live points stay close to old ones after `max_steps` = {self.max_steps}"
            )
        arrays = record_of(results) | ({"guide": self._guide[1].shares} if self._guide else {})
        samples = to_parameters(results.samples)
        return Ensemble.of_samples(samples, parameters.names, flags=tuple(flags), arrays=arrays)

    def merge(self, experiment: Experiment, parts: list[Ensemble]) -> Ensemble:
        if failed := [part for part in parts if not len(part.parameters)]:
            return failed[0]
        objective = experiment.objective.compressed
        live = self.live_count(len(objective.parameters))
        runs = [results_of(part.parameters, part.arrays, live) for part in parts]
        merged = merge_runs(runs, print_progress=False) if len(runs) > 1 else runs[0]
        weights = np.exp(merged.logwt - merged.logwt.max())
        # The first points carry no weight, and may lie where the model is not finite.
        kept = weights.cumsum() > _NEGLIGIBLE_MASS * weights.sum()
        result = Ensemble.of_samples(merged.samples[kept], parts[0].parameter_names, weights[kept])
        ess = weights.sum() ** 2 / (weights @ weights)
        flags = [flag for part in parts for flag in part.flags]
        if len({tuple(part.arrays.get("guide", ())) for part in parts}) > 1:
            flags.append("its runs have different guides, as after a resume on another processor")
        if ess < self.min_ess:
            flags.append(f"ESS is {int(ess)}, below {self.min_ess}; raise `live_points`")
        batches = Batches.of_threads(
            result.parameters, weights[kept], merged.samples_id[kept], self.runs * live
        )
        error = precision.of_parameters(batches, result.parameter_names, self.min_ess)
        of_curves = precision.of_curves(batches, experiment.problem.model, self.min_ess)
        flags += [f"{p}; raise `live_points`" for p in error.flags or of_curves.flags]
        own = {
            "log_evidence": merged.logz[-1] + objective.log_normalisation,
            "log_evidence_error": merged.logzerr[-1],
        }
        refined = self.evidence(experiment, batches, ess) or own
        summary = {
            "ess": ess,
            "width_error": error.relative,
            **min(own, refined, key=lambda each: each["log_evidence_error"]),
            **{f"unrefined_{key}": value for key, value in own.items()},
            "iterations": len(weights),
        }
        if self._guide:
            summary = self.with_mass_at_minima(experiment, summary | {"guided": True})
        arrays = {
            "log_likelihood": merged.logl[kept] + objective.log_normalisation,
            "log_volume": merged.logvol[kept],
        }
        return replace(result, flags=tuple(flags), summary=summary, arrays=arrays)


def _needs_guide(experiment: Experiment) -> bool:
    """Judged at the default options, so that fewer live points do not change the algorithm."""
    return (
        _FEWEST_TO_GUIDE <= len(experiment.objective.parameters) <= MOST_PARAMETERS
        and has_gradient(experiment)
        and Nested(method="nested").seconds(experiment.problem) > _PATIENCE
    )


def _from_unit_cube(parameters: Parameters, cube: Array) -> Array:
    """The quantiles `cube` of the priors: flat, or normal and cut to the range."""
    lower, upper = parameters.lower, parameters.upper
    mean, std = parameters.prior_mean, parameters.prior_std
    with np.errstate(all="ignore"):
        # Reflected so that the range lies in the lower tail, where the logarithms keep digits.
        sign = np.where(lower > mean, -1, 1)
        low, high = log_ndtr(sign * (lower - mean) / std), log_ndtr(sign * (upper - mean) / std)
        normal = ndtri_exp(np.logaddexp(low + np.log1p(-cube), high + np.log(cube)))
        flat = lower + (upper - lower) * cube
    return np.where(parameters.has_prior, mean + sign * std * normal, flat)
