"""The true law of a closure test, and the pseudo-experiments that it produces."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.data import Data
from pdfunc.model.problem import Problem
from pdfunc.seeds import Streams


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
        noise = data.uncorrelated_errors(expected) * generator.standard_normal(len(data))
        return (
            expected + noise + data.shifts(expected) @ generator.standard_normal(len(data.sources))
        )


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

    def measure(self, problem: Problem, streams: Streams) -> Problem:
        values = self.values[: len(problem.data)]
        if self.measurement is not None:
            values = self.measurement.draw(values, streams.generator("data"))
        return problem.with_values(values + self.offsets)

    def trial(self, problem: Problem, streams: Streams) -> Problem:
        """`measure`, with each normal prior measured again too, about its parameter's truth."""
        parameters = problem.parameters
        if parameters.has_prior.any():
            centres = np.where(np.isnan(self.parameters), parameters.prior_mean, self.parameters)
            noise = streams.generator("priors").standard_normal(len(parameters))
            centres = centres + parameters.prior_std * noise * (self.measurement is not None)
            problem = replace(problem, parameters=replace(parameters, prior_mean=centres))
        return self.measure(problem, streams)
