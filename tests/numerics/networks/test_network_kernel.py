"""The fused kernel, with its own gradients and Adam, against torch's autograd and Adam."""

import numpy as np
import pytest
from scipy.sparse import random_array

from pdfunc.numerics import graph
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.graph.algebra import whitened
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.networks.fused_trainer import FusedTrainer
from pdfunc.numerics.networks.perceptron import Architecture, Batch, Job
from pdfunc.numerics.networks.torch_trainer import TorchTrainer

NODES, REPLICAS, STEPS = 23, 19, 40


def selection(outputs, extras, rng):
    return graph.take(outputs, rng.integers(outputs.size, size=70)) * rng.uniform(1, 2, 70) + 0.3


def tables(outputs, extras, rng):
    some = graph.take(outputs, np.arange(0, outputs.size, 5))
    sparse = random_array((60, outputs.size), density=0.15, format="csr", rng=rng)
    dense = graph.linear([(rng.normal(size=(31, some.size)), some)])
    return graph.concatenate([dense, graph.linear([(sparse, outputs)]) - extras])


def every_function(outputs, extras, rng):
    u, v = (graph.take(outputs, np.arange(NODES) + start) for start in (0, NODES))
    total = graph.linear([(np.full((1, NODES), 1 / NODES), u * u)])
    names = ("exp", "log", "log1p", "sqrt", "sin", "cos", "atan", "tanh", "erf", "lgamma")
    parts = [graph.apply(name, 1 + v * v) for name in names]
    others = [u * v, u / total, (2 + u * u) ** extras, graph.apply("abs", u - 3), extras]
    others += [
        graph.apply("gamma", v / 10 - 0.5),
        graph.apply("beta", 12 + u, extras / 5 - 1.5) / 100,
    ]
    others += [graph.apply("beta", 1 + u * u, extras + 1)]
    return graph.concatenate([*parts, *others, graph.apply("tan", u / 5)])


def problem(sizes, theory, sources, steps=STEPS):
    rng = np.random.default_rng(3)
    architecture = Architecture(sizes, extras=int(theory is not selection))
    size = NODES * sizes[-1]
    rows = theory(graph.placeholder("outputs", size), graph.placeholder("extras", 1), rng)
    shifts = 0.2 * rng.normal(size=(rows.size, sources))
    whitener = Whitener.of(rng.uniform(0.5, 1, rows.size), shifts)
    inputs, rates = rng.normal(size=(NODES, sizes[0])), np.linspace(3e-3, 1e-3, steps)
    training = rng.random((REPLICAS, rows.size)) < 0.6
    batch = Batch(
        architecture.initial_weights(rng.uniform(-1, 1, (REPLICAS, architecture.size)), 0.5),
        rng.uniform(0.5, 1, (REPLICAS, size)),
        rng.normal(size=training.shape) + 0.7,
        training,
        ~training,
    )
    return Job(architecture, inputs, whitened(rows, whitener), rates), batch, rows, whitener


CASES = [
    ((1, 10, 10, 2), selection, 0),
    ((1, 2), selection, 3),
    ((2, 27, 3, 13, 3), tables, 30),
    ((1, 7, 2), every_function, 2),
]


@pytest.mark.parametrize(("sizes", "theory", "sources"), CASES)
def test_each_step_matches_torch(sizes, theory, sources):
    job, batch, _, _ = problem(sizes, theory, sources)
    fused, reference = FusedTrainer(job)(batch), TorchTrainer(job, "cpu")(batch)
    assert np.all(reference.losses[:, 0, -1] < 0.999 * reference.losses[:, 0, 0])
    np.testing.assert_allclose(fused.losses, reference.losses, rtol=1e-4)
    same_epoch = fused.losses[:, 1].argmin(axis=1) == reference.losses[:, 1].argmin(axis=1)
    assert same_epoch.mean() > 0.8
    np.testing.assert_allclose(fused.weights[same_epoch], reference.weights[same_epoch], atol=2e-4)


@pytest.mark.parametrize(("sizes", "theory", "sources"), CASES)
def test_the_kept_weights_have_the_lowest_validation_loss(sizes, theory, sources):
    """Recomputed in double precision, from the graph as it was before any rewriting."""
    job, batch, rows, whitener = problem(sizes, theory, sources, steps=600)
    weights, losses = FusedTrainer(job)(batch)
    outputs = job.architecture.outputs(weights, job.inputs).reshape(REPLICAS, -1) * batch.factors
    given = {"outputs": outputs.T, "extras": weights[:, job.architecture.network_size :].T}
    residuals = whitener.whiten(Interpreter(rows)(given.get, REPLICAS).T) - batch.targets
    assert losses[:, 1].argmin(axis=1).min() < 500
    recomputed = (residuals**2 * batch.validation).sum(axis=1)
    np.testing.assert_allclose(recomputed, losses[:, 1].min(axis=1), rtol=2e-5)


def test_a_replica_does_not_depend_on_its_neighbours():
    job, batch, _, _ = problem(*CASES[0])
    trainer = FusedTrainer(job)
    together = trainer(batch)
    batch.targets[0] = np.nan
    poisoned = trainer(batch)
    alone = trainer(Batch(*(each[17:18] for each in batch)))
    np.testing.assert_array_equal(poisoned.weights[1:], together.weights[1:])
    np.testing.assert_array_equal(alone.weights[0], together.weights[17])
