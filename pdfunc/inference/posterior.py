"""An objective as a posterior: its compiled density, its priors, and the shape of its modes."""

from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.minima import Minima
from pdfunc.inference.objective import Objective
from pdfunc.model.parameters import Parameters
from pdfunc.numerics.sampling.density import Coordinates, Density
from pdfunc.numerics.sampling.mixtures import Mixture

_WIDEST_AXIS = 1.5  # in u, where a flat posterior between two bounds has a width of 1.8
_LIGHT, _MOST_MODES = 1e-5, 16


def density_of(objective: Objective, coordinates: Coordinates) -> Density:
    prior_rows = np.arange(objective.points, objective.measurements)
    backward = objective.backward.tape() if objective.backward else None
    return Density(objective.tape(), objective.target, prior_rows, coordinates, backward)


@dataclass(frozen=True)
class Mode:
    """Laplace's approximation at a minimum. Ranges limit the directions that chi2 leaves flat."""

    centre: Array
    limits: Array
    """One over the width that its range leaves to each parameter."""
    root: Array
    """Triangular, with root.T @ root the inverse covariance."""

    @classmethod
    def at(cls, objective: Objective, point: Array, spans: Array) -> "Mode":
        parameters = objective.parameters
        jacobian = np.nan_to_num(objective.jacobians(point[None])[0], posinf=0, neginf=0)
        # On a bound the posterior falls with the slope of chi2, which may beat its curvature.
        slope = np.nan_to_num(jacobian @ objective.residuals(point[None])[0])
        limits = np.sqrt(12) / spans + np.abs(slope) * parameters.on_bound(point)
        return cls(point, limits, np.linalg.qr(np.vstack([jacobian.T, np.diag(limits)])).R)

    @property
    def log_volume(self) -> float:
        return float(-np.log(np.abs(np.diag(self.root))).sum())

    def coordinates(self, parameters: Parameters) -> Coordinates:
        axes = np.linalg.inv(self.root)
        # The anchor keeps off the bounds, which lie at infinity in free coordinates.
        margin = np.minimum(0.5 / np.linalg.norm(self.root, axis=0), np.linalg.norm(axes, axis=1))
        anchor = np.clip(self.centre, parameters.lower + margin, parameters.upper - margin)
        below, above = 1 / (anchor - parameters.lower), 1 / (parameters.upper - anchor)
        slopes = np.where(below + above > 0, below + above, 1)
        limits = np.diag((below + above > 0) / _WIDEST_AXIS)
        root = np.linalg.qr(np.vstack([self.root / slopes, limits]), mode="r")
        return Coordinates(anchor, below, above, np.zeros(len(anchor)), np.linalg.inv(root))


def weighed(objective: Objective, minima: Minima, spans: Array) -> tuple[list[Mode], Array]:
    """Each minimum's mode, and its share of the posterior: its height times its volume."""
    is_finite = np.isfinite(minima.chi2)
    modes = [Mode.at(objective, point, spans) for point in minima.parameters[is_finite]]
    log_masses = np.array([mode.log_volume for mode in modes]) - minima.chi2[is_finite] / 2
    return modes, np.exp(log_masses - np.logaddexp.reduce(log_masses))


def main_coordinates(objective: Objective, minima: Minima) -> Coordinates:
    """Around the best fit, unless a wider minimum holds far more of the posterior."""
    parameters = objective.parameters
    modes, shares = weighed(objective, minima, parameters.upper - parameters.lower)
    return modes[np.argmax(shares > shares.max() / 10)].coordinates(parameters)


def mixture_of(
    modes: list[Mode], shares: Array, parameters: Parameters, coordinates: Coordinates
) -> Mixture:
    """These modes in one frame. Another anchor only shifts u, so each keeps its axes."""
    frames = [mode.coordinates(parameters) for mode in modes]
    return Mixture(
        shares / shares.sum(),
        coordinates.points(np.array([frame.anchor for frame in frames])),
        np.linalg.solve(coordinates.axes, np.array([frame.axes for frame in frames])),
    )


def modes_mixture(objective: Objective, minima: Minima, coordinates: Coordinates) -> Mixture:
    """The minima that may matter. Laplace's shares are rough, so they are evened out."""
    parameters = objective.parameters
    modes, shares = weighed(objective, minima, parameters.upper - parameters.lower)
    chosen = [k for k in np.argsort(-shares)[:_MOST_MODES] if shares[k] > _LIGHT]
    return mixture_of([modes[k] for k in chosen], np.sqrt(shares[chosen]), parameters, coordinates)
