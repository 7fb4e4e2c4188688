"""A fit without some data sets, beside fits with them: before and after."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pdfunc.errors import InputError, suggest
from pdfunc.inference.experiment import Experiment
from pdfunc.likelihoods.base import Likelihood
from pdfunc.likelihoods.partial import restricted
from pdfunc.model.problem import Problem
from pdfunc.options import ONE_OR_MANY


class Subset(Likelihood):
    """Its bands still reach the points that it leaves out."""

    without: Annotated[list[str], Field(min_length=1), ONE_OR_MANY]

    splits_data: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        known, key = problem.data.dataset_names, ("likelihood", "without")
        for name in (name for name in self.without if name not in known):
            raise InputError(f"no data set '{name}'; {suggest(name, known)}", key)
        if set(self.without) == set(known):
            raise InputError("leaves no data; for a set as it is, use `published`", key)

    def components(self, experiment: Experiment) -> list[Experiment]:
        problem = restricted(
            experiment.problem, ~np.isin(experiment.problem.data.datasets, self.without)
        )
        return [Experiment.prepare(problem, experiment.streams, experiment.minima.best)]
