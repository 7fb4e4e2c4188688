"""`method: external`: another program's results, from its files or from a Python function."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr, SerializationInfo, field_serializer, model_validator

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, under
from pdfunc.files import scratch_folder
from pdfunc.formats.external import folders
from pdfunc.formats.external.answers import Answer
from pdfunc.formats.external.trial_tables import request_table
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.base import Method
from pdfunc.methods.external import calls
from pdfunc.methods.external.ensembles import as_ensemble, read_result
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics.graph import Node
from pdfunc.options import InputPath
from pdfunc.user_code.code import Function

_FUNCTION_SECONDS = 0.3  # so that each trial is a task, and is kept as soon as it is finished


class External(Method):
    results: InputPath | None = None
    """The folder that `pseudodata` wrote. For a fit, also one table or LHAPDF set."""
    python: Function | None = None

    gives_pdfs: ClassVar[bool] = False
    effort: ClassVar[frozenset[str]] = frozenset({"results"})

    _answers: list[Answer | str] = PrivateAttr(default_factory=list)
    _keeps_parameters: bool = PrivateAttr(default=False)
    """All trials must have the same columns, and a function's are not known beforehand."""
    _write_copy: Callable[[], Path] | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.results is None) == (self.python is None):
            raise InputError("give one of `results` (a folder) and `python` (a function)")
        return self

    @field_serializer("results", mode="wrap")
    def _keep_compactly(
        self, path: Path | None, dump: Callable[[Path | None], Any], info: SerializationInfo
    ) -> Any:
        """The folder may hold gigabytes of grids and logs. A run keeps what it has read."""
        is_kept = "keep" in (info.context or {})
        return dump(self._write_copy() if self._write_copy and is_kept else path)

    def check(self, problem: Problem) -> None:
        if self.likelihood.kind != "gaussian":
            message = "the other program has its own likelihood; give it `likelihood: {}`"
            raise InputError(message, ("likelihood",))
        if self.python and self.python.is_available:
            with under("python"):
                calls.arguments_of(self.python)

    def load(self, trial: Callable[[int], Problem], trials: int | None) -> None:
        if self.results:
            with under("results"):
                self._answers = self._read(self.results, trial, trials)
        kinds = {each.kind for each in self._answers if isinstance(each, Answer)}
        self._keeps_parameters = trials is None or kinds == {"parameters"}

    def _read(
        self, path: Path, trial: Callable[[int], Problem], trials: int | None
    ) -> list[Answer | str]:
        problem, count = trial(0), trials or 1
        request = request_table(problem)
        read = partial(read_result, problem=problem, request=request)
        if not folders.has_trials(path):
            if trials:
                raise InputError(f"{path} holds no trials; `pdfunc pseudodata` writes them")
            return [read(folders.result_in(path) if path.is_dir() else path)]
        if not path.is_dir():
            entries = folders.read_entries(path, request)
            if len(entries) < count:
                raise InputError(
                    f"this run keeps the results of {len(entries)} trials; for more, start a new "
                    "run on the folder that holds them"
                )
        elif (held := folders.trials_in(path)) < count:
            raise InputError(
                f"{path} holds {held} trials, and not {count}; give --trials {held}, or write "
                "more with `pdfunc pseudodata`"
            )
        else:
            entries = [folders.read_entry(path / str(number), read) for number in range(count)]
            self._write_copy = partial(_written, request, entries)
        for number, (pseudodata, _) in enumerate(entries[:count]):
            if pseudodata:
                pseudodata.require(trial(number), f"trial {number} of {path}")
        answers = [entry.answer for entry in entries[:count]]
        if all(isinstance(each, str) for each in answers):
            raise InputError(f"no trial has a usable result: {answers[0]}")
        return answers

    def rule(self) -> dict[str, Any]:
        return super().rule() | {"code": self.python and self.python.digest}

    def seconds(self, problem: Problem) -> float:
        return _FUNCTION_SECONDS if self.python else 1e-3

    def claim(self, problem: Problem) -> None:
        return None

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        if self.python:
            answer = calls.answer_of(self.python, experiment)
        else:
            answer = self._answers[experiment.streams.trial]
        return as_ensemble(answer, experiment.problem, self._keeps_parameters)

    def evaluate(self, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]) -> Array:
        if ensemble.values is not None:
            raise InputError(
                "this result from another program exists at its rows of bands.csv only"
            )
        return super().evaluate(ensemble, model, build)


def _written(request: dict[str, Any], entries: list[folders.Entry]) -> Path:
    path = scratch_folder() / folders.ARCHIVE
    folders.write_entries(path, request, entries)
    return path
