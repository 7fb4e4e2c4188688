"""What a run was computed from, so that results of different origins are never mixed."""

import hashlib
import json
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from pdfunc.errors import InputError
from pdfunc.user_code.code import Code
from pdfunc.yaml_text import read_yaml

_NUMERICAL = ("numpy", "scipy", "numba", "llvmlite", "hoppet", "pineappl", "nnpdf-data")
_METHODS = ("emcee", "dynesty", "pymc", "nutpie", "torch")


def provenance(run: Path) -> dict[str, Any]:
    """Entries for the manifest. The config's hash ignores its comments and layout."""
    versions = {}
    for package in ("pdfunc", *_NUMERICAL, *_METHODS):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    content = json.dumps(read_yaml(run / "config.yaml")[0])
    return {
        "packages": versions,
        "config": hashlib.sha256(content.encode()).hexdigest(),
        "inputs": {
            file.relative_to(run).as_posix(): _file_hash(file)
            for file in sorted(run.glob("inputs/**/*"))
            if file.is_file()
        },
    }


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_unchanged(run: Path, manifest: dict[str, Any]) -> None:
    now = provenance(run)
    cure = f"or start a new run: pdfunc {manifest['kind']} {run / 'config.yaml'}"
    changed = ["config.yaml"] if now["config"] != manifest.get("config") else []
    changed += [name for name, old in manifest["inputs"].items() if now["inputs"].get(name) != old]
    if changed:
        raise InputError(
            f"{run / changed[0]} has changed since the run began, so its old and new results "
            f"would not belong together; undo the change, {cure}"
        )
    old, new = manifest["packages"].get("pdfunc"), now["packages"]["pdfunc"]
    if old != new:  # another version may divide the work, or draw its numbers, in another way
        raise InputError(f"{run} began with pdfunc {old}, and this is {new}; install {old}, {cure}")


def code_record(code: Code, manifest: dict[str, Any], mended: bool) -> dict[str, Any] | None:
    """The manifest's entry on the user's functions, which must be those that began the run."""
    if not code.used:
        return None
    file, before = code.used_file, manifest.get("code") or {}
    record = {"file": file and str(file.path), "functions": code.used}
    changed = [
        name for name, old in before.get("functions", {}).items() if code.used.get(name) != old
    ]
    if changed and not mended:
        raise InputError(
            f"the code of {changed[0]} has changed since the run began, so its old and new results "
            "might not belong together; give the same code again, or start a new run. If the "
            "change alters no finished result, add --mended (in Python, mended=True)"
        )
    return record | {"mended": bool(changed or before.get("mended"))}
