"""Reading a run directory. Nothing in it is ever executed."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest
from pdfunc.run.encoding import file_name, from_cell, unpack_ensemble
from pdfunc.run.tasks import Result

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_TEXT_COLUMNS = ("method", "quantity", "dataset", "parameter", "source", "reference")


class StoredRun:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        run = cls(path)
        if not (run.path / "manifest.json").is_file():
            raise InputError(f"{run.path} is not a run directory: it has no manifest.json")
        if (version := run.manifest.get("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"{run.path} has format {version}, and this pdfunc reads format "
                f"{FORMAT_VERSION}; upgrade pdfunc"
            )
        return run

    @property
    def manifest(self) -> dict[str, Any]:
        return self._json("manifest.json")

    @property
    def summary(self) -> dict[str, Any]:
        self.require_finished()
        return self._json("summary.json")

    @property
    def kind(self) -> str:
        """`fit` or `coverage`."""
        return str(self.manifest["kind"])

    @property
    def labels(self) -> list[str]:
        return list(self.summary["methods"])

    @property
    def ok(self) -> bool:
        """Whether every result passed its own diagnostics."""
        return all(each["status"] == "ok" for each in self.summary["methods"].values())

    @property
    def combinations(self) -> list[Self]:
        """The runs of a sweep; empty for any other run."""
        count = len(self.summary.get("sweep", ()))
        return [type(self)(self.path / "sweep" / str(index)) for index in range(count)]

    def require_finished(self) -> None:
        if self.manifest["state"] != "finished":
            raise InputError(f"{self.path} is unfinished; run: pdfunc resume {self.path}")

    def has_table(self, name: str) -> bool:
        return (self.path / "tables" / f"{name}.csv").is_file()

    def table(self, name: str) -> "pd.DataFrame":
        """tables/<name>.csv. Labels stay text, even `1` and `NA`."""
        import pandas as pd

        if not self.has_table(name):
            names = [path.stem for path in self.path.glob("tables/*.csv")]
            raise InputError(f"{self.path} has no table '{name}'; {suggest(name, names)}")
        return pd.read_csv(
            self.path / "tables" / f"{name}.csv",
            converters=dict.fromkeys(_TEXT_COLUMNS, from_cell),
        )

    def has_arrays(self, name: str) -> bool:
        return (self.path / f"{name}.npz").is_file()

    def arrays(self, name: str, prefix: str = "") -> Result:
        """The arrays of <name>.npz whose names start with `prefix`, which is taken off."""
        with np.load(self.path / f"{name}.npz", allow_pickle=False) as file:
            return {key[len(prefix) :]: file[key] for key in file if key.startswith(prefix)}

    def ensemble(self, label: str) -> Ensemble:
        """The members of one method. In a coverage run, those of the first trial."""
        if self.combinations:
            raise InputError(f"{self.path} is a sweep; use one run of it, such as sweep/0")
        if label not in self.labels:
            raise InputError(f"{self.path} has no method '{label}'; {suggest(label, self.labels)}")
        return unpack_ensemble(self.arrays(f"samples/{file_name(label)}"))

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{self.path / name} is damaged ({error})") from None
