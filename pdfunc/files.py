"""Atomic writes, and the per-user cache directory."""

import os
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

PARTIAL = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to; `path` then appears whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def cache_directory() -> Path:
    """Where compiled code and theory tables are kept.

    Where that is read-only, a folder in the temporary directory serves. Cached code is
    executed, so nobody else may be able to write there.
    """
    usual = Path(os.environ.get("PDFUNC_CACHE") or user_cache_path("pdfunc"))
    if _is_writable(usual):
        return usual
    spare = Path(tempfile.gettempdir(), f"pdfunc-cache-{os.getuid()}")
    if not (_is_writable(spare) and _is_private(spare)):
        spare = Path(_private_directory().name)
    os.environ["PDFUNC_CACHE"] = str(spare)  # for the workers
    return spare


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _is_private(folder: Path) -> bool:
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


@cache
def _private_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pdfunc-", ignore_cleanup_errors=True)
