"""A sweep's results as one table, and what a split of the data is predicted to do."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import erf

from pdfunc.run.reader import RunReader
from pdfunc.yaml_text import read_yaml

_LONGEST_VALUE = 24


def predicted_width(fraction: Any) -> Any:
    """Of replicas that each fit a random fraction f of the data, over that of a plain fit.

    The variance is 1/f from a replica's own noise, and 1/f - 1 from its choice of points.
    """
    return np.sqrt(2 / np.asarray(fraction) - 1)


def predicted_coverage(fraction: Any) -> Any:
    return erf(predicted_width(fraction) / np.sqrt(2))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class SweepTable:
    """`results` has a row for each combination and method. Its column `step <key>` counts along
    `values[key]`, since values such as mappings cannot be sorted or grouped."""

    def __init__(self, run: RunReader) -> None:
        self.run, self.settings = run, run.summary["sweep"]
        self.values = {
            key: list({as_text(each[key]): each[key] for each in self.settings}.values())
            for key in self.settings[0]
        }
        self.results = pd.DataFrame(
            row | {"index": index} | self._steps(index)
            for index, child in enumerate(run.combinations)
            for row in _results(child)
        )

    def _steps(self, index: int) -> dict[str, int]:
        return {
            f"step {key}": [*map(as_text, self.values[key])].index(as_text(value))
            for key, value in self.settings[index].items()
        }

    def is_numeric(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self.values[key])

    def is_numbered(self, key: str) -> bool:
        """Whether its values are too long for a figure, which then shows #1, #2, ..."""
        return any(len(as_text(value)) > _LONGEST_VALUE for value in self.values[key])

    def shown(self, key: str, step: int) -> str:
        return f"#{step + 1}" if self.is_numbered(key) else as_text(self.values[key][step])

    def short_name(self, key: str) -> str:
        """The last part of a key, if no other swept key shares it."""
        lasts = [each.rpartition(".")[2] for each in self.values]
        last = key.rpartition(".")[2]
        return last if lasts.count(last) == 1 and not last.isdecimal() else key

    def describe(self, row: Any, keys: list[str]) -> str:
        return ", ".join(f"{self.short_name(k)} = {self.shown(k, row[f'step {k}'])}" for k in keys)


def _results(run: RunReader) -> list[dict[str, Any]]:
    """Widths are geometric means over points, which may differ in units and by many orders."""
    config = read_yaml(run.file("config.yaml"))[0]
    table = run.table("coverage" if run.kind == "coverage" else "bands")
    widths = table["width" if run.kind == "coverage" else "std"]
    logarithms = np.log(widths.where(np.isfinite(widths) & (widths > 0)))
    means = np.exp(logarithms.groupby([table["method"], table["role"]]).mean())
    reference = config.get("reference") or run.labels[0]
    return [
        {
            "method": label,
            "is_reference": label == reference,
            "fraction": _fraction(config["methods"][label] | result),
            "width": means.get((label, "observable"), np.nan),
            "pdf_width": means.get((label, "pdf"), np.nan),
            "chi2_per_point": (result.get("chi2") or np.nan) / result.get("points", 1),
            "coverage": 100 * np.array(result.get("coverage"), float).item(),
            "coverage_error": 100 * np.array(result.get("coverage_error"), float).item(),
        }
        for label, result in run.summary["methods"].items()
    ]


def _fraction(facts: dict[str, Any]) -> float:
    """A network that was given none chooses its own, which only a fit records."""
    return facts.get("partition_fraction", np.nan if facts["method"] == "network" else 1.0)


def unsplit_width(rows: pd.DataFrame, label: str, column: str) -> tuple[float, str]:
    """What `predicted_width` multiplies for the method whose fraction varies along `rows`, and
    where it comes from: the reference if that has no split, or else the method itself, at
    f = 1 or where its training and validation sets are most alike in size."""
    plain = rows[rows["is_reference"] & (rows["fraction"] == 1) & (rows["method"] != label)]
    if len(plain) and np.isfinite(width := plain[column].iloc[0]):
        return width, plain["method"].iloc[0]
    own = rows[rows["method"] == label].set_index("fraction")[column]
    fraction = min(own.index, key=lambda each: (each < 1, abs(each - 0.5)))
    return own[[fraction]].iloc[0] / predicted_width(fraction), f"f = {fraction:g}"
