"""Theory tables, named for all that determines them and made in a process of their own.

hoppet has global state and ends its process on bad input, and pineappl panics.
"""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pdfunc.errors import InputError
from pdfunc.files import archive_stamp, cache_directory, cached_archive, write_archive

_VERSION = 1  # raise it when the tables that stored runs hold can no longer be used
_REFUSED, _NOT_WRITTEN = 65, 74
_MAKERS = {
    "evolution": ("hoppet", "pdfunc.formats.theory.hoppet_tables"),
    "dis": ("hoppet", "pdfunc.formats.theory.hoppet_tables"),
    "fk": ("pineappl", "pdfunc.formats.theory.pineappl_files"),
}


Request = tuple[dict[str, Any], Any]
"""The arguments of a table's maker, and what stands in for them in its name."""


@dataclass
class TableStore:
    stored: Sequence[Path] = ()
    """The tables of an earlier run. One is used only if its name is the one asked for."""
    used: dict[str, Path] = field(default_factory=dict)

    def get(self, kind: str, request: dict[str, Any], identity: Any = None) -> Path:
        """The table that `<kind>_table(**request)` makes; `identity` stands in for the request."""
        name = _name(kind, identity or request)
        kept = (p for p in self.stored if p.name == name and archive_stamp(p) is not None)
        self.used[name] = next(kept, None) or cached_archive(
            cache_path(kind, name), partial(_make, kind, request)
        )
        return self.used[name]

    def pending(self, kind: str, requests: Sequence[Request]) -> dict[Path, dict[str, Any]]:
        """Those that were never made, by their places in the cache."""
        stored, folder = {path.name for path in self.stored}, cache_path(kind, "")
        named = {_name(kind, identity): request for request, identity in requests}
        wanted = {folder / name: request for name, request in named.items() if name not in stored}
        return {path: request for path, request in wanted.items() if not path.exists()}


def make_ahead(kind: str, requests: Mapping[Path, dict[str, Any]]) -> None:
    """Many tables in one process. If one fails, `get` makes it again and says why."""
    with suppress(InputError, OSError):
        _run_maker(kind, requests)


def cache_path(kind: str, name: str) -> Path:
    return cache_directory() / "theory" / _maker_version(kind) / name


def _name(kind: str, identity: Any) -> str:
    content = json.dumps([_VERSION, identity]).encode()
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:24]}.npz"


def _maker_version(kind: str) -> str:
    """Of the library, of pdfunc, and of the module that joins them."""
    package, module = _MAKERS[kind]
    source = Path(__file__).with_name(f"{module.rpartition('.')[2]}.py").read_bytes()
    words = [package, hashlib.sha256(source).hexdigest()[:12]]
    for each in (package, "pdfunc"):
        with suppress(metadata.PackageNotFoundError):
            words.append(metadata.version(each))
    return "-".join(words)


def _make(kind: str, request: dict[str, Any], path: Path) -> None:
    _run_maker(kind, {path: request})


def _run_maker(kind: str, requests: Mapping[Path, dict[str, Any]]) -> None:
    package = _MAKERS[kind][0]
    if find_spec(package) is None:
        raise InputError(f'this needs {package}; run `pip install ".[qcd]"` in a clone of pdfunc')
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, kind],
        input=json.dumps({str(path): request for path, request in requests.items()}),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    last_words = (child.stderr.strip() or child.stdout.strip()).rpartition("\n")[2]
    if child.returncode == _NOT_WRITTEN:
        raise OSError(last_words)
    if child.returncode or not all(map(archive_stamp, requests)):
        is_refusal = child.returncode == _REFUSED
        raise InputError(last_words if is_refusal else f"{package} failed: {last_words}")


def _serve(kind: str, path: str, request: dict[str, Any]) -> None:
    make = getattr(import_module(_MAKERS[kind][1]), f"{kind}_table")
    try:
        arrays = make(**request)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)
    try:
        write_archive(Path(path), arrays, compressed=True)
    except OSError as error:
        print(error, file=sys.stderr)
        sys.exit(_NOT_WRITTEN)


if __name__ == "__main__":
    for each in json.load(sys.stdin).items():
        _serve(sys.argv[1], *each)
