"""The summary of a run as small tables of text, for the terminal and the page alike."""

import csv
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from string import digits
from typing import Any

from pdfunc.run.encoding import from_cell
from pdfunc.run.reader import RunReader

_MOST_ROWS = 40
_LONG_SERIES, _FIRST_OF_SERIES = 8, 3


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def with_error(value: float | None, error: float | None, factor: float = 1.0) -> str:
    """Such as 0.395 ± 0.044: two digits of the error."""
    if value is None or not math.isfinite(value):
        return "-"
    if error is None or not 0 < error < math.inf:
        return f"{value * factor:.4g}" + ("" if error == 0 else " ± ?")
    value, error = value * factor, error * factor
    decimals = 1 - math.floor(math.log10(error))
    if not -4 < decimals < 8:
        return f"{value:.5g} ± {error:.2g}"
    return f"{value:.{max(decimals, 0)}f} ± {error:.{max(decimals, 0)}f}"


def read_rows(run: RunReader, name: str) -> list[dict[str, str]]:
    """A small table without pandas, whose import would double the time of a quick fit."""
    with (run.path / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return [{key: from_cell(cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def number(cell: str) -> float | None:
    return float(cell) if cell else None


Result = dict[str, Any]


def _measured(key: str, factor: float = 1.0) -> Callable[[Result], str]:
    return lambda result: with_error(result[key], result.get(f"{key}_error"), factor)


def _range_of(along_x: Result) -> str:
    factors = [factor for each in along_x["pdfs"].values() for factor in each]
    return f"{min(factors):.2g} to {max(factors):.2g}"


def _calibration(result: Result) -> str:
    if along_x := result["calibration"].get("along_x"):
        return _range_of(along_x) if along_x["is_needed"] else "1"
    factor = result["calibration"]["factor"]
    return "1" if factor == 1 else _measured("factor")(result["calibration"])


def _verdict(result: Result) -> str:
    place = result.get("verdict_in")
    return f"{result['verdict']} ({place})" if place else str(result["verdict"])


# Summary key -> heading and wording. A column is shown if any method has the key.
_COLUMNS: dict[str, tuple[str, Callable[[Result], str]]] = {
    "chi2": ("chi2 / points", lambda result: f"{result['chi2']:.2f} / {result['points']}"),
    "members": ("members", lambda result: str(result["members"])),
    "ess": ("ESS", lambda result: f"{result['ess']:.0f}"),
    "log_evidence": ("ln Z", _measured("log_evidence")),
    "calibration_factor": ("scaled by", lambda result: f"{result['calibration_factor']:.3f}"),
    "calibration_along_x": ("along x by", lambda result: _range_of(result["calibration_along_x"])),
    "verdict": ("bands are", _verdict),
    "coverage": ("observables %", _measured("coverage", 100)),
    "pdf_coverage": ("PDFs %", _measured("pdf_coverage", 100)),
    "derived_coverage": ("derived %", _measured("derived_coverage", 100)),
    "expected_coverage": ("ideal %", lambda result: f"{100 * result['expected_coverage']:.1f}"),
    "width_ratio": ("width", lambda result: f"{result['width_ratio']:.2f}"),
    "calibration": ("scale by", _calibration),
    "seconds": ("seconds", lambda result: f"{result['seconds']:.2f}"),
    "status": ("status", lambda result: str(result["status"])),
}


def _results_table(
    title: str, first: list[str], results: list[tuple[list[str], Result]]
) -> TextTable:
    keys = [key for key in _COLUMNS if any(result.get(key) is not None for _, result in results)]
    rows = [
        names + ["" if result.get(key) is None else _COLUMNS[key][1](result) for key in keys]
        for names, result in results
    ]
    note = "Width is relative to the reference method's." if "width_ratio" in keys else ""
    if "coverage" in keys:
        note = f"Percentages say how often mean ± std holds the truth. {note}"
    return TextTable(title, first + [_COLUMNS[key][0] for key in keys], rows, note)


def _parameter_cell(row: dict[str, str]) -> str:
    if row.get("status") == "unreliable":
        return f"{with_error(number(row['mean']), 0)} (error unreliable)"
    return with_error(number(row["mean"]), number(row["std"]))


def late_in_series(names: Sequence[str]) -> list[bool]:
    """Such as e4 to e200, or h_4 to h_40: a reader needs no more than the first few."""
    stems = [name.rstrip(digits) for name in names]
    sizes, seen, found = Counter(stems), Counter[str](), []
    for stem in stems:
        seen[stem] += 1
        found.append(sizes[stem] > _LONG_SERIES and seen[stem] > _FIRST_OF_SERIES)
    return found


def _parameter_table(run: RunReader) -> TextTable:
    rows = read_rows(run, "parameters")
    cells = {(row["parameter"], row["method"]): _parameter_cell(row) for row in rows}
    cells |= {(row["parameter"], None): f"{float(row['truth']):g}" for row in rows if row["truth"]}  # type: ignore[misc]
    names, columns = (list(dict.fromkeys(part)) for part in zip(*cells, strict=True))
    body = [[name, *(cells.get((name, column), "") for column in columns)] for name in names]
    note = ""
    if len(body) > _MOST_ROWS:
        note = f"tables/parameters.csv has all {len(body)}."
        body = [
            row for row, is_late in zip(body, late_in_series(names), strict=True) if not is_late
        ]
    header = ["", *(column or "truth" for column in columns)]
    return TextTable("Parameters", header, body[:_MOST_ROWS], note)


def place_of(comparison: Result, key: str) -> str:
    x = comparison.get(f"{key}_x")
    return str(comparison[f"{key}_in"]) + ("" if x is None else f", x = {x:.3g}")


def _difference(result: Result, key: str) -> str:
    return f"{_measured(key)(result)} ({place_of(result, key)})"


def _comparison_table(compared: dict[str, Result]) -> TextTable:
    rows = [
        [label]
        + [_difference(result, key) if key in result else "" for key in ("shift", "width_ratio")]
        + [result["verdict"]]
        for label, result in compared.items()
    ]
    title = f"Largest differences from {next(iter(compared.values()))['reference']}"
    return TextTable(title, ["method", "shift / sigma", "width ratio", "difference"], rows)


def overview(run: RunReader) -> Iterator[TextTable]:
    summary = run.summary
    title = f"{run.manifest['name']}: {run.kind}"
    if run.kind == "coverage":
        title += f" over {run.manifest['trials']} trials"
    if "sweep" in summary:
        results = [
            ([*map(str, settings.values()), label], result)
            for settings, child in zip(summary["sweep"], run.combinations, strict=True)
            for label, result in child.summary["methods"].items()
        ]
        yield _results_table(title, [*summary["sweep"][0], "method"], results)
        return
    yield _results_table(title, ["method"], [([k], v) for k, v in summary["methods"].items()])
    if run.kind == "fit" and read_rows(run, "parameters"):
        yield _parameter_table(run)
    if compared := {k: v["comparison"] for k, v in summary["methods"].items() if "comparison" in v}:
        yield _comparison_table(compared)
