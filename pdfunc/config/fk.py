"""`theory.fk_tables`: which FK tables predict a data set, and whether they fit it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.formats.table_store import TableStore
from pdfunc.model.data import Data
from pdfunc.model.qcd import PartonTable, Process
from pdfunc.options import InputPath, Options, Positive

_SAME_KINEMATICS = 0.02  # data tables round their bin centres
_SAME_SETTING = 1e-3
_ORDERS = ("LO", "NLO", "NNLO")


class FkConfig(Options):
    table: InputPath
    divide_by: InputPath | None = None
    factor: Positive = 1.0
    """Multiplies the prediction, as a change of units does."""

    def process(
        self, data: Data, rows: Array, settings: Mapping[str, float], store: TableStore
    ) -> Process:
        """`settings` are those of the evolution, which the tables must share."""
        points = data.select(rows)
        table = _read(self.table, points, settings, store)
        numerator = PartonTable(table.x, self.factor * table.weights)
        if self.divide_by is None:
            return Process(rows, numerator)
        with under("divide_by"):
            return Process(rows, numerator, _read(self.divide_by, points, settings, store))


def _as_mapping(given: Any) -> Any:
    return {"table": given} if isinstance(given, str | Path) else given


AnyFk = Annotated[FkConfig, BeforeValidator(_as_mapping)]


def _read(path: Path, data: Data, settings: Mapping[str, float], store: TableStore) -> PartonTable:
    if not path.is_file():
        raise InputError(f"{path} is a folder; give the FK table's file")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with np.load(store.get("fk", {"path": str(path)}, digest)) as file:
        table = dict(file)
    _check_settings(path.name, table, settings)
    bins = _matching_bins(path.name, table, data)
    x, values, partons = table["x"], table["values"][bins], table["partons"]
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


def _check_settings(name: str, table: Mapping[str, Array], settings: Mapping[str, float]) -> None:
    """Otherwise the form would be read at the wrong scale, or evolved by another theory."""
    declared = {key: float(table[key]) for key in settings if key in table}
    if declared.get("loops", 1) > len(_ORDERS):
        raise InputError(f"{name} was made beyond NNLO, which the evolution here does not reach")
    needed = [
        f"order: {_ORDERS[int(value) - 1]}" if key == "loops" else f"{key}: {value:.6g}"
        for key, value in declared.items()
        if abs(value / settings[key] - 1) > _SAME_SETTING
    ]
    if needed:
        raise InputError(f"{name} was made with other settings; give `theory` {', '.join(needed)}")


def _matching_bins(name: str, table: Mapping[str, Array], data: Data) -> Array:
    dataset, count = data.datasets[0], len(table["values"])
    bins = data.kinematics["row"].astype(int)
    if (data.kinematics["rows"] != count).any():
        raise InputError(
            f"{name} has {count} bins, but data set {dataset} has {data.kinematics['rows'][0]:g} "
            "rows before cuts; they must match one to one"
        )
    for column in ("x", "Q2"):
        if f"bins_{column}" in table and column in data.kinematics:
            values, (low, high) = data.kinematics[column], table[f"bins_{column}"][bins].T
            outside = (values < low * (1 - _SAME_KINEMATICS)) | (
                values > high * (1 + _SAME_KINEMATICS)
            )
            for point in np.flatnonzero(outside)[:1]:
                raise InputError(
                    f"{name} does not match data set {dataset}: row {bins[point] + 1} has "
                    f"{column} = {values[point]:g} in the data and {low[point]:g} in the table"
                )
    return bins
