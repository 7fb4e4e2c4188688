"""A run's tables of bands and coverages, made alike whichever version or method wrote them."""

from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd

from pdfunc.run.reader import RunReader

_FIRST_RESULTS = {"mean", "coverage", "value", "sensitivity", "factor"}
_EDGES = ("_low", "_high")
FLAG = " (unreliable)"
POINT = ["dataset", "point"]
INTERVAL = ["lower", "median", "upper"]


def variables(table: pd.DataFrame) -> list[str]:
    """The kinematic variables that some row has. They stand from `x` to the results."""
    columns = dropwhile(lambda name: name != "x", table.columns)
    names = list(takewhile(lambda name: name not in _FIRST_RESULTS, columns))
    edges = {name + edge for name in names for edge in _EDGES}
    return [name for name in names if name not in edges and table[name].notna().any()]


def bin_edges(rows: pd.DataFrame, variable: str) -> pd.DataFrame | None:
    names = [variable + edge for edge in _EDGES]
    if not set(names) <= set(rows):
        return None
    width = rows[names[1]] - rows[names[0]]
    return rows[names] if ((width > 0) & np.isfinite(width)).all() else None


def read_data(run: RunReader) -> pd.DataFrame:
    """A point that has only the edges of a bin stands in its middle."""
    data = run.table("data")
    low, high = _EDGES
    for name in [each.removesuffix(low) for each in data if str(each).endswith(low)]:
        if name + high in data:
            middle = (data[name + low] + data[name + high]) / 2
            if name not in data:
                data.insert(list(data).index("Q2") + 1, name, np.nan)
            data[name] = data[name].fillna(middle[np.isfinite(middle)])
    return data


def with_kinematics(table: pd.DataFrame, run: RunReader) -> pd.DataFrame:
    """Observables for which the theory needed no variable get those of the data."""
    data = read_data(run).astype({"point": float})
    own = table[POINT].astype({"point": float}).merge(data, how="left", on=POINT)
    table = table.reset_index(drop=True)
    is_placed = table[variables(table)].notna().any(axis=1)
    for name in variables(data):
        if name not in table:
            table.insert(list(table).index("Q2") + 1, name, np.nan)
        table[name] = table[name].fillna(own[name].mask(is_placed))
    return table


def in_order(table: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """With `order`, the place of each row's method in the legend."""
    return table.assign(order=table["method"].map({label: n for n, label in enumerate(labels)}))


def read_bands(run: RunReader) -> pd.DataFrame:
    statuses = {label: each["status"] for label, each in run.summary["methods"].items()}
    return completed(in_order(run.table("bands"), run.labels), statuses)


def completed(table: pd.DataFrame, statuses: dict[str, str]) -> pd.DataFrame:
    """Every row has a status, and `lower`, `median` and `upper`: mean ± std if there is no more."""
    mean, std = table["mean"], table["std"]
    table["is_interval"] = table["median"].notna() if "median" in table else False
    for name, plain in (("lower", mean - std), ("median", mean), ("upper", mean + std)):
        table[name] = np.where(table["is_interval"], table.get(name, np.nan), plain)
    if "truth" not in table:
        table["truth"] = np.nan
    if "status" not in table:
        table["status"] = table["method"].map(statuses)
    return table.assign(is_unreliable=table["status"] == "unreliable")


def what_bands_are(table: pd.DataFrame) -> str:
    if not table["is_interval"].any():
        return "the mean and one standard deviation"
    if table["is_interval"][table["mean"].notna()].all():
        return "the median and the central 68% interval"
    return "the median and the central 68% interval, or mean ± std where a result has no more"


def flagged_labels(run: RunReader) -> list[str]:
    """The methods as a legend names them, so that a figure on its own still warns."""
    results = run.summary["methods"].items()
    return [label if each["status"] == "ok" else label + FLAG for label, each in results]


def which_trial(run: RunReader) -> str:
    return " in the first trial" if run.kind == "coverage" else ""
