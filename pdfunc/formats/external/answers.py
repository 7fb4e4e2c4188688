"""Another program's result, from its table or from what its function returns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.error_rules import ErrorRule
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited
from pdfunc.formats.data.columns import Columns
from pdfunc.formats.external.matching import described, places
from pdfunc.formats.external.trial_tables import NAMING_COLUMNS

_TEXT = (*NAMING_COLUMNS, "member")
_FEWEST_REPLICAS = 3  # two rows could be a mean and a std


class Answer(NamedTuple):
    kind: Literal["band", "replicas", "parameters", "set"]
    values: Array
    """[mean or std, row of the request], [replica, row], [replica, parameter] or [member, row]."""
    weights: Array | None = None
    rule: ErrorRule | None = None
    """Of an LHAPDF set."""


def read_answer(path: Path, request: Table, parameters: Sequence[str]) -> Answer:
    text = delimited.read_text(path)
    table = Columns(path, text, ("quantity", "mean", "std"))
    names = [*request, "mean", "std", "member", "value", "weight"]
    if not table.find("quantity"):
        other = Columns(path, text, {name.lower() for name in parameters})
        if any(other.find(name, parameters) for name in parameters):
            table, names = other, [*parameters, "weight"]
    headers = {name: header for name in names if (header := table.find(name, names))}
    if "quantity" in names:
        required = ("value",) if {"member", "value"} <= headers.keys() else ("mean", "std")
        for name in ("quantity", *required):
            table.require(name)
    is_text = set(_TEXT) - set(parameters)
    cells = {name: table.cells(header) for name, header in headers.items()}
    delimited.refuse_unclear_commas(path, table.lines, [cells[k] for k in cells.keys() - is_text])
    columns = {
        name: np.char.strip(np.array(each, str)) if name in is_text else delimited.numbers(each)
        for name, each in cells.items()
    }
    try:
        return _checked(_from_columns(columns, request, parameters), request, parameters)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def returned_answer(result: Any, request: Table, parameters: Sequence[str]) -> Answer:
    """From a DataFrame or dict of columns, a pair (mean, std), or an array [replica, row]."""
    try:
        if isinstance(result, Mapping) or hasattr(result, "columns"):
            known = {*request, *parameters, "mean", "std", "member", "value", "weight"}
            columns = {
                name: np.array(result[name], str if name in _TEXT else float, ndmin=1)
                for name in known.intersection(result)
            }
            if len({column.shape for column in columns.values()}) > 1:
                raise InputError("has columns of different lengths")
            answer = _from_columns(columns, request, parameters)
        elif result is None:
            raise InputError("is None")
        else:
            is_pair = isinstance(result, tuple | list) and len(result) == 2
            answer = Answer("band" if is_pair else "replicas", np.array(result, float))
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"is not a table, a pair (mean, std) or an array ({error})") from None
    return _checked(answer, request, parameters)


def _from_columns(columns: Table, request: Table, parameters: Sequence[str]) -> Answer:
    if {"quantity", "member", "value"} <= columns.keys():
        return _replicas(columns, request)
    if {"mean", "std"} <= columns.keys():
        band = np.array([columns["mean"], columns["std"]])
        if "quantity" in columns:
            band = band[:, places(request, columns, band.T)]
        return Answer("band", band)
    if missing := [name for name in parameters if name not in columns]:
        raise InputError(
            f"has neither the columns mean and std, nor one for the parameter {missing[0]}"
        )
    members = np.column_stack([columns[name] for name in parameters])
    return Answer("parameters", members, None if "weight" in parameters else columns.get("weight"))


def _replicas(columns: Table, request: Table) -> Answer:
    _, firsts, members = np.unique(columns["member"], return_index=True, return_inverse=True)
    groups = np.split(members.argsort(kind="stable"), np.bincount(members).cumsum()[:-1])
    values, found = [], dict[bytes, Array]()
    for rows in (groups[member] for member in firsts.argsort()):
        own = {name: column[rows] for name, column in columns.items()}
        layout = b"".join(own[name].tobytes() for name in request if name in own)
        try:
            if layout not in found:
                found[layout] = places(request, own, own["value"])
        except InputError as error:
            raise InputError(f"member {own['member'][0]} {error}") from None
        values.append(own["value"][found[layout]])
    weights = columns["weight"][np.sort(firsts)] if "weight" in columns else None
    return Answer("replicas", np.reshape(values, (len(values), len(request["quantity"]))), weights)


def _checked(answer: Answer, request: Table, parameters: Sequence[str]) -> Answer:
    kind, values, weights, _ = answer
    size = len(parameters if kind == "parameters" else request["quantity"])
    if values.ndim != 2 or values.shape[1] != size:
        raise InputError(f"has the shape {values.shape}, and the request has {size} rows")
    if kind != "band" and len(values) < _FEWEST_REPLICAS:
        raise InputError(f"has {len(values)} replicas, which are too few for a band")
    is_bad = ~np.isfinite(values)
    is_bad[1] |= (kind == "band") & (values[1] < 0)
    for index, entry in np.argwhere(is_bad)[:1]:
        what = ("mean", "std")[index] if kind == "band" else f"replica {index}"
        where = parameters[entry] if kind == "parameters" else described(request, entry)
        raise InputError(f"has {what} = {values[index, entry]:g} for {where}")
    if weights is not None and not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise InputError("has a weight that is negative or not a number")
    return answer
