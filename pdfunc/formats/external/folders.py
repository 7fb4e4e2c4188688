"""The folder of trials that another program has answered, and a run's compact copy of it."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.error_rules import ErrorRule
from pdfunc.errors import InputError
from pdfunc.files import archive_stamp, write_archive
from pdfunc.formats.external.answers import Answer
from pdfunc.formats.external.trial_tables import DATA, REQUEST, RESULT, Pseudodata
from pdfunc.formats.theory.lhapdf_sets import is_archive

ARCHIVE = "results.npz"
_STAMP = "external results"


class Entry(NamedTuple):
    """One trial's folder."""

    pseudodata: Pseudodata | None
    answer: Answer | str
    """Or why there is none."""


def has_trials(path: Path) -> bool:
    """Whether `pseudodata` wrote it, or a run made it of such a folder."""
    if path.is_dir():
        return (path / "0").is_dir() or ((path / REQUEST).exists() and not _results_in(path))
    return path.suffix == ".npz"


def trials_in(folder: Path) -> int:
    names = (each.name for each in folder.iterdir())
    return 1 + max((int(name) for name in names if name.isdecimal()), default=-1)


def _results_in(folder: Path) -> list[Path]:
    """The table, or else every LHAPDF set."""
    inside = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    tables = [each for each in inside if each.name.lower() == RESULT]
    sets = [each for each in (folder, *inside) if any(each.glob("*.info"))]
    return tables or sets or [*filter(is_archive, inside)]


def result_in(folder: Path) -> Path:
    if not (found := folder.is_dir() and _results_in(folder)):
        raise InputError(f"{folder / RESULT} is missing")
    if len(found) > 1:
        raise InputError(f"{folder} holds {len(found)} results; keep one")
    return found[0]


def read_entry(folder: Path, read: Callable[[Path], Answer]) -> Entry:
    try:
        answer = read(result_in(folder))
    except (InputError, OSError) as error:
        return Entry(None, str(error))
    if not (folder / DATA).is_file():
        raise InputError(
            f"{folder} has a result but no {DATA}, so nothing shows what it was made for; "
            "put each result beside the pseudodata that it fits"
        )
    return Entry(Pseudodata.read(folder), answer)


def write_entries(path: Path, request: Table, entries: Sequence[Entry]) -> None:
    arrays = {f"request {name}": column for name, column in _identity(request).items()}
    notes: list[dict[str, Any]] = []
    for trial, (pseudodata, answer) in enumerate(entries):
        if isinstance(answer, str) or pseudodata is None:
            notes.append({"fault": answer})
            continue
        notes.append({"kind": answer.kind, "rule": answer.rule and vars(answer.rule)})
        own = pseudodata._asdict() | {"answer": answer.values, "weights": answer.weights}
        arrays |= {f"{trial} {name}": each for name, each in own.items() if each is not None}
    write_archive(path, arrays | {"notes": np.array(json.dumps(notes))}, _STAMP)


def read_entries(path: Path, request: Table) -> list[Entry]:
    if archive_stamp(path) != _STAMP:
        raise InputError(f"{path} is damaged, or is not a run's copy of results")
    with np.load(path) as file:
        for name, column in _identity(request).items():
            if not np.array_equal(file.get(f"request {name}", ()), column):
                raise InputError(f"{path} answers another request; give the original folder")
        entries = []
        for trial, note in enumerate(json.loads(str(file["notes"]))):
            if "fault" in note:
                entries.append(Entry(None, note["fault"]))
                continue
            pseudodata = Pseudodata(*(file[f"{trial} {name}"] for name in Pseudodata._fields))
            values, weights = file[f"{trial} answer"], file.get(f"{trial} weights")
            rule = note["rule"] and ErrorRule(**note["rule"])
            entries.append(Entry(pseudodata, Answer(note["kind"], values, weights, rule)))
    return entries


def _identity(request: Table) -> dict[str, Array]:
    """To six digits, so that another machine's rounding does not matter."""
    numeric = {name: c for name, c in request.items() if np.asarray(c).dtype == float}
    return {name: np.char.mod("%.6g", c) for name, c in numeric.items()} | {
        "quantity": request["quantity"]
    }
