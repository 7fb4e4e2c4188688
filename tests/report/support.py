"""Reading a report's figures without drawing them."""

import numpy as np
import pandas as pd

from pdfunc.report.style import Plot
from pdfunc.run.reader import RunReader


def plots(items):
    return {item.name: item for item in items if isinstance(item, Plot)}


def marks(graph, kind, **style):
    return [m for m in graph.marks if isinstance(m, kind) and style.items() <= m.style.items()]


class TableRun(RunReader):
    """A run that is only its tables, for shapes of data that are slow to fit."""

    def __init__(self, kind="fit", **tables):
        super().__init__("absent")
        self.tables = tables
        self.facts = {"kind": kind, "name": "made"}

    @property
    def manifest(self):
        return self.facts

    @property
    def summary(self):
        labels = next(iter(self.tables.values()))["method"]
        return {"methods": {label: {"status": "ok"} for label in labels}}

    def has_table(self, name):
        return name in self.tables

    def table(self, name):
        return self.tables[name].copy()


def rows(quantity, role="observable", dataset="", **kinematics):
    size = np.broadcast(*kinematics.values()).size
    place = {"method": "m", "quantity": quantity, "role": role, "dataset": dataset}
    point = np.arange(size) if role == "observable" else np.full(size, np.nan)
    return pd.DataFrame(place | {"point": point, "x": np.nan, "Q2": np.nan} | kinematics)


def measured(points, value, theory=2.0, shift=0.0):
    """With errors of 0.1, or 0.3 in all, and a band of ± 0.05."""
    return TableRun(
        bands=points.assign(mean=theory, std=0.05),
        data=points.assign(value=value, error=0.1, total_error=0.3),
        pulls=points.assign(pull=(value - theory - shift) / 0.1, shift=shift),
    )
