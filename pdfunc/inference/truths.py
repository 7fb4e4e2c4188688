"""A new truth in each trial: drawn from the priors, or taken in turn from a list."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.inference.truth import Law
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.seeds import Streams

_DRAWS_AT_ONCE = (1, 16, 256, 1024, 4096)


class PriorTruths:
    """The law that makes ranks uniform (Talts et al., arXiv:1804.06788).

    The posterior is zero where the model is not finite, and penalties multiply it by
    exp(-penalty^2 / 2). Both are part of the prior, so draws are rejected accordingly.
    """

    is_prior: ClassVar[bool] = True

    def prepare(self, problem: Problem, trials: int) -> None:
        """Nothing is read."""

    def draw(self, problem: Problem, streams: Streams) -> Law:
        model, generator = problem.model, streams.generator("truth")
        measurements = len(problem.data) + int(model.parameters.has_prior.sum())
        for count in _DRAWS_AT_ONCE:
            points = model.parameters.prior_draws(generator, count)
            for each in model.hyperpriors:
                points[:, each.columns] = each.draws(generator, count)
            rows = model.program(points)
            penalties = np.square(rows[:, measurements:]).sum(axis=1) / 2
            is_kept = np.isfinite(rows).all(axis=1)
            is_kept &= penalties <= generator.exponential(size=count)
            if model.theory.counts_events:
                is_kept &= (rows[:, : len(problem.data)] > 0).all(axis=1)
            if is_kept.any():
                point = points[is_kept.argmax()]
                values = model.evaluate(point[None])[0]
                if model.approximated:  # a truth may lie far from where that is accurate
                    errors = model.theory.errors(model.approximated(point[None]))
                    values[: len(problem.data)] -= errors[0]
                return Law("prior", values, point)
        raise InputError(
            f"none of {sum(_DRAWS_AT_ONCE)} draws from the priors is finite and allowed by the "
            "penalties; narrow the priors",
            ("closure", "truths"),
        )


@dataclass(frozen=True)
class Family:
    """One entry of the list, such as a published set."""

    name: str
    size: int
    forms: Callable[[slice], Iterable[Form]]
    """Reads some of its members."""
    parameters: Array
    values: list[Array] = field(default_factory=list)
    """Of the members read so far. They travel to workers, which then need no file."""

    def read(self, problem: Problem, count: int) -> None:
        if len(self.values) < min(count, self.size):
            forms = self.forms(slice(len(self.values), count))
            self.values.extend(true_values(problem, form) for form in forms)


@dataclass(frozen=True)
class ListedTruths:
    """Trials go round the families, and each round takes their next members."""

    families: Sequence[Family]

    is_prior: ClassVar[bool] = False

    def prepare(self, problem: Problem, trials: int) -> None:
        for number, family in enumerate(self.families):
            family.read(problem, len(range(number, trials, len(self.families))))

    def draw(self, problem: Problem, streams: Streams) -> Law:
        turn, number = divmod(streams.trial, len(self.families))
        family = self.families[number]
        if (member := turn % family.size) >= len(family.values):
            family.read(problem, 2 * member + 1)  # an archive is read from its start each time
        return Law(family.name, family.values[member], family.parameters)


def true_values(problem: Problem, form: Form) -> Array:
    """Every quantity that gets a band, for a form without free parameters."""
    model = problem.model
    try:
        values: Array = model.quantities.node(model.theory, form).payload
    except KeyError as error:
        raise InputError(f"needs a value for the parameter {error}", ("closure", "truth")) from None
    if not np.isfinite(values[: len(problem.data)]).all():
        raise InputError("the predictions are not finite at the truth", ("model", "parameters"))
    return values
