"""One study for each combination of the swept keys, run as one pool of tasks."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from pdfunc import limits
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.errors import InputError
from pdfunc.run.store import Store
from pdfunc.run.tasks import Task
from pdfunc.studies.base import Study
from pdfunc.studies.outputs import status


class Sweep(Study):
    def __init__(
        self, config: Config, settings: list[dict[str, Any]], studies: list[Study]
    ) -> None:
        self.config, self.settings, self.studies = config, settings, studies
        self.facts = studies[0].facts

    def begin(self, store: Store) -> None:
        """The parent's manifest comes last: if it exists, every combination can be resumed."""
        for index, study in enumerate(self.studies):
            study.begin(_child(store, index))
        super().begin(store)

    def plan(self) -> list[Task]:
        return [
            replace(task, name=f"sweep/{index}/{task.name}")
            for index, study in enumerate(self.studies)
            for task in study.plan()
        ]

    def reduce(self, store: Store) -> dict[str, Any]:
        rows = []
        methods: dict[str, dict[str, Any]] = {}
        for index, (settings, study) in enumerate(zip(self.settings, self.studies, strict=True)):
            child = _child(store, index)
            child.write_json("summary.json", study.reduce(child))
            child.update_manifest(state="finished", **study.facts)
            swept = {key: _as_cell(value) for key, value in settings.items()}
            for label, result in child.summary["methods"].items():
                numbers = {k: v for k, v in result.items() if not isinstance(v, list | dict)}
                rows.append({"index": index} | swept | numbers | {"method": label})
                total = methods.setdefault(label, {"problems": [], "seconds": 0.0, "failed": 0})
                total["problems"] += [f"sweep/{index}: {each}" for each in result["problems"]]
                total["seconds"] += result["seconds"]
                total["failed"] += result["failed"]
        store.write_table("sweep", *rows)
        methods = {label: total | status(total["problems"]) for label, total in methods.items()}
        return {"sweep": self.settings, "methods": methods}

    def tidy(self, store: Store) -> None:
        for index, study in enumerate(self.studies):
            study.tidy(_child(store, index))


def _child(store: Store, index: int) -> Store:
    return Store(store.path / "sweep" / str(index))


def _as_cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def plan_study(
    source: Source, make: Callable[[Config], Study], stored: Store | None = None
) -> Study:
    """`make(config)` or, with a `sweep` block, a sweep of such studies.

    The combinations of a `stored` run come from their own directories, which hold their inputs.
    """

    def checked(each: Source) -> Study:
        config = Config.of(each)
        with each.locating_errors():
            return make(config)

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
    sources = [
        Source.of(_child(stored, index).path / "config.yaml")
        if stored
        else source.overridden(each | {"sweep": {}})
        for index, each in enumerate(settings)
    ]
    return Sweep(config, settings, [checked(each) for each in sources])
