"""A problem with some of its points left out."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.likelihoods.base import shared_program
from pdfunc.model.evaluator import Evaluator
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node


def restricted(problem: Problem, keep: Array) -> Problem:
    model, data = _PartialModel.of(problem.model, keep), problem.data.select(keep)
    return replace(problem, model=model, data=data)


@dataclass(frozen=True)
class _PartialModel(Model):
    """A model that is fitted to some of the points, and still gives bands at all of them."""

    whole: Model
    rows: Array

    @classmethod
    def of(cls, whole: Model, keep: Array) -> "_PartialModel":
        same = {field.name: getattr(whole, field.name) for field in fields(Model)}
        return cls(**same, whole=whole, rows=np.flatnonzero(keep))

    def predict(self, form: Form) -> Node:
        return graph.take(self.theory.predict(form), self.rows)

    @cached_property
    def predictions(self) -> Node:
        if (table := self.whole.prediction_table) is None:
            return graph.take(self.whole.predictions, self.rows)
        # Rows of a table are still a table, which fits can compress.
        return graph.linear([(matrix[self.rows], argument) for matrix, argument in table.terms])

    @cached_property
    def constraints(self) -> list[Node]:
        return self.whole.constraints

    @cached_property
    def program(self) -> Program:
        rows = graph.concatenate([self.predictions, *self.constraints])
        return shared_program(rows, len(self.parameters))

    @cached_property
    def evaluate(self) -> Evaluator:
        return self.whole.evaluate
