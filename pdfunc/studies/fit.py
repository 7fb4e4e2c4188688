"""Every method on one data set."""

import time
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pdfunc.config.schema import Config
from pdfunc.ensemble import Band
from pdfunc.methods.base import Method
from pdfunc.model.experiment import Experiment
from pdfunc.run.encoding import pack_ensemble, unpack_ensemble
from pdfunc.run.store import Store
from pdfunc.run.tasks import Result, Task
from pdfunc.seeds import Streams
from pdfunc.studies import calibration
from pdfunc.studies.application import Application, run_piece
from pdfunc.studies.base import Study
from pdfunc.studies.comparison import compare
from pdfunc.studies.outputs import Outcome, status, write_experiment
from pdfunc.studies.tension import missed_minimum, tension_tables


class Fit(Study):
    def __init__(self, config: Config) -> None:
        self.config, self.facts = config, {"kind": "fit"}
        self.problem, self.truth = config.for_fit()
        self.factors = calibration.factors(config, self.problem)

    @cached_property
    def experiment(self) -> Experiment:
        return Experiment.prepare(self.problem, Streams(self.config.seed))

    @cached_property
    def applications(self) -> dict[str, Application]:
        methods = self.config.methods
        return {label: Application.of(method, self.experiment) for label, method in methods.items()}

    def plan(self) -> list[Task]:
        return [
            Task(
                _task_name(number, component, part),
                application.method.seconds(self.problem) / len(pieces),
                partial(_timed_piece, *piece),
            )
            for number, application in enumerate(self.applications.values())
            for component, pieces in enumerate(application.pieces)
            for part, piece in enumerate(pieces)
        ]

    def reduce(self, store: Store) -> dict[str, Any]:
        outcomes: dict[str, Outcome] = {}
        seconds = {}
        for number, label in enumerate(self.applications):
            outcomes[label], seconds[label] = self._outcome(store, number, label)
        tables = tension_tables(self.config.scans, self.experiment, outcomes)
        if missed := missed_minimum(tables):
            outcomes = {k: (each.refuted(missed), band) for k, (each, band) in outcomes.items()}
        comparisons: dict[str, Any] = {}
        if len(outcomes) > 1:
            reference = self.config.reference_label
            tables["comparison"], comparisons = compare(self.problem, outcomes, reference)
        write_experiment(store, self.experiment, self.truth, outcomes)
        for name, table in tables.items():
            store.write_table(name, table)
        methods = {
            label: {
                "method": self.config.methods[label].method,
                "likelihood": self.config.methods[label].likelihood.kind,
                **status(ensemble.problems),
                "seconds": seconds[label],
                "failed": ensemble.failed,
                "members": len(ensemble.parameters),
                "chi2": self.experiment.data_chi2(band.mean),
                "points": len(self.problem.data),
                **ensemble.summary,
            }
            for label, (ensemble, band) in outcomes.items()
        }
        for label, differences in comparisons.items():
            methods[label]["comparison"] = differences
        return {"minima": self.experiment.minima.chi2, "methods": methods}

    def _outcome(self, store: Store, number: int, label: str) -> tuple[Outcome, float]:
        """A method's result from its stored parts, calibrated if asked, and what they took."""
        application = self.applications[label]
        results = [
            [store.arrays(_task_name(number, component, part)) for part in range(len(pieces))]
            for component, pieces in enumerate(application.pieces)
        ]
        seconds = sum(float(result.pop("seconds")) for each in results for result in each)
        ensemble, band = application.finish([[*map(unpack_ensemble, each)] for each in results])
        if factor := self.factors.get(label):
            ensemble = replace(ensemble, summary=ensemble.summary | {"calibration_factor": factor})
            band = Band(band.mean, factor * band.std)
        return (ensemble, band), seconds


def _task_name(method: int, component: int, part: int) -> str:
    return f"tasks/{method}-{component}-{part}"


def _timed_piece(method: Method, experiment: Experiment, part: int) -> Result:
    start = time.perf_counter()
    result = pack_ensemble(run_piece(method, experiment, part))
    return result | {"seconds": np.array(time.perf_counter() - start)}
