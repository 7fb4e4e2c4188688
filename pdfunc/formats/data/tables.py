"""Users' data tables: one row a point."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited
from pdfunc.formats.data.columns import Columns
from pdfunc.formats.data.reading import Reading, Sizes, points
from pdfunc.formats.data.titles import is_spelling_of
from pdfunc.model.data.points import EVERY_COLUMN, POSITIONS

PLACE_COLUMNS = {"row": "source_row", "rows": "source_rows"}
"""In pseudodata: each point's place in its source, by which a matrix or a table finds it."""
_SOURCE = re.compile(r"(add|mult)[_ -].+", re.IGNORECASE)
_LIKE_AN_ERROR = re.compile(
    r"err|stat(?!us|e|ion)|sys|(?<!f)unc|cor(?!e)|norm|lumi|sigma|std|delta|cov|[±%]|\+/?-"
    r"|^(add|mul|tot|dval)|^(dy|ey|sd)$",
    re.IGNORECASE,
)


def read_table(
    path: Path,
    kinematics: Collection[str],
    ignore: Collection[str] = (),
    needs_error: bool = True,
    needs_value: bool = True,
) -> Reading:
    """Read the points, with those of the `kinematics` columns that the table has.

    It needs x only if it has none of them. One without any value is a planned experiment.
    """
    table = Columns(path, delimited.read_text(path), ("x", "value", "error"))
    value = (
        table.require("value") if needs_value and not table.find("error") else table.find("value")
    )
    takes_all = EVERY_COLUMN in kinematics
    kinematics = [name for name in kinematics if name != EVERY_COLUMN]
    if not (takes_all or any(table.find(name, kinematics) for name in kinematics)):
        table.require("x", kinematics)
    error = table.require("error") if needs_error else table.find("error")
    if not table.lines:
        raise InputError(f"{table.where()}: no point follows the header")
    wanted = {name: table.find(name, kinematics) for name in ("x", *kinematics)}
    place = {name: table.find(header) for name, header in PLACE_COLUMNS.items()}
    dataset, observable = table.find("dataset"), table.find("observable")
    taken = {value, error, dataset, observable, *wanted.values(), *map(table.require, ignore)}
    rest = [header for header in table.headers if header and header not in taken]
    _refuse_other_spellings(table, [name for name, header in wanted.items() if not header], rest)
    is_planned = needs_value and not (value and "".join(table.cells(value)).strip())
    if is_planned and not value:
        _refuse_misnamed_values(table, [header for header in rest if header not in place.values()])
    absent = np.full(len(table.lines), 1.0 if is_planned else np.nan)
    if takes_all:
        wanted |= {header: header for header in rest if _is_kinematic(table, header)}
    data = points(
        table.numbers(value) if value and not is_planned else absent,
        _kinematics(table, wanted),
        table.labels(dataset) if dataset else path.stem,
        table.labels(observable) if observable else "",
        [_uncorrelated(table, error)] if error else [],
        _correlated(table, [header for header in rest if _SOURCE.fullmatch(header)]),
    )
    table.refuse_unclear_commas()
    _refuse_total(table, data.values)
    _refuse_forgotten_errors(table, [header for header in rest if not _SOURCE.fullmatch(header)])
    reading = Reading(data, (path.resolve(),), str(path), table.lines, names_its_sets=bool(dataset))
    reading = replace(reading, is_planned=is_planned)
    return replace(reading, place=_place(table)) if all(place.values()) else reading


def _refuse_misnamed_values(table: Columns, unused: list[str]) -> None:
    """Measurements under another header must never be replaced by pseudodata."""
    for header in unused:
        if header.lower() != "q2" and not _SOURCE.fullmatch(header) and table.has_numbers(header):
            raise InputError(
                f"{table.where()}: no column 'value'; if '{header}' is it, rename it. For a "
                "planned experiment, add an empty column 'value'"
            )


def _place(table: Columns) -> dict[str, Array]:
    headers = {name: table.require(header) for name, header in PLACE_COLUMNS.items()}
    place = {name: table.numbers(header) for name, header in headers.items()}
    is_bad = (place["row"] % 1 != 0) | (place["row"] < 0) | (place["row"] >= place["rows"])
    table.refuse(headers["row"], is_bad, f"it counts from 0, and stays below {headers['rows']}")
    return place


def _refuse_other_spellings(table: Columns, missing: list[str], unused: list[str]) -> None:
    """A cut for all sets would otherwise pass over a table whose Q2 is headed `Q^2 [GeV^2]`."""
    for name, header in product(missing, unused):
        if is_spelling_of(name, header):
            raise InputError(
                f"{table.where()}: no column '{name}'; if '{header}' is it, in the same units, "
                "rename it, and otherwise list it under `ignore`"
            )


def _is_kinematic(table: Columns, header: str) -> bool:
    is_other = _SOURCE.fullmatch(header) or header.lower() in ("q2", *POSITIONS)
    return not is_other and bool(np.isfinite(delimited.numbers(table.cells(header))).all())


def _kinematics(table: Columns, wanted: dict[str, str | None]) -> dict[str, Array]:
    found = {"x": np.full(len(table.lines), np.nan)}
    found |= {name: table.numbers(header) for name, header in wanted.items() if header}
    if "Q2" not in found and (header := table.find("Q2", wanted)):
        found["Q2"] = delimited.numbers(table.cells(header))  # only labels the results
    return found


def _uncorrelated(table: Columns, header: str) -> Sizes:
    plain, share = table.errors(header, "or remove the row")
    table.refuse(header, plain + share <= 0, "it must be greater than 0")
    return plain, share


def _correlated(table: Columns, headers: list[str]) -> dict[str, list[Sizes]]:
    if len(headers) > limits.SOURCES:
        raise InputError(f"{table.where()}: {len(headers)} sources; the limit is {limits.SOURCES}")
    sources: dict[str, list[Sizes]] = {}
    for header in map(table.require, headers):
        if "%" in header:
            raise InputError(f"{table.where()}: move the % of '{header}' into its cells, as in 3%")
        kind, _, source = re.sub("[ -]", "_", header.lower(), count=1).partition("_")
        plain, share = table.errors(header, "or 0 where the source does not apply")
        if kind == "mult":
            complaint = "as a fraction that is 100% or more; for a percentage write 3% or 0.03"
            table.refuse(header, np.abs(plain) >= 1, complaint)
            plain, share = 0 * plain, plain + share
        sources.setdefault(source, []).append((plain, share))
    return sources


def _refuse_total(table: Columns, values: Array) -> None:
    """A spreadsheet's row of sums would pass for a point if its first column holds labels."""
    label = table.cells(table.headers[0])[-1]
    if re.search("total|sum", label, re.IGNORECASE) and np.isclose(
        values[:-1].sum(), values[-1], rtol=1e-3, atol=0
    ):
        raise InputError(f"{table.where(-1)}: is the sum of the rows above it; remove it")


def _refuse_forgotten_errors(table: Columns, unused: list[str]) -> None:
    suspects = [each for each in unused if _LIKE_AN_ERROR.search(each) and table.has_numbers(each)]
    if suspects:
        raise InputError(
            f"{table.where()}: {', '.join(map(repr, suspects))} would be left out, but may hold "
            "errors; name a correlated error add_NAME or mult_NAME, add an uncorrelated one to "
            f"`error` in quadrature, or write {{path: {table.path.name}, ignore: {suspects}}}"
        )
