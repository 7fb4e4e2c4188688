"""chi2 split among the data sets, with the correlated systematics at their fitted shifts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment

SHARED, CONSTRAINTS = "(shared systematics)", "(priors and penalties)"
_FLAT = 1e-7  # a singular value of the Jacobian with unit columns


@dataclass(frozen=True)
class Breakdown:
    """Eq. 5 as |(data - prediction - shifts @ l) / errors|^2 + |l|^2, minimised over l.

    Its terms are a pull for each point, l for each source, then the constraints. A source that
    moves one data set counts toward that set, whose chi2 is then Eq. 5 for its own points.
    """

    experiment: Experiment

    @cached_property
    def sources(self) -> Array:
        """[point, source]: the shifts, in units of the uncorrelated errors."""
        shifts = self.experiment.problem.data.shifts(self.experiment.reference)
        return shifts / self.experiment.covariance.errors[:, None]

    @cached_property
    def in_set(self) -> Array:
        """[point, data set]"""
        data = self.experiment.problem.data
        return data.datasets[:, None] == np.array(data.dataset_names)

    @cached_property
    def parts(self) -> dict[str, Array]:
        """Name -> whether each term belongs to it. The data sets come first."""
        objective = self.experiment.objective
        moves = (self.sources != 0).T @ self.in_set
        is_shared = moves.sum(axis=1) > 1
        constraints = objective.program.size - objective.points
        owner = np.concatenate(
            [
                self.in_set.argmax(axis=1),
                np.where(is_shared, moves.shape[1], moves.argmax(axis=1)),
                np.full(constraints, moves.shape[1] + 1),
            ]
        )
        names = [*self.experiment.problem.data.dataset_names, SHARED, CONSTRAINTS]
        return {names[index]: owner == index for index in np.unique(owner)}

    @cached_property
    def _response(self) -> Array:
        """[mode, source]: how far each source moves for a residual along a covariance's mode."""
        covariance = self.experiment.covariance
        return covariance.basis @ self.sources / covariance.stretch[:, None] ** 2

    def _split(self, residuals: Array) -> tuple[Array, Array]:
        covariance = self.experiment.covariance
        along = (residuals / covariance.errors) @ covariance.basis.T
        return covariance.pulls(residuals), along @ self._response

    def pulls_and_shifts(self, predictions: Array) -> tuple[Array, Array]:
        """For predictions[..., point]. A pull is positive where the data lie above the fit."""
        with np.errstate(all="ignore"):
            return self._split(self.experiment.problem.data.values - predictions)

    @cached_property
    def variances(self) -> Array:
        """Of each pull, then each shift, at the true predictions: 1 less the sources' leverage."""
        basis, stretch = self.experiment.covariance.basis, self.experiment.covariance.stretch
        return np.r_[1 - (1 - stretch**-2) @ basis**2, stretch**2 @ self._response**2].clip(0, 1)

    def leverages(self, point: Array) -> Array:
        """Of each pull, then each shift: the share of it that the fit absorbs."""
        slopes, errors = self._slopes(point).T, self.experiment.covariance.errors
        left = [*self._split(slopes[:, : len(errors)] * errors), slopes[:, len(errors) :]]
        basis, _ = orthonormal_basis(np.hstack(left).T)
        return 1 - self.variances + np.square(basis[: len(self.variances)]).sum(axis=1)

    def terms(self, members: Array) -> Array:
        """[member, term] for parameters[member, parameter]."""
        objective = self.experiment.objective
        values, points = objective.program(members), objective.points
        constraints = (objective.observed - values)[:, points:] / objective.whitener.errors[points:]
        return np.hstack([*self.pulls_and_shifts(values[:, :points]), constraints])

    def totals(self, terms: Array) -> Array:
        """[..., part]: sums over terms[..., term], which may stop before the constraints."""
        with np.errstate(all="ignore"):
            return terms @ np.array([*self.parts.values()], float).T[: terms.shape[-1]]

    def chi2(self, members: Array) -> Array:
        """[..., part] for parameters[..., parameter]; infinite where the model is not finite."""
        flat = members.reshape(-1, members.shape[-1])
        chunks = np.array_split(flat, 1 + len(flat) * self.experiment.objective.points // 2**17)
        with np.errstate(all="ignore"):
            chi2 = np.vstack([self.totals(np.square(self.terms(chunk))) for chunk in chunks])
        return np.where(np.isnan(chi2), np.inf, chi2).reshape(*members.shape[:-1], -1)

    def _slopes(self, point: Array) -> Array:
        """[row, parameter off its bounds], in uncorrelated errors."""
        objective = self.experiment.objective
        free = ~objective.parameters.on_bound(point)
        slopes = objective.program.with_derivatives(point[None])[0, 1:][free]
        return np.nan_to_num(slopes / objective.whitener.errors, posinf=0, neginf=0).T

    def design(self, point: Array) -> Array:
        """[term, unknown]: minus the terms' slopes by parameters off their bounds, and by l."""
        slopes, (points, count) = self._slopes(point), self.sources.shape
        return np.block(
            [
                [slopes[:points], self.sources],
                [np.zeros((count, slopes.shape[1])), -np.eye(count)],
                [slopes[points:], np.zeros((len(slopes) - points, count))],
            ]
        )


def orthonormal_basis(design: Array) -> tuple[Array, float]:
    """Columns that span what a fit can change, and ln det(design^T design) over those."""
    norms = np.linalg.norm(design, axis=0)
    design, norms = design[:, norms > 0], norms[norms > 0]
    basis, singular, _ = np.linalg.svd(design / norms, full_matrices=False)
    kept = singular > _FLAT
    return basis[:, kept], float(2 * (np.log(singular[kept]).sum() + np.log(norms).sum()))
