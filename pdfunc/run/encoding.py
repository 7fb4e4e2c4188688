"""How results are spelled in files: plain JSON, CSV and arrays, and never a pickle."""

import csv
import io
import json
import math
import re
from collections.abc import Collection
from dataclasses import asdict
from typing import Any
from urllib.parse import quote
from zlib import crc32

import numpy as np

from pdfunc.arrays import Table, stack_tables
from pdfunc.ensemble import Ensemble
from pdfunc.error_rules import ErrorRule
from pdfunc.run.tasks import Result

_FORMULA = r"'*[-+=@\t\r]"
_OWN_ARRAYS = ("parameters", "weights", "scale", "values")


def file_name(label: str) -> str:
    """A label as one path component that is not hidden and that no other label shares."""
    name = re.sub(r"^\.", "%2E", quote(label, safe="")) or "%"
    if len(name) > 100:
        return f"{name[:90]}~{crc32(label.encode()):08x}"
    return name


def plain(value: Any) -> Any:
    """Python's own types throughout, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_cells(values: Collection[Any]) -> list[Any]:
    """NaN becomes an empty cell, and text that a spreadsheet would run gets an apostrophe."""
    texts = {value for value in values if isinstance(value, str)}
    quoted: dict[Any, str] = {text: f"'{text}" for text in texts if re.match(_FORMULA, text)}
    cells = [None if value != value else value for value in values]
    return [quoted.get(cell, cell) for cell in cells] if quoted else cells


def csv_text(*parts: Table) -> str:
    table, text = stack_tables(list(parts)), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(to_cells(table))
    writer.writerows(zip(*map(to_cells, table.values()), strict=True))
    return text.getvalue()


def from_cell(text: str) -> str:
    return text[1:] if re.match(f"'{_FORMULA}", text) else text


def pack_json(content: Any) -> Any:
    return np.array(json.dumps(plain(content)))


def unpack_json(array: Any) -> Any:
    return json.loads(str(array))


def pack_ensemble(ensemble: Ensemble) -> Result:
    arrays = {name: getattr(ensemble, name) for name in _OWN_ARRAYS}
    notes = {
        "problems": ensemble.flags,
        "failed": ensemble.failed,
        "summary": ensemble.full_summary,
        "tables": ensemble.tables,
    } | ({"rule": asdict(ensemble.rule)} if ensemble.rule else {})
    return {
        "kind": np.array(ensemble.kind),
        "parameter_names": np.array(ensemble.parameter_names, dtype=str),
        "notes": pack_json(notes),
        **{name: array for name, array in arrays.items() if array is not None},
        **ensemble.arrays,
    }


def unpack_ensemble(packed: Result) -> Ensemble:
    rest: dict[str, Any] = dict(packed)
    notes = unpack_json(rest.pop("notes"))
    return Ensemble(
        kind=rest.pop("kind").item(),
        parameter_names=tuple(rest.pop("parameter_names").tolist()),
        **{name: rest.pop(name, None) for name in _OWN_ARRAYS},
        rule=ErrorRule(**notes["rule"]) if "rule" in notes else None,
        flags=tuple(notes["problems"]),
        failed=notes["failed"],
        calibration_factor=notes["summary"].pop("calibration_factor", None),
        summary=notes["summary"],
        tables=notes["tables"],
        arrays=rest,
    )
