"""The true law of a closure test, and the pseudo-experiments that it produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from scipy.special import chdtrc

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.model.data.points import Data
from pdfunc.model.problem import Problem
from pdfunc.seeds import Streams

_POOR_FIT = 1e-3
_GROSS = 1.5  # chi2 for each degree of freedom; errors that explain it are over a fifth larger


class Goodness(NamedTuple):
    """Of the best fit. A normal prior counts as one more point."""

    chi2: float
    degrees_of_freedom: int

    @classmethod
    def of(cls, experiment: Experiment) -> "Goodness":
        problem = experiment.problem
        free = int(np.sum(~problem.parameters.has_prior))
        return cls(float(experiment.minima.chi2[0]), len(problem.data) - free)

    @property
    def p_value(self) -> float:
        freedom = self.degrees_of_freedom
        return float(chdtrc(freedom, self.chi2)) if freedom > 0 else 1.0

    @property
    def is_poor(self) -> bool:
        return self.p_value < _POOR_FIT

    @property
    def is_gross(self) -> bool:
        """With many points, a fit can be poor by too little to matter for its band."""
        return self.is_poor and self.chi2 > _GROSS * self.degrees_of_freedom

    def __str__(self) -> str:
        return f"chi2 = {self.chi2:.1f} for {self.degrees_of_freedom} degrees of freedom"


class Measurement(Protocol):
    def draw(self, expected: Array, generator: np.random.Generator) -> Array:
        """One data vector, given the true predictions."""


@dataclass(frozen=True)
class GaussianMeasurement:
    errors: Data
    """The errors that the experiment really has, which need not be those that it reports."""

    def draw(self, expected: Array, generator: np.random.Generator) -> Array:
        """Relative errors scale with the truth, never with measured values."""
        data = replace(self.errors, values=expected)
        if data.sampled:
            data = replace(data.sampled.uninflated().summed(), values=expected)
        noise = data.uncorrelated_errors(expected) * generator.standard_normal(len(data))
        return (
            expected + noise + data.shifts(expected) @ generator.standard_normal(len(data.sources))
        )


class CountMeasurement:
    """A Poisson number of events leaves independent Poisson counts, so no event need be drawn."""

    def draw(self, expected: Array, generator: np.random.Generator) -> Array:
        return generator.poisson(expected).astype(float)


class Law(NamedTuple):
    """What one trial of many takes as true."""

    name: str
    values: Array
    parameters: Array


class Truths(Protocol):
    is_prior: ClassVar[bool]
    """Whether the posterior of each trial is exactly the law of its truth, given its data."""

    def prepare(self, problem: Problem, trials: int) -> None:
        """Read now whatever so many trials need."""

    def draw(self, problem: Problem, streams: Streams) -> Law: ...


@dataclass(frozen=True)
class Truth:
    values: Array
    """Of every quantity that gets a band; the data's points come first."""
    parameters: Array
    """NaN where the true law is not of the fitted form."""
    measurement: Measurement | None
    """None for data without noise."""
    offsets: Array = field(default_factory=lambda: np.zeros(1))
    """A bias that the data carry and their errors do not cover."""
    redraws_priors: bool = False
    goodness: Goodness | None = None
    """If the truth is the best fit to measured data: how well it describes them."""
    truths: Truths | None = None
    """If each trial has its own. `values` then only sets the size of simulated errors."""
    name: str | None = None
    """Of one that came from `truths`."""
    expected: Array | None = None
    """Of such a one: the values that the errors were sized for. Those of counts must follow."""

    def of_trial(self, problem: Problem, streams: Streams) -> "Truth":
        if self.truths is None:
            return self
        law = self.truths.draw(problem, streams)
        return replace(self, truths=None, expected=self.values, **law._asdict())

    def entries(self, problem: Problem, parameters: Sequence[str]) -> Array:
        """`values`, then the truths of these parameters."""
        own = dict(zip(problem.parameters.names, self.parameters, strict=True))
        return np.r_[self.values, [own.get(name, np.nan) for name in parameters]]

    @property
    def is_doubtful(self) -> bool:
        """Whether the measured data rule out the law that the trials assume."""
        return self.goodness is not None and self.goodness.is_gross

    def measure(self, problem: Problem, streams: Streams) -> Problem:
        values = self.values[: len(problem.data)]
        if problem.model.theory.counts_events and self.expected is not None:
            errors = problem.data.errors * np.sqrt(values / self.expected[: len(values)])
            problem = replace(problem, data=replace(problem.data, errors=errors))
        if self.measurement is not None:
            values = self.measurement.draw(values, streams.generator("data"))
            if sampled := problem.data.sampled:  # each experiment has its own noisy covariance
                data = sampled.redrawn(streams.generator("samples")).applied(problem.data)
                problem = replace(problem, data=data.widened(problem.tolerance))
        return problem.with_values(values + self.offsets)

    def trial(self, problem: Problem, streams: Streams) -> Problem:
        """`measure` and, if asked, each normal prior measured again about its parameter's truth."""
        if self.truths is not None:
            return self.of_trial(problem, streams).trial(problem, streams)
        parameters = problem.parameters
        if self.redraws_priors and parameters.has_prior.any():
            centres = np.where(np.isnan(self.parameters), parameters.prior_mean, self.parameters)
            noise = streams.generator("priors").standard_normal(len(parameters))
            centres = centres + parameters.prior_std * noise * (self.measurement is not None)
            problem = replace(problem, parameters=replace(parameters, prior_mean=centres))
        return self.measure(problem, streams)
