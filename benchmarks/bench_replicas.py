"""Replicas: noise, fit and bands, in double precision, every fit starting from the best one.

The JAX peers are compiled beforehand and ignore the bounds, both of which favour them.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from scipy.optimize import least_squares

from benchmarks.harness import Ratio, best_time
from benchmarks.models import BCDMS, TALK, toy
from pdfunc.methods.method_run import MethodRun

jax.config.update("jax_enable_x64", True)
REPLICAS, SCIPY_REPLICAS, JAX_BATCH = 50_000, 200, 1000
ACCURACY = 0.03  # of a parameter's width, for 99% of the replicas: pdfunc's is as fine


class Peers:
    def __init__(self, case, experiment):
        self.case, self.data = case, experiment.problem.data
        self.best, self.grid = experiment.minima.best, experiment.problem.model.quantities.x
        self.bounds = experiment.problem.parameters.lower, experiment.problem.parameters.upper
        self.errors = experiment.covariance.errors
        is_correlated = bool(self.data.sources)
        self.whitening = (
            experiment.covariance.whiten(np.eye(len(self.data))) if is_correlated else None
        )

    def residuals(self, xp, parameters, noise):
        difference = self.case.predict(xp, parameters, self.data) - self.data.values
        whitened = (
            difference / self.errors if self.whitening is None else difference @ self.whitening
        )
        return whitened - noise

    def quantities(self, xp, parameters):
        curves = self.case.pdfs(xp, parameters, self.grid)
        return xp.concatenate([self.case.predict(xp, parameters, self.data), *curves])

    def scipy_loop(self):
        values = []
        for noise in np.random.default_rng(1).standard_normal((SCIPY_REPLICAS, len(self.data))):
            fit = least_squares(
                lambda p, noise=noise: self.residuals(np, p, noise), self.best, bounds=self.bounds
            )
            values.append(self.quantities(np, fit.x))
        return np.mean(values, axis=0), np.std(values, axis=0)

    def optimistix_fit(self, noise):
        solver = optimistix.LevenbergMarquardt(rtol=1e-3, atol=1e-3)
        return optimistix.least_squares(
            lambda p, noise: self.residuals(jnp, p, noise),
            solver,
            jnp.array(self.best),
            noise,
            throw=False,
        ).value

    def gauss_newton_fit(self, steps):
        def fit(noise):
            parameters = jnp.array(self.best)
            for _ in range(steps):
                jacobian = jax.jacfwd(self.residuals, argnums=1)(jnp, parameters, noise)
                gradient = self.residuals(jnp, parameters, noise) @ jacobian
                parameters -= jnp.linalg.solve(jacobian.T @ jacobian, gradient)
            return parameters

        return fit

    def fewest_steps(self, objective):
        """The Gauss-Newton steps that reach ACCURACY, which a user could only guess."""
        noise = np.random.default_rng(2).standard_normal((500, len(self.data)))
        exact = objective.minimise(self.best[None], noise).parameters
        for steps in range(1, 12):
            found = jax.jit(jax.vmap(self.gauss_newton_fit(steps)))(noise)
            if (np.abs(found - exact) < ACCURACY * exact.std(axis=0)).all(axis=1).mean() >= 0.99:
                break
        return steps

    def jax_seconds(self, fit):
        @jax.jit
        def batch(key):
            noise = jax.random.normal(key, (JAX_BATCH, len(self.data)))
            values = jax.vmap(lambda each: self.quantities(jnp, fit(each)))(noise)
            return values.mean(axis=0), values.std(axis=0)

        keys = jax.random.split(jax.random.key(1), 5)
        return best_time(lambda: jax.block_until_ready([batch(k) for k in keys])) / 5 / JAX_BATCH


def ratios(case):
    config, experiment = case.prepared(replicas={"replicas": REPLICAS})
    ours = best_time(MethodRun.of(config.methods["replicas"], experiment).run) / REPLICAS
    peers = Peers(case, experiment)
    steps = peers.fewest_steps(experiment.objective)
    for peer, seconds, target in (
        ("SciPy `least_squares` loop", best_time(peers.scipy_loop, 2) / SCIPY_REPLICAS, 200),
        ("JAX + optimistix, vmap", peers.jax_seconds(peers.optimistix_fit), 2),
        (f"JAX Gauss-Newton, {steps} steps", peers.jax_seconds(peers.gauss_newton_fit(steps)), 2),
    ):
        yield Ratio(f"a replica: {case.name}", peer, 1e6 * ours, 1e6 * seconds, target, "us")


def measure():
    for case in (toy(50), BCDMS, TALK):
        yield from ratios(case)
