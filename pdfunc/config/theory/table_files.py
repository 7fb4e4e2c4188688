"""Where tables and K-factors are found by name, and whether they suit the theory."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.files import archive_stamp
from pdfunc.formats.data import nnpdf
from pdfunc.formats.theory.table_store import Request, TableStore, make_ahead
from pdfunc.formats.theory.tables import Table, open_table
from pdfunc.formats.theory.theory_cards import GRID_CARD
from pdfunc.model.theories.coupling import COUPLING

ORDERS = ("LO", "NLO", "NNLO")
_SAME_SETTING = 1e-3
_SUFFIXES = (".pineappl.lz4", ".pineappl")
_SHOWN = 3


def table_name(path: Path) -> str:
    return path.name.removesuffix(".lz4").removesuffix(".pineappl")


@dataclass
class TableFolder:
    """`theory.tables`: NNPDF's layout or a flat folder, or a run's copies by their names."""

    place: Path | Mapping[str, Path] | None
    used: dict[str, Path]
    """What a run must keep, by name."""

    @property
    def has_tables(self) -> bool:
        """A run may have kept only nnpdf-data's K-factors, for sets under `fk_tables`."""
        if isinstance(self.place, Path):
            return True
        return any(not name.endswith(".dat") for name in self.place or ())

    def table(self, name: str) -> Path | None:
        return self._find([name, *(name + end for end in _SUFFIXES)], "fastkernel", "grids", "")

    def k_factor(self, name: str) -> Path | None:
        """A folder's own come before nnpdf-data's."""
        path = self._find([name], "cfactor", "../cfactor", "") or nnpdf.k_factor(name)
        if path:
            self.used[name] = path
        return path

    def _find(self, names: Sequence[str], *folders: str) -> Path | None:
        if not isinstance(self.place, Path):
            return (self.place or {}).get(names[0])
        paths = (self.place / folder / name for folder in folders for name in names)
        return next(filter(Path.is_file, paths), None)


class Notes:
    """Sentences for the summary. One that holds for many tables or sets is said once."""

    def __init__(self) -> None:
        self._subjects: dict[str, list[str]] = {}

    def add(self, subject: str, sentence: str) -> None:
        self._subjects.setdefault(sentence, []).append(subject)

    def sentences(self) -> tuple[str, ...]:
        return tuple(f"{_some(names)}: {text}" for text, names in self._subjects.items())


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more


@dataclass
class TableReader:
    settings: Mapping[str, float]
    """Those of the evolution, which FK tables must share. A free coupling is absent."""
    store: TableStore
    notes: Notes = field(default_factory=Notes)
    _requests: dict[Path, Request] = field(default_factory=dict)

    def read_ahead(self, paths: Sequence[Path]) -> None:
        """One process reads many files much sooner than one each."""
        originals = (path for path in paths if path.is_file() and path.suffix != ".npz")
        if pending := self.store.pending("fk", list(map(self._request, originals))):
            logging.getLogger("pdfunc.progress").info(f"Reading {len(pending)} theory tables")
            make_ahead("fk", pending)

    def read(self, path: Path, name: str, trusts_grid_card: bool) -> Table:
        table = open_table(name, self._arrays(path))
        header = table.header
        if table.orders is None:
            self._check_evolution(table, trusts_grid_card)
        elif masses := _differing(header, self.settings, ["mc", "mb"]):
            used = ", ".join(f"{key} = {value:g}" for key, value in masses.items())
            self.notes.add(name, f"the grid was made with {used}, and is evolved with `theory`'s.")
        if header.get("has_photon"):
            self.notes.add(name, "has photon channels, which are left out: there is no photon PDF.")
        for departure in header.get("departures", ()):
            self.notes.add(
                name,
                f"made with {departure}. The predictions keep that; the built-in DIS, "
                "bands at other scales and exported sets do not.",
            )
        return table

    def _arrays(self, path: Path) -> Path:
        if not path.is_file():
            raise InputError(f"{path} is a folder; give the table's file")
        if path.suffix != ".npz":
            return self.store.get("fk", *self._request(path))
        if not archive_stamp(path):
            raise InputError(f"{path} is damaged; give theory.tables the folder of the originals")
        return path

    def _request(self, path: Path) -> Request:
        if path not in self._requests:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._requests[path] = {"path": str(path)}, digest
        return self._requests[path]

    def _check_evolution(self, table: Table, trusts_grid_card: bool) -> None:
        """Otherwise the form would be read at the wrong scale, or evolved by another theory."""
        if COUPLING not in self.settings:
            raise InputError(
                f"{table.name} is an FK table, evolved with one coupling, so alpha_s cannot be "
                "free; give its grid in its place, or give alpha_s a value"
            )
        if "card" not in table.header:
            self.notes.add(
                table.name,
                "used as an earlier version stored it, with only the grid's theory card "
                "checked; remove theory.stored to check it in full.",
            )
        is_grids = str(table.header.get("card", "")) == GRID_CARD
        checked = list(self.settings) if trusts_grid_card or not is_grids else ["Q2_0"]
        if not (needed := _differing(table.header, self.settings, checked)):
            return
        doubt = (
            ". It has only its grid's theory card; if it was evolved with your settings, give it "
            "`grid_card: false`"
        ) * (is_grids and needed.keys() != {"Q2_0"})
        if needed.get("loops", 1) > len(ORDERS):
            raise InputError(
                f"{table.name} was made beyond NNLO, which the evolution here does not reach{doubt}"
            )
        entries = (
            f"order: {ORDERS[int(value) - 1]}" if key == "loops" else f"{key}: {value:.6g}"
            for key, value in needed.items()
        )
        raise InputError(
            f"{table.name} was made with other settings; give `theory` {', '.join(entries)}{doubt}"
        )


def _differing(
    header: Mapping[str, Array], settings: Mapping[str, float], keys: Sequence[str]
) -> dict[str, float]:
    declared = {key: float(header[key]) for key in keys if key in header}
    return {
        k: value for k, value in declared.items() if abs(value / settings[k] - 1) > _SAME_SETTING
    }
