"""Theory tables, named for all that determines them and made in a process of their own.

hoppet has global state and ends its process on bad input, and pineappl panics.
"""

import hashlib
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.errors import InputError
from pdfunc.files import atomic, cache_directory

_VERSION = 1  # raise it when the same request would give another table
_MAKERS = {
    "evolution": ("hoppet", "pdfunc.formats.hoppet_tables"),
    "dis": ("hoppet", "pdfunc.formats.hoppet_tables"),
    "fk": ("pineappl", "pdfunc.formats.fk_tables"),
}


@dataclass
class TableStore:
    stored: Sequence[Path] = ()
    """The tables of an earlier run. One is used only if its name is the one asked for."""
    used: dict[str, Path] = field(default_factory=dict)

    def get(self, kind: str, request: dict[str, Any], identity: Any = None) -> Path:
        """The table that `<kind>_table(**request)` makes; `identity` stands in for the request."""
        content = json.dumps([_VERSION, identity or request]).encode()
        name = f"{kind}-{hashlib.sha256(content).hexdigest()[:24]}.npz"
        cached = cache_directory() / "theory" / name
        found = (path for path in (*self.stored, cached) if path.name == name and _is_whole(path))
        self.used[name] = next(found, None) or _make(kind, request, cached)
        return self.used[name]


def _is_whole(path: Path) -> bool:
    return zipfile.is_zipfile(path)


def _make(kind: str, request: dict[str, Any], path: Path) -> Path:
    package = _MAKERS[kind][0]
    if find_spec(package) is None:
        raise InputError(f'this needs {package}; run `pip install ".[qcd]"` in a clone of pdfunc')
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, kind, path],
        input=json.dumps(request),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if child.returncode or not _is_whole(path):
        last_words = (child.stderr.strip() or child.stdout.strip()).rpartition("\n")[2]
        is_refusal = child.returncode == _REFUSED
        raise InputError(last_words if is_refusal else f"{package} failed: {last_words}")
    return path


_REFUSED = 65


def _serve(kind: str, path: str) -> None:
    make = getattr(import_module(_MAKERS[kind][1]), f"{kind}_table")
    try:
        arrays = make(**json.load(sys.stdin))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)
    with atomic(Path(path)) as partial:
        np.savez_compressed(partial, **arrays)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
