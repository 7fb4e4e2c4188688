"""The Python interface. The command line is a thin layer over it."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pdfunc.config.source import ConfigLike, Source
from pdfunc.errors import InputError, suggest
from pdfunc.run.store import Store
from pdfunc.run.stored import StoredRun

if TYPE_CHECKING:
    from pdfunc.config.schema import Config
    from pdfunc.ensemble import Band
    from pdfunc.model.problem import Problem
    from pdfunc.studies.base import Study

PathLike = str | os.PathLike[str]

FIGURE_9 = {
    "name": "toy",
    "data": {"toy": {"points": 50}},
    "methods": {
        "hessian": {},
        "replicas": {"replicas": 100},
        "replicas_cv": {"method": "replicas", "replicas": 100, "partition_fraction": 0.6},
    },
}


class Run(StoredRun):
    """A run directory: its `summary`, `table(name)`, `ensemble(label)` and `band(...)`."""

    @cached_property
    def config(self) -> "Config":
        from pdfunc.config.schema import Config

        return Config.of(Source.of(self.path / "config.yaml"))

    @cached_property
    def problem(self) -> "Problem":
        return self.config.for_fit()[0]

    def band(
        self, label: str, quantity: str, x: Sequence[float] = (0.5,), scale: float | None = None
    ) -> "Band":
        """Mean and standard deviation of a PDF or derived quantity at any x (and Q2 = `scale`)."""
        ensemble, model = self.ensemble(label), self.problem.model
        known = [*model.theory.pdf_names(model.form), *model.quantities.derived]
        if quantity not in known:
            raise InputError(f"no PDF or derived quantity '{quantity}'; {suggest(quantity, known)}")
        nodes = np.array(x, dtype=float, ndmin=1)
        build = partial(model.quantities.on_grid, model.theory, name=quantity, x=nodes, scale=scale)
        return ensemble.band(self.config.methods[label].evaluate(ensemble, model, build))


def load(run: PathLike) -> Run:
    return Run.open(run)


def fit(
    config: ConfigLike,
    *,
    out: PathLike = "runs",
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Run:
    """Run every method of `config`, a path or a dict, on its data."""
    study = _plan(config, overrides, _maker("fit", 0))
    return _start(study, out, workers, scheduler, progress)


def coverage(
    config: ConfigLike | None = None,
    trials: int = 500,
    *,
    out: PathLike = "runs",
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Run:
    """Run every method on `trials` pseudo-experiments. With no config: the paper's Fig. 9."""
    study = _plan(FIGURE_9 if config is None else config, overrides, _maker("coverage", trials))
    return _start(study, out, workers, scheduler, progress)


def resume(
    run: PathLike,
    trials: int | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Run:
    """Finish an interrupted run, or extend a coverage run to `trials` trials."""
    from pdfunc.studies.driver import carry_out
    from pdfunc.studies.sweep import plan_study

    store = Store.open(run)
    manifest = store.manifest
    if manifest["state"] != "finished" or trials is not None:
        make = _maker(store.kind, trials or manifest.get("trials", 0))
        study = plan_study(Source.of(store.path / "config.yaml"), make, store)
        store.update_manifest(state="running", **study.facts)
        carry_out(study, store, workers, scheduler, progress)
    return Run(store.path)


def plot(run: PathLike, *others: PathLike) -> Path:
    """Write figures/ and report.html into `run`, comparing it with `others`; return the page."""
    runs = [StoredRun.open(each) for each in (run, *others)]
    for each in runs:
        each.require_finished()
    from pdfunc.report.page import write_report

    return write_report(runs)


def _maker(kind: str, trials: int) -> Callable[["Config"], "Study"]:
    if kind == "fit":
        from pdfunc.studies.fit import Fit

        return Fit
    if trials < 1:
        raise InputError(f"trials must be at least 1, not {trials}")
    from pdfunc.studies.coverage import Coverage

    return partial(Coverage, trials=trials)


def _plan(
    config: ConfigLike, overrides: Mapping[str, Any] | None, make: Callable[["Config"], "Study"]
) -> "Study":
    source = Source.of(config)
    from pdfunc.config.schema import with_defaults
    from pdfunc.studies.sweep import plan_study

    return plan_study(with_defaults(source, dict(overrides or {})), make)


def _start(
    study: "Study", out: PathLike, workers: int | None, scheduler: str | None, progress: bool
) -> Run:
    from pdfunc.studies.driver import carry_out

    store = Store.create(Path(out), study.config.name)
    study.begin(store)
    carry_out(study, store, workers, scheduler, progress)
    return Run(store.path)
