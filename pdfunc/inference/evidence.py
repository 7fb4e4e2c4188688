"""ln Z from any sample of the posterior."""

import numpy as np

from pdfunc.inference.minima import Minima
from pdfunc.inference.objective import Objective
from pdfunc.inference.posterior import density_of, main_coordinates, modes_mixture
from pdfunc.numerics.sampling.bridge import Estimate, log_integral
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
    parameters = objective.parameters
    coordinates = main_coordinates(objective, minima)
    guess = modes_mixture(objective, minima, coordinates)
    batches = batches._replace(samples=coordinates.points(batches.samples))
    density = density_of(objective, coordinates)
    try:
        found = log_integral(density, batches, effective, guess, aim, most, generator)
    except np.linalg.LinAlgError:  # chains that never moved have no shape
        return None
    constant = objective.log_normalisation - parameters.log_prior_volume
    constant += np.linalg.slogdet(coordinates.axes)[1]
    return found and Estimate(found.value + constant, found.error)
