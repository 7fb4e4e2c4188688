"""FK tables and grids, once read: both give weights of the partons at the starting scale."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.files import cached_archive, write_archive
from pdfunc.formats.theory import grid_evolution
from pdfunc.formats.theory.table_store import cache_path
from pdfunc.model.qcd.evolution import Evolution
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.model.theories.qcd import PartonTable

_BULK = ("values", "steps", "entries")


@dataclass(frozen=True)
class Table(ABC):
    name: str
    path: Path
    header: Mapping[str, Array]
    """All arrays but the large ones."""
    bins: int

    @abstractmethod
    def weights(self, bins: Array, evolution: Evolution) -> PartonTable: ...

    def is_ready(self, bins: Array, evolution: Evolution) -> bool:
        """Whether `weights` takes no time worth telling the user of."""
        return True

    @property
    def orders(self) -> int | None:
        """How many orders of QCD it holds, if it still tells them apart."""
        return None


class FkTable(Table):
    def weights(self, bins: Array, evolution: Evolution) -> PartonTable:
        with np.load(self.path) as file:
            values = file["values"][bins]
        x, partons = self.header["x"], self.header["partons"].astype(values.dtype)
        axes = range(2, values.ndim)
        is_used = np.any([np.moveaxis(values, k, 0).reshape(len(x), -1).any(1) for k in axes], 0)
        for axis in axes:
            values = values.compress(is_used, axis)
        x = x[is_used]
        if len(partons) == 1:
            return PartonTable(x, np.einsum("bci,cp->bpi", values / x, partons[0]))
        values /= np.outer(x, x)
        return PartonTable(x, np.einsum("bcij,cp,cq->bpiqj", values, *partons, optimize=True))


class GridTable(Table):
    def weights(self, bins: Array, evolution: Evolution) -> PartonTable:
        def evolve(path: Path) -> None:
            with np.load(self.path) as file:
                arrays = grid_evolution.GridEvolver(dict(file), evolution).evolved(bins)
            write_archive(path, arrays)

        try:
            path = cached_archive(self._cached(bins, evolution), evolve)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        with np.load(path) as file:
            x, weights = file["x"], file["weights"]
        absent = (len(PARTONS) - weights.shape[1]) // 2
        margins = [(0, 0), *[(absent, absent), (0, 0)] * (weights.ndim // 2)]
        return PartonTable(x, np.pad(weights, margins))

    def is_ready(self, bins: Array, evolution: Evolution) -> bool:
        return self._cached(bins, evolution).exists()

    def _cached(self, bins: Array, evolution: Evolution) -> Path:
        method = Path(grid_evolution.__file__).read_text(encoding="utf-8")
        content = json.dumps([method, self.path.name, asdict(evolution.scheme), bins.tolist()])
        digest = hashlib.sha256(content.encode()).hexdigest()
        return cache_path("evolution", f"evolved-{digest[:24]}.npz")

    @property
    def orders(self) -> int:
        return int(np.ptp(self.header["powers"])) + 1


def open_table(name: str, path: Path) -> Table:
    """`path` holds what pineappl_files.py made of the file."""
    with np.load(path) as file:
        header = {key: file[key] for key in file if key not in _BULK}
        if "steps" in file:
            return GridTable(name, path, header, int(header["shape"][0]))
        return FkTable(name, path, header, len(file["values"]))
