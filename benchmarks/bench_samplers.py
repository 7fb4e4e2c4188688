"""HMC against PyMC and nutpie on the same model, and the walkers against plain emcee.

Costs are for one effective sample of the worst parameter, tuning included. Imports are not timed.
"""

import tempfile
from pathlib import Path
from unittest import mock

import emcee
import numpy as np

from benchmarks.harness import Ratio
from benchmarks.models import BCDMS, toy
from benchmarks.posteriors import ours, plain_pymc, pymc_model, smallest_ess, timed
from pdfunc.libraries import load
from pdfunc.numerics.compiler import machine_code

WANTED = 10_000


def cost(ensemble, seconds):
    assert not ensemble.flags, ensemble.flags
    return 1e6 * seconds / ensemble.summary["ess"]


def on_a_new_model(case):
    """Seconds from the config to WANTED effective samples, with no machine code for the model."""
    machine_code.load_module.cache_clear()
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.object(machine_code, "cache_directory", return_value=Path(empty)),
    ):
        (config, experiment), preparing = timed(case.prepared, hmc={"min_ess": WANTED})
        return preparing + ours(config.methods["hmc"], experiment)[1]


def against_pymc(case):
    nutpie, tensor = load("nutpie"), load("pytensor.tensor")
    config, experiment = case.prepared(hmc={}, long={"method": "hmc", "draws": 5000})
    ours(config.methods["hmc"], experiment)  # the sampler's own code is compiled once an install
    data = experiment.problem.data
    whitener = experiment.covariance.whiten(np.eye(len(data)))
    is_diagonal = not data.sources

    def whitened(free):
        predictions = case.predict(tensor, free, data)
        return predictions * whitener.diagonal() if is_diagonal else predictions @ whitener

    model = pymc_model(experiment.problem.parameters, whitened, data.values @ whitener)
    trace, seconds = plain_pymc(model, experiment.minima.best, chains=2, tune=500, draws=1000)
    default = cost(*ours(config.methods["hmc"], experiment))
    theirs = 1e6 * seconds / smallest_ess(trace)
    yield Ratio(f"hmc, {case.name}", "PyMC's NUTS", default, theirs, 5, "us")

    compiled, compiling = timed(nutpie.compile_pymc_model, model)
    costs = []
    for low_rank in (False, True):
        options = {"low_rank_modified_mass_matrix": low_rank, "progress_bar": False, "seed": 1}
        trace, seconds = timed(nutpie.sample, compiled, draws=5000, chains=4, cores=1, **options)
        costs.append(1e6 * seconds / smallest_ess(trace))
    peer = "nutpie on the PyMC model, best mass matrix"
    long = cost(*ours(config.methods["long"], experiment))
    yield Ratio(f"hmc, {case.name}, 4 x 5000 draws", peer, long, min(costs), 1, "us")
    theirs = compiling + WANTED * min(costs) / 1e6
    yield Ratio(
        f"hmc, {case.name}, new model to ESS {WANTED}", peer, on_a_new_model(case), theirs, 2
    )


def against_emcee(case):
    config, experiment = case.prepared(emcee={}, metropolis={})
    data, parameters = experiment.problem.data, experiment.problem.parameters
    whitener = experiment.covariance.whiten(np.eye(len(data)))

    class Rows:
        """NumPy, for predictions with one row a walker."""

        concatenate = staticmethod(np.hstack)

    def log_density(points):
        residuals = (case.predict(Rows, points.T[..., None], data) - data.values) @ whitener
        is_inside = ((parameters.lower < points) & (points < parameters.upper)).all(axis=1)
        return np.where(is_inside, -np.square(residuals).sum(axis=1) / 2, -np.inf)

    random = np.random.RandomState(1)
    starts = experiment.minima.best + 1e-3 * random.randn(32, len(parameters))
    sampler = emcee.EnsembleSampler(*starts.shape, log_density, vectorize=True)
    _, seconds = timed(sampler.run_mcmc, emcee.State(starts, random_state=random.get_state()), 4500)
    theirs = 1e6 * seconds * sampler.get_autocorr_time(discard=500, tol=0).max() / (32 * 4000)
    for label, method in config.methods.items():
        ours(method, experiment)
        peer = "emcee, vectorised NumPy"
        yield Ratio(f"{label}, {case.name}", peer, cost(*ours(method, experiment)), theirs, 1, "us")


def measure():
    for case in (toy(10), BCDMS):
        yield from against_emcee(case)
        yield from against_pymc(case)
