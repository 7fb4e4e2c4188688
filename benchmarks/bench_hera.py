"""HERA replicas: the same noise, start, bounds and stopping accuracy for pdfunc and for SciPy.

SciPy gets the theory table already whitened, and sum rules in closed form.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.special import loggamma

from benchmarks.harness import Ratio, best_time
from benchmarks.models import CONFIGS, Case
from pdfunc.inference.minima import Minima
from pdfunc.methods.method_run import MethodRun, run_piece
from pdfunc.methods.resampling import blocks, replica_noise
from pdfunc.model.qcd.flavours import partons_from

REPLICAS, SCIPY_REPLICAS = 1000, 60
FLAVOURS = ("xg", "xuv", "xdv", "xubar", "xdbar", "xs")
SAME_CHI2 = 0.01
STEP = 1e-30  # an imaginary step gives derivatives to machine precision


def herapdf(parameters, x, xp=np, loggamma=loggamma):
    """[..., 5 * node]: xg, xuv, xdv, xubar and xDbar, with Euler's beta for the sum rules."""
    bg, cg, agp, bgp, buv, cuv, euv, bdv, cdv, cubar, dubar, adbar, bdbar, cdbar = parameters
    log_x, log_rest = np.log(x), np.log1p(-x)

    def shape(b, c):
        return xp.exp(b * log_x + c * log_rest)

    def area(b, c):
        return xp.exp(loggamma(b + 1) + loggamma(c + 1) - loggamma(b + c + 2))

    auv = 2 / (area(buv - 1, cuv) + euv * area(buv + 1, cuv))
    adv = 1 / area(bdv - 1, cdv)
    sea = 0.6 * (area(bdbar, cubar) + dubar * area(bdbar + 1, cubar)) + area(bdbar, cdbar)
    valence = auv * (area(buv, cuv) + euv * area(buv + 2, cuv)) + adv * area(bdv, cdv)
    ag = (1 - valence - 2 * adbar * sea + agp * area(bgp, 25)) / area(bg, cg)
    pdfs = [
        ag * shape(bg, cg) - agp * shape(bgp, 25),
        auv * shape(buv, cuv) * (1 + euv * x**2),
        adv * shape(bdv, cdv),
        0.6 * adbar * shape(bdbar, cubar) * (1 + dubar * x),
        adbar * shape(bdbar, cdbar),
    ]
    return xp.concatenate(pdfs, axis=-1)


class SciPyLoop:
    def __init__(self, experiment):
        problem, whiten = experiment.problem, experiment.covariance.whiten
        table = problem.model.theory.processes[0].numerator
        partons = partons_from(FLAVOURS)
        partons = np.column_stack([partons[:, :4], partons[:, 4:] @ [0.6, 0.4]])
        columns = np.einsum("dpx,pf->fxd", table.weights, partons).reshape(-1, len(problem.data))
        self.x, self.table = table.x, whiten(columns)
        noise = replica_noise(experiment, 0, blocks(REPLICAS)[0])[:SCIPY_REPLICAS]
        self.targets = whiten(problem.data.values) + noise
        self.start = experiment.minima.best
        self.bounds = problem.parameters.lower, problem.parameters.upper

    def residuals(self, parameters, target):
        return herapdf(parameters, self.x) @ self.table - target

    def jacobian(self, parameters, target):
        stepped = parameters[:, None] + 1j * STEP * np.eye(len(parameters))
        return ((herapdf(stepped[..., None], self.x).imag / STEP) @ self.table).T

    def fit(self, jacobian):
        options = {"bounds": self.bounds, "x_scale": "jac", "ftol": 1e-3 / 2500}  # chi2 is 2500
        return [
            least_squares(self.residuals, self.start, jacobian, args=(target,), **options).x
            for target in self.targets
        ]

    def chi2(self, members):
        pairs = zip(members, self.targets, strict=False)
        return np.array([np.square(self.residuals(*pair)).sum() for pair in pairs])


def our_fits(method, experiment):
    """Milliseconds for a replica, and the first replicas' parameters."""
    (pieces,) = MethodRun.of(method, experiment).pieces
    seconds = best_time(lambda: [run_piece(*piece) for piece in pieces], 2)
    first = run_piece(*pieces[0])
    assert not first.failed
    return 1e3 * seconds / REPLICAS, first.parameters


def measure():
    config, experiment = Case("HERA", CONFIGS / "hera.yaml", None, None).prepared(
        replicas={"replicas": REPLICAS}
    )
    method, loop = config.methods["replicas"], SciPyLoop(experiment)
    best_alone = Minima(*(field[:1] for field in vars(experiment.minima).values()))
    ours, members = our_fits(method, replace(experiment, minima=best_alone))
    local = loop.chi2(members)
    for name, jacobian in (("finite differences", "2-point"), ("exact Jacobian", loop.jacobian)):
        theirs = 1e3 * best_time(lambda j=jacobian: loop.fit(j), 2, warm_up=False) / len(local)
        yield Ratio("a HERA replica", f"SciPy `least_squares`, {name}", ours, theirs, 50, "ms")
        excess = local - loop.chi2(loop.fit(jacobian))
        yield (
            f"Against {name}, pdfunc's chi2 is lower by over {SAME_CHI2} in "
            f"{(excess < -SAME_CHI2).sum()} of {len(local)} replicas and higher in "
            f"{(excess > SAME_CHI2).sum()}; the mean difference is {excess.mean():+.4f}."
        )
    for name, restarts in (("the rival minima (the default)", 0), ("3 random points as well", 3)):
        cost, members = our_fits(method.model_copy(update={"restarts": restarts}), experiment)
        gain = local - loop.chi2(members)
        yield (
            f"Restarting from {name}: {cost:.3g} ms a replica, which lowers chi2 in "
            f"{(gain > SAME_CHI2).sum()} of {len(gain)}, by up to {gain.max():.2g}."
        )
