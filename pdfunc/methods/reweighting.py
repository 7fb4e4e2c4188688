"""Bayesian reweighting: replicas of the prior, each weighted by how well it describes the data."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.judgement import Claim
from pdfunc.methods.base import Method
from pdfunc.model.problem import Problem
from pdfunc.options import Count

_WEIGHTLESS = 1e-12  # as a share of the largest weight
_WIDTH_OFF = 0.2
_NOISE = 3.0  # standard errors of a width


class Reweighting(Method):
    weights: Literal["likelihood", "nnpdf"] = "likelihood"
    """exp(-chi2 / 2), or that times chi^(points - 1), as in arXiv:1012.0836."""
    replicas: Annotated[Count, Field(ge=2, le=1_000_000)] = 10_000
    """How many are drawn from the priors. A replica set has its own."""
    min_ess: Annotated[Count, Field(ge=2)] = 50
    """With 50, a width is known to 10%."""

    effort: ClassVar[frozenset[str]] = frozenset({"replicas", "min_ess"})

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not self.likelihood.is_gaussian:
            message = f"reweighting cannot serve {self.likelihood.kind}; use hessian or a sampler"
            raise InputError(message, ("likelihood",))
        parameters = problem.parameters
        if not parameters.is_proper.all():
            raise InputError(
                f"reweighting draws from the priors, and {parameters.named(~parameters.is_proper)} "
                "has none; give each a finite `range` or a `prior`, or take a published set"
            )

    def seconds(self, problem: Problem) -> float:
        return 1e-2 + self.replicas * problem.evaluation_seconds / len(problem.parameters)

    def claim(self, problem: Problem) -> Claim | None:
        return super().claim(problem) if self.weights == "likelihood" else None

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        members, names = self._members(experiment), experiment.objective.parameters.names
        chi2 = _data_chi2(experiment, members)
        with np.errstate(all="ignore"):
            power = (len(experiment.problem.data) - 1) * (self.weights == "nnpdf")
            logs = (power * np.log(chi2.clip(1e-300)) - chi2) / 2
        if not (is_finite := np.isfinite(logs)).any():
            return Ensemble.of_samples(members[:0], names, flags=("no replica has a finite chi2",))
        members, chi2 = members[is_finite], chi2[is_finite]
        weights = np.exp(logs[is_finite] - logs[is_finite].max())
        # The second largest always stays, since one replica alone has no width.
        weights[weights < min(_WEIGHTLESS, np.sort(weights)[-2:][0])] = 0
        weights /= weights.sum()
        ess, positive = 1 / (weights @ weights), weights[weights > 0]
        summary = {"ess": ess, "effective_replicas": np.exp(-positive @ np.log(positive))}
        flags = []
        if ess < self.min_ess:
            cure = "use" if _own_replicas(experiment) is not None else "raise `replicas`, or use"
            flags.append(
                f"{len(members)} replicas are worth only {ess:.3g} after weighting, below "
                f"{self.min_ess}; {cure} hessian"
            )
        elif self.weights == "nnpdf":
            flags += _beside_posterior(
                experiment, Ensemble.of_samples(members, names, weights), ess
            )
        return Ensemble.of_samples(
            members, names, weights, flags=tuple(flags), summary=summary, arrays={"chi2": chi2}
        )

    def _members(self, experiment: Experiment) -> Array:
        parameters = experiment.objective.parameters
        if (own := _own_replicas(experiment)) is not None:
            return parameters.prior_mean + parameters.prior_std * own
        return parameters.prior_draws(experiment.streams.generator("reweighting"), self.replicas)


def _own_replicas(experiment: Experiment) -> Array | None:
    """Those of a replica set, unless the theory adds a parameter that they do not vary."""
    published = experiment.problem.model.form.published
    replicas = published.replicas if published else None
    is_whole = replicas is not None and replicas.shape[1] == len(experiment.objective.parameters)
    return replicas if is_whole else None


def _data_chi2(experiment: Experiment, members: Array) -> Array:
    """Without the priors, which the members already follow."""
    objective, best = experiment.objective, experiment.minima.best
    quick, parameters = objective.compressed, objective.parameters
    pulls = ((members - parameters.prior_mean) / parameters.prior_std)[:, parameters.has_prior]
    outside = objective.chi2(best) - quick.chi2(best)
    return quick.chi2(members) + outside - np.square(pulls).sum(axis=1)


def _beside_posterior(experiment: Experiment, ensemble: Ensemble, ess: float) -> list[str]:
    """NNPDF's weights do not give the posterior, so they are flagged where that matters."""
    survey = experiment.survey
    std = ensemble.band(ensemble.parameters, survey.values).std
    counts = (survey.widths > survey.rounding)[: len(survey.rows)]
    ratios = (std / (survey.widths + survey.rounding))[: len(survey.rows)][counts]
    if not len(ratios) or np.abs(ratios - 1).max() < _WIDTH_OFF + _NOISE / np.sqrt(2 * ess):
        return []
    return [
        f"NNPDF's weights give a band up to {ratios[np.abs(ratios - 1).argmax()]:.2g} times as "
        "wide as the posterior's; use `weights: likelihood`"
    ]
