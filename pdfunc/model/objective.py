"""The one sum of squares that every method minimises or samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.numerics.least_squares import Solutions, solve
from pdfunc.numerics.program import Program
from pdfunc.numerics.whitening import WhitenedTape, Whitener


@dataclass(frozen=True)
class Objective:
    """chi2 = |whiten(program(parameters) - observed)|^2, which is Eq. 5 plus constraints.

    The rows are the `points` data, then one for each normal prior, then penalties. The log
    likelihood is `log_normalisation` less half the squares of all rows but the priors'.
    """

    parameters: Parameters
    program: Program
    whitener: Whitener
    observed: Array
    points: int
    log_normalisation: float

    @classmethod
    def gaussian(cls, problem: Problem, covariance: Whitener) -> "Objective":
        return cls.of(
            problem.parameters,
            problem.model.program,
            problem.data.values,
            covariance,
            covariance.log_normalisation,
        )

    @classmethod
    def of(
        cls,
        parameters: Parameters,
        program: Program,
        values: Array,
        covariance: Whitener,
        log_normalisation: float,
    ) -> "Objective":
        """Complete the data's `values` and `covariance` with the rows of the constraints."""
        chosen = parameters.has_prior
        zeros = np.zeros(program.size - len(values) - chosen.sum())
        whitener = covariance.extended(np.concatenate([parameters.prior_std[chosen], zeros + 1]))
        observed = np.concatenate([values, parameters.prior_mean[chosen], zeros])
        return cls(parameters, program, whitener, observed, len(values), log_normalisation)

    @property
    def measurements(self) -> int:
        """The rows that replicas redraw: a normal prior is one more measurement."""
        return self.points + int(self.parameters.has_prior.sum())

    @cached_property
    def target(self) -> Array:
        return self.whitener.whiten(self.observed)

    def tape(self) -> WhitenedTape:
        return WhitenedTape.of(self.program, self.whitener)

    def residuals(self, members: Array) -> Array:
        """Whitened residuals[member, row]."""
        with np.errstate(all="ignore"):
            return self.whitener.whiten(self.program(members) - self.observed)

    def jacobians(self, members: Array) -> Array:
        """Derivatives of the whitened residuals, [member, parameter, row]."""
        with np.errstate(all="ignore"):
            return self.whitener.whiten(self.program.with_derivatives(members)[:, 1:])

    def chi2(self, members: Array) -> Array:
        """For parameters[..., parameter]; infinite where the model is not finite."""
        flat = members.reshape(-1, members.shape[-1])
        chunk = max(1, 2**17 // self.program.size)
        result = np.empty(len(flat))
        for start in range(0, len(flat), chunk):
            residuals = self.residuals(flat[start : start + chunk])
            result[start : start + chunk] = np.einsum("ij,ij->i", residuals, residuals)
        return np.where(np.isnan(result), np.inf, result).reshape(members.shape[:-1])

    def minimise(self, starts: Array, noise: Array | None = None, **options: Any) -> Solutions:
        """One fit for each start; `noise[fit, measurement]` is added to the whitened data."""
        targets = self.target[None]
        if noise is not None:
            targets = np.repeat(targets, len(noise), axis=0)
            targets[:, : noise.shape[1]] += noise
        bounds = self.parameters.lower, self.parameters.upper
        return solve(self.tape(), targets, starts, *bounds, **options)
