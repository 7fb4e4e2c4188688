"""The `theory` block: QCD evolution, built-in DIS, FK tables and positivity."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    field_serializer,
    model_validator,
)

from pdfunc.config.data.block import DataConfig
from pdfunc.config.data.sets import SetConfig, Word
from pdfunc.config.model.base import ModelConfig
from pdfunc.config.theory.base import TheoryConfig
from pdfunc.config.theory.coupling import AnyCoupling, FreeCouplingConfig
from pdfunc.config.theory.fk import AnyFk
from pdfunc.config.theory.operands import Prediction, processes
from pdfunc.config.theory.set_tables import SetTables
from pdfunc.config.theory.table_files import TableFolder, TableReader
from pdfunc.errors import InputError, under
from pdfunc.formats.theory.dis import OBSERVABLES, dis_at, dis_processes
from pdfunc.formats.theory.table_store import TableStore
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, LOWEST_Q2, Z_MASS, Evolution, Scheme
from pdfunc.model.qcd.flavours import FLAVOURS, flavour_names, partons_from
from pdfunc.model.theories.base import Theory
from pdfunc.model.theories.coupling import COUPLING, FreeCoupling, coupling_nodes
from pdfunc.model.theories.qcd import Positivity, Process, QcdTheory
from pdfunc.options import ONE_OR_MANY, Count, InputPath, Interval, Options, Positive, choose

_LOOPS = {"LO": 1, "NLO": 2, "NNLO": 3}
_LIGHT = ("xg", "xuv", "xdv", "xubar", "xdbar")


def _is_flavour(name: str) -> str:
    choose(FLAVOURS, name, "flavour")
    return name


class PositivityConfig(Options):
    pdfs: Annotated[list[Annotated[str, AfterValidator(_is_flavour)]], Field(min_length=1)] = [
        "xg",
        "xu",
        "xd",
        "xubar",
        "xdbar",
        "xs",
    ]
    Q2: Positive | None = None
    """By default, the starting scale."""
    x: Interval = (1e-5, 0.9)
    points: Annotated[Count, Field(ge=2, le=200)] = 20
    tolerance: Positive = 1e-3
    """The negative x f that adds 1 to chi2."""

    def build(self) -> Positivity:
        low, high = self.x
        if not GRID.lowest <= low < high < 1:
            raise InputError(f"must lie within [{GRID.lowest:g}, 1)", ("x",))
        logits = np.linspace(np.log(low / (1 - low)), np.log(high / (1 - high)), self.points)
        x = np.clip(1 / (1 + np.exp(-logits)), low, high)
        return Positivity(self.pdfs, x, self.Q2, self.tolerance)


class QcdConfig(TheoryConfig):
    kind: str = "qcd"
    order: Literal["LO", "NLO", "NNLO"]
    Q2_0: Annotated[Positive, Field(ge=LOWEST_Q2)] = 1.9
    """The scale of `model.pdfs`."""
    alpha_s: AnyCoupling = 0.118
    alpha_s_Q2: Annotated[Positive, Field(ge=LOWEST_Q2, le=1e6)] = Z_MASS**2
    mc: Annotated[Positive, Field(gt=1)] = 1.43
    mb: Annotated[Positive, Field(le=100)] = 4.5
    sin2_theta_w: Annotated[Positive, Field(lt=1)] = 0.23127
    nodes: Annotated[Count, Field(ge=20, le=200)] | None = None
    """Of the built-in DIS in x. By default, as many as the data's range needs."""
    tables: InputPath | dict[str, InputPath] | None = None
    """The folder of the grids or FK tables that nnpdf-data names. A run lists its copies here."""
    without_factors: Annotated[list[Word], ONE_OR_MANY] = []
    """Kinds of K-factor that no set gets, because the tables hold them already."""
    grid_card: bool = True
    """As under `fk_tables`, for those of `tables`."""
    fk_tables: dict[str, AnyFk] = {}
    """Data set -> its table or grid. Sets without any use the built-in DIS."""
    positivity: PositivityConfig | None = None
    stored: list[InputPath] = []
    """Written by a run: its copies of the tables."""

    _used: dict[str, Path] = PrivateAttr(default_factory=dict)
    _named: dict[str, Path] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _switch_positivity(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("positivity"), bool):
            return given | {"positivity": {} if given["positivity"] else None}
        return given

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not max(self.mc**2, self.Q2_0) < self.mb**2:
            raise InputError("must lie above mc and above the square root of Q2_0", ("mb",))
        if isinstance(self.alpha_s, FreeCouplingConfig):
            with under(COUPLING, "range"):
                coupling_nodes(self.scheme, *self.alpha_s.range)
        return self

    @field_serializer("stored", mode="wrap")
    def _store_those_used(self, given: list[Path], dump: Callable[[list[Path]], Any]) -> Any:
        return dump(
            [path for path in self._used.values() if path not in self._named.values()] or given
        )

    @field_serializer("tables", mode="wrap")
    def _store_those_named(self, given: Any, dump: Callable[[Any], Any]) -> Any:
        """A folder can be many GB, so a run keeps only what it read."""
        return dump(self._named or given)

    @property
    def scheme(self) -> Scheme:
        given = self.alpha_s
        coupling = given.assumed if isinstance(given, FreeCouplingConfig) else given
        return Scheme(_LOOPS[self.order], self.Q2_0, coupling, self.alpha_s_Q2, self.mc, self.mb)

    @classmethod
    def free_in(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {COUPLING: given[COUPLING]} if isinstance(given.get(COUPLING), dict) else {}

    @property
    def assumed(self) -> dict[str, float]:
        return {COUPLING: self.scheme.alpha_s} if isinstance(self.alpha_s, Options) else {}

    def starting_bands(self, pdfs: Collection[str]) -> tuple[str, ...]:
        """The partons that these PDFs fill. Charm must be active if they fill it."""
        partons = partons_from(flavour_names(pdfs))
        filled = {name for name in FLAVOURS if np.abs(FLAVOURS[name] @ partons).max() > 1e-12}
        if filled & {"xc", "xcbar"} and self.scheme.starting_flavours == 3:
            raise InputError(
                f"these flavours give charm, but Q2_0 = {self.Q2_0:g} is not above mc^2 = "
                f"{self.mc**2:g}; remove it, or raise theory.Q2_0"
            )
        return (*_LIGHT, *(name for name in ("xs", "xsv", "xc", "xcv") if name in filled))

    def build(
        self, model: ModelConfig, data: DataConfig, truth: Form | None
    ) -> tuple[Theory, Data]:
        if model.observables:
            message = "`theory` gives the observables; remove these"
            raise InputError(message, ("model", "observables"))
        if data.simulation:
            message = "`theory` needs data.sets; `closure` simulates their values"
            raise InputError(message, ("data",))
        with under("model", "pdfs"):
            bands = self.starting_bands(model.starting_names(self.scheme))
        with under("model"):
            model.check_evolvable()
        with under("data"):
            points = data.load(None, ["Q2", "y"])
        with under("theory"):
            built, notes = self._theory(points, bands, data.sets or [])
        return built, replace(points, notes=points.notes + notes)

    def _theory(
        self, data: Data, bands: tuple[str, ...], sets: Sequence[SetConfig]
    ) -> tuple[Theory, tuple[str, ...]]:
        store = TableStore(self.stored, self._used)
        with under("positivity"):
            positivity = self.positivity.build() if self.positivity else None
        predictions, notes = self._predictions(data, sets, store)
        # The massless theory must not stand in for a table at other points.
        tabled = {name for each in predictions for name in data.observables[each.rows]}
        untabled = [name for name in OBSERVABLES if name not in tabled]

        def at(coupling: float) -> QcdTheory:
            fixed = self.model_copy(update={COUPLING: coupling})
            built_in = fixed._built_in(data, predictions, store)
            evolution = fixed.evolution(store)
            made = processes(predictions, evolution) + built_in
            if positivity and positivity.scale:
                with under("positivity", "Q2"):
                    evolution.prepare(positivity.scale)
            settings = fixed.scheme, self.nodes, self.sin2_theta_w
            computed = {name: partial(dis_at, name, *settings) for name in untabled}
            return QcdTheory(made, evolution, bands, positivity, computed=computed)

        if not isinstance(self.alpha_s, FreeCouplingConfig):
            return at(self.alpha_s), notes
        theories = []
        for value in coupling_nodes(self.scheme, *self.alpha_s.range).tolist():
            logging.getLogger("pdfunc.progress").info(f"Tables at alpha_s = {value:.4f}")
            theories.append(at(value))
        return FreeCoupling(theories, self.alpha_s.assumed), notes

    def evolution(self, store: TableStore) -> Evolution:
        return Evolution(self.scheme, store.get("evolution", {"scheme": asdict(self.scheme)}))

    def _predictions(
        self, data: Data, sets: Sequence[SetConfig], store: TableStore
    ) -> tuple[list[Prediction], tuple[str, ...]]:
        settings = {"loops": self.scheme.loops} | {
            name: getattr(self, name)
            for name in ("Q2_0", COUPLING, "alpha_s_Q2", "mc", "mb")
            if name not in self.assumed
        }
        reader, folder = TableReader(settings, store), TableFolder(self.tables, self._named)
        tables = SetTables(self.fk_tables, folder, self.without_factors, self.grid_card, reader)
        return tables.predictions(data, sets), reader.notes.sentences()

    def _built_in(
        self, data: Data, predictions: Sequence[Prediction], store: TableStore
    ) -> list[Process]:
        tabled = [row for prediction in predictions for row in prediction.rows]
        if not len(rows := np.setdiff1d(np.arange(len(data)), tabled)):
            return []
        return dis_processes(data, rows, self.scheme, self.nodes, self.sin2_theta_w, store)
