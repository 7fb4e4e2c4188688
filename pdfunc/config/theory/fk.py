"""`theory.fk_tables`: which FK tables predict a data set, and whether they fit it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from pdfunc.arrays import Array
from pdfunc.config.data.sets import NnpdfSet
from pdfunc.errors import InputError, under
from pdfunc.formats.data import nnpdf
from pdfunc.formats.data.nnpdf_theory import Recipe
from pdfunc.formats.theory.dis import measured_x
from pdfunc.formats.theory.table_store import TableStore
from pdfunc.formats.theory.theory_cards import GRID_CARD
from pdfunc.model.data.points import Data
from pdfunc.model.theories.qcd import PartonTable, Process
from pdfunc.options import ONE_OR_MANY, InputPath, Options, Positive

_SAME_KINEMATICS = 0.02  # data tables round their bin centres
_SAME_SETTING = 1e-3
_ORDERS = ("LO", "NLO", "NNLO")
_LINEAR = ("NULL", "ADD", "SMT")

Table = Mapping[str, Array]
Paths = Annotated[list[InputPath], Field(min_length=1), ONE_OR_MANY]


@dataclass
class TableReader:
    settings: Mapping[str, float]
    """Those of the evolution, which the tables must share."""
    store: TableStore
    notes: list[str] = field(default_factory=list)

    def read(self, path: Path, trusts_grid_card: bool) -> Table:
        table = self._arrays(path)
        is_grids = str(table.get("card", "")) == GRID_CARD
        checked = self.settings if trusts_grid_card or not is_grids else ["Q2_0"]
        declared = {key: float(table[key]) for key in checked if key in table}
        _check_settings(path.name, declared, self.settings, is_grids)
        if "card" not in table:
            self.notes.append(
                f"{path.name} is used as an earlier version stored it, with only the grid's "
                "theory card checked; remove theory.stored to check it in full."
            )
        if table.get("has_photon"):
            self.notes.append(
                f"{path.name} has photon channels, which are left out: pdfunc has no photon PDF."
            )
        self.notes += [
            f"{path.name} was made with {departure}. Its predictions keep that; the built-in DIS, "
            "bands at other scales and exported sets do not."
            for departure in table.get("departures", ())
        ]
        return table

    def _arrays(self, path: Path) -> Table:
        if not path.is_file():
            raise InputError(f"{path} is a folder; give the FK table's file")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        with np.load(self.store.get("fk", {"path": str(path)}, digest)) as file:
            return dict(file)


class FkConfig(Options):
    table: Paths
    """Several are joined, bin after bin."""
    divide_by: Paths | None = None
    factor: Positive | None = None
    """Multiplies the prediction, in place of the factors that an nnpdf-data set asks for."""
    grid_card: bool = True
    """False if the table has only its grid's theory card, and was evolved with other settings."""

    def process(
        self, data: Data, rows: Array, published: NnpdfSet | None, reader: TableReader
    ) -> Process:
        rows = rows[np.argsort(data.kinematics["row"][rows], kind="stable")]
        points = data.select(rows)
        recipe: Recipe | None = Recipe()
        if published:
            recipe = nnpdf.recipe(published.nnpdf, published.variant, published.stored)
        factors = self._factors(recipe, str(points.datasets[0]), reader.notes)
        operands = []
        for k, paths in enumerate(self._operands):
            with under(*["divide_by"][:k]):
                tables = [reader.read(path, self.grid_card) for path in paths]
                if k and sum(len(table["values"]) for table in tables) == 1:
                    bins = [np.arange(1)]
                else:
                    bins = _matching_bins(paths, tables, points, recipe or Recipe())
                operands.append(_joined(tables, bins, factors[k]))
        return Process(rows, *operands)

    @property
    def _operands(self) -> list[list[Path]]:
        return [self.table, *([self.divide_by] if self.divide_by else [])]

    def _factors(self, recipe: Recipe | None, dataset: str, notes: list[str]) -> list[list[float]]:
        """[operand][table]"""
        if self.factor is None:
            if recipe is None:
                raise InputError(
                    f"the stored copy of {dataset} does not say what its tables are multiplied "
                    'by; give a `factor`, or run `pip install ".[qcd]"` in a clone of pdfunc'
                )
            factors = self._published_factors(recipe, dataset)
            if (net := _net(factors)) != "1":
                notes.append(f"{dataset}: the tables are multiplied by {net}, as nnpdf-data asks.")
            return factors
        factors = [
            [1.0 if k else self.factor] * len(paths) for k, paths in enumerate(self._operands)
        ]
        try:
            asked = _net(self._published_factors(recipe or Recipe(), dataset))
        except InputError as error:
            notes.append(f"`factor` is taken as given, though {error}.")
            return factors
        if asked not in ("1", _net(factors)):
            notes.append(
                f"{dataset}: `factor: {self.factor:g}` is used in place of the {asked} that "
                "nnpdf-data asks for; remove `factor` to use that."
            )
        return factors

    def _published_factors(self, recipe: Recipe, dataset: str) -> list[list[float]]:
        """Tables are known by their names. Under other names, they are known by their place."""
        given = tuple(tuple(map(_table_name, paths)) for paths in self._operands)
        is_named = any(name in recipe.tables for operand in given for name in operand)
        is_whole = given == recipe.operands and recipe.operation in ("NULL", "RATIO")
        if (is_named and not is_whole) or (recipe.operation not in _LINEAR and not self.divide_by):
            operands = " and ".join(f"[{', '.join(operand)}]" for operand in recipe.operands)
            how = {"NULL": "`table`", "RATIO": "`table` and `divide_by`"}.get(recipe.operation)
            raise InputError(
                f"nnpdf-data predicts {dataset} from {operands}"
                + (
                    f"; give these as {how}"
                    if how
                    else f" by {recipe.operation}, which `fk_tables` lacks"
                )
            )
        if not recipe.normalization:
            return [[recipe.conversion_factor] * len(operand) for operand in given]
        factors = []
        for k, operand in enumerate(given):
            names = recipe.operands[min(k, len(recipe.operands) - 1)]
            asked = [recipe.factor(name) for name in names]
            if len(asked) != len(operand) and len(set(asked)) > 1:
                raise InputError(
                    f"nnpdf-data multiplies each of the {len(names)} tables of {dataset} by its "
                    f"own factor; list them ({', '.join(names)}), or give one `factor` for all"
                )
            factors.append(asked if len(asked) == len(operand) else asked[:1] * len(operand))
        return factors


