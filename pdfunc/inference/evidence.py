"""ln Z from any sample of the posterior, or by Laplace's approximation."""

import numpy as np

from pdfunc.inference.experiment import Experiment
from pdfunc.inference.minima import Minima
from pdfunc.inference.objective import Objective
from pdfunc.inference.posterior import density_of, main_coordinates, modes_mixture, weighed
from pdfunc.numerics.sampling.bridge import Estimate, log_integral
from pdfunc.numerics.sampling.density import Coordinates
from pdfunc.numerics.sampling.width_errors import Batches


def log_evidence(
    objective: Objective,
    minima: Minima,
    batches: Batches,
    effective: float,
    aim: float,
    most: int,
    generator: np.random.Generator,
) -> Estimate | None:
    """With the likelihood and the priors normalised. The last four are as for `log_integral`."""
    coordinates = main_coordinates(objective, minima)
    guess = modes_mixture(objective, minima, coordinates)
    batches = batches._replace(samples=coordinates.points(batches.samples))
    density = density_of(objective, coordinates)
    try:
        found = log_integral(density, batches, effective, guess, aim, most, generator)
    except np.linalg.LinAlgError:  # chains that never moved have no shape
        return None
    constant = objective.log_normalisation + log_prior_scale(objective, coordinates)
    return found and Estimate(found.value + constant, found.error)


def log_prior_scale(objective: Objective, coordinates: Coordinates) -> float:
    """What the log density in these coordinates lacks, for its prior to be normalised."""
    return float(np.linalg.slogdet(coordinates.axes)[1] - objective.parameters.log_prior_volume)


def laplace_log_evidence(experiment: Experiment) -> float:
    """The normalised posterior's peak times its Gaussian volume; NaN if a prior is improper."""
    objective, shape = experiment.objective, experiment.survey.shape
    volume = objective.parameters.log_prior_volume
    if shape.flat or not (np.isfinite(volume) and np.isfinite(shape.steps).all()):
        return np.nan
    occupied = np.linalg.slogdet(np.sqrt(2 * np.pi) * shape.steps)[1] - volume
    return float(objective.log_normalisation - experiment.minima.chi2[0] / 2 + occupied)


def log_mass_of_modes(objective: Objective, minima: Minima) -> float:
    """The part of ln Z that `weighed` shares out among the minima."""
    parameters = objective.parameters
    modes, shares = weighed(objective, minima, parameters.upper - parameters.lower)
    first = modes[shares.argmax()]
    volume = first.log_volume + len(parameters) / 2 * np.log(2 * np.pi)
    height = objective.log_normalisation - objective.chi2(first.centre) / 2
    return float(height + volume - parameters.log_prior_volume - np.log(shares.max()))
