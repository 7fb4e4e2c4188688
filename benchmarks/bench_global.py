"""The global fit, against SciPy and JAX on dense tables. Costs are processor time.

pdfunc's tables are already as fine as its members need, and its cost includes their check.
Replicas have the same noise, start and stopping accuracy. The peers are compiled beforehand, and
do a few replicas or epochs only. JAX's HMC is priced as the same short chains, with each of
pdfunc's gradients replaced by one of JAX's.
"""

import time
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import least_squares

from benchmarks.bench_networks import GLOBAL_RANGES, Case, in_jax
from benchmarks.dense_tables import DenseTables, evaluated_by_jax
from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS, GLOBAL_TABLES
from pdfunc.inference.minima import Minima
from pdfunc.inference.posterior import density_of, main_coordinates
from pdfunc.methods.method_run import MethodRun, apply_all
from pdfunc.methods.networks.form import TRAINING_STEP, network_form
from pdfunc.methods.resampling import replica_noise
from pdfunc.methods.sampling.hmc import Hmc
from pdfunc.numerics.compiler.program import Program
from tests.support import experiment_of

jax.config.update("jax_enable_x64", True)
REPLICAS, PEER_REPLICAS, TOLERANCE = 200, 8, 1e-3
EPOCHS, PEER_EPOCHS = 2000, 20
SHORT_CHAINS = {"chains": 2, "tune": 200, "draws": 300}


def timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def checked(method, experiment):
    """Its result, with the seconds for the members and for their check."""
    method_run = MethodRun.of(method, experiment)
    return timed(lambda: method_run.combined(method_run.run_pieces()))


def scipy_fits(experiment, tables, targets):
    parameters = experiment.problem.parameters
    form, known = Program(tables.flavours(experiment.problem.model.form), len(parameters)), {}

    def both(point):
        if point.tobytes() not in known:
            found = form.with_derivatives(point[None])[0]
            known.clear()
            known[point.tobytes()] = tables.with_jacobian(found[0], found[1:].T)
        return known[point.tobytes()]

    def fit(target):
        known.clear()
        return least_squares(
            lambda point: both(point)[0] - target,
            experiment.minima.best,
            lambda point: both(point)[1],
            (parameters.lower, parameters.upper),
            x_scale="jac",
            ftol=TOLERANCE / (2 * len(target)),
        ).x

    def chi2(members):
        pairs = zip(members, targets, strict=False)
        return np.array([np.square(both(point)[0] - target).sum() for point, target in pairs])

    return (lambda: [*map(fit, targets)]), chi2


def jax_model(experiment, tables):
    node = tables.flavours(experiment.problem.model.form)

    def predict(arrays, point):
        return tables.predict(
            arrays, evaluated_by_jax(node, lambda each: point[each.payload][None])
        )

    return predict


def jax_fit(predict, start):
    """Levenberg-Marquardt, which ignores the bounds."""

    def fit(arrays, target):
        def linearised(point):
            twice = jax.jacfwd(lambda p: (predict(arrays, p) - target,) * 2, has_aux=True)
            jacobian, residuals = twice(point)
            return point, residuals @ residuals, jacobian.T @ residuals, jacobian.T @ jacobian

        def step(at, damping):
            return -jnp.linalg.solve(at[3] + damping * jnp.diag(jnp.diag(at[3])), at[2])

        def iterate(state):
            at, damping, count = state
            trial = linearised(at[0] + step(at, damping))
            is_lower = trial[1] < at[1]
            at = jax.tree.map(partial(jnp.where, is_lower), trial, at)
            return at, jnp.where(is_lower, damping / 10, jnp.maximum(10 * damping, 1e-7)), count + 1

        def goes_on(state):
            return (-step(*state[:2]) @ state[0][2] > TOLERANCE) & (state[2] < 100)

        return jax.lax.while_loop(goes_on, iterate, (linearised(start), jnp.array(1e-13), 0))[0][0]

    return jax.jit(fit)


