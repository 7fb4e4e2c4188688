"""What a user would write without pdfunc: `python plain.py TASK SIZE TABLE [COUNT]`.

Each task imports only what it needs, makes one local fit from a good start, and prints a band.
Only `hessian` tries more starts, if COUNT asks for them.
The model is written once for NumPy, PyMC and the configs of bench_commands.py.
"""

import sys

import numpy as np

FLAVOURS = 6
TRUTH = {
    "small": [2.0, 0.7],
    "large": [v for k in range(FLAVOURS) for v in (1 + k / 2, 0.2 + k / 10, 3 + k / 2, -1.0, 3.0)],
}
RANGES = {
    "small": [(0, 10), (0, 3)],
    "large": [(0.1, 10), (-0.5, 1.5), (1, 9), (-5, 5), (-2, 10)] * FLAVOURS,
}


def predict(p, x, group, exp=np.exp):
    """`group` says which observable each point measures: one flavour plus a fifth of the next."""
    if group is None:
        return p[0] * exp(-x / p[1])
    result = np.empty(len(x))
    for k in range(FLAVOURS):
        at = x[group == k]
        own, other = (p[5 * (j % FLAVOURS) :][:5] for j in (k, k + 1))
        result[group == k] = _flavour(own, at) + 0.2 * _flavour(other, at)
    return result


def _flavour(p, x):
    return p[0] * x ** p[1] * (1 - x) ** p[2] * (1 + p[3] * np.sqrt(x) + p[4] * x)


class Fit:
    def __init__(self, size, table):
        columns = np.loadtxt(table, delimiter=",", skiprows=1, converters={0: lambda s: s[1:]})
        group, self.x, self.values, self.errors = columns.T[:4]
        self.group = group if size == "large" else None
        self.shares = columns[:, 4:]
        self.start, self.bounds = 1.05 * np.array(TRUTH[size]), np.array(RANGES[size], float).T
        self.set_covariance(self.values)

    def predict(self, p):
        return predict(p, self.x, self.group)

    def set_covariance(self, reference):
        self.basis, singular, _ = np.linalg.svd(
            self.shares * (reference / self.errors)[:, None], False
        )
        self.shrink = 1 / np.sqrt(1 + singular**2) - 1

    def residuals(self, p, noise=0.0):
        scaled = (self.predict(p) - self.values) / self.errors
        return scaled + self.basis @ (self.shrink * (scaled @ self.basis)) - noise

    def log_likelihood(self, p):
        return -0.5 * np.square(self.residuals(p)).sum()

    def minimise(self, start, noise=0.0, **options):
        from scipy.optimize import least_squares

        return least_squares(self.residuals, start, bounds=self.bounds, args=(noise,), **options)

    def best(self, starts=1):
        others = np.random.default_rng(1).uniform(*self.bounds, (starts - 1, len(self.start)))
        rough = [self.minimise(each, ftol=1e-6, max_nfev=300) for each in others]
        fit = min([self.minimise(self.start), *rough], key=lambda each: each.cost)
        for _ in range(3 * bool(self.shares.size)):
            self.set_covariance(self.predict(fit.x))
            fit = self.minimise(fit.x)
        return fit

    def band(self, members):
        return np.std([self.predict(p) for p in members], axis=0)


def hessian(fit, starts):
    best = fit.best(starts)
    eigenvalues, axes = np.linalg.eigh(best.jac.T @ best.jac)
    steps = (axes / np.sqrt(eigenvalues)).T
    pairs = [fit.predict(best.x + step) - fit.predict(best.x - step) for step in steps]
    return np.linalg.norm(pairs, axis=0) / 2


def replicas(fit, count):
    best, noise = fit.best().x, np.random.default_rng(1).normal(size=(count, len(fit.x)))
    return fit.band([fit.minimise(best, each).x for each in noise])


def coverage(fit, count):
    truth, random, hits = fit.predict(fit.best().x), np.random.default_rng(2), []
    for _ in range(count):
        fit.values = truth + fit.errors * random.normal(size=len(truth))
        hits.append(np.abs(fit.predict(fit.best().x) - truth) < replicas(fit, 100))
    return np.mean(hits, axis=0)


def emcee(fit, count):
    from emcee import EnsembleSampler

    def log_density(p):
        is_inside = np.all((fit.bounds[0] < p) & (p < fit.bounds[1]))
        return fit.log_likelihood(p) if is_inside else -np.inf

    sampler = EnsembleSampler(32, len(fit.start), log_density)
    sampler.run_mcmc(fit.start * np.random.default_rng(1).normal(1, 0.01, (32, 2)), count)
    return fit.band(sampler.get_chain(discard=count // 5, thin=15, flat=True))


def nested(fit, count):
    from dynesty import NestedSampler

    low, high = fit.bounds
    sampler = NestedSampler(
        fit.log_likelihood,
        lambda u: low + (high - low) * u,
        len(low),
        count,
        rstate=np.random.default_rng(1),
    )
    sampler.run_nested(dlogz=0.001, print_progress=False)
    return fit.band(sampler.results.samples_equal())


def hmc(fit, count):
    import pymc as pm

    with pm.Model():
        p = pm.Uniform("p", *fit.bounds)
        pm.Normal("data", predict(p, fit.x, None, pm.math.exp), fit.errors, observed=fit.values)
        trace = pm.sample(count, chains=4, cores=1, progressbar=False, random_seed=1)
    return fit.band(trace.posterior["p"].values.reshape(-1, len(fit.start)))


if __name__ == "__main__":
    task, size, table, count = sys.argv[1:]
    print(globals()[task](Fit(size, table), int(count))[:3])
