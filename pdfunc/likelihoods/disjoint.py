"""The disjoint likelihood of Sato's talk: one of the rivals is right, and nobody knows which."""

from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest
from pdfunc.inference.evidence import laplace_log_evidence
from pdfunc.inference.experiment import Experiment
from pdfunc.likelihoods.base import Likelihood
from pdfunc.likelihoods.partial import restricted
from pdfunc.likelihoods.pooling import pool
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.options import ShortForm

_MUCH_WIDER = 3.0  # than the joint fit
_PRIOR_SHARE = 0.5  # of the prior's standard deviation
_OFF_CENTRE = 0.5  # in standard deviations

Rival = Annotated[
    list[str],
    ShortForm(lambda given: given if isinstance(given, list) else [given]),
    Field(min_length=1),
]


class Disjoint(Likelihood):
    """Each rival is fitted with all unlisted data sets, and the results get equal mass.

    A plain sum of likelihoods of different data would depend on the data's units.
    """

    rivals: Annotated[list[Rival], Field(min_length=2)]

    splits_data: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        known = problem.data.dataset_names
        for index, rival in enumerate(self.rivals):
            key = ("likelihood", "rivals", index)
            for name in rival:
                if name not in known:
                    raise InputError(f"no data set '{name}'; {suggest(name, known)}", key)
            if set(rival) in map(set, self.rivals[:index]):
                raise InputError("is listed twice, which would double its weight", key)

    def components(self, experiment: Experiment) -> list[Experiment]:
        problem = experiment.problem
        listed = [name for rival in self.rivals for name in rival]
        parameters = replace(problem.parameters, start=experiment.minima.best)
        components = []
        for index, rival in enumerate(self.rivals):
            keep = np.isin(problem.data.datasets, rival) | ~np.isin(problem.data.datasets, listed)
            # Streams of its own, so that rivals do not share their replicas' noise.
            seed = int(experiment.streams.generator("rival", index).integers(2**62))
            alone = replace(restricted(problem, keep), parameters=parameters)
            streams = replace(experiment.streams, seed=seed)
            components.append(Experiment.prepare(alone, streams, *experiment.hints))
        return components

    def combine(
        self, experiment: Experiment, components: list[Experiment], results: list[Ensemble]
    ) -> Ensemble:
        pooled = pool(results)
        flags: list[str] = []
        tables: dict[str, list[Table]] = defaultdict(list)
        summaries = []
        joint = _widths(experiment)
        for rival, component, result in zip(self.rivals, components, results, strict=True):
            name = " + ".join(rival)
            own = [*result.flags]
            if result.values is None:  # a network does not use the model's parameters
                own = [*_unconstrained(component, joint), *own]
            flags += [f"with {name} alone, {flag}" for flag in own]
            fit = {"points": len(component.problem.data), "chi2": component.minima.chi2[0]}
            fit["laplace_log_evidence"] = laplace_log_evidence(component)
            summaries.append({"datasets": rival} | fit | result.summary)
            evidence = {k: v for k, v in result.summary.items() if k.startswith("log_evidence")}
            for table, rows in ({"rivals": fit | evidence} | result.tables).items():
                tables[table].append({"rival": name} | rows)
        if not flags and _is_off_centre(experiment.problem.model, pooled, results):
            flags.append(
                "the model is too curved between the rivals for one central member; "
                "use replicas or a sampler"
            )
        summary: dict[str, Any] = {"rivals": summaries}
        if all(result.summary.get("ess") is not None for result in results):
            summary["ess"] = min(result.summary["ess"] for result in results)
        return replace(
            pooled,
            flags=tuple(flags),
            failed=sum(result.failed for result in results),
            summary=summary,
            tables={name: stack_tables(parts) for name, parts in tables.items()},
        )


def _widths(experiment: Experiment) -> Array:
    return np.linalg.norm(experiment.survey.shape.steps, axis=0)


def _unconstrained(component: Experiment, joint: Array) -> list[str]:
    """Parameters that the joint fit determines, but that this rival leaves to range or prior."""
    parameters, widths = component.objective.parameters, _widths(component)
    prior = np.fmin((parameters.upper - parameters.lower) / np.sqrt(12), parameters.prior_std)
    is_loose = (widths > _MUCH_WIDER * joint) & (widths > _PRIOR_SHARE * prior)
    is_loose |= np.isnan(widths) & np.isfinite(joint)
    if not is_loose.any():
        return []
    names = "the model" if np.isnan(widths).any() else parameters.named(is_loose)
    return [f"the data cannot constrain {names}, so the band is set by the prior or range"]


def _is_off_centre(model: Model, pooled: Ensemble, results: list[Ensemble]) -> bool:
    """Whether an eigenvector set's centre misses the mean of the rivals' own predictions."""
    if pooled.kind == "samples":
        return False
    band = model.band(pooled)
    with np.errstate(all="ignore"):
        mean = model.evaluate(np.array([result.parameters[0] for result in results])).mean(axis=0)
        return bool(np.any(abs(band.mean - mean) > _OFF_CENTRE * band.std + 1e-9 * abs(mean)))
