"""Pseudo-experiments: each is fitted exactly as `fit` would fit it, by every method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.truth import Truth
from pdfunc.methods.base import Method
from pdfunc.model.problem import Problem
from pdfunc.run.encoding import pack_ensemble, pack_json
from pdfunc.run.tasks import Result
from pdfunc.seeds import Streams
from pdfunc.studies.coverage.estimators import member_covariance
from pdfunc.studies.method_run import apply_all


@dataclass(frozen=True)
class Trials:
    problem: Problem
    truth: Truth
    methods: Sequence[Method]
    seed: int

    def experiment(self, trial: int) -> Experiment:
        streams = Streams(self.seed, trial)
        return Experiment.prepare(self.truth.trial(self.problem, streams), streams)

    def run(self, trials: range) -> Result:
        """Arrays named <method number>.<what>. Members are dropped as soon as they are used."""
        records: list[list[dict[str, Array]]] = [[] for _ in self.methods]
        covariances: list[Array | float] = [0.0] * len(self.methods)
        result: Result = {}
        for trial in trials:
            outcomes = apply_all(self.methods, self.experiment(trial))
            for number, (ensemble, band, seconds) in enumerate(outcomes):
                parameters = ensemble.parameter_band()
                interval = self.problem.model.interval(ensemble), ensemble.parameter_interval()
                lower, _, upper = np.hstack(interval)
                covariances[number] += member_covariance(self.problem, ensemble)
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
                        "seconds": np.array(seconds),
                    }
                )
                if trial == 0:
                    result |= _first_members(number, ensemble)
        for number, rows in enumerate(records):
            result |= {f"{number}.{key}": np.array([row[key] for row in rows]) for key in rows[0]}
            result[f"{number}.covariance"] = np.array([covariances[number]])
        return result


def _first_members(number: int, ensemble: Ensemble) -> Result:
    return {f"first {number}.{key}": array for key, array in pack_ensemble(ensemble).items()}
