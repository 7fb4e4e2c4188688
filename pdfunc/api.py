"""The Python interface. The command line is a thin layer over it."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config import examples
from pdfunc.config.source import ConfigLike, Source
from pdfunc.errors import InputError, suggest, whole_number
from pdfunc.run.reader import RunReader
from pdfunc.run.tasks import Scheduler
from pdfunc.run.writer import RunWriter
from pdfunc.user_code.code import Code, CodeLike

if TYPE_CHECKING:
    from pdfunc.config.schema import Config
    from pdfunc.ensemble import Band, CentralInterval
    from pdfunc.model.problem import Problem
    from pdfunc.studies.driver import Driver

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
        return self.config.for_fit()[0]

    def band(
        self, label: str, quantity: str, x: Sequence[float] = (0.5,), scale: float | None = None
    ) -> "Band":
        """Mean and standard deviation of a PDF, observable or derived quantity at any x.

        `scale` is Q2, in GeV2.
        """
        return self.ensemble(label).band(self._values(label, quantity, x, scale))

    def interval(
        self, label: str, quantity: str, x: Sequence[float] = (0.5,), scale: float | None = None
    ) -> "CentralInterval":
        """As `band`, but the median and the ends of the central 68.27% interval."""
        return self.ensemble(label).interval(self._values(label, quantity, x, scale))

    def _values(self, label: str, quantity: str, x: Sequence[float], scale: float | None) -> Array:
        ensemble, model = self.ensemble(label), self.problem.model
        method, theory = self.config.methods[label], model.theory
        nodes = np.array(x, dtype=float, ndmin=1)
        observables = theory.observable_names
        if quantity in observables:
            kinematics = {"x": nodes} | ({} if scale is None else {"Q2": nodes * 0 + scale})
            try:
                return method.observe(ensemble, model, quantity, kinematics)
            except KeyError as missing:
                raise InputError(f"{quantity} also needs {missing}; `scale` gives Q2") from None
        known = [*theory.pdf_names(model.form), *model.quantities.derived, *observables]
        if quantity not in known:
            raise InputError(f"no quantity '{quantity}'; {suggest(quantity, known)}")
        quantities = model.quantities
        if quantity in quantities.derived and ensemble.values is None:
            quantities = model.evaluate.refined(ensemble.parameters).quantities
        build = partial(quantities.on_grid, theory, name=quantity, x=nodes, scale=scale)
        return method.evaluate(ensemble, model, build)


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
    """Write figures/ and report.html into each run, comparing them; return the first page."""
    return pages(run, *others)[0]


def pages(*paths: PathLike) -> list[Path]:
    """What `plot` writes. After the first, a run that is read-only is only compared with."""
    runs = list({Path(path).resolve(): RunReader.open(path) for path in paths}.values())
    for run in runs:
        run.require_finished()
    from pdfunc import libraries

    write_report = libraries.load("pdfunc.report.page").write_report

    written = []
    for run in runs:
        if run is runs[0] or os.access(run, os.W_OK):
            with RunWriter(run).locked():
                written.append(write_report([run, *(other for other in runs if other is not run)]))
    return written


def export(run: PathLike, method: str, format: str, to: PathLike) -> Path:
    """Write the result labelled `method` for another tool; return the path that it reads."""
    stored = load(run)
    stored.require_label(method)
    from pdfunc.studies.export.targets import export

    return export(stored, stored.config, method, format, Path(to))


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
