"""The trials of a coverage run, written as files for another program to fit."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pdfunc.arrays import Table
from pdfunc.config.source import Source
from pdfunc.errors import InputError
from pdfunc.files import atomic
from pdfunc.formats.external import trial_tables as tables
from pdfunc.run.encoding import csv_text
from pdfunc.run.executors.local import open_executor
from pdfunc.run.tasks import Result, Task
from pdfunc.studies.coverage.study import Coverage
from pdfunc.studies.coverage.trials import Trials
from pdfunc.studies.progress import Progress
from pdfunc.studies.sweep import plan_study

# No trial depends on these, and a method's `results` may be the folder that is yet to be written.
_WITHOUT_METHODS: dict[str, Any] = {"methods": {"hessian": {}}, "likelihood": {}} | dict.fromkeys(
    ("reference", "scans", "calibration")
)


def write_pseudodata(
    source: Source, count: int, to: Path, workers: int | None, progress: Progress
) -> None:
    """Trials that `to` holds already stay, if they are the same. Nothing else is replaced."""
    if source.content.get("sweep"):
        raise InputError("a sweep has several sets of trials; choose one with --set KEY=VALUE")
    with progress.explaining_waits(), threadpool_limits(1):
        study = plan_study(source.overridden(_WITHOUT_METHODS), partial(Coverage, trials=count))
        assert isinstance(study, Coverage)
        trials, request = study.trials, tables.request_table(study.problem)
        wanted = [n for n in range(count) if not _is_written(to / str(n), trials, n)]
        try:
            _write_request(to / tables.REQUEST, request)
        except OSError as error:
            raise InputError(f"cannot write to {to} ({error.strerror})") from None
        seconds = trials.search_seconds * study.problem.data.depends_on_prediction
        tasks = [Task(str(n), seconds, partial(_reference, trials, n)) for n in wanted]
        with (
            open_executor(workers, None, progress.say) as execute,
            progress.bar("pseudodata") as show,
            closing(execute(tasks)) as results,
        ):
            for done, (task, result) in enumerate(results, 1):
                problem, folder = trials.problem_of(int(task.name)), to / task.name
                if problem.parameters.has_prior.any():
                    _write(folder / tables.PRIORS, tables.priors_table(problem))
                table = tables.data_table(problem.data, result["reference"])
                _write(folder / tables.DATA, tables.with_percents(table))
                show(done / len(tasks))


def _reference(trials: Trials, number: int) -> Result:
    """t0, which takes a fit if some error is relative."""
    data = trials.problem_of(number).data
    if data.depends_on_prediction:
        return {"reference": trials.experiment(number).reference}
    return {"reference": data.values}


def _is_written(folder: Path, trials: Trials, number: int) -> bool:
    if (folder / tables.DATA).exists():
        try:
            tables.Pseudodata.read(folder).require(trials.problem_of(number), str(folder))
        except InputError as error:
            raise InputError(f"{error}; choose another --to") from None
        return True
    if folder.is_dir() and {each.name for each in folder.glob("[!.]*")} - {tables.PRIORS}:
        raise InputError(
            f"{folder} holds files that may answer other pseudodata; remove it, or choose "
            "another --to"
        )
    return False


def _write_request(path: Path, request: Table) -> None:
    if path.exists() and path.read_bytes() != csv_text(request).encode():
        raise InputError(f"{path} asks for other rows; remove it, or choose another --to")
    _write(path, request)


def _write(path: Path, table: Table) -> None:
    with atomic(path) as partial_path:
        partial_path.write_bytes(csv_text(table).encode())
