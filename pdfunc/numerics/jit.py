"""The one way this package compiles Python with numba."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from pdfunc.files import cache_directory
from pdfunc.numerics.native import kernels_digest


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("pdfunc."):
            logging.getLogger("pdfunc.compiling").info("compiling")

    def on_end(self, compilation: Any) -> None:
        """numba requires it."""


event.register("numba:compile", _Announcer())


def cached(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Apply a numba decorator, with its machine code kept in pdfunc's cache."""
    config: Any = numba.config
    previous, config.CACHE_DIR = (
        config.CACHE_DIR,
        str(cache_directory() / "numba" / kernels_digest()),
    )
    try:
        return decorator(cache=True, error_model="numpy", **options)(function)
    finally:
        config.CACHE_DIR = previous


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates nothing: its array views then cost no reference counts.

    Pass it `np.True_` and `np.intp(0)`, not `True` and `0`: each literal is compiled anew.
    """
    return cached(numba.njit, function, nogil=True, _nrt=False)
