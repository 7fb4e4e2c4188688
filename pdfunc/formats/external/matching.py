"""Find the requested rows among a result's, which may be rounded and in any order."""

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.errors import InputError
from pdfunc.formats.external.trial_tables import NAMING_COLUMNS

_SINGLE_PRECISION = 1e-6
_FEWEST_DIGITS = 2  # x = 0.1, 0.2, 0.3 is another grid, and not this one rounded
_ON_OWN_GRID = 5e-4


def places(request: Table, given: Table, answers: Array) -> Array:
    """For each row of the request, the row of `given` that answers it.

    `given` has `quantity` and any other columns of the request, with NaN or '' in blank cells.
    Where several of its rows would serve, their `answers[row, ...]` must agree.
    """
    variables = [name for name in request if name not in NAMING_COLUMNS]
    shared = [name for name in variables if name in given]
    wanted, held = (_stacked(table, shared) for table in (request, given))
    slack = np.reshape([_rounding(column) for column in held.T], held.T.shape).T
    labels = {name: _as_text(request[name]) for name in ("dataset", "point") if name in given}
    own_labels = {name: _as_text(given[name]) for name in labels}
    quantities = _spelled_as(request["quantity"], given["quantity"])
    if (
        np.array_equal(quantities, request["quantity"])
        and not (np.abs(wanted - held) > slack).any()
        and all(np.array_equal(labels[name], own_labels[name]) for name in labels)
    ):
        return np.arange(len(quantities))

    def nearest(row: int, group: Array, ends: Array) -> int:
        if shared and np.isfinite(ends).all() and np.isfinite(first := wanted[row, 0]):
            reach = abs(first) / 10 + 10.0**-_FEWEST_DIGITS  # more than any rounding
            group = group[slice(*ends.searchsorted([first - reach, first + reach]))]
        gaps = np.abs(held[group] - wanted[row]) / slack[group]
        gaps = np.where(np.isnan(wanted[row]), 0, np.nan_to_num(gaps, nan=1))
        group, gaps = group[(fits := (gaps <= 1).all(axis=1))], gaps[fits]
        if not len(group):
            raise InputError(f"has no row for {described(request, row)}")
        # Rounding leaves the labels as they are, so they count first.
        cost = gaps.sum(axis=1) / (1 + len(shared))
        cost += sum(own_labels[name][group] != labels[name][row] for name in labels)
        best = group[cost <= cost.min() + 1e-9]
        if not np.allclose(answers[best], answers[best[0]], 1e-9, 0, equal_nan=True):
            raise InputError(f"has {len(best)} different rows for {described(request, row)}{_CURE}")
        return int(best[0])

    found = np.zeros(len(wanted), int)
    for quantity in dict.fromkeys(request["quantity"].tolist()):
        rows, group = (
            np.flatnonzero(each == quantity) for each in (request["quantity"], quantities)
        )
        if len(group) > len(rows):  # a grid of its own, whose neighbours must not pass for rounding
            slack[group] = np.minimum(slack[group], _ON_OWN_GRID * np.abs(held[group]) + 1e-300)
        group = group[held[group, 0].argsort()] if shared else group
        ends = held[group, 0] if shared else group
        found[rows] = [nearest(row, group, ends) for row in rows.tolist()]
    _refuse_shared_rows(request, _stacked(request, variables), found)
    return found


_CURE = "; keep all columns of the request, and their digits"


def _refuse_shared_rows(request: Table, kinematics: Array, found: Array) -> None:
    """One row may answer for two only if they are the same quantity at the same point."""
    order = found.argsort(kind="stable")
    for first, second in np.column_stack([order[:-1], order[1:]])[np.diff(found[order]) == 0]:
        is_placed = np.isfinite(kinematics[first]).any()
        if not (is_placed and np.array_equal(kinematics[first], kinematics[second], True)):
            both = " and for ".join(described(request, row) for row in (first, second))
            raise InputError(f"has one row for {both}{_CURE}")


def described(request: Table, row: int) -> str:
    """Such as: q1 at x = 0.1."""
    columns = (name for name in request if name not in NAMING_COLUMNS)
    known = [f"{k} = {request[k][row]:.6g}" for k in columns if np.isfinite(request[k][row])]
    place = f" at {', '.join(known)}" if known else ""
    if not known and request["dataset"][row]:
        place = f", point {request['point'][row]} of {request['dataset'][row]}"
    return f"{request['quantity'][row]}{place}"


def _stacked(table: Table, names: list[str]) -> Array:
    return np.reshape([table[name] for name in names], (len(names), len(table["quantity"]))).T


def _as_text(cells: Array) -> Array:
    """pandas writes whole numbers as 3.0 in a column with blanks."""
    texts = (str(cell).strip().removesuffix(".0") for cell in cells)
    return np.array(["" if text in ("None", "nan", "NaN", "NA") else text for text in texts])


def _spelled_as(known: Array, given: Array) -> Array:
    """Fortran and spreadsheets change the case of names. xDbar and xdbar stay apart."""
    names = set(known.tolist())
    lowered = [name.lower() for name in names]
    by_case = {name.lower(): name for name in names if lowered.count(name.lower()) == 1}
    return np.array([by_case.get(name.lower(), name) for name in given.tolist()], str)


def _rounding(column: Array) -> Array:
    """How far each number may be from the one meant, given the digits that its column shows."""
    sizes = np.where(np.isfinite(column) & (column != 0), np.abs(column), 1)
    rounding = np.zeros(len(column))
    for units in (np.ones(len(column)), 10 ** np.ceil(np.log10(sizes) + 1e-12)):  # %f, then %g
        for digits in range(_FEWEST_DIGITS, 10):
            scaled = sizes / units * 10**digits
            if np.all(np.abs(scaled - scaled.round()) <= 1e-13 * scaled):
                rounding = np.maximum(rounding, units / 10**digits / 2)
                break
    return rounding + _SINGLE_PRECISION * np.where(column == 0, 1e-9, sizes)
