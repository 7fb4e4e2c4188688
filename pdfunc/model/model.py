"""A form, a theory and their parameters, compiled once for all trials and methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Band, CentralInterval, Ensemble
from pdfunc.model.evaluator import Evaluator
from pdfunc.model.forms.base import Form
from pdfunc.model.hyperpriors import Hyperprior
from pdfunc.model.parameters import Parameters
from pdfunc.model.prediction_table import PredictionTable
from pdfunc.model.quantities import Quantities
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node


@dataclass(frozen=True)
class Model:
    form: Form
    theory: Theory
    parameters: Parameters
    quantities: Quantities
    hyperpriors: tuple[Hyperprior, ...] = field(default=(), kw_only=True)
    """Of the normal priors whose widths each experiment sets by the evidence."""
    nearness: tuple[Array, float] | None = field(default=None, kw_only=True)
    """The inputs and the fineness that `Theory.near` was last given."""
    alternatives: Mapping[str, "Model"] = field(default_factory=dict, kw_only=True)
    """Other forms for the same data, by name."""

    def predict(self, form: Form) -> Node:
        """An entry for each fitted point, for the model's own form or any other."""
        return self.theory.predict(form)

    @cached_property
    def predictions(self) -> Node:
        return self.predict(self.form)

    @cached_property
    def constraints(self) -> list[Node]:
        """What is fitted besides the data: the parameters with normal priors, then penalties."""
        with_prior = [graph.parameter(int(p)) for p in np.flatnonzero(self.parameters.has_prior)]
        return with_prior + self.theory.penalties(self.form)

    @cached_property
    def program(self) -> Program:
        """The predictions, then the constraints, with derivatives."""
        rows = graph.concatenate([self.predictions, *self.constraints])
        return Program(rows, len(self.parameters))

    @cached_property
    def is_linear(self) -> bool:
        """Whether chi2 is one parabola: normal priors, no bound or penalty, and constant slopes.

        The slopes are compared at draws from the priors, since the graph of an integral is never
        linear.
        """
        parameters = self.parameters
        if not parameters.has_prior.all() or len(self.constraints) > len(parameters):
            return False
        if np.isfinite([parameters.lower, parameters.upper]).any():
            return False
        if self.approximated is not None or self.program.black_boxes:
            return False
        draws = parameters.random_starts(np.random.default_rng(0), 4) * [[1], [-3], [10], [-30]]
        slopes = self.program.with_derivatives(draws)[:, 1:]
        sizes = np.abs(slopes[0]).max(axis=1, keepdims=True)
        return bool((np.abs(slopes - slopes[0]) <= 1e-7 * sizes).all())

    @cached_property
    def prediction_table(self) -> PredictionTable | None:
        return PredictionTable.find(self.predictions, self.constraints, len(self.parameters))

    @cached_property
    def approximated(self) -> Program | None:
        """Parameters -> the inputs of a theory that is accurate only near some values of them."""
        node = self.theory.approximated_in(self.form)
        return None if node is None else Program(node, len(self.parameters), derivatives=False)

    @cached_property
    def evaluate(self) -> Evaluator:
        """Parameters[member, parameter] -> every quantity that gets a band."""
        return Evaluator(self.quantities, self.theory, self.form, len(self.parameters))

    @cached_property
    def published_values(self) -> Array:
        """[member, quantity] for the published set that the form mixes."""
        assert self.form.published is not None
        each, members = self.form.published.each, np.eye(self.form.published.rule.members)
        predictions = self.theory.predict_members(each, members)
        values = Evaluator(self.quantities, self.theory, each, len(members))(members)
        return np.hstack([predictions, values[:, predictions.shape[1] :]])

    def band(self, ensemble: Ensemble) -> Band:
        """Each quantity is computed for each member, and only then combined."""
        if ensemble.values is not None:
            return ensemble.band(ensemble.values)
        return ensemble.band(ensemble.parameters, self.evaluate)

    def interval(self, ensemble: Ensemble) -> CentralInterval:
        """The median and central interval of each row of `band`."""
        if ensemble.values is not None:
            return ensemble.interval(ensemble.values)
        return ensemble.interval(ensemble.parameters, self.evaluate)
