"""Call a numba kernel without importing numba, whose start-up is most of a small run.

The first call compiles the kernel to a self-contained object file, which later processes load.
"""

import ctypes
import hashlib
import struct
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.numerics.compiler.machine_code import load_cached

ENTRY_SYMBOL = "pdfunc_entry"
# numba's calling convention: the result, an exception, then the one argument.
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


@cache
def kernels_digest() -> str:
    """numba notices changes to a function's own file only, so caches are keyed on all of them."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class Entry:
    """A kernel that returns nothing, and takes numbers, C-ordered arrays and tuples of those."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name
        self._loaded: dict[str, tuple[Any, Any]] = {}

    def __call__(self, *arguments: Any) -> None:
        words: list[int] = [0, 0]  # room for the result and the exception
        signature = _flatten(arguments, words)
        if signature not in self._loaded:
            identity = f"{kernels_digest()} {self._module} {self._name} {signature}"
            engine = load_cached(identity, partial(self._source, arguments), ENTRY_SYMBOL)
            self._loaded[signature] = _PROTOTYPE(engine.get_function_address(ENTRY_SYMBOL)), engine
        block = (ctypes.c_int64 * len(words))(*words)
        start = ctypes.addressof(block)
        if self._loaded[signature][0](start, start + 8, start + 16):
            raise RuntimeError(f"{self._name} failed")

    def _source(self, arguments: tuple[Any, ...]) -> str:
        # By name: these modules import numba, and this one too.
        kernel = getattr(import_module(self._module), self._name)
        return str(
            import_module("pdfunc.numerics.compiler.entry_points").entry_source(kernel, arguments)
        )


def _flatten(value: Any, words: list[int]) -> str:
    """Append the words that `entry_points` reads back, and return a name for the value's type."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("a kernel takes contiguous arrays")
        words += value.ctypes.data, *value.shape
        return f"{value.dtype.char}{value.ndim}"
    if isinstance(value, tuple):
        return f"({' '.join([_flatten(item, words) for item in value])})"
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return "float"
    words.append(int(value))
    return "int"
