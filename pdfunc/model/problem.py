"""A model with the data that it is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.model.data.points import Data
from pdfunc.model.model import Model
from pdfunc.model.parameters import Parameters
from pdfunc.numerics.compiler.program import Program


@dataclass(frozen=True)
class Problem:
    model: Model
    data: Data
    parameters: Parameters
    """The model's, except that a pseudo-experiment redraws the centres of normal priors."""
    scale_errors_by: Literal["prediction", "data"] = "prediction"
    starts: int = 64
    noisy_replicas: bool = True
    """False in closure tests of level 0 and 1."""
    tolerance: float = 1.0
    """The errors of `data` are so many times those reported, to match a published set's."""
    flags: tuple[str, ...] = ()
    """Why any result would be unreliable."""

    @property
    def reported_data(self) -> Data:
        return self.data.widened(1 / self.tolerance)

    def with_values(self, values: Array) -> "Problem":
        """The same problem with other measurements. Nothing is compiled again."""
        return replace(self, data=replace(self.data, values=values))

    def labels(self) -> Table:
        """What each entry of a band is."""
        return self.model.quantities.labels(self.model.theory, self.model.form, self.data)

    @cached_property
    def evaluation_seconds(self) -> float:
        """A rough cost of the residuals with their derivatives, for planning tasks only."""
        if table := self.model.prediction_table:  # fits take it compressed
            return evaluation_seconds(table.with_table(np.eye(table.table.shape[1])), 0)
        return evaluation_seconds(self.model.program, len(self.data.sources))


def evaluation_seconds(program: Program, sources: int) -> float:
    count = program.parameter_count + 1
    products = program.size * count * (count / 2 + 2 * min(sources, program.size))
    calls = count * sum(each.seconds for each in program.black_boxes)
    return 3e-7 + 3e-10 * program.operations + 4e-11 * products + calls
