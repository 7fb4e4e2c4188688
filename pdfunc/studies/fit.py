"""Every method on one data set."""

import time
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Table
from pdfunc.config.schema import Config
from pdfunc.ensemble import Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.base import Method
from pdfunc.methods.calibrated import calibrated
from pdfunc.methods.method_run import Hints, MethodRun, run_piece
from pdfunc.run.encoding import pack_ensemble, unpack_ensemble
from pdfunc.run.tasks import Result, Task
from pdfunc.run.writer import RunWriter
from pdfunc.seeds import Streams
from pdfunc.studies.base import Study
from pdfunc.studies.coverage import calibration
from pdfunc.studies.results.comparison import compare
from pdfunc.studies.results.correlations import Correlations
from pdfunc.studies.results.departure import with_departure
from pdfunc.studies.results.outputs import Outcome, status, write_experiment
from pdfunc.studies.results.tension import goodness_tables, scan_tables


class Fit(Study):
    def __init__(self, config: Config) -> None:
        self.config, self.facts = config, {"kind": "fit"}
        self.problem, self.truth = config.for_fit()
        self.problem = with_departure(config, self.problem)
        self._correlations = Correlations(self.problem)
        config.load_methods(lambda _: self.problem)
        self.factors = calibration.factors(config, self.problem)
        self._parts: dict[str, tuple[list[list[Ensemble]], float]] = {}

    @cached_property
    def round(self) -> "_Round":
        experiment = Experiment.prepare(self.problem, Streams(self.config.seed))
        return _Round.of(self.config, self.config.methods, experiment)

    @property
    def experiment(self) -> Experiment:
        return self.round.experiment

    def plan(self) -> list[Task]:
        return [
            Task(
                self._task_name(number, component, part),
                piece[0].seconds(self.problem) / len(pieces),
                partial(_timed_piece, *piece),
            )
            for number, method_run in enumerate(self.round.method_runs.values())
            for component, pieces in enumerate(method_run.pieces)
            for part, piece in enumerate(pieces)
        ]

    def revise(self, writer: RunWriter) -> bool:
        """Start again from any lower minimum that a method has found, or with finer tables."""
        hints = Hints([], [])
        for number, (label, method_run) in enumerate(self.round.method_runs.items()):
            self._parts[label] = self._stored_parts(writer, number, method_run)
            for known, new in zip(hints, method_run.hints(self._parts[label][0]), strict=True):
                known.extend(new)
        if revised := hints.revised(self.experiment):
            runs = self.round.method_runs.items()
            methods = {label: each.method_after(hints) for label, each in runs}
            self.round = _Round.of(self.config, methods, revised)
        return revised is not None

    def reduce(self, writer: RunWriter) -> dict[str, Any]:
        outcomes: dict[str, Outcome] = {}
        seconds = {}
        for label in self.config.methods:
            outcomes[label], seconds[label] = self._outcome(label)
        tables = goodness_tables(self.experiment, outcomes) | self.round.scans
        tables |= self._correlations.tables({label: each[0] for label, each in outcomes.items()})
        comparisons: dict[str, Any] = {}
        if len(outcomes) > 1:
            reference = self.config.reference_label
            tables["comparison"], comparisons = compare(
                self.experiment.problem, outcomes, reference
            )
        write_experiment(writer, self.experiment, self.truth, outcomes)
        for name, table in tables.items():
            writer.write_table(name, table)
        methods = {
            label: {
                "method": self.config.methods[label].method,
                "likelihood": self.config.methods[label].likelihood.kind,
                **status(ensemble.flags),
                "seconds": seconds[label],
                "failed": ensemble.failed,
                "members": len(ensemble.parameters),
                "chi2": self.experiment.data_chi2(band.mean) * self.problem.tolerance**2,
                "points": len(self.problem.data),
                **ensemble.full_summary,
            }
            for label, (ensemble, band) in outcomes.items()
        }
        for label, differences in comparisons.items():
            methods[label]["comparison"] = differences
        notes = {"notes": list(self.problem.data.notes)} if self.problem.data.notes else {}
        return {"minima": self.experiment.minima.chi2, "methods": methods} | notes

    def _stored_parts(
        self, writer: RunWriter, number: int, method_run: MethodRun
    ) -> tuple[list[list[Ensemble]], float]:
        results = [
            [writer.arrays(self._task_name(number, component, part)) for part in range(len(pieces))]
            for component, pieces in enumerate(method_run.pieces)
        ]
        seconds = sum(float(result.pop("seconds")) for each in results for result in each)
        return [[*map(unpack_ensemble, each)] for each in results], seconds

    def _outcome(self, label: str) -> tuple[Outcome, float]:
        """A method's result, calibrated if asked, and the seconds that it took."""
        parts, seconds = self._parts.pop(label)
        ensemble, band = self.round.method_runs[label].finish(parts)
        method, model = self.config.methods[label], self.experiment.problem.model
        return calibrated(method, ensemble, band, model, self.factors.get(label)), seconds

    def _task_name(self, method: int, component: int, part: int) -> str:
        return f"tasks/{self.experiment.revisions}-{method}-{component}-{part}"


class _Round(NamedTuple):
    """All that follows from one best fit."""

    experiment: Experiment
    scans: dict[str, Table]
    method_runs: dict[str, MethodRun]

    @classmethod
    def of(cls, config: Config, methods: Mapping[str, Method], experiment: Experiment) -> "_Round":
        scans, hints = scan_tables(config.scans, experiment)
        if hints and experiment.can_be_revised:
            return cls.of(config, config.methods, experiment.revised(hints))
        runs = {label: MethodRun.of(method, experiment) for label, method in methods.items()}
        return cls(experiment, scans, runs)


def _timed_piece(method: Method, experiment: Experiment, part: int) -> Result:
    start = time.perf_counter()
    result = pack_ensemble(run_piece(method, experiment, part))
    return result | {"seconds": np.array(time.perf_counter() - start)}
