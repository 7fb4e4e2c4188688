"""Atomic writes, and the per-user cache directory."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to; `path` then appears whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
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

    Where that is read-only, a private directory serves this process and its workers.
    """
    path = Path(os.environ.get("PDFUNC_CACHE") or user_cache_path("pdfunc"))
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
        return path
    os.environ["PDFUNC_CACHE"] = _private_directory().name
    return Path(_private_directory().name)


@cache
def _private_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pdfunc-", ignore_cleanup_errors=True)
