"""What a run is compared with: other runs and published sets, each giving rows of bands."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import numpy as np
import pandas as pd

from pdfunc.arrays import Table
from pdfunc.ensemble import Band, CentralInterval
from pdfunc.errors import InputError
from pdfunc.formats.theory.published_sets import PublishedSet, find_set, read_published
from pdfunc.formats.theory.set_quantities import SetQuantities
from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.report.rows import read_bands, variables
from pdfunc.run.reader import RunReader

if TYPE_CHECKING:
    from pdfunc.model.problem import Problem

R = TypeVar("R", bound=RunReader)
_USUAL_SCALE = 10.0


class Evaluates(Protocol):
    """A run that gives bands beyond its tables."""

    problem: "Problem"

    def band(self, label: str, quantity: str, x: Any, scale: float) -> Band: ...

    def interval(self, label: str, quantity: str, x: Any, scale: float) -> CentralInterval: ...


def runs_and_sets(
    paths: Sequence[str | os.PathLike[str]], load: Callable[[Path], R]
) -> tuple[list[R], list[PublishedSet]]:
    """Each once, in their order."""
    runs, sets = {}, {}
    for given in paths:
        path = Path(given)
        if os.path.isdir(path) and not any(path.glob("*.info")):  # noqa: PTH112 (pathlib's can raise)
            runs[path.resolve()] = load(path)
            runs[path.resolve()].require_finished()
            continue
        try:
            path = find_set(given)
        except InputError as error:
            raise InputError(f"{given} is not a run directory, and there is {error}") from None
        sets[path.resolve()] = read_published(path)
    if not runs:
        raise InputError("sets are laid over a run; give a run directory too")
    return [*runs.values()], [*sets.values()]


class Overlay(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> list[str]:
        """Its results. A set has one, with no label."""

    @property
    def own_scale(self) -> float | None:
        """A Q2 at which it has PDFs."""

    def rows(self, label: str, wanted: pd.DataFrame) -> pd.DataFrame:
        """As in `read_bands`, for the one quantity and scale of `wanted`; perhaps none."""


@dataclass(frozen=True, eq=False)
class RunOverlay:
    name: str
    run: RunReader
    _evolved: dict[tuple[str, str, float], pd.DataFrame] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return self.run.labels

    @cached_property
    def table(self) -> pd.DataFrame:
        table = read_bands(self.run)
        return table[(table["role"] != "observable") & table["median"].notna()]

    @property
    def own_scale(self) -> float | None:
        return next(iter(self.table["Q2"].dropna()), None)

    def rows(self, label: str, wanted: pd.DataFrame) -> pd.DataFrame:
        """From its own table, on its own grid. A flavour that is not there is evolved."""
        table, (quantity, scale) = self.table, wanted[["quantity", "Q2"]].iloc[0]
        is_here = np.isclose(table["Q2"], scale, rtol=1e-9, atol=0, equal_nan=True)
        rows = table[is_here & (table["quantity"] == quantity) & (table["method"] == label)]
        if len(rows) or not (_is_flavour(wanted) and self.own_scale):
            return rows
        if (key := (label, quantity, scale)) not in self._evolved:
            bands = self._evolve(label, quantity, wanted["x"].to_numpy(), scale)
            self._evolved[key] = _computed(
                wanted, bands, self.run.summary["methods"][label]["status"]
            )
        return self._evolved[key]

    def _evolve(self, *what: Any) -> Table | None:
        """None below the run's starting scale, or if it cannot be evaluated here."""
        run = cast(Evaluates, self.run)
        try:
            return run.band(*what)._asdict() | run.interval(*what)._asdict()
        except InputError:
            return None


@dataclass(frozen=True, eq=False)
class SetOverlay:
    name: str
    published: PublishedSet
    under: RunReader
    """The run whose derived quantities it gives."""
    _found: dict[tuple[str, str], pd.DataFrame] = field(default_factory=dict)

    @property
    def labels(self) -> list[str]:
        return [""]

    @property
    def own_scale(self) -> float:
        return float(np.clip(_USUAL_SCALE, *self.published.pdfs.grid.scales))

    def rows(self, label: str, wanted: pd.DataFrame) -> pd.DataFrame:
        quantity, scale = wanted[["quantity", "Q2"]].iloc[0]
        if (key := (quantity, str(scale))) not in self._found:
            self._found[key] = _computed(wanted, self._bands(quantity, scale, wanted), "ok")
        return self._found[key]

    def _bands(self, quantity: str, scale: float, wanted: pd.DataFrame) -> Table | None:
        if _is_flavour(wanted):
            return self.published.bands(quantity, wanted["x"].to_numpy(), scale)
        place = {name: wanted[name].to_numpy() for name in variables(wanted) if name != "Q2"}
        if wanted["role"].iloc[0] != "derived" or not place:
            return None
        try:
            quantities = cast(Evaluates, self.under).problem.model.quantities
            values = SetQuantities(self.published, quantities).values(quantity, place, scale)
        except (KeyError, InputError):
            return None
        return self.published.combined(values)


def _is_flavour(wanted: pd.DataFrame) -> bool:
    first = wanted.iloc[0]
    return first["quantity"] in FLAVOURS and bool(wanted[["x", "Q2"]].notna().all(axis=None))


def _computed(wanted: pd.DataFrame, bands: Table | None, status: str) -> pd.DataFrame:
    if bands is None:
        return wanted.head(0)
    marks = {"status": status, "is_unreliable": status != "ok", "is_interval": True}
    return wanted.assign(truth=np.nan, **bands, **marks).dropna(subset="median")
