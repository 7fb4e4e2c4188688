"""tables/correlations.csv: each row of one quantity against each row of another."""

from collections.abc import Mapping

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest
from pdfunc.model.problem import Problem

_MOST_PAIRS = 250_000
_MOST_MEMBERS = 20_000


class Correlations:
    """Made before the fit, so that a wrong name costs nothing."""

    def __init__(self, problem: Problem) -> None:
        self._problem, pairs = problem, problem.model.quantities.correlations
        self._rows: dict[str, list[Array]] = {}
        if not pairs:
            return
        self._labels = stack_tables([problem.labels(), {"quantity": problem.parameters.names}])
        del self._labels["role"]
        for name, pair in pairs.items():
            key = ("derived", name, "correlation")
            first, second = self._rows[name] = [self._named(each, key) for each in pair]
            if (count := len(first) * len(second)) > _MOST_PAIRS:
                message = f"has {count:,} pairs of points; the limit is {_MOST_PAIRS:,}"
                raise InputError(message, key)

    def _named(self, name: str, key: tuple[str, ...]) -> Array:
        for column in "quantity", "dataset":
            if len(rows := np.flatnonzero(np.array(self._labels[column], object) == name)):
                return rows
        known = dict.fromkeys(filter(None, self._labels["quantity"] + self._labels["dataset"]))
        raise InputError(
            f"'{name}' has no band; name it under `derived` first, or {suggest(name, known)}", key
        )

    def tables(self, ensembles: Mapping[str, Ensemble]) -> dict[str, Table]:
        parts = []
        for label, ensemble in ensembles.items():
            if not (self._rows and len(ensemble.members) > 1 and ensemble.has_correlations):
                continue
            if len(ensemble.members) > _MOST_MEMBERS:
                ensemble = ensemble.thinned(_MOST_MEMBERS)
            for name, (first, second) in self._rows.items():
                values = np.split(self._values(ensemble, np.r_[first, second]), [len(first)], 1)
                sides = {"a": first.repeat(len(second)), "b": np.tile(second, len(first))}
                places = {
                    f"{column}_{side}": np.array(cells, object)[rows]
                    for side, rows in sides.items()
                    for column, cells in self._labels.items()
                }
                with np.errstate(all="ignore"):
                    found = ensemble.correlations(*values).ravel()
                parts.append({"method": label, "name": name} | places | {"correlation": found})
        return {"correlations": stack_tables(parts)} if parts else {}

    def _values(self, ensemble: Ensemble, rows: Array) -> Array:
        """Members without parameters have no correlation with one."""
        if (values := ensemble.values) is not None:
            unknown = np.full((len(values), len(self._problem.parameters)), np.nan)
            return np.hstack([values, unknown])[:, rows]
        evaluate, members = self._problem.model.evaluate, ensemble.parameters
        chunks = np.array_split(members, 1 + len(members) * evaluate.size // 2**22)
        return np.vstack([np.hstack([evaluate(each), each])[:, rows] for each in chunks])
