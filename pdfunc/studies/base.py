"""What a study is: tasks to run, and a reduction of their results."""

from abc import ABC, abstractmethod
from typing import Any

from pdfunc.config.schema import Config
from pdfunc.model.problem import Problem
from pdfunc.run.tasks import RESULTS_REVISION, Task
from pdfunc.run.writer import Keep, RunWriter


class Study(ABC):
    """Building one checks all input, so that bad input leaves no run directory behind."""

    config: Config
    problem: Problem
    facts: dict[str, Any]
    """For the manifest: with the config, all that is needed to plan the study again."""

    def begin(self, writer: RunWriter) -> None:
        writer.begin(self.stored_config, name=self.config.name, seed=self.config.seed, **self.facts)

    def stored_config(self, keep: Keep) -> dict[str, Any]:
        """With its defaults. A method that shares the top-level likelihood goes on sharing it."""
        content = self.config.model_dump(mode="json", exclude_none=True, context={"keep": keep})
        for options in content["methods"].values():
            if options["likelihood"] == content["likelihood"]:
                del options["likelihood"]
        return content

    @abstractmethod
    def plan(self) -> list[Task]:
        """The same tasks whatever the machine and the number of workers."""

    def revise(self, writer: RunWriter) -> bool:
        """Look at the results of the planned tasks, and say whether that has changed the plan."""
        return False

    @abstractmethod
    def reduce(self, writer: RunWriter) -> dict[str, Any]:
        """Write tables and samples from the stored results of all tasks; return the summary."""

    def conclude(self, writer: RunWriter) -> None:
        writer.write_json("summary.json", self.reduce(writer))
        writer.update_manifest(
            state="finished",
            extending_to=None,
            results_revision=RESULTS_REVISION,
            table_lines=writer.table_lines(),
            **self.facts,
        )

    def retire_figures(self, writer: RunWriter) -> None:
        """Those drawn before an extension no longer show the run's results."""
        writer.set_figures_aside(f"superseded/{writer.manifest.get('trials', 0):d}-trials")

    def tidy(self, writer: RunWriter) -> None:
        """Remove what a finished run no longer needs."""
        writer.discard("tasks")
