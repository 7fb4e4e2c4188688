"""The one sum of squares that every method minimises or samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.parameters import Parameters
from pdfunc.model.prediction_table import PredictionTable
from pdfunc.model.problem import Problem, evaluation_seconds
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.compiler.reuse import Reused
from pdfunc.numerics.fitting.least_squares import Solutions, solve
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.algebra import gradients

_FITS_WORTH_COMPRESSING, _WARM_STEPS = 4, 4
_COSTLY_JACOBIAN = 2_000_000  # parameters x operations, from which a second program pays
_COSTLY_SYSTEMATICS = 50_000  # points x sources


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
    prediction_table: PredictionTable | None = None
    rows: Callable[[], Node] | None = None
    """Builds the graph of `program`, if its table has absorbed all correlations."""

    @classmethod
    def gaussian(cls, problem: Problem, covariance: Whitener) -> "Objective":
        objective = cls.of(
            problem.parameters,
            problem.model.program,
            problem.data.values,
            covariance,
            covariance.log_normalisation,
        )
        return replace(objective, prediction_table=problem.model.prediction_table)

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

    @property
    def evaluation_seconds(self) -> float:
        """A rough cost of the residuals with their derivatives. It is the same on any machine."""
        if self.prediction_table:
            return self.compressed.evaluation_seconds
        return evaluation_seconds(self.program, len(self.whitener.stretch))

    @cached_property
    def target(self) -> Array:
        return self.whitener.whiten(self.observed)

    def tape(self) -> WhitenedTape:
        return WhitenedTape.of(self.program, self.whitener)

    def _solver_tape(self) -> WhitenedTape:
        return self._reused.get(self.tape, self.program.is_light and not self.whitener.basis.size)

    @cached_property
    def _reused(self) -> Reused[WhitenedTape]:
        return Reused()

    @cached_property
    def backward(self) -> Program | None:
        """Half of chi2, then its gradient by reverse accumulation, where a Jacobian costs more."""
        program, count = self.program, len(self.parameters)
        if (
            self.rows is None
            or program.black_boxes
            or count * program.operations < _COSTLY_JACOBIAN
        ):
            return None
        residuals = (self.rows() - self.observed) / self.whitener.errors
        half = graph.linear([(np.full((1, program.size), 0.5), residuals * residuals)])
        slopes = gradients(residuals, residuals)
        found = [half, *(slopes.get(index, graph.ZERO) for index in range(count))]
        return Program(graph.concatenate(found), count, derivatives=False)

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
        # Small enough for the cache, unless reading the whitener's modes would cost more.
        chunk = max(1, 2**17 // self.program.size, len(self.whitener.stretch))
        result = np.empty(len(flat))
        for start in range(0, len(flat), chunk):
            residuals = self.residuals(flat[start : start + chunk])
            result[start : start + chunk] = np.einsum("ij,ij->i", residuals, residuals)
        return np.where(np.isnan(result), np.inf, result).reshape(members.shape[:-1])

    def minimise(self, starts: Array, noise: Array | None = None, **options: Any) -> Solutions:
        """One fit for each start; `noise[fit, measurement]` is added to the whitened data."""
        fitted, targets, outside = self, self.target[None], np.zeros(1)
        count = len(starts) if noise is None else len(noise)
        is_cold = options.get("damping") != 0
        if options.get("training") is not None:
            fitted = self._absorbed  # compressed rows must never be split
        elif self.prediction_table and (is_cold or self._is_worth_compressing(count)):
            if noise is not None:
                targets = targets + np.pad(noise, [(0, 0), (0, targets.size - noise.shape[1])])
            fitted, (targets, outside), noise = self.compressed, self._compress(targets), None
        bounds = self.parameters.lower, self.parameters.upper
        solutions = solve(fitted._solver_tape(), targets, starts, *bounds, noise=noise, **options)
        return solutions._replace(chi2=solutions.chi2 + outside)

    def _is_worth_compressing(self, fits: int) -> bool:
        """Compression whitens each column of the table once, and a fit each derivative often."""
        assert self.prediction_table is not None
        columns = self.prediction_table.table.shape[1]
        return fits >= _FITS_WORTH_COMPRESSING or _WARM_STEPS * len(self.parameters) > columns

    def for_exploring(self, point: Array) -> "Objective":
        """A cheap likeness, for finding where the minima lie.

        Where the systematics are most of the cost, their shifts are held at those of `point`.
        """
        whitener = self.whitener
        if self.prediction_table or whitener.basis.size < _COSTLY_SYSTEMATICS:
            return self
        shifts = whitener.fitted_shifts(self.observed - self.program(point[None])[0])
        if not np.isfinite(shifts).all():
            return self
        return replace(self, whitener=Whitener.of(whitener.errors), observed=self.observed - shifts)

    @cached_property
    def compressed(self) -> "Objective":
        """The same log likelihood in as few rows as possible.

        Its chi2 is smaller by a constant, which `log_normalisation` makes up for.
        """
        if self.prediction_table is None:
            return self
        targets, outside = self._compress(self.target[None])
        return self._with_table(self._factors[1], targets[0], float(outside[0]))

    @cached_property
    def _absorbed(self) -> "Objective":
        """The same rows, with the whitening multiplied into a linear theory's table."""
        return (
            self._with_table(self._whitened_table, self.target, 0)
            if self.prediction_table
            else self
        )

    @cached_property
    def _whitened_table(self) -> Array:
        assert self.prediction_table is not None
        rows = np.pad(self.prediction_table.table.T, [(0, 0), (0, self.program.size - self.points)])
        return self.whitener.whiten(rows)[:, : self.points].T

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        return np.linalg.qr(self._whitened_table)

    def _compress(self, targets: Array) -> tuple[Array, Array]:
        """The targets within the table's reach, and the chi2 that lies outside it."""
        data, constraints = np.split(targets, [self.points], axis=1)
        inside = data @ self._factors[0]
        outside = np.einsum("ij,ij->i", data, data) - np.einsum("ij,ij->i", inside, inside)
        return np.hstack([inside, constraints]), outside

    def _with_table(self, table: Array, target: Array, outside: float) -> "Objective":
        assert self.prediction_table is not None
        errors = np.r_[np.ones(len(table)), self.whitener.errors[self.points :]]
        return Objective(
            self.parameters,
            self.prediction_table.with_table(table),
            Whitener.of(errors),
            target * errors,
            len(table),
            self.log_normalisation - outside / 2,
            rows=partial(self.prediction_table.rows, table),
        )
