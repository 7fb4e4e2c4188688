"""Networks: 2000 epochs of Adam in single precision, keeping the best validation epoch.

pdfunc's time is the whole method, from noise to bands. The peers only train, from the same
weights, pseudodata and splits, and are compiled beforehand; both of which favour them.
"""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.harness import Ratio, best_time
from pdfunc.methods.method_run import MethodRun
from pdfunc.methods.networks.form import TRAINING_STEP, leaves, network_form
from pdfunc.methods.networks.method import Network
from pdfunc.numerics.compiler.processor import processor
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.networks.perceptron import ADAM_DECAYS, ADAM_EPSILON
from pdfunc.numerics.quadrature import tanh_sinh
from tests.support import CONFIGS, experiment_of

torch.set_num_threads(1)
TOY_RANGES = {"q1": [[0.3, 0.8], [2.3, 2.8]], "q2": [[-0.1, 0.4], [2.8, 3.3]]}
HERA_RANGES = {
    "xg": [[0.2, 0.6], [7.5, 12]],
    "xuv": [[0.6, 1], [3.5, 4]],
    "xdv": [[0.2, 1.3], [3.3, 4.8]],
    "xubar": [[-0.2, 0], [3, 12]],
    "xDbar": [[-0.4, -0.2], [0.5, 10]],
}
GLOBAL_RANGES = {
    "xuv": [[0.5, 1.1], [3, 3.6]],
    "xdv": [[0.4, 1], [3.9, 4.5]],
    "xubar": [[-0.4, 0.2], [6.2, 8.4]],
    "xdbar": [[-0.3, 0.3], [6.7, 8.5]],
    "xs": [[-0.55, 0.05], [5.2, 7.7]],
    "xg": [[-0.1, 0.5], [4.9, 8]],
    "xc": [[-0.45, 0.15], [1.8, 7.6]],
}


class Case:
    """pdfunc's method, and the same work laid out for the peers."""

    def __init__(self, experiment, ranges=None, **options):
        given = {name: {"alpha": a, "beta": b} for name, (a, b) in (ranges or {}).items()}
        fit = "pdfs" if ranges else "observables"
        self.method = Network(method="network", preprocessing=given, fit=fit, **options)
        self.experiment, self.training = experiment, self.method.training(experiment)
        self.ranges = np.array([*ranges.values()]) if ranges else np.zeros((2, 2, 2))
        self.job = self.training.job(self.ranges)
        self.batch = self.training.batch(self.job, self.ranges, range(self.method.replicas))
        self.envelope = self.training.envelope(self.ranges).reshape(len(self.job.inputs), -1)

    def run(self):
        return MethodRun.of(self.method, self.experiment).run()[0]

    def layers(self):
        for start, inputs, outputs in self.job.architecture.layers():
            matrix = self.batch.weights[:, start : start + (inputs + 1) * outputs]
            matrix = matrix.reshape(-1, inputs + 1, outputs).astype(np.float32)
            yield matrix[:, :-1].copy(), matrix[:, -1:].copy()

    def per_replica(self):
        factors = self.batch.factors.reshape(-1, *self.envelope.shape)
        return [np.float32(each) for each in (factors, *self.batch[2:])]

    def compare(self, name, peer, train, target=1.0, repeats=2):
        ours, theirs = np.median(self.run().arrays["validation_loss"]), np.median(train())
        theirs /= self.batch.validation[0].sum()
        assert abs(theirs / ours - 1) < 0.2, f"{name}: validation losses {ours} and {theirs}"
        costs = best_time(self.run, warm_up=False), best_time(train, repeats, warm_up=False)
        return Ratio(name, peer, *(1e3 * c / self.method.replicas for c in costs), target, "ms")


def toy_theory(case, convert):
    """outputs[..., x, 2] -> whitened predictions, in the order [..., x, observable]."""
    scale = convert(case.envelope)
    weights = convert(1 / case.experiment.covariance.errors.reshape(2, -1).T)
    if not case.method.preprocessing:
        return lambda outputs: outputs * (scale * weights)
    mixing = convert(np.array([[4, 1], [1, 4]]))
    return lambda outputs: (outputs * scale) @ mixing * weights


def toy_arrays(case):
    factors, *by_point = case.per_replica()
    return [factors, *(each.reshape(len(each), 2, -1).swapaxes(1, 2).copy() for each in by_point)]


def hera_theory(case):
    """One whitened table, after the normalisations that the three sum rules fix."""
    model, names = case.experiment.problem.model, case.training.wiring.outputs
    form = network_form(model, names, ())
    predictions = model.predict(form.redefined(form.definitions, {}, step=None))
    table_x = next(iter(leaves(predictions).values())).inputs[:, 0]
    unit = np.eye(len(table_x) * 5).reshape(len(table_x), 5, -1)
    table = Interpreter(predictions)(lambda leaf: unit[:, names.index(leaf[0])], unit.shape[2])
    x, (rule_x, rule_weights) = case.training.nodes[0][:, 0], tanh_sinh(0, 1, TRAINING_STEP)
    on_table, momentum = np.searchsorted(x, table_x), np.zeros_like(case.envelope)
    momentum[np.searchsorted(x, rule_x)] = rule_weights[:, None]
    momentum *= case.envelope
    table = case.experiment.covariance.whiten(table.T) * case.envelope[on_table].reshape(-1, 1)
    table, momentum, number = map(single, (table, momentum, momentum / x[:, None]))

    def theory(outputs):
        numbers, momenta = (outputs * number).sum(axis=0), (outputs * momentum).sum(axis=0)
        up, down = 2 / numbers[1], 1 / numbers[2]
        gluon = (1 - up * momenta[1] - down * momenta[2] - 2 * momenta[3:].sum()) / momenta[0]
        return (outputs[on_table] * jnp.array([gluon, up, down, 1, 1])).ravel() @ table

    return theory


