"""Start or resume a study: run the tasks that the store lacks, then reduce."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from pdfunc import limits
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.errors import CodeError, InputError, Stopped, whole_number
from pdfunc.files import atomic
from pdfunc.inference.journal import Journal
from pdfunc.run.executors.local import open_executor
from pdfunc.run.provenance import code_record, require_unchanged
from pdfunc.run.signals import interruptible
from pdfunc.run.tasks import Executor, Scheduler
from pdfunc.run.writer import RunWriter
from pdfunc.studies.base import Study
from pdfunc.studies.coverage.study import Coverage
from pdfunc.studies.fit import Fit
from pdfunc.studies.progress import Progress
from pdfunc.studies.sweep import plan_study
from pdfunc.user_code.code import Code

_SEARCH = "tasks/search"


@dataclass(frozen=True)
class Driver:
    workers: int | None
    scheduler: Scheduler | None
    progress: Progress

    def start(self, source: Source, trials: int | None, out: Path) -> Path:
        """A fit, or with `trials` a coverage run."""
        with self._planned(source, trials, journal := Journal()) as (study, execute):
            writer = RunWriter.create(out, study.config.name)
            try:
                with writer.locked():
                    study.begin(writer)
                    _keep_code(writer, source.code)
                    self._carry_out(study, writer, execute, journal)
            except BaseException as error:
                _remove_if_worthless(writer, is_refused=isinstance(error, InputError))
                raise
        return writer.path

    def resume(self, writer: RunWriter, trials: int | None, code: Code, mended: bool) -> None:
        if (whole := writer.whole) is not writer:
            raise InputError(f"{writer.path} is part of a sweep; run: {whole.resume_command}")
        if _is_done(writer, trials):
            return
        with writer.locked():
            if _is_done(writer, trials):  # by the process that held the lock
                return
            manifest, trials = writer.manifest, _trials_wanted(writer, trials)
            require_unchanged(writer.path, manifest)
            source = Source.stored(writer.path).with_code(code)
            journal = Journal(writer.arrays(_SEARCH) if writer.has_arrays(_SEARCH) else {})
            with self._planned(source, trials, journal, writer) as (study, execute):
                _keep_code(writer, code, mended)
                writer.clear_debris()
                # An extended run stays finished, with its old results, until the new ones exist.
                is_extension = manifest["state"] == "finished" or "extending_to" in manifest
                writer.update_manifest(**{"extending_to" if is_extension else "trials": trials})
                self._carry_out(study, writer, execute, journal)

    @contextmanager
    def _planned(
        self, source: Source, trials: int | None, journal: Journal, stored: RunWriter | None = None
    ) -> Iterator[tuple[Study, Executor]]:
        make: Callable[[Config], Study] = Fit
        if trials is not None:
            trials = whole_number("trials", trials, limits.TRIALS)
            make = partial(Coverage, trials=trials)
        with interruptible(), self.progress.explaining_waits(), threadpool_limits(1):
            try:
                with journal.kept():
                    study = plan_study(source, make, stored)
            except CodeError as error:  # no work has begun, so it is bad input like any other
                raise InputError(str(error)) from error.__cause__
            with open_executor(self.workers, self.scheduler, self.progress.say) as execute:
                yield study, execute

    def _carry_out(
        self, study: Study, writer: RunWriter, execute: Executor, journal: Journal
    ) -> None:
        journal.save = partial(writer.write_arrays, _SEARCH)
        self.progress.say(f"Writing {writer.path}")
        with (
            _resumable(writer),
            interruptible() as check_signals,
            self.progress.bar(study.facts["kind"]) as show,
        ):
            is_new_plan = True
            while is_new_plan:
                with journal.kept():
                    tasks = study.plan()
                pending = writer.pending(tasks, self.progress.say)
                total, left = (sum(task.seconds for task in each) for each in (tasks, pending))
                with closing(execute(pending)) as results:
                    for task, result in results:
                        check_signals()
                        writer.write_arrays(task.name, result)
                        left -= task.seconds
                        show(0.99 * (1 - left / total))
                with journal.kept():
                    is_new_plan = study.revise(writer)
                if is_new_plan:
                    self.progress.say(
                        "A method found a lower minimum, or needs finer tables. All start again."
                    )
            with writer.draft() as draft:
                study.conclude(draft)
                check_signals()
                study.retire_figures(writer)
            study.tidy(writer)
            show(1)


def _keep_code(writer: RunWriter, code: Code | None, mended: bool = False) -> None:
    """The copy of its file is for people: a run never executes it."""
    if code and (record := code_record(code, writer.manifest, mended)):
        if file := code.used_file:
            with atomic(writer.path / "code" / file.digest[:8] / file.path.name) as copy:
                copy.write_bytes(file.content)
        writer.update_manifest(code=record)


def _trials_wanted(writer: RunWriter, trials: int | None) -> int | None:
    manifest = writer.manifest
    if writer.kind == "fit":
        if trials is not None:
            raise InputError(f"{writer.path} is a fit, and only a coverage run has trials")
        return None
    had = whole_number(f"{writer.path}: trials", manifest.get("trials"), limits.TRIALS)
    if trials is None:
        return manifest.get("extending_to", had)
    if whole_number("trials", trials, limits.TRIALS) < had and writer.file("summary.json").exists():
        raise InputError(
            f"{writer.path} has {had} trials already; ask for more, or start a new run"
        )
    return int(trials)


def _is_done(writer: RunWriter, trials: int | None) -> bool:
    manifest = writer.manifest
    return manifest["state"] == "finished" and _trials_wanted(writer, trials) == manifest.get(
        "trials"
    )


@contextmanager
def _resumable(writer: RunWriter) -> Iterator[None]:
    advice = f"The finished work is kept. To go on, run: {writer.resume_command}"
    try:
        yield
    except KeyboardInterrupt as interruption:
        interruption.add_note(advice)
        raise
    except (OSError, MemoryError, Stopped) as error:
        stopped = Stopped("out of memory" if isinstance(error, MemoryError) else str(error))
        stopped.add_note(advice)
        raise stopped from error


def _remove_if_worthless(writer: RunWriter, *, is_refused: bool) -> None:
    """A new run that cannot be resumed, or was refused before any result, leaves nothing."""
    is_empty = is_refused and not any(writer.path.glob("**/tasks/*"))
    if is_empty or not writer.file("manifest.json").exists():
        writer.discard(".")
