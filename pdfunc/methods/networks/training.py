"""All that both trainers share: pseudodata, splits, starting weights, and what is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.networks.form import Leaf, leaves
from pdfunc.methods.networks.members import Features, Members, preprocessing_factors
from pdfunc.methods.networks.scales import Curves, extra_values, rough_curves
from pdfunc.methods.networks.wiring import Wiring
from pdfunc.methods.resampling import for_replicas, replica_noise, training_masks
from pdfunc.numerics import graph
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.algebra import is_linear, whitened
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.networks.perceptron import Architecture, Batch, Job, Trained


@dataclass(frozen=True)
class Training:
    """One experiment, made ready for networks."""

    experiment: Experiment
    wiring: Wiring
    layers: tuple[int, ...]
    activation: str
    rates: Array
    partition_fraction: float
    early_stopping: bool
    noise: bool

    @cached_property
    def features(self) -> Features:
        return Features.of(self.wiring.kinematics)

    @cached_property
    def architecture(self) -> Architecture:
        sizes = (len(self.features.column), *self.layers, len(self.wiring.outputs))
        return Architecture(sizes, self.activation, len(self.wiring.extras))

    @cached_property
    def rough(self) -> Curves:
        return rough_curves(self.wiring, self.experiment)

    @cached_property
    def _extras(self) -> dict[str, Node]:
        return dict(
            zip(self.wiring.extras, extra_values(self.wiring, self.experiment), strict=True)
        )

    @cached_property
    def _priors(self) -> dict[str, int]:
        """Trained parameter with a normal prior -> its row of the objective."""
        objective = self.experiment.objective
        names = np.array(objective.parameters.names)[objective.parameters.has_prior].tolist()
        rows = enumerate(names, objective.points)
        return {name: row for row, name in rows if name in self.wiring.extras}

    @cached_property
    def _measured(self) -> Array:
        """The rows of the objective that a network has too. Its penalties follow them."""
        return np.array([*range(len(self.wiring.data)), *self._priors.values()])

    @cached_property
    def _unwhitened(self) -> Node:
        priors = [graph.placeholder(Leaf(name), 1) for name in self._priors]
        return graph.concatenate([self.wiring.predictions, *priors, *self.wiring.penalties])

    @cached_property
    def whitener(self) -> Whitener:
        shared, measured = self.experiment.objective.whitener, self._measured
        own = Whitener(shared.errors[measured], shared.basis[:, measured], shared.stretch)
        return own.extended(np.ones(self._unwhitened.size - len(measured)))

    def chi2(self, fitted: Array, targets: Array | None = None) -> Array:
        """Of fitted[member, point], against whitened `targets` or else the data themselves."""
        points = len(self.wiring.data)
        targets = self.experiment.objective.target if targets is None else targets
        with np.errstate(all="ignore"):
            rows = np.pad(fitted, ((0, 0), (0, len(self.whitener.errors) - points)))
            residuals = self.whitener.whiten(rows)[:, :points] - targets[..., :points]
            return np.einsum("ij,ij->i", residuals, residuals)

    @cached_property
    def nodes(self) -> tuple[Array, dict[Node, Array]]:
        """The distinct kinematics, and where each placeholder lies in the flat outputs there."""
        wanted = {
            n: leaf for n, leaf in leaves(self._unwhitened).items() if leaf.inputs is not None
        }
        kinematics = np.concatenate([leaf.inputs for leaf in wanted.values()])
        _, first, node_of = np.unique(
            np.nan_to_num(kinematics, nan=np.inf), return_index=True, return_inverse=True, axis=0
        )
        pieces = np.split(node_of.ravel(), np.cumsum([node.size for node in wanted]))
        outputs = self.wiring.outputs
        return kinematics[first], {
            node: piece * len(outputs) + outputs.index(leaf.name)
            for (node, leaf), piece in zip(wanted.items(), pieces, strict=False)
        }

    def _factors(self, exponents: Array) -> tuple[Array, Array]:
        """normalisations[member, output], and with them the flat factors at the nodes."""
        columns = []
        for index, (x, values) in enumerate(self.rough.values()):
            shapes = preprocessing_factors(exponents[:, [index]], x)[:, :, 0]
            size = np.copysign(np.linalg.norm(values), values.sum())
            columns.append(np.broadcast_to(size / np.linalg.norm(shapes, axis=1), len(exponents)))
        normalisations = np.column_stack(columns)
        factors = normalisations[:, None] * preprocessing_factors(exponents, self.nodes[0][:, 0])
        return normalisations, factors.reshape(len(exponents), -1)

    def envelope(self, ranges: Array) -> Array:
        """About the largest factor at each node. It is folded into the theory in double
        precision, so that single precision meets neither the units nor x = 1e-100."""
        corners = [np.column_stack([ranges[:, 0, a], ranges[:, 1, b]]) for a, b in np.ndindex(2, 2)]
        return np.maximum(np.abs(self._factors(np.array(corners))[1]).max(axis=0), 1e-300)

    def job(self, ranges: Array) -> Job:
        """For exponents within ranges[output, alpha or beta, low or high]."""
        kinematics, places = self.nodes
        envelope = self.envelope(ranges)
        outputs = graph.placeholder("outputs", len(envelope))
        known = {node: graph.take(outputs, p) * envelope[p] for node, p in places.items()}
        known |= {graph.placeholder(Leaf(name), 1): node for name, node in self._extras.items()}
        for node in graph.walk([self._unwhitened]):
            is_scaled = node.operation == "multiply" and node.arguments[1].size == 1
            if is_scaled and (p := places.get(node.arguments[0])) is not None:
                # A normalisation goes inside the envelope, which can then join the next matrix.
                factor = graph.substitute(node.arguments[1], known)
                known[node] = graph.take(outputs, p) * factor * envelope[p]
        rows = graph.substitute(self._unwhitened, known)
        inputs = self.features(kinematics)
        return Job(self.architecture, inputs, whitened(rows, self.whitener), self.rates)

    def _uniform(self, purpose: str, replicas: range, *shape: int) -> Array:
        streams = self.experiment.streams
        return for_replicas(
            replicas, lambda block, count: streams.generator(purpose, block).random((count, *shape))
        )

    def exponents(self, ranges: Array, replicas: range) -> Array:
        shares = self._uniform("network exponents", replicas, *ranges.shape[:2])
        return ranges[..., 0] + shares * (ranges[..., 1] - ranges[..., 0])

    def batch(self, job: Job, ranges: Array, replicas: range) -> Batch:
        experiment, measured, points = self.experiment, self._measured, len(self.wiring.data)
        targets = np.zeros((len(replicas), job.rows.size))
        targets[:, : len(measured)] = experiment.objective.target[measured]
        if self.noise:
            noise = for_replicas(replicas, partial(replica_noise, experiment))
            targets[:, : len(measured)] += noise[:, measured]
        training, validation = np.ones((2, *targets.shape), bool)
        if (fraction := self.partition_fraction) < 1:
            masks = for_replicas(replicas, partial(training_masks, experiment, fraction=fraction))
            training[:, :points], validation[:, :points] = masks[:, :points], ~masks[:, :points]
        if not self.early_stopping:
            validation = training
        uniform = self._uniform("network weights", replicas, job.architecture.size)
        # Never at the rough fit, which has seen the validation data; and a ratio must not be 0/0.
        level = 0.0 if is_linear(job.rows) else 0.5
        weights = job.architecture.initial_weights(2 * uniform - 1, level)
        factors = self._factors(self.exponents(ranges, replicas))[1] / self.envelope(ranges)
        return Batch(weights, factors, targets, training, validation)

    def run(
        self, trainer: Callable[[Job], Callable[[Batch], Trained]], ranges: Array, replicas: range
    ) -> tuple[Members, Batch, Array]:
        """The trained members, what they were given, and their losses in each epoch."""
        job, wiring = self.job(ranges), self.wiring
        batch = self.batch(job, ranges, replicas)
        weights, losses = trainer(job)(batch)
        weights, extras = np.split(weights, [job.architecture.network_size], axis=1)
        if wiring.extras:
            interpreter = Interpreter(graph.concatenate([*self._extras.values()]))
            extras = interpreter(lambda _: extras.T, len(extras)).T
        exponents = self.exponents(ranges, replicas)
        members = Members(
            network_weights=weights,
            normalisations=self._factors(exponents)[0],
            exponents=exponents,
            extras=extras,
            is_direct=np.array(wiring.is_direct),
            layer_sizes=np.array(job.architecture.sizes),
            activation=np.array(self.activation),
            output_names=np.array(wiring.outputs, str),
            extra_names=np.array(wiring.extras, str),
            input_names=np.array(wiring.columns, str),
            features=self.features,
        )
        return members, batch, losses
