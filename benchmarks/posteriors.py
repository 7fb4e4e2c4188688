"""What the sampler benchmarks share: one measure of effective samples, and the PyMC peer."""

import logging
import os
import time
import warnings

import numpy as np

from pdfunc.libraries import load
from pdfunc.methods.method_run import MethodRun
from pdfunc.numerics.sampling.convergence import r_hat_and_ess

os.environ.setdefault("PYTENSOR_FLAGS", "numba__cache=False")  # every model is a new one
warnings.simplefilter("ignore")  # the peers' advice on their own convergence


def timed(function, *arguments, **options):
    """The result, and the processor's seconds."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def ours(method, experiment):
    """The ensemble, and the seconds of everything: tuning, diagnostics and bands."""
    (ensemble, _), seconds = timed(MethodRun.of(method, experiment).run)
    return ensemble, seconds


def smallest_ess(trace):
    """Of a peer's trace, by the estimator that pdfunc reports."""
    return min(r_hat_and_ess(draws.to_numpy())[1] for draws in trace.posterior.values())


def pymc_model(parameters, whitened_predictions, target):
    """Uniform priors and a normal likelihood, with the covariance already factorised."""
    pymc = load("pymc")
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    with pymc.Model() as model:
        bounds = zip(parameters.names, parameters.lower, parameters.upper, strict=True)
        free = [pymc.Uniform(*each) for each in bounds]
        pymc.Normal("data", whitened_predictions(free), 1, observed=np.asarray(target))
    return model


def plain_pymc(model, best, **lengths):
    """Its trace, and the seconds of tuning and drawing: compiling is left out."""
    pymc = load("pymc")
    ticks = []
    trace = pymc.sample(
        model=model,
        **lengths,
        cores=1,
        random_seed=1,
        initvals=dict(zip((each.name for each in model.free_RVs), best, strict=True)),
        nuts_sampler="pymc",
        progressbar=False,
        compute_convergence_checks=False,
        callback=lambda **_: ticks.append(time.process_time()),
    )
    return trace, ticks[-1] - ticks[0]
