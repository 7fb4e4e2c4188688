"""One method applied to one experiment: the only path, for `fit` and for `coverage`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np

from pdfunc.arrays import Array, stack_tables
from pdfunc.ensemble import Band, Ensemble
from pdfunc.inference import approximation
from pdfunc.inference.approximation import Check
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.judgement import Finding, findings
from pdfunc.inference.minima import lower_minima
from pdfunc.methods.base import Method
from pdfunc.model.problem import Problem


class Hints(NamedTuple):
    minima: list[Array]
    """Below the best fit."""
    missed: list[Array]
    """The inputs of an approximate theory, at members where it is too far off."""

    def revised(self, experiment: Experiment) -> Experiment | None:
        """None if there is nothing to mend, or it has been tried too often."""
        if not (any(self) and experiment.can_be_revised):
            return None
        if self.missed:
            problem = approximation.refined(experiment.problem, np.array(self.missed))
            experiment = replace(experiment, problem=problem)
        return experiment.revised(self.minima)


class Combined(NamedTuple):
    of_components: list[Ensemble]
    result: Ensemble
    check: Check | None


@dataclass(frozen=True)
class MethodRun:
    method: Method
    experiment: Experiment
    components: list[Experiment]
    """What the method's likelihood makes of the experiment."""
    pieces: list[list[tuple[Method, Experiment, int]]]
    """[component][part]: the arguments of `run_piece`."""
    _latest: list[Any] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, method: Method, experiment: Experiment) -> "MethodRun":
        components = method.likelihood.components(experiment)
        pieces = []
        for component in components:
            prepared = method.prepare(component)
            count = prepared.parts(component.problem)
            pieces.append([(prepared, component, part) for part in range(count)])
        return cls(method, experiment, components, pieces)

    def method_after(self, hints: Hints) -> Method:
        """What to run again. Finer tables alone leave what it took from the data as it is."""
        is_kept = len(self.components) == 1 and not hints.minima
        return self.pieces[0][0][0] if is_kept else self.method

    def run_pieces(self) -> list[list[Ensemble]]:
        return [[run_piece(*piece) for piece in pieces] for pieces in self.pieces]

    def run(self) -> tuple[Ensemble, Band]:
        return self.finish(self.run_pieces())

    def hints(self, parts: list[list[Ensemble]]) -> Hints:
        """What the members of parts[component][part] show to be wrong with the experiment."""
        problem, found = self.experiment.problem, Hints([], [])
        for component, results in zip(self.components, parts, strict=True):
            if results[0].values is None and results[0].kind == "samples":
                members = np.vstack([result.parameters for result in results])
                lower = lower_minima(component.objective, component.minima, members)
                found.minima.extend(lower[:, : len(problem.parameters)])
        if approximation.can_be_refined(problem) and (check := self.combined(parts).check):
            found.missed.extend(check.missed)
        return found

    def combined(self, parts: list[list[Ensemble]]) -> Combined:
        """The latest is remembered, since its check is costly."""
        if not (self._latest and self._latest[0] is parts):
            each = zip(self.pieces, self.components, parts, strict=True)
            results = [pieces[0][0].merge(component, own) for pieces, component, own in each]
            result = self.method.likelihood.combine(self.experiment, self.components, results)
            self._latest[:] = parts, Combined(results, result, self._approximation(result))
        return cast(Combined, self._latest[1])

    def finish(self, parts: list[list[Ensemble]]) -> tuple[Ensemble, Band]:
        """Merge parts[component][part], and add what went wrong before and after the method."""
        problem, (results, result, check) = self.experiment.problem, self.combined(parts)
        band = problem.model.band(result)
        flags = [*problem.flags]
        for experiment in (self.experiment, *self.components):
            flags += experiment.flags
            if result.values is None:  # a network does not start from the form's best fit
                flags += experiment.minima.flags
        flags += [*result.flags, *problem.model.evaluate.flags(result)]
        if check:
            flags += check.flags
            result = replace(result, summary=result.summary | {"table_error": check.worst})
        result = replace(result, flags=tuple(dict.fromkeys(flags)))
        found = []
        if result.values is None and (claim := self.method.claim(problem)):
            for component, own in zip(self.components, results, strict=True):
                found += findings(component.survey, own, claim)
        if not result.flags:
            found += _not_finite(problem, result, band)
        return _marked(result, found, problem), band

    def _approximation(self, result: Ensemble) -> Check | None:
        problem = self.experiment.problem
        if problem.model.approximated is None or self.method.is_exact or not len(result.parameters):
            return None
        build: Any = problem.model.theory.approximated_in
        inputs = self.method.evaluate(result, problem.model, build)
        return Check.of(problem, self.experiment.covariance, result, inputs)


def run_piece(method: Method, experiment: Experiment, part: int) -> Ensemble:
    return method.run(experiment, part)


def apply_all(
    methods: Sequence[Method], experiment: Experiment
) -> tuple[Experiment, list[tuple[Ensemble, Band, float]]]:
    """The last experiment, with each method's result and seconds. All start again after `Hints`."""
    outcomes = []
    for number, method in enumerate(methods):
        start = time.perf_counter()
        method_run = MethodRun.of(method, experiment)
        parts = method_run.run_pieces()
        if revised := (hints := method_run.hints(parts)).revised(experiment):
            again = [*methods[:number], method_run.method_after(hints), *methods[number + 1 :]]
            return apply_all(again, revised)
        outcomes.append((*method_run.finish(parts), time.perf_counter() - start))
    return experiment, outcomes


def _not_finite(problem: Problem, ensemble: Ensemble, band: Band) -> list[Finding]:
    marks = ~np.isfinite(np.array(band)).all(axis=0)
    if ensemble.values is not None:  # a network gives no band for what needs the form's parameters
        marks[len(problem.data) :] = False
    marks = np.r_[marks, np.zeros(len(problem.parameters), bool)]
    return [Finding(marks, "the band of {} is not finite")] if marks.any() else []


def _marked(result: Ensemble, found: list[Finding], problem: Problem) -> Ensemble:
    """A finding about parameters alone marks them, and leaves the PDFs' bands `ok`."""
    if not found:
        return result
    labels, names = problem.labels(), problem.parameters.names
    rows = len(labels["quantity"])
    labels = stack_tables([labels, {"quantity": names}])
    flags, notes = list(result.flags), list(result.summary.get("notes", ()))
    for finding in found:
        if finding.marks[:rows].any():
            flags.append(finding.described(labels, rows))
        else:
            # Without PDFs, the parameters are what the fit is for.
            (notes if problem.model.form.names else flags).append(
                finding.described(labels, len(finding.marks))
            )
    marks = np.any([finding.marks for finding in found], axis=0)
    extra: dict[str, Any] = {"notes": list(dict.fromkeys(notes))} if notes else {}
    if not result.flags:
        extra["unreliable_parameters"] = np.array(names)[marks[rows:]].tolist()
        quantities = np.array(labels["quantity"][:rows])
        extra["unreliable_rows"] = {
            name: np.flatnonzero(marks[:rows][quantities == name]).tolist()
            for name in dict.fromkeys(quantities[marks[:rows]].tolist())
        }
    return replace(result, flags=tuple(dict.fromkeys(flags)), summary=result.summary | extra)
