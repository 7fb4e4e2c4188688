"""Data resampling (Sec. II.5), with or without cross validation (Sec. IV.2)."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.judgement import Claim
from pdfunc.methods.base import Method
from pdfunc.methods.resampling import blocks, replica_noise, training_masks, training_points
from pdfunc.model.problem import Problem
from pdfunc.numerics.fitting.least_squares import Solutions
from pdfunc.options import Count, Share

_TOLERANCE = 1e-3  # the last step is under 0.03 sigma, and what it leaves is far smaller
_TIE = 10 * _TOLERANCE  # it keeps the earlier fit, so replicas do not scatter over mirror minima
_RETRIES = 10
_NEAR_CHI2 = 25.0  # noise can make a minimum this near the best the better one for a replica
_FAILED_SHARE = 0.01
_PART_SECONDS = 0.25


class Replicas(Method):
    replicas: Annotated[Count, Field(ge=2)] = 1000
    partition_fraction: Share = 1.0
    early_stopping: bool = True
    """False fits the training points to the end, and ignores the others."""
    restarts: Annotated[int, Field(ge=0, le=1000)] = 0
    """Random starts for each replica, besides the best fit and the other minima."""

    resamples: ClassVar[bool] = True
    effort: ClassVar[frozenset[str]] = frozenset({"replicas"})

    def check(self, problem: Problem) -> None:
        super().check(problem)
        training_points(self.partition_fraction, len(problem.data))

    def members_counted(self) -> int:
        return self.replicas

    def claim(self, problem: Problem) -> Claim | None:
        if not problem.noisy_replicas:
            return None
        return Claim(1.0 if self.partition_fraction == 1 else None, True, self.other_modes_cure)

    def seconds(self, problem: Problem) -> float:
        cold_starts = self.restarts + (self.partition_fraction < 1)
        evaluations = len(problem.parameters) * (1 + 4 * cold_starts)
        return 5e-4 + self.replicas * evaluations * problem.evaluation_seconds

    def parts(self, problem: Problem) -> int:
        return min(len(blocks(self.replicas)), 1 + int(self.seconds(problem) / _PART_SECONDS))

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        sizes = blocks(self.replicas)
        mine = np.array_split(range(len(sizes)), self.parts(experiment.problem))[part]
        fit = self._fit_with_validation if self.partition_fraction < 1 else self._fit
        results = [fit(experiment, int(block), sizes[block]) for block in mine]
        parameters, chi2, converged, _ = map(np.concatenate, zip(*results, strict=True))
        return Ensemble.of_samples(
            parameters[converged],
            experiment.objective.parameters.names,
            failed=int((~converged).sum()),
            arrays={"chi2": chi2[converged]},
        )

    def merge(self, experiment: Experiment, parts: list[Ensemble]) -> Ensemble:
        failed = sum(part.failed for part in parts)
        flags = []
        if failed > _FAILED_SHARE * self.replicas:
            flags.append(f"{failed} of {self.replicas} replicas failed, after {_RETRIES} retries")
        return Ensemble.of_samples(
            np.concatenate([part.parameters for part in parts]),
            parts[0].parameter_names,
            failed=failed,
            flags=tuple(flags),
            arrays={"chi2": np.concatenate([part.arrays["chi2"] for part in parts])},
        )

    def _fit(self, experiment: Experiment, block: int, count: int) -> Solutions:
        """From the best fit; then from other minima and random points, keeping the lowest chi2."""
        objective, noise = experiment.objective, replica_noise(experiment, block, count)
        best = objective.minimise(_warm_start(experiment), noise, tolerance=_TOLERANCE, damping=0)
        every = np.arange(count)
        for minimum in experiment.minima.others(_NEAR_CHI2):
            again = objective.minimise(minimum[None], noise, tolerance=_TOLERANCE)
            best.keep_better(every, again, _TIE)
        starts = _random_starts(experiment, block, count)
        for attempt in range(self.restarts + _RETRIES):
            chosen = every if attempt < self.restarts else every[~best.converged]
            if not len(chosen):
                break
            again = objective.minimise(next(starts)[chosen], noise[chosen], tolerance=_TOLERANCE)
            best.keep_better(chosen, again, _TIE)
        return best

    def _fit_with_validation(self, experiment: Experiment, block: int, count: int) -> Solutions:
        """From a random point, keeping the iterate with the lowest validation chi2.

        A path that ends above the best fit's own training chi2 is caught in a false minimum.
        It is tried again, and at last from the best fit.
        """
        objective, noise = experiment.objective, replica_noise(experiment, block, count)
        training = training_masks(experiment, block, count, self.partition_fraction)
        residuals = np.repeat(objective.residuals(experiment.minima.best[None]), count, axis=0)
        residuals[:, : noise.shape[1]] -= noise
        ceiling = np.einsum("ij,ij,ij->i", residuals, residuals, training) + 1
        starts = _random_starts(experiment, block, count)
        minimise = partial(
            objective.minimise, tolerance=_TOLERANCE, early_stopping=self.early_stopping
        )
        best = minimise(next(starts), noise, training=training)
        for attempt in range(1, self.restarts + _RETRIES + 1):
            is_done = best.converged & (best.chi2 < ceiling) & (attempt > self.restarts)
            if not len(chosen := np.flatnonzero(~is_done)):
                break
            is_last = attempt == self.restarts + _RETRIES
            start = _warm_start(experiment) if is_last else next(starts)[chosen]
            again = minimise(start, noise[chosen], training=training[chosen])
            best.keep_better(chosen, again, _TIE)
        return best


def _warm_start(experiment: Experiment) -> Array:
    """The best fit, moved just off any bound or zero slope, which could hold every replica."""
    parameters, best = experiment.objective.parameters, experiment.minima.best
    inward = np.where(parameters.has_range, parameters.upper - parameters.lower, np.abs(best) + 1)
    inward *= 1e-4 * np.where(best <= parameters.lower, 1, -1)
    is_stuck = parameters.on_bound(best) | ~experiment.objective.jacobians(best[None])[0].any(
        axis=1
    )
    return np.where(is_stuck, best + inward, best)[None]


def _random_starts(experiment: Experiment, block: int, count: int) -> Iterator[Array]:
    generator = experiment.streams.generator("replica starts", block)
    while True:
        yield experiment.objective.parameters.random_starts(generator, count)
