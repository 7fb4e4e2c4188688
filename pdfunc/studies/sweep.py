"""One study for each combination of the swept keys, run as one pool of tasks."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from pdfunc import limits
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.errors import InputError
from pdfunc.options import located
from pdfunc.run.provenance import require_unchanged
from pdfunc.run.tasks import Task
from pdfunc.run.writer import Keep, RunWriter
from pdfunc.studies import memory
from pdfunc.studies.base import Study
from pdfunc.studies.results.outputs import status


class Sweep(Study):
    def __init__(
        self, source: Source, config: Config, settings: list[dict[str, Any]], studies: list[Study]
    ) -> None:
        self.config, self.settings, self.studies = config, settings, studies
        self.source, self.facts = source, studies[0].facts

    def begin(self, writer: RunWriter) -> None:
        """The parent's manifest comes last: if it exists, every combination can be resumed."""
        for index, study in enumerate(self.studies):
            study.begin(writer.combination(index))
        super().begin(writer)

    def stored_config(self, keep: Keep) -> dict[str, Any]:
        """The blocks that the sweep changes stay as given: their defaults may depend on it."""
        inputs: set[Path] = set()

        def note(path: Path) -> str:
            inputs.add(path)
            return ""

        def with_kept_paths(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: with_kept_paths(item) for key, item in value.items()}
            if isinstance(value, list):
                return [with_kept_paths(item) for item in value]
            path = isinstance(value, str) and located(self.source.directory, value).absolute()
            return keep(path) if path and path in inputs else value

        for study in (self, *self.studies):
            Study.stored_config(study, note)
        content, given = super().stored_config(keep), self.source.content
        for block in {"sweep", *(key.partition(".")[0] for key in self.config.sweep)}:
            if block in given:
                content[block] = with_kept_paths(given[block])
            else:
                content.pop(block, None)
        if "methods" in given and any(key.startswith("likelihood") for key in self.config.sweep):
            content["methods"] = given["methods"]
        return content

    def plan(self) -> list[Task]:
        return [
            replace(task, name=f"sweep/{index}/{task.name}")
            for index, study in enumerate(self.studies)
            for task in study.plan()
        ]

    def revise(self, writer: RunWriter) -> bool:
        changed = [each.revise(writer.combination(i)) for i, each in enumerate(self.studies)]
        return any(changed)

    def reduce(self, writer: RunWriter) -> dict[str, Any]:
        rows = []
        methods: dict[str, dict[str, Any]] = {}
        for index, (settings, study) in enumerate(zip(self.settings, self.studies, strict=True)):
            child = writer.combination(index)
            study.conclude(child)
            cells = {key: _as_cell(value) for key, value in settings.items()}
            for label, result in child.summary["methods"].items():
                numbers = {k: v for k, v in result.items() if not isinstance(v, list | dict)}
                rows.append({"index": index} | cells | numbers | {"method": label})
                total = methods.setdefault(label, {"problems": [], "seconds": 0.0, "failed": 0})
                total["problems"] += [f"sweep/{index}: {each}" for each in result["problems"]]
                total["seconds"] += result["seconds"]
                total["failed"] += result["failed"]
        writer.write_table("sweep", *rows)
        methods = {label: total | status(total["problems"]) for label, total in methods.items()}
        return {"sweep": self.settings, "methods": methods}

    def retire_figures(self, writer: RunWriter) -> None:
        super().retire_figures(writer)
        for index, study in enumerate(self.studies):
            study.retire_figures(writer.combination(index))

    def tidy(self, writer: RunWriter) -> None:
        for index, study in enumerate(self.studies):
            study.tidy(writer.combination(index))


def _as_cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _unchanged_source(combination: RunWriter, whole: Source) -> Source:
    require_unchanged(combination.path, RunWriter.open(combination).manifest)
    return replace(Source.stored(combination.path), code=whole.code)


def plan_study(
    source: Source, make: Callable[[Config], Study], stored: RunWriter | None = None
) -> Study:
    """`make(config)` or, with a `sweep` block, a sweep of such studies.

    The combinations of a `stored` run come from their own directories, which hold their inputs.
    """

    def checked(each: Source) -> Study:
        config = Config.of(each)
        with each.locating_errors():
            memory.check_before_building(config)
            study = make(config)
            config.closure.require_effect(config, study.problem)
            memory.check_study(config, study.problem, study.facts.get("trials", 0))
        return study

    config = Config.of(source)
    if not config.sweep:
        return checked(source)
    if (count := math.prod(map(len, config.sweep.values()))) > limits.SWEEP_COMBINATIONS:
        with source.locating_errors():
            message = f"has {count} combinations; the limit is {limits.SWEEP_COMBINATIONS}"
            raise InputError(message, ("sweep",))
    settings = [
        dict(zip(config.sweep, row, strict=True)) for row in product(*config.sweep.values())
    ]
    studies = []
    for index, each in enumerate(settings):
        if stored:
            studies.append(checked(_unchanged_source(stored.combination(index), source)))
            continue
        with source.locating_errors(), _naming(each):
            studies.append(checked(source.overridden({"sweep": {}} | each)))
    return Sweep(source, config, settings, studies)


@contextmanager
def _naming(settings: dict[str, Any]) -> Iterator[None]:
    try:
        if any(key.partition(".")[0] == "sweep" for key in settings):
            raise InputError("a sweep cannot change itself")
        yield
    except InputError as error:
        given = ", ".join(f"{key} = {value!r:.60}" for key, value in settings.items())
        raise InputError(f"with {given}: {error}", ("sweep",)) from None
