"""Profiles of all six BCDMS parameters, beside iminuit's mnprofile at the very same values.

Both start from the best fit. iminuit gets a whitened NumPy chi2 with its exact gradient, and its
quickest strategy. pdfunc's time includes finding the ends of each scan, which iminuit is given.
"""

from pathlib import Path

import numpy as np
from iminuit import Minuit

from benchmarks.harness import Ratio, best_time
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.profiles import profiles
from pdfunc.numerics import graph
from pdfunc.seeds import Streams


def minuit_at_best_fit(experiment):
    data, parameters = experiment.problem.data, experiment.problem.parameters
    x = data.kinematics["x"]
    logs = np.log(x), np.log1p(-x), x * np.log(data.kinematics["Q2"] / 45)
    log_x, log_rest, log_scale = logs
    is_proton = data.observables == "F2p"
    up, down = np.where(is_proton, 4 / 9, 5 / 18), np.where(is_proton, 1 / 9, 5 / 18)
    whiten = experiment.covariance.whiten(np.eye(len(data)))
    inverse = whiten @ whiten.T

    def shapes(a, bu, bd, g):
        common = a * log_x + g * log_scale
        return up * np.exp(common + bu * log_rest), down * np.exp(common + bd * log_rest)

    def chi2(nu, a, bu, nd, bd, g):
        u, d = shapes(a, bu, bd, g)
        residuals = nu * u + nd * d - data.values
        return residuals @ inverse @ residuals

    def gradient(nu, a, bu, nd, bd, g):
        u, d = shapes(a, bu, bd, g)
        total = nu * u + nd * d
        pull = 2 * inverse @ (total - data.values)
        by_rest, by_total = pull * log_rest, pull * total
        return [
            pull @ u,
            by_total @ log_x,
            nu * (by_rest @ u),
            pull @ d,
            nd * (by_rest @ d),
            by_total @ log_scale,
        ]

    minuit = Minuit(chi2, *experiment.minima.best, grad=gradient, name=parameters.names)
    minuit.limits = list(zip(parameters.lower, parameters.upper, strict=True))
    minuit.strategy = 0
    return minuit.migrad().hesse()


def measure():
    config = Config.of(Source.of(Path(__file__).parents[1] / "configs" / "bcdms.yaml"))
    experiment = Experiment.prepare(config.for_fit()[0], Streams(config.seed))
    minuit = minuit_at_best_fit(experiment)
    nodes = [graph.parameter(index) for index in range(minuit.npar)]

    def ours(levels):
        return list(profiles(experiment, nodes, levels, points=31))  # mnprofile's default is 30

    scans = ours([1])

    def theirs():
        pairs = zip(minuit.parameters, scans, strict=True)
        return [minuit.mnprofile(name, grid=scan.values)[1] for name, scan in pairs]

    case, peer = "BCDMS, 6 profiles of 31 points", "iminuit mnprofile"
    yield Ratio(case, peer, best_time(lambda: ours([]), 20), best_time(theirs, 10), target=10)
    both = best_time(lambda: (theirs(), minuit.minos()), 10)
    yield Ratio("and their intervals", f"{peer} and minos", best_time(lambda: ours([1]), 20), both)
    gaps = np.array(theirs()) - experiment.minima.chi2[0] - [scan.delta_chi2 for scan in scans]
    yield f"iminuit's chi2 less pdfunc's lies between {gaps.min():.1e} and {gaps.max():.1e}."
