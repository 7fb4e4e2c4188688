"""The units and observables' names that come with a set of nnpdf-data, which a run keeps."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from matplotlib.mathtext import MathTextParser

from pdfunc.report.typeset import UNITS, Math, symbol
from pdfunc.run.reader import RunReader

_UNIT = re.compile(r"([GMT]eV)(\^?2)?")
_OFFSET = re.compile(r"10\^\{[^$]*?\}+")  # by which the package's own plots part their curves
_LONGEST = 80


@dataclass(frozen=True)
class AxisNames:
    units: Mapping[str, str] = field(default_factory=lambda: UNITS)
    observable: str = ""

    def of_values(self, quantity: str, dataset: str) -> str:
        if isinstance(known := symbol(quantity), Math) or quantity != dataset:
            return known
        label = _OFFSET.sub("", self.observable).replace(r"\rm ", r"\mathrm ")
        try:
            MathTextParser("path").parse(label)
        except ValueError:
            return ""
        return Math(label) if label else ""


def axis_names(run: RunReader) -> dict[str, AxisNames]:
    """By the name of the data set."""
    found = {}
    for path in run.path.glob("inputs/*/*.*.npz"):
        stored = run.arrays(str(path.relative_to(run.path).with_suffix("")), "plotting")
        if "" in stored:
            given = json.loads(str(stored[""]))
            units = {
                k: _UNIT.fullmatch(unit.replace("$", "")) for k, unit in given["units"].items()
            }
            known = {k: unit[1] + "²" * bool(unit[2]) for k, unit in units.items() if unit}
            label = str(given["y_label"] or "")[:_LONGEST]
            found[path.name.split(".")[0]] = AxisNames(known | UNITS, label)
    return found
