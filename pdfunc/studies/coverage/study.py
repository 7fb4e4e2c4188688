"""Every method on many pseudo-experiments: how often does each band hold the truth?"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.config.schema import Config
from pdfunc.ensemble import Band
from pdfunc.errors import under
from pdfunc.methods.base import Method
from pdfunc.run.encoding import file_name, unpack_ensemble, unpack_json
from pdfunc.run.tasks import Result, Task
from pdfunc.run.writer import RunWriter
from pdfunc.studies.base import Study
from pdfunc.studies.coverage import calibration
from pdfunc.studies.coverage.by_truth import by_truth
from pdfunc.studies.coverage.estimators import (
    Outcomes,
    expected_coverage,
    expected_interval_coverage,
    mean_and_error,
)
from pdfunc.studies.coverage.factors import across_truths
from pdfunc.studies.coverage.ranks import rank_histograms
from pdfunc.studies.coverage.scorecard import Scorecard
from pdfunc.studies.coverage.trials import Trials
from pdfunc.studies.results.outputs import Outcome, status, write_experiment

_TASK_SECONDS = 0.3
_KEPT_OF_TRIALS = ("mean", "std", "lower", "upper", "truth_name", "rank")
_FLAGGED_SHARE = 0.05
_MOST_NAMED = 10


class Coverage(Study):
    def __init__(self, config: Config, trials: int) -> None:
        self.config, self.facts = config, {"kind": "coverage", "trials": trials}
        self.problem, self.truth = config.for_coverage()
        factors = [*map(calibration.written_factors(config, self.problem).get, config.methods)]
        methods = [*config.methods.values()]
        self.trials = Trials(self.problem, self.truth, methods, config.seed, factors)
        if self.truth.truths:
            with under("closure", "truths"):
                self.truth.truths.prepare(self.problem, trials)
        config.load_methods(self.trials.problem_of, trials)

    def plan(self) -> list[Task]:
        problem, total = self.problem, self.facts["trials"]
        each = self.trials.search_seconds + sum(m.seconds(problem) for m in self.trials.methods)
        size = max(1, int(_TASK_SECONDS / each))
        blocks = [range(start, min(start + size, total)) for start in range(0, total, size)]
        problem.model.evaluate  # noqa: B018 (built here once, and not once in every task)
        return [
            Task(f"tasks/{b.start}-{b.stop}", each * len(b), partial(self.trials.run, b))
            for b in blocks
        ]

    def reduce(self, writer: RunWriter) -> dict[str, Any]:
        names = [task.name for task in self.plan()]
        labels, rows, points = self.problem.labels(), len(self.truth.values), len(self.problem.data)
        reference = list(self.config.methods).index(self.config.reference_label)
        reference_widths = _gather(writer, names, f"{reference}.")["std"][:, :points]
        first: dict[str, Outcome] = {}
        methods: dict[str, Any] = {}
        tables: dict[str, list[Table]] = defaultdict(list)
        for number, (label, method) in enumerate(self.config.methods.items()):
            results = _gather(writer, names, f"{number}.")
            mean, std = results["mean"], results["std"]
            ensemble = unpack_ensemble(writer.arrays(names[0], f"first {number}."))
            first[label] = ensemble, Band(mean[0, :rows], std[0, :rows])
            truth = results.get("truth", self.truth.entries(self.problem, ensemble.parameter_names))
            bands = {key: results[key] for key in _KEPT_OF_TRIALS if key in results}
            writer.write_arrays(f"trials/{file_name(label)}", bands | {"truth": truth})
            in_interval = (bands["lower"] <= truth) & (truth <= bands["upper"])
            inside = None if ensemble.kind == "eigenvectors" else in_interval
            outcomes = Outcomes(mean, std, truth, _members(method, results), inside)
            parameters = {"quantity": ensemble.parameter_names, "role": "parameter"}
            scorecard = Scorecard(outcomes, stack_tables([labels, parameters]))
            is_unreliable = results["unreliable"].mean(axis=0) > _FLAGGED_SHARE
            unreliable = list(compress(ensemble.parameter_names, is_unreliable))
            methods[label] = (
                self._summarise(method, outcomes[:points], results, reference_widths)
                | scorecard.summary()
                | {"unreliable_parameters": unreliable}
            )
            methods[label]["notes"] = [*ensemble.summary.get("notes", []), *_on_missing(results)]
            if self.truth.is_doubtful and methods[label]["verdict"] == "consistent":
                methods[label]["verdict"] = "inconclusive"
            factor = methods[label]["calibration"]["factor"]
            methods[label]["calibrated_verdict"] = scorecard.calibrated_verdict(factor)
            own = {
                "coverage": labels | outcomes[:rows].pointwise(),
                "coverage_levels": outcomes[:points].by_level(),
                "verdicts": scorecard.table(factor, unreliable),
            }
            if flagged := _flagged(results):
                own["flagged"] = flagged
            if "rank" in results:
                own["ranks"], methods[label]["ranks"] = rank_histograms(
                    results["rank"], scorecard.labels, scorecard.can_be_judged
                )
            elif "truth_name" in results:
                methods[label]["truths"], for_each = by_truth(
                    outcomes, results["truth_name"], labels, scorecard.labels
                )
                own |= for_each
                if found := across_truths(self.problem, method, scorecard, results["truth_name"]):
                    methods[label]["calibration"]["along_x"] = found.summary
                    methods[label]["calibrated_verdict"] = found.verdict
                    own |= {"factors": found.table, "verdicts": found.entered_in(own["verdicts"])}
            for name, table in own.items():
                tables[name].append({"method": label} | table)
        write_experiment(writer, self.trials.experiment(0), self.trials.truth_of(0), first)
        for name, parts in tables.items():
            writer.write_table(name, *parts)
        record = calibration.record(self.config, self.problem, self.truth, methods)
        writer.write_json("calibration.json", record)
        goodness = self.truth.goodness
        return {
            "trials": self.facts["trials"],
            "reference": self.config.reference_label,
            "measured_fit": goodness and goodness._asdict() | {"p_value": goodness.p_value},
            "notes": [*self.problem.data.notes, *self._notes_on_truth()],
            "methods": methods,
        }

    def _notes_on_truth(self) -> Iterator[str]:
        if self.truth.goodness is not None and self.truth.goodness.is_poor:
            yield (
                f"The form has {self.truth.goodness} on the measured data. The trials take the "
                "form and the errors as right, so they cannot vouch for a fit to these data"
                + (", and calibration is refused." if self.truth.is_doubtful else ".")
            )

    def tidy(self, writer: RunWriter) -> None:
        """The tasks stay, so that the run can be extended."""

    def _summarise(
        self, method: Method, observed: Outcomes, results: Result, reference_widths: Array
    ) -> dict[str, Any]:
        reasons = [unpack_json(each) for each in results["problems"]]
        flagged = sum(map(bool, reasons))
        flags = []
        if flagged > _FLAGGED_SHARE * len(reasons):
            commonest = Counter(each[0] for each in reasons if each).most_common(1)[0][0]
            flags.append(f"{flagged} of {len(reasons)} trials were flagged, such as: {commonest}")
        with np.errstate(all="ignore"):
            ratio, ratio_error = mean_and_error((observed.std / reference_widths).mean(axis=1))
        worst = None
        if found := observed.worst_point():
            data, (row, share) = self.problem.data, found
            place = {"quantity": data.observables[row], "x": data.kinematics["x"][row]}
            worst = place | {"dataset": data.datasets[row], "coverage": share}
        mixed = len(self.problem.data.dataset_names) > 1
        return {
            "method": method.method,
            "likelihood": method.likelihood.kind,
            **status(flags),
            "seconds": results["seconds"].sum(),
            "failed": results["failed"].sum(),
            "flagged": flagged,
            "missing": len(_missing(results)),
            "expected_coverage": expected_coverage(observed.members),
            "expected_interval_coverage": expected_interval_coverage(observed.members),
            "worst_point": worst,
            "width_ratio": ratio,
            "width_ratio_error": ratio_error,
            **observed.closure_estimators(results["covariance"][0], mixed=mixed),
            "calibration": observed.calibration(),
        }


def _members(method: Method, results: Result) -> int | None:
    """If the method cannot say beforehand, the usual number in the trials that have any."""
    counts = results.get("members", np.zeros(0))
    return method.members_counted() or (
        int(np.median(counts[counts > 0])) if counts.any() else None
    )


def _flagged(results: Result) -> Table:
    reasons = ["; ".join(unpack_json(each)) for each in results["problems"]]
    trials = [trial for trial, reason in enumerate(reasons) if reason]
    return {"trial": trials, "problems": [*filter(None, reasons)]} if trials else {}


def _missing(results: Result) -> list[int]:
    return np.flatnonzero(np.isnan(results["std"]).all(axis=1)).tolist()


def _on_missing(results: Result) -> Iterator[str]:
    if trials := _missing(results):
        listed = ", ".join(map(str, trials[:_MOST_NAMED])) + ", ..." * (len(trials) > _MOST_NAMED)
        first = "; ".join(unpack_json(results["problems"][trials[0]]))
        yield (
            f"{len(trials)} of {len(results['std'])} trials have no band, and count as misses: "
            f"{listed}. tables/flagged.csv says why. The first: {first}"
        )


def _gather(writer: RunWriter, names: list[str], prefix: str) -> Result:
    """One method's results over all tasks. Covariances are summed as they come."""
    pieces = defaultdict(list)
    covariance = np.zeros(())
    for name in names:
        result = writer.arrays(name, prefix)
        covariance = covariance + result.pop("covariance")
        for key, array in result.items():
            pieces[key].append(array)
    return {key: np.concatenate(each) for key, each in pieces.items()} | {"covariance": covariance}
