"""Users' data tables: one row a point."""

import csv
import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data import Data


class _Columns:
    """The cells of a table, found by header whatever its case."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                reader = csv.reader(file)
                rows = dict((reader.line_num, row) for row in reader if "".join(row).strip())  # noqa: C402
        except (OSError, UnicodeError, csv.Error) as error:
            raise InputError(f"{path}: cannot be read ({error}); save it as CSV in UTF-8") from None
        if len(rows) < 2:
            raise InputError(f"{path}: needs a header line and at least one point")
        first, *self.lines = rows
        header = [name.strip() for name in rows.pop(first)]
        for line, row in rows.items():
            if len(row) != len(header):
                raise InputError(f"{path}:{line}: {len(row)} cells under {len(header)} headers")
        self.cells = dict(zip(header, zip(*rows.values(), strict=True), strict=True))

    def find(self, name: str) -> str | None:
        matches = (header for header in self.cells if header.lower() == name.lower())
        return name if name in self.cells else next(matches, None)

    def require(self, name: str) -> str:
        if (header := self.find(name)) is None:
            raise InputError(f"{self.path}: no column '{name}'; its columns are {[*self.cells]}")
        return header

    def labels(self, header: str) -> Array:
        return np.char.strip(self.cells[header])

    def numbers(self, header: str, suffix: str = "") -> Array:
        values = []
        for line, cell in zip(self.lines, self.cells[header], strict=True):
            try:
                values.append(float(cell.strip().removesuffix(suffix)))
            except ValueError:
                values.append(math.nan)
            if not math.isfinite(values[-1]):
                raise InputError(
                    f"{self.path}:{line}: {header} is '{cell}', not a finite number; "
                    "correct it or remove the row"
                )
        return np.array(values)

    def errors(self, header: str) -> tuple[Array, Array]:
        """The plain numbers, and the cells such as `3%` as shares; each is 0 where the other is."""
        values = self.numbers(header, suffix="%")
        is_share = np.char.endswith(self.labels(header), "%")
        return np.where(is_share, 0, values), np.where(is_share, values / 100, 0)


def read_table(path: Path, kinematics: Collection[str]) -> Data:
    """Read the points, with those of the `kinematics` columns that the table has."""
    table = _Columns(path)
    count = len(table.lines)
    errors, shares = table.errors(table.require("error"))
    if (bad := np.flatnonzero(errors + shares <= 0)).size:
        raise InputError(f"{path}:{table.lines[bad[0]]}: the error must be greater than 0")

    shifts: dict[str, Array] = {}
    for header in table.cells:
        kind, _, source = header.lower().partition("_")
        if kind in ("add", "mult") and source:
            plain, share = table.errors(header)
            parts = (plain, share) if kind == "add" else (0 * plain, plain + share)
            shifts[source] = shifts.get(source, 0) + np.array(parts)
    additive, multiplicative = np.reshape([*shifts.values()], (-1, 2, count)).transpose(1, 2, 0)

    table.require("x")
    found = {name: table.find(name) for name in ("x", "Q2", *kinematics)}
    dataset = table.find("dataset")
    return Data(
        values=table.numbers(table.require("value")),
        kinematics={name: table.numbers(header) for name, header in found.items() if header},
        datasets=table.labels(dataset) if dataset else np.full(count, path.stem),
        observables=table.labels(label)
        if (label := table.find("observable"))
        else np.full(count, ""),
        errors=errors,
        prediction_errors=shares,
        value_errors=np.zeros(count),
        sources=tuple(shifts),
        additive=additive,
        multiplicative=multiplicative,
    )