def _as_mapping(given: Any) -> Any:
    return {"table": given} if isinstance(given, str | Path | list) else given


AnyFk = Annotated[FkConfig, BeforeValidator(_as_mapping, json_schema_input_type=FkConfig | Paths)]


def _table_name(path: Path) -> str:
    return path.name.removesuffix(".lz4").removesuffix(".pineappl")


def _net(factors: list[list[float]]) -> str:
    """What the factors do to the prediction, table by table if they differ."""
    divisor = factors[1][0] if len(factors) > 1 else 1
    return ", ".join(dict.fromkeys(f"{factor / divisor:g}" for factor in factors[0]))


def _joined(
    tables: Sequence[Table], bins: Sequence[Array], factors: Sequence[float]
) -> PartonTable:
    """The chosen bins of each table, on all the nodes that any of them uses."""
    parts = [_weights(*each) for each in zip(tables, bins, factors, strict=True) if len(each[1])]
    if len(parts) == 1:
        return parts[0]
    if len({part.weights.ndim for part in parts}) > 1:
        raise InputError("tables for one hadron and for two cannot be joined")
    x = np.unique(np.concatenate([part.x for part in parts]))
    spread = []
    for part in parts:
        weights, places = part.weights, (part.x[:, None] == x).astype(float)
        for axis in range(2, weights.ndim, 2):
            weights = np.moveaxis(np.tensordot(weights, places, (axis, 0)), -1, axis)
        spread.append(weights)
    return PartonTable(x, np.concatenate(spread))


