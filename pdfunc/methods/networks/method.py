"""Replicas of a neural network, with cross validation and preprocessing (Sec. IV)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest, under
from pdfunc.inference.experiment import Experiment
from pdfunc.limits import require_memory
from pdfunc.methods.base import Method
from pdfunc.methods.networks import results
from pdfunc.methods.networks.ends import Ends
from pdfunc.methods.networks.form import leaves, network_form, output
from pdfunc.methods.networks.members import Members
from pdfunc.methods.networks.preprocessing import (
    ExponentRanges,
    Rounds,
    are_steep_power_laws,
    check_ranges,
    iterate_ranges,
)
from pdfunc.methods.networks.scales import Curves, inseparable
from pdfunc.methods.networks.training import Training
from pdfunc.methods.networks.wiring import Wiring
from pdfunc.methods.resampling import training_points
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.networks.fused_trainer import FusedTrainer
from pdfunc.numerics.networks.perceptron import Architecture, Batch, Job, Trained
from pdfunc.options import Count, Positive, Share

_GROUP = 16  # replicas that the fused kernel trains for the price of one
_PILOT_REPLICAS = 32
_LARGEST_FUSED = 20_000  # weights
_PART_SECONDS = 0.25
_PART_CELLS = 2**25  # of loss histories and layers, for the replicas of one part
_FINAL_RATE_SHARE = 0.1
_USUAL_FRACTION = 0.6
_FEWEST_TO_SPLIT = 20  # points for each output


class Network(Method):
    replicas: Annotated[Count, Field(ge=2, le=100_000)] = 100
    layers: Annotated[list[Annotated[Count, Field(le=1000)]], Field(max_length=20)] = [10, 10]
    activation: Literal["tanh", "sigmoid", "relu"] = "tanh"
    fit: Literal["auto", "pdfs", "observables"] = "auto"
    epochs: Annotated[Count, Field(le=1_000_000)] = 2000
    learning_rate: Positive = 0.01
    partition_fraction: Share | None = None
    """By default 0.6, or 1 if the points are too few to spare any for validation."""
    early_stopping: bool = True
    """False trains on the same share of the points, and keeps the lowest training loss."""
    preprocessing: Literal["auto"] | bool | dict[str, ExponentRanges] = "auto"
    """By default with QCD evolution or sum rules, and for curves that are steep power laws."""
    noise: bool = True
    """False fits the measured values themselves, so that only splits and starts differ."""
    histories: Annotated[int, Field(ge=0, le=100)] = 4
    """How many replicas keep their loss in every epoch."""
    trainer: Literal["auto", "torch"] = "auto"
    device: str = "cpu"

    resamples: ClassVar[bool] = True
    fits_parameters: ClassVar[bool] = False
    revision: ClassVar[int] = 2
    effort: ClassVar[frozenset[str]] = frozenset({"replicas", "device", "trainer", "histories"})
    _rounds: Rounds | None = PrivateAttr(None)
    _training: Training | None = PrivateAttr(None)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        wiring = self.wiring(problem)
        training_points(self._fraction(wiring), len(problem.data))
        per_member = self._weights + len(problem.data) + 4 * len(problem.model.quantities.x)
        in_training = _GROUP * (6 * self._weights + 3 * len(problem.data) * sum(self.layers))
        size = 24 * self.replicas * per_member + 4 * in_training
        require_memory(size, "these networks", "use fewer replicas or smaller layers")
        if name := (ends := Ends(wiring)).diverging({}):
            raise InputError(
                f"{name} does not converge for a network, which never dies away; give the "
                "integral a finite limit, or move the fall from the PDF into the integrand"
            )
        if self._always_preprocesses(ends):
            with under("preprocessing"):
                check_ranges(
                    ends, self.preprocessing if isinstance(self.preprocessing, dict) else {}
                )
        elif ends.needs_powers:
            message = "sum rules or other integrals diverge without it; set it to true"
            raise InputError(message, ("preprocessing",))
        if self.activation == "relu" and problem.model.form.expects_power_laws:
            raise InputError("its kinks spoil the sum rules' integrals; use tanh", ("activation",))
        if self.device != "cpu":
            from pdfunc.numerics.networks.torch_trainer import why_unavailable

            if reason := why_unavailable(self.device):
                raise InputError(
                    f"'{self.device}' is not available ({reason}); use cpu", ("device",)
                )

    def _fraction(self, wiring: Wiring) -> float:
        """Where a point has no neighbour to stand in for it, the validation loss is lowest before
        the network has learnt the curve, and all replicas miss the truth on the same side."""
        can_split = wiring.points_per_output >= _FEWEST_TO_SPLIT
        return self.partition_fraction or (_USUAL_FRACTION if can_split else 1.0)

    def _always_preprocesses(self, ends: Ends) -> bool:
        """Whatever the values of the data."""
        if self.preprocessing == "auto":
            return ends.wiring.model.theory.expects_power_laws or ends.needs_powers
        return bool(self.preprocessing)

    def wiring(self, problem: Problem) -> Wiring:
        """By default the PDFs are fitted, unless the data cannot tell them apart."""
        model, data = problem.model, problem.data
        is_whole = not self.likelihood.splits_data
        can_be_direct = is_whole and model.theory.pointwise_kinematics is not None
        if self.fit == "observables":
            if not can_be_direct:
                raise InputError("this theory or likelihood needs PDFs; set it to pdfs", ("fit",))
            return Wiring.direct(model, data)
        if model.form.published:
            raise InputError("a network would replace the published set; use hessian or replicas")
        wiring = Wiring.through_theory(model, data)
        if not wiring.outputs:
            obstacle = "the data depend on no PDF with a free parameter"
        elif is_whole and (mixed := inseparable(wiring)):
            obstacle = f"the data cannot separate {', '.join(mixed)} if each has a free shape"
        else:
            return wiring
        if self.fit == "auto" and can_be_direct:
            return Wiring.direct(model, data)
        cure = "set it to observables" if can_be_direct else "add data, or tie PDFs together"
        raise InputError(f"{obstacle}; {cure}", ("fit",))

    @property
    def _weights(self) -> int:
        """Roughly: the inputs and outputs depend on the problem."""
        return Architecture((1, *self.layers, 2)).size

    def is_fused(self, rows: Node) -> bool:
        """The fused kernel cannot call Python."""
        if any(each.operation == "call" for each in graph.walk([rows])):
            return False
        is_small = self._weights <= _LARGEST_FUSED
        return is_small and (self.trainer, self.device, self.activation) == ("auto", "cpu", "tanh")

    def make_trainer(self, job: Job) -> Callable[[Batch], Trained]:
        if self.is_fused(job.rows):
            return FusedTrainer(job)
        from pdfunc.numerics.networks.torch_trainer import TorchTrainer

        return TorchTrainer(job, self.device)

    def members_counted(self) -> int:
        return self.replicas

    def seconds(self, problem: Problem) -> float:
        points, sources = len(problem.data), len(problem.data.sources)
        products = points * (2 * self._weights + 4 * sources)
        each = (products + 4000) * (2e-11 if self.is_fused(problem.model.predictions) else 2e-10)
        calls = 2 * sum(function.seconds for function in problem.model.program.black_boxes)
        return self.replicas * self.epochs * (each + calls)

    def parts(self, problem: Problem) -> int:
        return -(-self.replicas // self._part_size(problem))

    def _part_size(self, problem: Problem) -> int:
        """torch gains from large batches, so only memory limits those."""
        is_fused = self.is_fused(problem.model.predictions)
        per_point = 20 + (0 if is_fused else sum(self.layers))
        size = _PART_CELLS / (2 * self.epochs + 4 * self._weights + per_point * len(problem.data))
        if is_fused:
            size = min(size, self.replicas * _PART_SECONDS / self.seconds(problem))
        elif problem.model.program.black_boxes:  # called for one replica at a time
            size = min(size, 2 * _GROUP)
        return _GROUP * max(1, int(size / _GROUP))

    def training(self, experiment: Experiment) -> Training:
        """The rate falls along half a cosine: large steps first, and little jitter at the end."""
        fall = (1 + np.cos(np.linspace(0, np.pi, self.epochs))) / 2
        rates = self.learning_rate * (_FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * fall)
        wiring = self.wiring(experiment.problem)
        return Training(
            experiment,
            wiring,
            tuple(self.layers),
            self.activation,
            rates,
            self._fraction(wiring),
            self.early_stopping,
            self.noise,
        )

    def prepare(self, experiment: Experiment) -> Self:
        prepared, training = self.model_copy(), self.training(experiment)
        prepared._training, outputs = training, training.wiring.outputs
        if self._rounds:  # found on coarser tables, which are good enough for ranges
            return prepared
        if isinstance(self.preprocessing, dict) and self.preprocessing:
            given = [self.preprocessing[name] for name in outputs]
            prepared._rounds = Rounds(np.array([[[g.alpha, g.beta] for g in given]]), True)
        elif self._always_preprocesses(ends := Ends(training.wiring)) or (
            self.preprocessing == "auto"
            and training.wiring.has_fractions
            and are_steep_power_laws(training.rough)
        ):
            pilot = partial(self._pilot, training)
            prepared._rounds = iterate_ranges(training.rough, pilot, ends.floors)
        return prepared

    def _pilot(self, training: Training, ranges: Array) -> Curves:
        """Every round redraws nothing, so that the ranges can reach a fixed point."""
        members, _, _ = training.run(self.make_trainer, ranges, range(_PILOT_REPLICAS))
        return results.curves(training.wiring, members, 20)

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        training, size = self._training, self._part_size(experiment.problem)
        assert training is not None
        unprocessed = np.zeros((len(training.wiring.outputs), 2, 2))
        ranges = self._rounds.ranges[-1] if self._rounds else unprocessed
        replicas = range(self.replicas)[part * size : (part + 1) * size]
        kept = max(0, self.histories - replicas.start)
        return results.of_part(training, *training.run(self.make_trainer, ranges, replicas), kept)

    def merge(self, experiment: Experiment, parts: list[Ensemble]) -> Ensemble:
        assert self._training is not None
        trainer = "fused" if self.is_fused(self._training.wiring.predictions) else "torch"
        result = results.merged(self._training, parts, self._rounds, trainer)
        if self.likelihood.splits_data:  # `check` saw all the data, and this is one rival's
            del result.arrays["is_training"]
            if mixed := inseparable(self._training.wiring):
                flag = f"the data cannot separate {', '.join(mixed)}"
                return replace(result, flags=(flag, *result.flags))
        return result

    def evaluate(self, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]) -> Array:
        members = Members.from_arrays(ensemble.arrays)
        is_direct = bool(members.is_direct)
        outputs = () if is_direct else tuple(members.output_names.tolist())
        node = build(network_form(model, outputs, tuple(members.extra_names.tolist())))
        if is_direct and not leaves(node) and np.isnan(node.payload).all():
            raise InputError("this network fitted the observables, and has no PDFs; set fit: pdfs")
        return members.values(node)

    def observe(
        self, ensemble: Ensemble, model: Model, name: str, kinematics: dict[str, Array]
    ) -> Array:
        members = Members.from_arrays(ensemble.arrays)
        if not members.is_direct:
            return super().observe(ensemble, model, name, kinematics)
        if name not in (outputs := members.output_names.tolist()):
            raise InputError(f"this network fitted no data on '{name}'; {suggest(name, outputs)}")
        if missing := {*members.input_names.tolist()} - kinematics.keys():
            raise InputError(f"this network also needs {', '.join(sorted(missing))}")
        inputs = np.column_stack([kinematics[column] for column in members.input_names])
        return members.values(output(name, inputs))
