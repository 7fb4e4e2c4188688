"""Pseudo-experiments: each is fitted exactly as `fit` would fit it, by every method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Band, Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.truth import Truth
from pdfunc.methods.base import Method
from pdfunc.methods.calibrated import Factor, calibrated
from pdfunc.methods.method_run import apply_all
from pdfunc.model.problem import Problem
from pdfunc.run.encoding import pack_ensemble, pack_json
from pdfunc.run.tasks import Result
from pdfunc.seeds import Streams
from pdfunc.studies.coverage.estimators import member_covariance, spread_points
from pdfunc.studies.coverage.ranks import ranks_of


@dataclass(frozen=True)
class Trials:
    problem: Problem
    truth: Truth
    methods: Sequence[Method]
    seed: int
    factors: Sequence[Factor | None]
    """For each method."""

    def truth_of(self, trial: int) -> Truth:
        return self.truth.of_trial(self.problem, Streams(self.seed, trial))

    def problem_of(self, trial: int) -> Problem:
        return self.truth.trial(self.problem, Streams(self.seed, trial))

    def experiment(self, trial: int) -> Experiment:
        return Experiment.prepare(self.problem_of(trial), Streams(self.seed, trial))

    @property
    def search_seconds(self) -> float:
        """A rough cost of `experiment`."""
        problem = self.problem
        return 2e-3 + 8 * problem.starts * len(problem.parameters) * problem.evaluation_seconds

    def run(self, trials: range) -> Result:
        """Arrays named <method number>.<what>. Members are dropped as soon as they are used."""
        records: list[list[dict[str, Array]]] = [[] for _ in self.methods]
        size = len(spread_points(len(self.problem.data)))
        covariances = np.zeros((len(self.methods), size, size))
        result: Result = {}
        for trial in trials:
            experiment, outcomes = apply_all(self.methods, self.experiment(trial))
            problem = experiment.problem  # its tables may be centred anew
            for number, (fitted, own, seconds) in enumerate(outcomes):
                method, factor = self.methods[number], self.factors[number]
                ensemble, band = calibrated(method, fitted, own, experiment.problem.model, factor)
                parameters = ensemble.parameter_band()
                interval = problem.model.interval(ensemble), ensemble.parameter_interval()
                lower, _, upper = np.hstack(interval)
                if ensemble.has_correlations:
                    covariances[number] += member_covariance(problem, ensemble)
                records[number].append(
                    {
                        "mean": np.r_[band.mean, parameters.mean],
                        "std": np.r_[band.std, parameters.std],
                        "lower": lower,
                        "upper": upper,
                        "unreliable": np.array(
                            [p in ensemble.unreliable_parameters for p in ensemble.parameter_names],
                            bool,
                        ),
                        "problems": pack_json(ensemble.flags),
                        "failed": np.array(ensemble.failed),
                        "members": np.array(ensemble.summary.get("independent_members", 0)),
                        "seconds": np.array(seconds),
                    }
                )
                if self.truth.truths:
                    records[number][-1] |= self._on_truth(experiment, ensemble, records[number][-1])
                if trial == 0:
                    result |= _first_members(number, ensemble)
        for number, rows in enumerate(records):
            result |= {f"{number}.{key}": np.array([row[key] for row in rows]) for key in rows[0]}
            result[f"{number}.covariance"] = np.array([covariances[number]])
        return result

    def _on_truth(
        self, experiment: Experiment, ensemble: Ensemble, record: dict[str, Array]
    ) -> dict[str, Array]:
        """What is recorded besides, when each trial has its own truth."""
        own = self.truth_of(experiment.streams.trial)
        truth = own.entries(self.problem, ensemble.parameter_names)
        found = {"truth": truth, "truth_name": np.array(own.name)}
        if self.truth.truths and self.truth.truths.is_prior:
            band = Band(record["mean"], record["std"])
            found["rank"] = ranks_of(experiment, ensemble, band, truth)
        return found


def _first_members(number: int, ensemble: Ensemble) -> Result:
    return {f"first {number}.{key}": array for key, array in pack_ensemble(ensemble).items()}
