"""The Python interface. The command line is a thin layer over it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config import examples
from pdfunc.config.source import ConfigLike, Source
from pdfunc.errors import InputError, whole_number
from pdfunc.run.reader import RunReader
from pdfunc.run.tasks import Scheduler
from pdfunc.run.writer import RunWriter
from pdfunc.user_code.code import Code, CodeLike

if TYPE_CHECKING:
    from pdfunc.config.schema import Config
    from pdfunc.ensemble import Band, CentralInterval, Ensemble
    from pdfunc.model.problem import Problem
    from pdfunc.studies.driver import Driver
    from pdfunc.studies.results.values import Points, StoredResult

PathLike = str | os.PathLike[str]

FIGURE_9 = examples.FOLDER / "paper" / "figure9.yaml"


class Run(RunReader):
    """A run directory: its `summary`, `table(name)`, `ensemble(label)` and `band(...)`."""

    @cached_property
    def config(self) -> "Config":
        from pdfunc.config.schema import Config

        return Config.of(Source.stored(self.path))

    @cached_property
    def problem(self) -> "Problem":
        return self.config.for_reading()

    def values(
        self, label: str, quantity: str, x: "Points" = None, scale: ArrayLike | None = None
    ) -> Array:
        """[member, point] of a PDF, observable, derived quantity, parameter or data set.

        `x` may be a dict of several variables, and `scale` is Q2, in GeV2. Without x, the points
        are the quantity's rows of bands.csv. `ensemble(label).band` combines the members.
        """
        ensemble = self.ensemble(label)
        if not ensemble.has_correlations:
            raise InputError(f"{label} has a mean and a std but no members; use `band`")
        return self._result(label, ensemble).values(quantity, x, scale)

    def band(
        self, label: str, quantity: str, x: "Points" = None, scale: ArrayLike | None = None
    ) -> "Band":
        """The mean and standard deviation of `values`."""
        ensemble = self.ensemble(label)
        return ensemble.band(self._result(label, ensemble).values(quantity, x, scale))

    def interval(
        self, label: str, quantity: str, x: "Points" = None, scale: ArrayLike | None = None
    ) -> "CentralInterval":
        """As `band`, but the median and the ends of the central 68.27% interval."""
        ensemble = self.ensemble(label)
        return ensemble.interval(self._result(label, ensemble).values(quantity, x, scale))

    def _result(self, label: str, ensemble: "Ensemble") -> "StoredResult":
        from pdfunc.studies.results.values import StoredResult

        return StoredResult(self.problem, self.config.methods[label], ensemble)


def load(run: PathLike) -> Run:
    return Run.open(run)


def fit(
    config: ConfigLike,
    *,
    out: PathLike = "runs",
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    progress: bool = False,
    code: CodeLike | None = None,
) -> Run:
    """Run every method of `config`, a path or a dict, on its data."""
    source = _source(config, overrides, code)
    return Run(_driver(workers, scheduler, progress).start(source, None, Path(out)))


def coverage(
    config: ConfigLike | None = None,
    trials: int = 500,
    *,
    out: PathLike = "runs",
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    progress: bool = False,
    code: CodeLike | None = None,
) -> Run:
    """Run every method on `trials` pseudo-experiments. With no config: the paper's Fig. 9."""
    trials = whole_number("trials", trials, limits.TRIALS)
    source = _source(FIGURE_9 if config is None else config, overrides, code)
    return Run(_driver(workers, scheduler, progress).start(source, trials, Path(out)))


def pseudodata(
    config: ConfigLike,
    trials: int = 500,
    to: PathLike = "pseudodata",
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    progress: bool = False,
    code: CodeLike | None = None,
) -> Path:
    """Write the trials of `coverage` into the folder `to`, for another program to fit."""
    from pdfunc.studies.progress import Progress
    from pdfunc.studies.pseudodata import write_pseudodata

    trials = whole_number("trials", trials, limits.TRIALS)
    source = _source(config, overrides, code)
    write_pseudodata(source, trials, Path(to), workers, Progress(progress))
    return Path(to)


def resume(
    run: PathLike,
    trials: int | None = None,
    *,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    progress: bool = False,
    code: CodeLike | None = None,
    mended: bool = False,
) -> Run:
    """Finish an interrupted run, or extend a coverage run to `trials` trials.

    `code` must be what it was, unless it was `mended` in a way that alters no finished result.
    """
    writer = RunWriter.open(run)
    _driver(workers, scheduler, progress).resume(writer, trials, Code.of(code), mended)
    return Run(writer.path)


def plot(run: PathLike, *others: PathLike) -> Path:
    """Write figures/ and report.html into each run, with the other runs and any LHAPDF sets
    laid over it; return the first page."""
    return pages(run, *others)[0]


def pages(*paths: PathLike) -> list[Path]:
    """What `plot` writes. After the first, a run that is read-only is only compared with."""
    from pdfunc import libraries

    write_report = libraries.load("pdfunc.report.page").write_report
    compared: dict[RunReader, Any] = {}
    if len(paths) == 1:
        runs = [load(paths[0])]
        runs[0].require_finished()
    else:  # only a comparison needs the model's layers, which are slow to import
        from pdfunc.report.comparison import compare
        from pdfunc.report.overlays import runs_and_sets

        runs, sets = runs_and_sets(paths, load)
        compared = compare(runs, sets)
    written = []
    for run in runs:
        if run is runs[0] or os.access(run, os.W_OK):
            with RunWriter(run).locked():
                others = (other for other in runs if other is not run)
                written.append(write_report([run, *others], compared.get(run, ())))
    return written


def export(
    run: PathLike,
    method: str,
    format: str,
    to: PathLike,
    *,
    kind: str | None = None,
    members: int | None = None,
) -> Path:
    """Write the result labelled `method` for another tool; return the path that it reads.

    An LHAPDF set may be converted to the `kind` "hessian" or "replicas", with so many `members`.
    """
    stored = load(run)
    stored.require_label(method)
    from pdfunc.studies.export.targets import export

    return export(stored, stored.config, method, format, Path(to), kind, members)


def init(example: str, to: PathLike = ".") -> Path:
    """Write an example config, with its data, into the folder `to`; return the config's path."""
    return examples.example(example).write(Path(to))[0]


def _source(
    config: ConfigLike, overrides: Mapping[str, Any] | None, code: CodeLike | None
) -> Source:
    source = Source.of(config)
    from pdfunc.config.schema import with_defaults

    return with_defaults(source, dict(overrides or {})).with_code(Code.of(code))


def _driver(workers: int | None, scheduler: Scheduler | None, progress: bool) -> "Driver":
    from pdfunc.studies.driver import Driver
    from pdfunc.studies.progress import Progress

    return Driver(workers, scheduler, Progress(progress))
