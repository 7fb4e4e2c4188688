"""What a study is: tasks to run, and a reduction of their results."""

from abc import ABC, abstractmethod
from typing import Any

from pdfunc.config.schema import Config
from pdfunc.run.store import Store
from pdfunc.run.tasks import Task


class Study(ABC):
    """Building one checks all input, so that bad input leaves no run directory behind."""

    config: Config
    facts: dict[str, Any]
    """For the manifest: with the config, all that is needed to plan the study again."""

    def begin(self, store: Store) -> None:
        def dump(keep: Any) -> Any:
            return self.config.model_dump(mode="json", exclude_none=True, context={"keep": keep})

        store.begin(dump, name=self.config.name, seed=self.config.seed, **self.facts)

    @abstractmethod
    def plan(self) -> list[Task]:
        """The same tasks whatever the machine and the number of workers."""

    @abstractmethod
    def reduce(self, store: Store) -> dict[str, Any]:
        """Write tables and samples from the stored results of all tasks; return the summary."""

    def finish(self, store: Store) -> None:
        store.write_json("summary.json", self.reduce(store))
        store.update_manifest(state="finished")
        self.tidy(store)

    def tidy(self, store: Store) -> None:
        """Remove what a finished run no longer needs."""
        store.discard("tasks")
