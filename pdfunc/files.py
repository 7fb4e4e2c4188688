"""Atomic writes, files that show any damage, and the per-user cache directory."""

import hashlib
import os
import stat
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

if TYPE_CHECKING:
    from pdfunc.arrays import Array

PARTIAL = ".partial-"
_DIGEST_BYTES = hashlib.sha256().digest_size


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


def write_sealed(path: Path, content: bytes) -> None:
    """`content`, followed by its digest."""
    with atomic(path) as partial:
        partial.write_bytes(content + hashlib.sha256(content).digest())


def read_sealed(path: Path) -> bytes | None:
    """What `write_sealed` wrote, or None if the file is missing or has changed."""
    with suppress(OSError):
        sealed = path.read_bytes()
        content = sealed[:-_DIGEST_BYTES]
        if hashlib.sha256(content).digest() == sealed[-_DIGEST_BYTES:]:
            return content
    return None


def write_archive(
    path: Path, arrays: Mapping[str, "Array"], stamp: str = "pdfunc", *, compressed: bool = False
) -> None:
    """An .npz file whose comment holds `stamp`, and vouches for its list of arrays."""
    import numpy as np  # here, so that `pdfunc init` starts without it

    with atomic(path) as partial:
        (np.savez_compressed if compressed else np.savez)(partial, allow_pickle=False, **arrays)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.comment = stamp.encode() + _listing(archive)


def archive_stamp(path: Path) -> str | None:
    """None if the file is missing or damaged, and "" if `write_archive` did not write it."""
    # zipfile reports damage in many ways, down to "this compression is not implemented".
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        stamp, listing = archive.comment, _listing(archive)
        if archive.testzip() is None and (not stamp or stamp.endswith(listing)):
            return stamp.removesuffix(listing).decode()
    return None


def _listing(archive: zipfile.ZipFile) -> bytes:
    names = "\n".join(archive.namelist())
    return f" {hashlib.sha256(names.encode()).hexdigest()[:16]}".encode()


def cached_archive(path: Path, write: Callable[[Path], None]) -> Path:
    """`path`, which `write` makes with `write_archive` unless it is whole.

    If the cache's disk is full, the file goes to a folder that lasts as long as this process.
    """
    if archive_stamp(path):
        return path
    with suppress(OSError):
        write(path)
        return path
    spare = Path(_private_directory().name, path.parent.name, path.name)
    write(spare)
    return spare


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


def scratch_folder() -> Path:
    """A new one, which lasts as long as this process."""
    return Path(tempfile.mkdtemp(dir=_private_directory().name))


@cache
def _private_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pdfunc-", ignore_cleanup_errors=True)
