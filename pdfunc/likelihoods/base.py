"""What a likelihood is: a way to turn an experiment into sums of squares, and to pool results."""

from functools import lru_cache
from typing import ClassVar

from pdfunc.ensemble import Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.model.problem import Problem
from pdfunc.numerics.compiler.program import Program
from pdfunc.options import Options

shared_program = lru_cache(maxsize=16)(Program)
"""A coverage run asks for the same program in every trial."""


class Likelihood(Options):
    """The Gaussian likelihood of Eq. 4. Others override what they change."""

    kind: str = "gaussian"

    is_gaussian: ClassVar[bool] = True
    """Whether its components' residuals are unit normal, so that replicas can redraw them."""
    splits_data: ClassVar[bool] = False
    """Whether its components each see only some of the points."""

    def check(self, problem: Problem) -> None:
        """Raise InputError, before anything is computed, if it cannot serve this problem."""

    def components(self, experiment: Experiment) -> list[Experiment]:
        """The experiments that a method is run on. Their objectives may add parameters."""
        return [experiment]

    def combine(
        self, experiment: Experiment, components: list[Experiment], results: list[Ensemble]
    ) -> Ensemble:
        """One ensemble over the model's own parameters, from one for each component."""
        return results[0]
