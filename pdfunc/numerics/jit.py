"""The one way this package compiles Python with numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from pdfunc.files import cache_directory


@cache
def _cache_path() -> str:
    """numba notices changes to a function's own file only, so key on every compiled file."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        source = path.read_bytes()
        if b"numba" in source or b"@kernel" in source:
            digest.update(source)
    return str(cache_directory() / "numba" / digest.hexdigest()[:16])


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with its machine code kept in pdfunc's cache."""
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, _cache_path()
    try:
        return decorator(cache=True, error_model="numpy", **options)(function)
    finally:
        config.CACHE_DIR = previous


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing: its array views then cost no reference counts.

    Pass it `np.True_` and `np.intp(0)`, not `True` and `0`: each literal is compiled anew.
    """
    return cached(numba.njit, function, nogil=True, _nrt=False)
