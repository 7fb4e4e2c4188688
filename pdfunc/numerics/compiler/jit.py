"""The one way this package compiles Python with numba.

It is also the only use of numba's cache class, which is not public: `cache=True` alone would run
damaged code, and fail on a full disk. pyproject.toml bounds numba's version for it.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, ccallback, dispatcher, event
from numba.extending import register_jitable

from pdfunc.files import cache_directory, read_sealed, write_sealed


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("pdfunc."):
            logging.getLogger("pdfunc.compiling").info("compiling")

    def on_end(self, compilation: Any) -> None:
        """numba requires it."""


event.register("numba:compile", _Announcer())


class _SealedCache(caching.FunctionCache):
    """numba's cache for one function, alone in its folder, with a digest at the end of each file.

    numba would run damaged code. Its files are pickles, which ignore what follows them.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            if all(map(read_sealed, self._own_files())):
                return super().load_overload(sig, target_context)
        self._discard()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
            for file in self._own_files():
                if read_sealed(file) is None:
                    write_sealed(file, file.read_bytes())
        except OSError:  # a full disk costs only the cache
            self._discard()

    def _own_files(self) -> list[Path]:
        return list(Path(self.cache_path).glob("[!.]*.nb[ic]"))

    def _discard(self) -> None:
        """All of them, or a new index could point at the code of an old one."""
        for file in self._own_files():
            with suppress(OSError):
                file.unlink()


@cache
def _sources_digest() -> str:
    """numba notices changes to a function's own file only, so caches are keyed on all numerics."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _cache_for(function: Callable[..., Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    folder = cache_directory() / "numba" / _sources_digest() / name
    with suppress(RuntimeError), _replaced(numba.config, "CACHE_DIR", str(folder)):
        found = _SealedCache(function)
        if Path(found.cache_path).is_relative_to(folder):  # else numba fell back on the package
            return found
    return caching.NullCache()


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    previous = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, previous)


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with its machine code kept in pdfunc's cache."""
    # numba has no option for the class of a cache, so it is swapped while the decorator runs.
    owner = ccallback if decorator is numba.cfunc else dispatcher
    with _replaced(owner, "FunctionCache", _cache_for):
        return decorator(cache=True, error_model="numpy", **options)(function)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing: its array views then cost no reference counts.

    Pass it `np.True_` and `np.intp(0)`, not `True` and `0`: each literal is compiled anew.
    """
    return cached(numba.njit, function, nogil=True, no_cfunc_wrapper=True, _nrt=False)


def kernel_part(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `kernel`, for a function that only kernels call. It compiles faster without an entry."""
    register_jitable(error_model="numpy", _nrt=False)(function)
    return function
