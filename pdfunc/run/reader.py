"""Reading a run directory. Nothing in it is ever executed."""

import io
import json
import os
import shlex
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pdfunc import limits
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest
from pdfunc.run.encoding import file_name, from_cell, unpack_ensemble
from pdfunc.run.tasks import Result

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_NAME_COLUMNS = ("method", "quantity", "dataset", "parameter", "source", "reference", "rival")
_TEXT_COLUMNS = (*_NAME_COLUMNS, "name", "limited_by", "problems")
_POINT = {"method", "quantity", "dataset", "point", "x", "Q2"}
_COLUMNS = {
    "parameters": {"method", "parameter", "mean", "std"},
    "bands": _POINT | {"mean", "std"},
    "coverage": _POINT | {"coverage", "error"},
}
_MANIFEST_TYPES = {"state": str, "kind": str, "name": str, "packages": dict, "inputs": dict}


class RunReader:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        run = cls(path)
        if not os.path.isfile(run.path / "manifest.json"):  # noqa: PTH113 (pathlib's can raise)
            raise InputError(f"{run.path} is not a run directory: it has no manifest.json")
        _require_self_contained(run.path)
        manifest = run.manifest
        version = manifest.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{run.path} has format {version}, and this pdfunc reads format "
                f"{FORMAT_VERSION}; upgrade pdfunc"
            )
        for key, kind in ({"format_version": int} | _MANIFEST_TYPES).items():
            if not isinstance(manifest.get(key), kind):
                raise InputError(f"{run.path / 'manifest.json'} is damaged (it has no {key})")
        return run

    def file(self, name: str) -> Path:
        return self.path / name

    @property
    def whole(self) -> Self:
        """The sweep that this run is a combination of, or else the run itself."""
        parent = self.path.resolve().parent
        is_part = parent.name == "sweep" and (parent.parent / "manifest.json").is_file()
        return type(self)(parent.parent) if is_part else self

    @property
    def resume_command(self) -> str:
        path = str(self.whole.path)
        words = ["pdfunc", "resume", f"./{path}" if path.startswith("-") else path]
        with suppress(InputError, KeyError, TypeError):
            code = self.whole.manifest["code"]
            if not code["file"]:
                return f"pdfunc.resume({path!r}, code=[{', '.join(code['functions'])}])"
            words += ["--code", str(code["file"])]
        return shlex.join(words)

    @property
    def manifest(self) -> dict[str, Any]:
        return self._json("manifest.json")

    @property
    def summary(self) -> dict[str, Any]:
        self.require_finished()
        summary = self._json("summary.json")
        if not isinstance(summary.get("methods"), dict):
            raise InputError(f"{self.path / 'summary.json'} is damaged (it has no methods)")
        return summary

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
        return [self.combination(index) for index in range(count)]

    def combination(self, index: int) -> Self:
        return type(self)(self.path / "sweep" / str(index))

    def require_finished(self) -> None:
        if self.manifest["state"] != "finished":
            raise InputError(f"{self.path} is unfinished; run: {self.resume_command}")

    def has_table(self, name: str) -> bool:
        return self.file(f"tables/{file_name(name)}.csv").is_file()

    def table(self, name: str) -> "pd.DataFrame":
        """tables/<name>.csv. Labels stay text, even `1` and `NA`."""
        import pandas as pd

        if not self.has_table(name):
            names = [path.stem for path in self.path.glob("tables/*.csv")]
            raise InputError(f"{self.path} has no table '{name}'; {suggest(name, names)}")
        path = self.file(f"tables/{file_name(name)}.csv")
        with _reading(path):
            content = path.read_bytes()
            written = dict(self.manifest.get("table_lines", {})).get(path.name, 0)
            if not content.endswith(b"\n") or content.count(b"\n") < written:
                raise ValueError("it was cut short")
            text = dict.fromkeys(_TEXT_COLUMNS, from_cell)
            table = pd.read_csv(
                io.BytesIO(content), converters=text, keep_default_na=False, na_values=[""]
            )
            if missing := _COLUMNS.get(name, set()) - set(table):
                raise ValueError(f"it has no column {min(missing)}")
            return table

    def arrays(self, name: str, prefix: str = "") -> Result:
        """The arrays of <name>.npz whose names start with `prefix`, which is taken off."""
        path = self.file(f"{name}.npz")
        with (
            _reading(path),
            path.open("rb") as stream,
            np.lib.npyio.NpzFile(stream, allow_pickle=False) as file,
        ):
            assert file.zip is not None
            limits.require_memory(sum(each.file_size for each in file.zip.infolist()), "reading it")
            return {key[len(prefix) :]: file[key] for key in file if key.startswith(prefix)}

    def require_label(self, label: str) -> None:
        if self.combinations:
            raise InputError(f"{self.path} is a sweep; use one run of it, such as sweep/0")
        if label not in self.labels:
            raise InputError(f"{self.path} has no method '{label}'; {suggest(label, self.labels)}")

    def ensemble(self, label: str) -> Ensemble:
        """The members of one method. In a coverage run, those of the first trial."""
        self.require_label(label)
        name = f"samples/{file_name(label)}"
        arrays = self.arrays(name)
        with _reading(self.file(f"{name}.npz")):
            return unpack_ensemble(arrays)

    def _json(self, name: str) -> dict[str, Any]:
        with _reading(self.file(name)):
            return dict(json.loads(self.file(name).read_bytes()))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    malformed = (ValueError, TypeError, KeyError, EOFError, RecursionError)
    try:
        yield
    except (OSError, zipfile.BadZipFile, zlib.error, NotImplementedError, *malformed) as error:
        raise InputError(f"{path} is damaged or missing ({error})") from None


def _require_self_contained(run: Path) -> None:
    """Reading or writing through a link would reach files that are not the run's."""
    for folder, folders, files in os.walk(run):
        for path in (Path(folder, name) for name in folders + files):
            with suppress(FileNotFoundError, PermissionError):  # its writer may be at work
                if stat.S_IFMT(path.lstat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
                    raise InputError(f"{path} is a link or not a plain file; remove it")
