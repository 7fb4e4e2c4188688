"""From the tables of a data set's operands to the process that predicts its rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.data.nnpdf_theory import Recipe
from pdfunc.formats.theory.dis import measured_x
from pdfunc.formats.theory.tables import Table
from pdfunc.model.data.points import Data
from pdfunc.model.qcd.evolution import Evolution
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.model.theories.qcd import PartonTable, Process

_SAME_KINEMATICS = 0.02  # data tables round their bin centres


@dataclass(frozen=True)
class Piece:
    """Some bins of a table, and the points of its set that they predict."""

    table: Table
    bins: Array
    points: Array
    factors: Array


@dataclass(frozen=True)
class Prediction:
    """A set's process, but for the evolution."""

    dataset: str
    rows: Array
    operands: Sequence[Sequence[Piece]]
    sums: Sequence[Sequence[float]]
    """The weight of each operand in the process's numerator, denominator and subtracted part."""

    def is_ready(self, evolution: Evolution) -> bool:
        return all(p.table.is_ready(p.bins, evolution) for own in self.operands for p in own)

    def process(self, evolution: Evolution) -> Process:
        evolved = [
            [(piece, piece.table.weights(piece.bins, evolution)) for piece in operand]
            for operand in self.operands
        ]

        def total(signs: Sequence[float]) -> PartonTable:
            pairs = zip(signs, evolved, strict=True)
            return _summed([(sign, *each) for sign, own in pairs if sign for each in own])

        numerator, *others = self.sums
        names = ("denominator", "subtracted")
        rest = {name: total(signs) for name, signs in zip(names, others, strict=True) if signs}
        return Process(self.rows, total(numerator), **rest)


def processes(predictions: Sequence[Prediction], evolution: Evolution) -> list[Process]:
    slow = [each.dataset for each in predictions if not each.is_ready(evolution)]
    made = []
    for each in predictions:
        if each.dataset in slow:
            place = f"{slow.index(each.dataset) + 1} of {len(slow)}"
            logging.getLogger("pdfunc.progress").info(f"Evolving grids, {place}: {each.dataset}")
        made.append(each.process(evolution))
    return made


def pieces(
    tables: Sequence[Table], factors: Sequence[Array], data: Data, recipe: Recipe, may_be_one: bool
) -> list[Piece]:
    """Of one operand, for data whose rows rise. If it `may_be_one` bin, that serves every row."""
    counts = np.array([table.bins for table in tables])
    if may_be_one and counts.sum() == 1:
        return [Piece(tables[0], np.arange(1), np.arange(1), factors[0])]
    dataset, rows = data.datasets[0], data.kinematics["row"].astype(int)
    ends = np.cumsum(counts + np.array([recipe.shifts.get(table.name, 0) for table in tables]))
    if (data.kinematics["rows"] != ends[-1]).any():
        raise InputError(
            f"{' + '.join(table.name for table in tables)} has {counts.sum()} bins, but data set "
            f"{dataset} has {data.kinematics['rows'][0]:g} rows before cuts; they must match "
            "one to one"
        )
    is_inside = (rows >= (ends - counts)[:, None]) & (rows < ends[:, None])
    for row in rows[~is_inside.any(axis=0)][:1]:
        raise InputError(f"no table predicts row {row} of {dataset}; cut it with `row != {row}`")
    found = []
    for table, own, inside, first in zip(tables, factors, is_inside, ends - counts, strict=True):
        if len(bins := rows[inside] - first):
            if table.name not in recipe.tables:  # nnpdf-data's word settles a match
                _check_labels(table, bins, data.select(inside))
            found.append(Piece(table, bins, np.flatnonzero(inside), own[bins]))
    return found


def _summed(terms: Sequence[tuple[float, Piece, PartonTable]]) -> PartonTable:
    """On all the nodes that any of them uses."""
    parts = [part for *_, part in terms]
    if len({part.weights.ndim for part in parts}) > 1:
        raise InputError("tables for one hadron and for two cannot be joined")
    x = np.unique(np.concatenate([part.x for part in parts]))
    hadrons, count = parts[0].weights.ndim // 2, 1 + max(p.points.max() for _, p, _ in terms)
    kind = np.result_type(*(part.weights for part in parts))
    total = np.zeros((count, *(len(PARTONS), len(x)) * hadrons), kind)
    for sign, piece, part in terms:
        weights = part.weights
        if not np.array_equal(part.x, x):
            places = (part.x[:, None] == x).astype(kind)
            for axis in range(2, weights.ndim, 2):
                weights = np.moveaxis(np.tensordot(weights, places, (axis, 0)), -1, axis)
        for point, factor, row in zip(piece.points, piece.factors.tolist(), weights, strict=True):
            total[point] += sign * factor * row
    return PartonTable(x, total)


def _check_labels(table: Table, bins: Array, data: Data) -> None:
    for column, values in (("x", measured_x(data)), ("Q2", data.kinematics.get("Q2"))):
        if f"bins_{column}" in table.header and values is not None:
            low, high = table.header[f"bins_{column}"][bins].T
            outside = (values < low * (1 - _SAME_KINEMATICS)) | (
                values > high * (1 + _SAME_KINEMATICS)
            )
            for point in np.flatnonzero(outside)[:1]:
                raise InputError(
                    f"{table.name} does not match data set {data.datasets[0]}: row "
                    f"{data.kinematics['row'][point] + 1:g} has {column} = {values[point]:g} in "
                    f"the data and {low[point]:g} in the table"
                )