def replicas(method, experiment, tables):
    best_alone = Minima(*(field[:1] for field in vars(experiment.minima).values()))
    experiment, _ = apply_all([method], replace(experiment, minima=best_alone))
    found, seconds = checked(method, experiment)
    assert not found.result.failed
    targets = experiment.objective.target + replica_noise(experiment, 0, PEER_REPLICAS)
    with_scipy, chi2 = scipy_fits(experiment, tables, targets)
    fit = jax_fit(jax_model(experiment, tables), experiment.minima.best)
    fit = partial(fit, tables.in_jax(float))
    fit(targets[0]).block_until_ready()
    for peer, work, target in (
        ("SciPy `least_squares`, exact Jacobian", with_scipy, 50),
        ("JAX Levenberg-Marquardt", lambda: [np.asarray(fit(each)) for each in targets], 5),
    ):
        members, theirs = timed(work)
        costs = 1e3 * seconds / REPLICAS, 1e3 * theirs / PEER_REPLICAS
        yield Ratio("a global replica", peer, *costs, target, "ms")
        excess = chi2(found.result.parameters) - chi2(members)
        yield f"Our exact chi2 less that of {peer}: {excess.min():+.3f} to {excess.max():+.3f}."
    yield f"The reduced tables are off by at most {found.check.worst:.2g} of a point's error."


def hmc(experiment, tables):
    checked(Hmc(method="hmc", chains=1, tune=10, draws=10), experiment)
    found, seconds = checked(Hmc(method="hmc", **SHORT_CHAINS), experiment)
    predict, target = jax_model(experiment, tables), experiment.objective.target
    gradient = jax.jit(jax.grad(lambda p, arrays: jnp.square(predict(arrays, p) - target).sum()))
    gradient = partial(gradient, experiment.minima.best, tables.in_jax(float))
    gradient().block_until_ready()
    _, theirs = timed(lambda: [gradient().block_until_ready() for _ in range(20)])
    short = experiment.objective.compressed
    density = density_of(short, main_coordinates(short, experiment.minima))
    _, ours = timed(lambda: [density.with_gradient(np.zeros(density.size)) for _ in range(1000)])
    ess, ours, theirs = found.result.summary["ess"], ours / 1000, theirs / 20
    costs = 1e3 * seconds / ess, 1e3 * seconds / ours * theirs / ess
    yield Ratio("hmc, an effective sample", "the same chains in JAX", *costs, 3, "ms")
    yield f"hmc: ESS {ess:.0f}; a gradient takes {ours:.2g} s, and {theirs:.2g} s in JAX."
    yield "The ratio for hmc is that of the gradients: it leaves out the sampler's own cost."


def network(experiment, tables):
    case = Case(experiment, GLOBAL_RANGES, epochs=PEER_EPOCHS, layers=[25, 20], replicas=16)
    method, training = case.method.model_copy(update={"epochs": EPOCHS}), case.training
    refined, _ = apply_all([method], experiment)
    found, seconds = checked(method, refined)
    model = experiment.problem.model
    node, places = (
        tables.flavours(network_form(model, training.wiring.outputs, (), TRAINING_STEP)),
        training.nodes[1],
    )

    def theory(arrays, outputs):
        flat = (outputs * case.envelope).ravel()
        f = evaluated_by_jax(node, lambda each: flat[places[each]])
        return tables.predict(arrays, f.astype(jnp.float32))

    train = in_jax(case, theory, case.per_replica(), tables.in_jax(jnp.float32))
    assert np.isfinite(train()).all()
    theirs = timed(train)[1] * method.epochs / PEER_EPOCHS
    name = f"a network replica, {'-'.join(map(str, training.architecture.sizes))}"
    yield Ratio(name, "JAX, vmap + scan", 1e3 * seconds / 16, 1e3 * theirs / 16, 3, "ms")
    yield f"The networks' tables are off by at most {found.check.worst:.2g} of a point's error."


def measure():
    if not GLOBAL_TABLES.is_dir():
        yield f"Skipped: {GLOBAL_TABLES} does not exist."
        return
    changes = {"theory.tables": str(GLOBAL_TABLES), "methods": {"replicas": {"replicas": REPLICAS}}}
    config, experiment = experiment_of(CONFIGS / "global.yaml", changes | {"search.starts": 1})
    tables = DenseTables(experiment)
    yield from replicas(config.methods["replicas"], experiment, tables)
    yield from hmc(experiment, tables)
    yield from network(experiment, tables)
