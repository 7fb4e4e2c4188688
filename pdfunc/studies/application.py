"""One method applied to one experiment: the only path, for `fit` and for `coverage`."""

from dataclasses import dataclass, replace

import numpy as np

from pdfunc.ensemble import Band, Ensemble
from pdfunc.methods.base import Method
from pdfunc.model.experiment import Experiment


@dataclass(frozen=True)
class Application:
    method: Method
    experiment: Experiment
    components: list[Experiment]
    """What the method's likelihood makes of the experiment."""
    pieces: list[list[tuple[Method, Experiment, int]]]
    """[component][part]: the arguments of `run_piece`."""

    @classmethod
    def of(cls, method: Method, experiment: Experiment) -> "Application":
        components = method.likelihood.components(experiment)
        pieces = []
        for component in components:
            prepared = method.prepare(component)
            count = prepared.parts(component.problem)
            pieces.append([(prepared, component, part) for part in range(count)])
        return cls(method, experiment, components, pieces)

    def run(self) -> tuple[Ensemble, Band]:
        return self.finish([[run_piece(*piece) for piece in pieces] for pieces in self.pieces])

    def finish(self, parts: list[list[Ensemble]]) -> tuple[Ensemble, Band]:
        """Merge parts[component][part], and add what went wrong before and after the method."""
        results = [
            pieces[0][0].merge(component, results)
            for pieces, component, results in zip(self.pieces, self.components, parts, strict=True)
        ]
        result = self.method.likelihood.combine(self.experiment, self.components, results)
        band = self.experiment.problem.model.band(result)
        if inaccurate := self.experiment.problem.model.evaluate.problems(result):
            result = result.refuted(tuple(inaccurate))
        problems = [p for each in (self.experiment, *self.components) for p in each.problems]
        problems += result.problems
        points = len(self.experiment.problem.data)
        if not problems and not np.isfinite(np.array(band)[:, :points]).all():
            problems.append("the band is not finite at some data points")
        return replace(result, problems=tuple(dict.fromkeys(problems))), band


def run_piece(method: Method, experiment: Experiment, part: int) -> Ensemble:
    return method.run(experiment, part)