def single(values):
    return jnp.asarray(np.where(np.abs(values) < 1e-25, 0, values).clip(-1e30, 1e30), jnp.float32)


def network(library, layers, values):
    for matrix, bias in layers[:-1]:
        values = library.tanh(values @ matrix + bias)
    return values @ layers[-1][0] + layers[-1][1]


def in_jax(case, theory, arrays, *shared):
    """`theory` gets the `shared` arrays first: as constants, large ones take long to compile."""
    inputs, (first, second), each = single(case.job.inputs), ADAM_DECAYS, jax.tree.map

    def train(shared, layers, factors, targets, training, validation):
        def losses(layers):
            squares = (theory(*shared, network(jnp, layers, inputs) * factors) - targets) ** 2
            return (squares * training).sum(), (squares * validation).sum()

        def epoch(state, given):
            (layers, m, v, best, lowest), (count, rate) = state, given
            (_, loss), slopes = jax.value_and_grad(losses, has_aux=True)(layers)
            best = each(lambda new, old: jnp.where(loss < lowest, new, old), layers, best)
            m = each(lambda m, g: first * m + (1 - first) * g, m, slopes)
            v = each(lambda v, g: second * v + (1 - second) * g * g, v, slopes)
            rate, share = rate / (1 - first**count), 1 / (1 - second**count)
            layers = each(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v * share) + ADAM_EPSILON), layers, m, v
            )
            return (layers, m, v, best, jnp.minimum(loss, lowest)), None

        zeros, rates = each(jnp.zeros_like, layers), single(case.job.rates)
        schedule = single(np.arange(1.0, len(rates) + 1)), rates
        return jax.lax.scan(epoch, (layers, zeros, zeros, layers, jnp.inf), schedule)[0][3:]

    compiled, layers = jax.jit(jax.vmap(train, (None, 0, 0, 0, 0, 0))), list(case.layers())
    return lambda: np.asarray(compiled(shared, layers, *arrays)[1])


def in_torch(case):
    def tensor(values):
        return torch.tensor(values, dtype=torch.float32)

    theory, inputs = toy_theory(case, tensor), tensor(case.job.inputs)
    factors, targets, training, validation = map(tensor, toy_arrays(case))

    def train():
        layers = [[tensor(part).requires_grad_() for part in layer] for layer in case.layers()]
        weights = [part for layer in layers for part in layer]
        adam = torch.optim.Adam(weights, betas=ADAM_DECAYS, eps=ADAM_EPSILON, fused=True)
        best, lowest = [w.detach().clone() for w in weights], torch.full([len(targets)], torch.inf)
        for rate in case.job.rates.tolist():
            squares = (theory(network(torch, layers, inputs) * factors) - targets).square()
            with torch.no_grad():
                loss = (squares * validation).sum(dim=(1, 2))
                is_best, lowest = (loss < lowest)[:, None, None], torch.minimum(loss, lowest)
                best = [torch.where(is_best, w, b) for w, b in zip(weights, best, strict=True)]
            adam.zero_grad()
            (squares * training).sum().backward()
            adam.param_groups[0]["lr"] = rate
            adam.step()
        return lowest.numpy()

    return train


def toy(points, ranges=None, **options):
    config = {"data": {"toy": {"points": points}}, "methods": ["network"]}
    return Case(experiment_of(config)[1], ranges, **options)


def growth():
    def cost(points=50, replicas=96, epochs=2000):
        return best_time(toy(points, replicas=replicas, epochs=epochs).run, repeats=2)

    base = cost()
    larger = {"replicas": cost(replicas=960), "epochs": cost(epochs=20_000), "points": cost(500)}
    ratios = ", ".join(f"{what} {each / base:.1f}x" for what, each in larger.items())
    return f"The cost of ten times as many: {ratios}."


def with_avx2_only():
    """Most laptops have no AVX-512. Both compilers are held to AVX2, in another process."""
    limits = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    limits["XLA_FLAGS"] = "--xla_cpu_max_isa=AVX2"
    command = [sys.executable, "-m", __name__]
    costs = subprocess.check_output(command, env=os.environ | limits, text=True).split()
    return Ratio("1-10-10-2, 50 points, AVX2 only", "JAX", *map(float, costs), 6, "ms")


def measure():
    peer, plain = "JAX, vmap + scan", toy(50)
    cases = [
        ("1-10-10-2, 50 points", plain, 3),
        ("1-10-10-2, 10 points", toy(10), 1),
        ("1-10-10-2, 500 points", toy(500, replicas=32), 1),
        ("1-25-20-2, 50 points", toy(50, layers=[25, 20]), 1),
        ("Preprocessed, 50 points", toy(50, TOY_RANGES), 1),
    ]
    for name, case, target in cases:
        train = in_jax(case, toy_theory(case, single), toy_arrays(case))
        yield case.compare(name, peer, train, target)
    if "+avx2" in processor().features.split(","):
        yield with_avx2_only()
    yield plain.compare(cases[0][0], "torch, batched", in_torch(plain), 5)
    hera = Case(experiment_of(CONFIGS / "hera.yaml")[1], HERA_RANGES, replicas=48)
    train = in_jax(hera, hera_theory(hera), hera.per_replica())
    yield hera.compare("HERA, 2-10-10-5, sum rules", peer, train, repeats=1)
    yield "Costs are for one replica. Preprocessing ranges are given, so no pilot fits are timed."
    yield growth()


if __name__ == "__main__":
    case = toy(50)
    ratio = case.compare("", "", in_jax(case, toy_theory(case, single), toy_arrays(case)))
    print(ratio.ours, ratio.theirs)
