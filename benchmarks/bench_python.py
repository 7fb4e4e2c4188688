"""A black-box theory: replicas and their bands, beside a SciPy loop around the same function.

Both start each replica at the best fit and take finite differences. SciPy stops at the same
accuracy in chi2, not at its tighter default.
"""

import runpy

import numpy as np
from scipy.optimize import least_squares

from benchmarks.harness import Ratio, best_time
from benchmarks.models import CONFIGS
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.method_run import MethodRun
from pdfunc.seeds import Streams
from pdfunc.user_code.code import Code

REPLICAS = 1000
EXAMPLE = runpy.run_path(str(CONFIGS / "own_theory.py"))


class Counted:
    calls = 0

    def __call__(self, *arguments):
        self.calls += 1
        return EXAMPLE["predict"](*arguments)


def scipy_loop(predict, experiment):
    problem, nodes = experiment.problem, EXAMPLE["NODES"]
    data, free, grid = problem.data, problem.parameters, problem.model.quantities.x
    columns, errors = {"x": data.kinematics["x"]}, experiment.covariance.errors

    def pdf(p, x):
        return p[0] * x ** p[1] * (1 - x) ** p[2]

    def residuals(p, noise):
        values = predict(dict(zip(free.names, p, strict=True)), {"q": pdf(p, nodes)}, columns)
        prior = (p[3] - free.prior_mean[3]) / free.prior_std[3]
        return np.append((values - data.values) / errors, prior) - noise

    members, options = [], {"bounds": (free.lower, free.upper), "ftol": 1e-3 / len(data)}
    for noise in np.random.default_rng(1).standard_normal((REPLICAS, len(data) + 1)):
        fit = least_squares(residuals, experiment.minima.best, args=(noise,), **options)
        members.append(np.r_[(fit.fun + noise)[:-1] * errors + data.values, pdf(fit.x, grid)])
    return np.std(members, axis=0)


def measure():
    predict = Counted()
    source = Source.of(CONFIGS / "own_theory.yaml")
    source = source.overridden({"methods": {"replicas": {"replicas": REPLICAS}}})
    config = Config.of(source.with_code(Code.of({"predict": predict})))
    experiment = Experiment.prepare(config.for_fit()[0], Streams(config.seed))
    run = MethodRun.of(config.methods["replicas"], experiment).run
    run()  # the checks of a band are made once for all methods, and SciPy makes none
    costs, widths = [], []
    for function in (lambda: run()[1].std, lambda: scipy_loop(predict, experiment)):
        predict.calls = 0
        widths.append(function())
        costs.append((predict.calls / REPLICAS, 1e3 * best_time(function, 2, False) / REPLICAS))
    assert abs(np.median(widths[0] / widths[1]) - 1) < 0.1
    for (ours, theirs), unit in zip(np.transpose(costs), ("calls", "ms"), strict=True):
        yield Ratio("a replica of own_theory.yaml", "SciPy loop", ours, theirs, 1, unit)
