"""One data vector made ready for the methods: its covariance is settled and its best fit found."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference import approximation
from pdfunc.inference.black_boxes import black_box_flags
from pdfunc.inference.hyperparameters import Weighing, with_settled_widths
from pdfunc.inference.minima import Minima, search
from pdfunc.inference.objective import Objective
from pdfunc.inference.survey import Survey
from pdfunc.model.problem import Problem
from pdfunc.numerics.fitting.whitening import Whitener
from pdfunc.seeds import Streams

_MOST_REVISIONS = 5
_RECENTRINGS = 3
_WEIGHINGS = 4
_T0_ITERATIONS = 50
_T0_STABLE = 1e-4  # the largest move of a prediction, in uncorrelated errors


@dataclass(frozen=True)
class Experiment:
    problem: Problem
    streams: Streams
    reference: Array
    """The predictions that relative errors scale with (t0)."""
    covariance: Whitener
    """Of the data, at `reference`. Every method shares it."""
    objective: Objective
    minima: Minima
    flags: tuple[str, ...] = ()
    hints: tuple[Array, ...] = ()
    """Points at which a method got below an earlier best fit. Every search starts there too."""
    revisions: int = 0
    weighing: Weighing | None = None
    """Of the model's hyperpriors, which set the priors' widths in `problem`."""

    @classmethod
    def prepare(cls, problem: Problem, streams: Streams, *hints: Array) -> "Experiment":
        experiment = cls._weighed(problem, streams, *hints)
        for _ in range(_RECENTRINGS):
            if experiment._is_centred:
                break
            problem, point = approximation.centred(experiment.problem, experiment.minima.best)
            experiment = cls._weighed(problem, streams, point, *hints)
        flags = black_box_flags(experiment.objective, experiment.minima.best)
        return replace(experiment, hints=hints, flags=(*experiment.flags, *flags))

    @property
    def _is_centred(self) -> bool:
        if (inputs_at := self.problem.model.approximated) is None:
            return True
        found = approximation.errors(
            self.problem, self.covariance, inputs_at(self.minima.best[None])
        )
        return bool(found[0] < approximation.ALLOWED_AT_MINIMUM)

    @property
    def can_be_revised(self) -> bool:
        return self.revisions < _MOST_REVISIONS

    def revised(self, hints: list[Array]) -> "Experiment":
        """Prepared again, now that a lower chi2 is known at `hints`.

        Without any, only the tables of `problem` are finer, and the known minima are polished.
        """
        if not hints:
            known, hits = self.minima.parameters, self.minima.hits
            again = self._searched(self.problem, self.streams, self.reference, 1, *known, hits=hits)
            minima = replace(again.minima, flags=self.minima.flags)
            return replace(
                self, objective=again.objective, minima=minima, revisions=self.revisions + 1
            )
        again = self.prepare(self.problem, self.streams, *self.hints, *hints)
        again = replace(again, revisions=self.revisions + 1)
        if again.can_be_revised:
            return again
        flag = "ever lower minima were found; narrow the ranges, or raise search.starts"
        return replace(again, flags=(*again.flags, flag))

    @classmethod
    def _weighed(cls, problem: Problem, streams: Streams, *hints: Array) -> "Experiment":
        if not (hyperpriors := problem.model.hyperpriors):
            return cls._with_t0(problem, streams, *hints)
        data, best = problem.data, problem.parameters.first_guess()
        if data.depends_on_prediction or not problem.model.is_linear:
            best = cls._searched(problem, streams, data.nonzero_values, 1, *hints).minima.best
        for _ in range(_WEIGHINGS):
            problem = with_settled_widths(problem, best)
            experiment = cls._with_t0(problem, streams, *hints)
            best = experiment.minima.best
            weighing = Weighing.at(hyperpriors, experiment.objective, best)
            flags = [*experiment.flags, *weighing.flags()]
            if weighing.agrees_with(problem):
                break
        else:
            flags.append("the hyperparameters did not converge; narrow their ranges or sample them")
        normalisation = experiment.objective.log_normalisation + weighing.log_correction
        objective = replace(experiment.objective, log_normalisation=normalisation)
        return replace(experiment, objective=objective, weighing=weighing, flags=tuple(flags))

    @classmethod
    def _with_t0(cls, problem: Problem, streams: Streams, *hints: Array) -> "Experiment":
        data = problem.data
        reference = data.nonzero_values
        if problem.scale_errors_by == "data" or not data.depends_on_prediction:
            return cls._searched(problem, streams, reference, problem.starts, *hints)
        # A short search gives a first t0. The full one then has the right covariance, and is
        # followed by shorter ones only if it finds a better minimum.
        experiment = cls._searched(problem, streams, reference, -(-problem.starts // 16), *hints)
        doubts: tuple[str, ...] = ()
        for starts in (problem.starts, 1, 1, 1):
            reference, point, is_stable = _iterate_t0(experiment)
            known = point, *experiment.minima.parameters[1:]
            experiment = cls._searched(
                problem,
                streams,
                reference,
                starts,
                *known,
                hits=experiment.minima.hits if starts == 1 else None,
            )
            if starts == 1:  # the verdict of the full search stands
                experiment = replace(experiment, minima=replace(experiment.minima, flags=doubts))
            doubts = experiment.minima.flags
            gain = experiment.objective.chi2(point) - experiment.minima.chi2[0]
            if is_stable and gain < 1e-3:
                return experiment
        return replace(experiment, flags=("the t0 iteration did not converge",))

    @classmethod
    def _searched(
        cls,
        problem: Problem,
        streams: Streams,
        reference: Array,
        starts: int,
        *known: Array,
        hits: Array | None = None,
    ) -> "Experiment":
        covariance = problem.data.covariance(reference)
        objective = Objective.gaussian(problem, covariance)
        minima = search(objective, streams.generator("starts"), starts, *known, known_hits=hits)
        return cls(problem, streams, reference, covariance, objective, minima)

    @cached_property
    def survey(self) -> Survey:
        """What every method's band is checked against. It is made once for all of them."""
        objective = self.objective.compressed
        return Survey(objective, self.minima, self.problem, self.streams, self.is_linear)

    @property
    def is_linear(self) -> bool:
        """Whether chi2 is one parabola. A likelihood may have put its own program in."""
        return self.objective.program is self.problem.model.program and self.problem.model.is_linear

    def at(self, reference: Array) -> "Experiment":
        """With another t0, for judging predictions that were not fitted."""
        return replace(
            self, reference=reference, covariance=self.problem.data.covariance(reference)
        )

    def data_chi2(self, predictions: Array) -> float:
        """Eq. 5 for the first entries of a band."""
        values = self.problem.data.values
        with np.errstate(all="ignore"):
            return float(
                np.square(self.covariance.whiten(predictions[: len(values)] - values)).sum()
            )


def _iterate_t0(experiment: Experiment) -> tuple[Array, Array, bool]:
    """Scale relative errors by the fitted prediction and fit again, until nothing moves."""
    problem, data = experiment.problem, experiment.problem.data
    reference, point = experiment.reference, experiment.minima.best
    for _ in range(_T0_ITERATIONS):
        predictions = problem.model.program(point[None])[0, : len(data)]
        errors = data.uncorrelated_errors(predictions)
        if not np.all((errors > 0) & np.isfinite(errors)):
            break
        if np.max(np.abs(predictions - reference) / errors) < _T0_STABLE:
            return predictions, point, True
        reference = predictions
        objective = Objective.gaussian(problem, data.covariance(reference))
        point = objective.minimise(point[None], damping=0).parameters[0]
    return reference, point, False