def _weights(table: Table, bins: Array, factor: float) -> PartonTable:
    x, values, partons = table["x"], factor * table["values"][bins], table["partons"]
    axes = range(2, values.ndim)
    is_used = sum(np.moveaxis(values, axis, 0).reshape(len(x), -1).any(axis=1) for axis in axes) > 0
    for axis in axes:
        values = values.compress(is_used, axis)
    x = x[is_used]
    if len(partons) == 1:
        weights = np.einsum("bci,cp->bpi", values / x, partons[0])
    else:
        weights = np.einsum("bcij,cp,cq->bpiqj", values / np.outer(x, x), *partons, optimize=True)
    return PartonTable(x, weights)


def _check_settings(
    name: str, declared: Mapping[str, float], settings: Mapping[str, float], is_grids: bool
) -> None:
    """Otherwise the form would be read at the wrong scale, or evolved by another theory."""
    needed = {
        k: value for k, value in declared.items() if abs(value / settings[k] - 1) > _SAME_SETTING
    }
    if not needed:
        return
    doubt = (
        ". It has only its grid's theory card; if it was evolved with your settings, give it "
        "`grid_card: false`"
    ) * (is_grids and needed.keys() != {"Q2_0"})
    if needed.get("loops", 1) > len(_ORDERS):
        raise InputError(
            f"{name} was made beyond NNLO, which the evolution here does not reach{doubt}"
        )
    entries = (
        f"order: {_ORDERS[int(value) - 1]}" if key == "loops" else f"{key}: {value:.6g}"
        for key, value in needed.items()
    )
    raise InputError(
        f"{name} was made with other settings; give `theory` {', '.join(entries)}{doubt}"
    )


def _matching_bins(
    paths: Sequence[Path], tables: Sequence[Table], data: Data, recipe: Recipe
) -> list[Array]:
    """The bins of each table that the data's rows, in rising order, need."""
    dataset, rows = data.datasets[0], data.kinematics["row"].astype(int)
    counts = np.array([len(table["values"]) for table in tables])
    ends = np.cumsum(counts + np.array([recipe.shifts.get(_table_name(p), 0) for p in paths]))
    if (data.kinematics["rows"] != ends[-1]).any():
        raise InputError(
            f"{' + '.join(path.name for path in paths)} has {counts.sum()} bins, but data set "
            f"{dataset} has {data.kinematics['rows'][0]:g} rows before cuts; they must match "
            "one to one"
        )
    is_inside = (rows >= (ends - counts)[:, None]) & (rows < ends[:, None])
    for row in rows[~is_inside.any(axis=0)][:1]:
        raise InputError(f"no table predicts row {row} of {dataset}; cut it with `row != {row}`")
    bins = [rows[inside] - first for inside, first in zip(is_inside, ends - counts, strict=True)]
    for path, table, inside, chosen in zip(paths, tables, is_inside, bins, strict=True):
        if _table_name(path) not in recipe.tables:  # nnpdf-data's word settles a match
            _check_labels(path.name, table, chosen, data.select(inside))
    return bins


def _check_labels(name: str, table: Table, bins: Array, data: Data) -> None:
    for column, values in (("x", measured_x(data)), ("Q2", data.kinematics.get("Q2"))):
        if f"bins_{column}" in table and values is not None:
            low, high = table[f"bins_{column}"][bins].T
            outside = (values < low * (1 - _SAME_KINEMATICS)) | (
                values > high * (1 + _SAME_KINEMATICS)
            )
            for point in np.flatnonzero(outside)[:1]:
                raise InputError(
                    f"{name} does not match data set {data.datasets[0]}: row "
                    f"{data.kinematics['row'][point] + 1:g} has {column} = {values[point]:g} in "
                    f"the data and {low[point]:g} in the table"
                )
