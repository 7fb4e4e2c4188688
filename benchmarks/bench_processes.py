"""A Gaussian process on the lattice example: from data to hyperparameters and the PDF's band.

Each side is set up and compiled beforehand, and the peers get a fixed rule of 64 nodes. They are
timed twice: weighing the same hyperparameters by their evidence as pdfunc does, and stopping at the
evidence's nearest maximum, which is less work and another band. pdfunc also checks its band.
"""

from functools import cached_property, partial

import numpy as np
import pymc as pm
from scipy import linalg, optimize, special
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel

from benchmarks.harness import Ratio, best_time
from pdfunc.config.examples import FOLDER
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.method_run import MethodRun
from pdfunc.seeds import Streams

DATA_SETS, NODES = 16, 64
AMPLITUDES, LENGTHS = (0.01, 100), (1.7, 5.7)
TRUTH = {"truth": {"pdfs": {"q": "N * x^-0.2 * (1 - x)^3"}}}


class Linear:
    """The whitened data as offset + response @ h(u), and q on the grid as mean + to_grid @ h(u)."""

    def __init__(self, problem):
        roots, weights = special.roots_sh_legendre(NODES)
        x = np.r_[roots**4, problem.model.quantities.x]
        weights = np.pad(4 * roots**3 * weights, (0, len(x) - NODES))
        self.u, shape = (np.log(x + 1e-4) + 5 * x)[:, None], x**-0.3 * (1 - x) ** 2
        mean = shape / (weights @ shape)
        pdf = np.diag(shape) - np.outer(mean, weights * shape)
        self.whiten = problem.data.covariance(problem.data.values).whiten
        theory = self.whiten((np.cos(np.outer(x, problem.data.kinematics["nu"])).T * weights).T).T
        self.offset, self.response = theory @ mean, (theory @ pdf)[:, :NODES]
        self.mean, self.to_grid = mean[NODES:], pdf[NODES:]
        (hyperprior,) = problem.model.hyperpriors
        self.amplitudes, self.lengths = hyperprior.amplitudes, hyperprior.lengths

    def weighed(self, values, log_evidence):
        logs = [[log_evidence(a, length) for a in self.amplitudes] for length in self.lengths]
        return self.band(values, special.softmax(logs) @ self.amplitudes**2, self.lengths)

    def band(self, values, variances, lengths):
        prior = sum(v * RBF(each)(self.u) for v, each in zip(variances, lengths, strict=True))
        across = self.to_grid @ prior[:, :NODES] @ self.response.T
        total = self.response @ prior[:NODES, :NODES] @ self.response.T + np.eye(len(values))
        gain = linalg.cho_solve(linalg.cho_factor(total), across.T).T
        variance = np.vecdot(self.to_grid @ prior, self.to_grid) - np.vecdot(gain, across)
        return self.mean + gain @ (self.whiten(values) - self.offset), np.sqrt(variance)

    def scikit_learn(self, values, weighs):
        linear = self

        class Transformed(Kernel):
            def __init__(self, kernel):
                self.kernel = kernel

            theta = property(lambda k: k.kernel.theta, lambda k, v: setattr(k.kernel, "theta", v))
            bounds = property(lambda k: k.kernel.bounds)
            diag = is_stationary = None

            def __call__(self, rows, others=None, eval_gradient=False):
                found, response = (
                    self.kernel(linear.u[:NODES], None, eval_gradient),
                    linear.response,
                )
                if not eval_gradient:
                    return response @ found @ response.T
                slopes = response @ np.ascontiguousarray(found[1].T) @ response.T
                return response @ found[0] @ response.T, slopes.T

        kernel = ConstantKernel(1, np.square(AMPLITUDES)) * RBF(3, LENGTHS)
        process = GaussianProcessRegressor(Transformed(kernel), alpha=1)
        process.set_params(**{"optimizer": None} if weighs else {})
        process.fit(np.zeros((len(values), 1)), self.whiten(values) - self.offset)
        if weighs:
            evidence = partial(process.log_marginal_likelihood, clone_kernel=False)
            return self.weighed(values, lambda a, length: evidence(np.log([a * a, length])))
        return self.band(values, *np.exp(process.kernel_.theta)[:, None])

    @cached_property
    def _pymc_cost(self):
        with pm.Model() as model:
            logs, observed = pm.Flat("logs", shape=2), pm.Data("observed", 0 * self.offset)
            kernel = pm.math.exp(2 * logs[0]) * pm.gp.cov.ExpQuad(1, pm.math.exp(logs[1]))
            total = self.response @ kernel(self.u[:NODES]) @ self.response.T
            pm.MvNormal("data", self.offset, total + np.eye(len(self.offset)), observed=observed)
        outputs = model.logp(), [-model.logp(), -model.dlogp()]
        return observed, *(model.compile_fn(each, point_fn=False) for each in outputs)

    def pymc(self, values, weighs):
        observed, evidence, cost = self._pymc_cost
        observed.set_value(self.whiten(values))
        if weighs:
            return self.weighed(values, lambda *both: evidence(np.log(both)))
        bounds = np.log([AMPLITUDES, LENGTHS])
        found = optimize.minimize(cost, np.log([1, 3]), jac=True, bounds=bounds)
        return self.band(values, *np.exp(found.x * [2, 1])[:, None])


def measure():
    config = Config.of(Source.of(FOLDER / "lattice_process.yaml").overridden({"closure": TRUTH}))
    problem, truth = config.for_coverage()
    problems = [truth.trial(problem, Streams(1, trial)) for trial in range(DATA_SETS)]
    linear, bands = Linear(problem), {}
    rows = np.array(problem.labels()["role"]) == "pdf"

    def ours(each):
        experiment = Experiment.prepare(each, Streams(1))
        return np.array(MethodRun.of(config.methods["hessian"], experiment).run()[1])[:, rows]

    def seconds(name, fit):
        return best_time(lambda: bands.update({name: np.array([*map(fit, problems)])})) / DATA_SETS

    own = seconds("pdfunc", ours)
    for weighs, how in {True: "same band", False: "maximum only"}.items():
        for name, peer in {"scikit-learn": linear.scikit_learn, "PyMC": linear.pymc}.items():
            theirs = seconds(f"{name}, {how}", lambda p, f=peer, w=weighs: f(p.data.values, w))
            yield Ratio("Gaussian process, lattice", f"{name}, {how}", own, theirs, target=2)
    for name, found in bands.items():
        share = np.mean(np.abs(found[:, 0] - truth.values[rows]) < found[:, 1])
        yield f"{name}: the band holds the true PDF at {share:.0%} of points, in {DATA_SETS} fits."
