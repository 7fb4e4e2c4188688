"""What another program is given: one trial's data and priors, and the rows to answer at."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited
from pdfunc.formats.data.columns import Columns
from pdfunc.formats.data.tables import PLACE_COLUMNS, read_table
from pdfunc.model.data.points import Data
from pdfunc.model.labels import as_columns
from pdfunc.model.problem import Problem

DATA, PRIORS, REQUEST, RESULT = "data.csv", "priors.csv", "request.csv", "result.csv"
NAMING_COLUMNS = ("quantity", "role", "dataset", "point")
"""Of the request. Its other columns are kinematics."""
_SAME = 0.01  # of an error
_T0 = "t0"


def request_table(problem: Problem) -> Table:
    """A row for each entry of a band, with the columns that tell the rows apart."""
    labels = problem.labels()
    count, table = len(labels["quantity"]), {"quantity": np.array(labels["quantity"])}
    own = as_columns(problem.data.variables)
    for name in dict.fromkeys(["x", *labels, *own]):
        if name not in NAMING_COLUMNS:
            column = np.array(labels.get(name, [None] * count), float)
            if name in own:
                column[: len(problem.data)] = own[name]
            if name == "x" or not np.isnan(column).all():
                table[name] = column
    return table | {name: labels[name] for name in NAMING_COLUMNS[1:]}


def data_table(data: Data, reference: Array) -> Table:
    """As `fit` reads it. `error` is absolute, taken at the `reference` prediction (t0)."""
    table = data.variables | {
        "value": data.values,
        "error": data.uncorrelated_errors(reference),
        "observable": data.observables,
        "dataset": data.datasets,
    }
    if not _is_whole(data):
        table |= {header: data.kinematics[k].astype(int) for k, header in PLACE_COLUMNS.items()}
    if data.depends_on_prediction:
        table[_T0] = reference
    for name, added, share in zip(
        _headers(data), data.additive.T, data.multiplicative.T, strict=True
    ):
        if added.any():
            table[f"add_{name}"] = added
        if share.any():
            table[f"mult_{name}"] = share
    return table


def with_percents(table: Table) -> Table:
    """For a file, in which a share of 1 or more would be taken for a slip."""
    large = (name for name in table if name.startswith("mult_") and abs(table[name]).max() >= 1)
    return table | {name: [f"{100 * s}%" for s in table[name].tolist()] for name in large}


def priors_table(problem: Problem) -> Table:
    """The normal priors, whose centres a trial may have redrawn."""
    parameters = problem.parameters
    chosen = parameters.has_prior
    return {
        "parameter": np.array(parameters.names)[chosen],
        "mean": parameters.prior_mean[chosen],
        "std": parameters.prior_std[chosen],
    }


def _is_whole(data: Data) -> bool:
    """Whether the points are all the rows of one source, so that they need no numbers."""
    return bool((data.kinematics["rows"] == len(data)).all()) and np.array_equal(
        data.kinematics["row"], np.arange(len(data))
    )


def _headers(data: Data) -> list[str]:
    """Plain words, which any program can read. A source keeps its own name if that is unique."""
    short = [re.sub(r" \(set \d+\)$", "", name) for name in data.sources]
    counts, seen, headers = Counter(short), Counter[str](), []
    for brief, full in zip(short, data.sources, strict=True):
        word = "_".join(re.findall(r"\w+", (brief if counts[brief] == 1 else full).lower()))
        seen[word] += 1
        headers.append(word if word and seen[word] == 1 else f"{word}__{seen[word]}")
    return headers


class Pseudodata(NamedTuple):
    """Enough of a trial's files to tell them from those of any other."""

    values: Array
    reference: Array
    errors: Array
    """Total, at `reference`."""
    priors: Array
    """[mean or std, parameter]"""

    @classmethod
    def read(cls, folder: Path) -> "Pseudodata":
        path, priors = folder / DATA, np.zeros((2, 0))
        data = read_table(path, ["value", _T0]).data
        reference = data.kinematics.get(_T0, data.values)
        if (path := folder / PRIORS).is_file():
            table = Columns(path, delimited.read_text(path), ("parameter", "mean", "std"))
            priors = np.array([table.numbers(table.require(name)) for name in ("mean", "std")])
        return cls(data.values, reference, data.total_errors(reference), priors)

    def require(self, problem: Problem, where: str) -> None:
        """Raise InputError unless they are this problem's."""
        data, table = problem.data, priors_table(problem)
        priors, slack = np.array([table["mean"], table["std"]]), _SAME * self.errors
        if len(self.values) != len(data):
            fault = f"{len(self.values)} points, not {len(data)}"
        elif np.any(np.abs(self.values - data.values) > slack):
            fault = "other values"
        elif np.any(np.abs(self.errors - data.total_errors(self.reference)) > slack):
            fault = "other errors"
        elif priors.shape != self.priors.shape or np.any(
            np.abs(self.priors - priors) > _SAME * table["std"]
        ):
            fault = "other priors"
        else:
            return
        raise InputError(
            f"{where} holds pseudodata with {fault}, so it was made for another config or seed"
        )
