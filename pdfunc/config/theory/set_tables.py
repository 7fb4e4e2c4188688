"""Which tables predict each data set: those of `theory.fk_tables`, or those that its name says."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.data.sets import NnpdfSet, SetConfig
from pdfunc.config.theory.fk import FkConfig
from pdfunc.config.theory.operands import Prediction, pieces
from pdfunc.config.theory.table_files import ORDERS, TableFolder, TableReader, table_name
from pdfunc.errors import InputError, Key, suggest, under
from pdfunc.formats.data import nnpdf
from pdfunc.formats.data.nnpdf_theory import Recipe, sums
from pdfunc.formats.theory import k_factors
from pdfunc.formats.theory.tables import Table
from pdfunc.model.data.points import Data

_NNLO_FACTOR = "QCD"


@dataclass(frozen=True)
class _Entry:
    name: str
    path: Path | None
    factor: float


@dataclass(frozen=True)
class _Plan:
    dataset: str
    operands: Sequence[Sequence[_Entry]]
    operation: str
    recipe: Recipe
    kinds: Sequence[str]
    """Of K-factor."""
    trusts_grid_card: bool
    key: Key

    @property
    def entries(self) -> list[_Entry]:
        return [entry for operand in self.operands for entry in operand]


@dataclass(frozen=True)
class SetTables:
    given: Mapping[str, FkConfig]
    folder: TableFolder
    without_factors: Collection[str]
    grid_card: bool
    reader: TableReader

    def predictions(self, data: Data, sets: Sequence[SetConfig]) -> list[Prediction]:
        """The other sets are left to the built-in DIS."""
        plans = list(self._plans(data, sets))
        self._refuse_missing(plans)
        self.reader.read_ahead([e.path for plan in plans for e in plan.entries if e.path])
        predictions = []
        for plan in plans:
            with under(*plan.key):
                predictions.append(self._prediction(plan, data))
        return predictions

    def _plans(self, data: Data, sets: Sequence[SetConfig]) -> Iterator[_Plan]:
        for name in self.given.keys() - set(data.dataset_names):
            known = suggest(name, data.dataset_names)
            message = f"no data set of this name passes the cuts; {known}"
            raise InputError(message, ("fk_tables", name))
        for kind in set(self.without_factors) - (used := _kinds_of_factor(sets)):
            message = f"no set has the K-factor '{kind}'; {suggest(kind, used)}"
            raise InputError(message, ("without_factors",))
        for name in data.dataset_names:
            named = [e for e in sets if isinstance(e, NnpdfSet) and (e.name or e.nnpdf) == name]
            if name in self.given or (named and self.folder.has_tables):
                yield self._plan(name, named)
            elif any(each.factors for each in named):
                raise InputError(
                    f"{name} has K-factors, so it needs tables: give the folder that holds them "
                    "as theory.tables (see docs/global.md)"
                )

    def _plan(self, name: str, named: Sequence[NnpdfSet]) -> _Plan:
        if len({(each.nnpdf, each.variant, *each.factors) for each in named}) > 1:
            raise InputError(f"the sets named {name} need different tables; name them apart")
        recipe: Recipe | None = Recipe()
        kinds = []
        for each in named[:1]:
            recipe = nnpdf.recipe(each.nnpdf, each.variant, each.stored)
            kinds = [kind for kind in each.factors if kind not in self.without_factors]
        if own := self.given.get(name):
            key: Key = ("fk_tables", name)
            with under(*key):
                factors = own.factors(recipe, name, self.reader.notes)
            operands = [
                [_Entry(table_name(path), path, f) for path, f in zip(*each, strict=True)]
                for each in zip(own.operands, factors, strict=True)
            ]
            operation, trusts = "RATIO" if own.divide_by else "NULL", own.grid_card
            return _Plan(name, operands, operation, recipe or Recipe(), kinds, trusts, key)
        if not (recipe and recipe.operands):
            message = f"nnpdf-data names no tables for {name}; give one under `fk_tables`"
            raise InputError(message, ("tables",))
        operands = [
            [_Entry(table, self.folder.table(table), recipe.factor(table)) for table in operand]
            for operand in recipe.operands
        ]
        return _Plan(name, operands, recipe.operation, recipe, kinds, self.grid_card, ("tables",))

    def _refuse_missing(self, plans: Sequence[_Plan]) -> None:
        lacking = {}
        for plan in plans:
            tables = [f"{e.name}.pineappl.lz4" for e in plan.entries if e.path is None]
            factors = [k_factors.file_name(k, e.name) for k in plan.kinds for e in plan.entries]
            if files := tables + [name for name in factors if not self.folder.k_factor(name)]:
                lacking[plan.dataset] = list(dict.fromkeys(files))
        if lacking:
            listed = "; ".join(f"{name}: {', '.join(files)}" for name, files in lacking.items())
            raise InputError(
                "tables are looked for in fastkernel/, grids/ and the folder itself, and K-factors "
                f"in cfactor/. Add these files, or leave out their sets. {listed}",
                ("tables",),
            )

    def _prediction(self, plan: _Plan, data: Data) -> Prediction:
        rows = np.flatnonzero(data.datasets == plan.dataset)
        rows = rows[np.argsort(data.kinematics["row"][rows], kind="stable")]
        points, weights = data.select(rows), sums(plan.operation, len(plan.operands))
        operands = []
        for number, operand in enumerate(plan.operands):
            tables = [self._table(entry, plan) for entry in operand]
            factors = [
                entry.factor * self._k_factor(table, plan.kinds)
                for entry, table in zip(operand, tables, strict=True)
            ]
            is_divisor = plan.operation == "RATIO" and number == 1
            operands.append(pieces(tables, factors, points, plan.recipe, is_divisor))
        return Prediction(plan.dataset, rows, operands, weights)

    def _table(self, entry: _Entry, plan: _Plan) -> Table:
        assert entry.path is not None
        table = self.reader.read(entry.path, entry.name, plan.trusts_grid_card)
        if plan.dataset not in self.given:
            self.folder.used[entry.name] = table.path
        if table.orders is not None:
            self._note_order(plan, table.orders)
        return table

    def _note_order(self, plan: _Plan, held: int) -> None:
        loops = int(self.reader.settings["loops"])
        if _NNLO_FACTOR in plan.kinds and (min(held, loops), loops) != (2, 3):
            self.reader.notes.add(
                plan.dataset,
                f"{_NNLO_FACTOR} factors take NLO to NNLO, but here they multiply a prediction at "
                f"{ORDERS[min(held, loops) - 1]} in a fit at {ORDERS[loops - 1]}. "
                f"`without_factors: {_NNLO_FACTOR}` under `theory` leaves them out.",
            )
        elif _NNLO_FACTOR not in plan.kinds and held < loops:
            self.reader.notes.add(
                plan.dataset,
                f"the grid ends at {ORDERS[held - 1]}, below the fit's order, and no "
                f"{_NNLO_FACTOR} factor is applied.",
            )

    def _k_factor(self, table: Table, kinds: Sequence[str]) -> Array:
        product = np.ones(table.bins)
        for kind in kinds:
            path = self.folder.used[k_factors.file_name(kind, table.name)]
            product *= k_factors.read_k_factors(path, table.bins)
        return product


def _kinds_of_factor(sets: Sequence[SetConfig]) -> set[str]:
    return {_NNLO_FACTOR, *(k for e in sets if isinstance(e, NnpdfSet) for k in e.factors)}
