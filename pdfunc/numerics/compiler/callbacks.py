"""Steps of a tape that call back into Python.

An exception cannot cross machine code. It is kept, the step gives NaN from then on, and whoever
ran the tape calls `raise_failure`.
"""

import ctypes
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.tape import Tape
from pdfunc.numerics.graph.black_box import BlackBox

_AS_A_LOOP = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)


class Call(NamedTuple):
    function: BlackBox
    source: slice
    target: slice
    rows: Array
    """Those of `work` that hold derivatives of the source. Empty for values alone."""


class _Callback:
    """Has a loop's signature. In place of the count, it is given the number of a call."""

    def __init__(self, calls: Sequence[Call], work: Array, precise: bool) -> None:
        self.calls, self.work, self.precise = calls, weakref.ref(work), precise
        self.failure: BaseException | None = None
        self.pointer = _AS_A_LOOP(self._run)

    def _run(self, _parameters: int, _constants: int, _work: int, _places: int, which: int) -> None:
        (function, source, target, rows), work = self.calls[which], self.work()
        assert work is not None
        try:
            if self.failure:
                work[0, target] = np.nan
            elif len(rows):
                found = function.along(work[0, source], work[rows, source], precise=self.precise)
                work[0, target], work[rows, target] = found
            else:
                work[0, target] = function(work[0, source])
        except BaseException as error:
            self.failure, work[0, target] = error, np.nan


_BY_WORKSPACE: dict[int, _Callback] = {}


def callback_address(calls: Sequence[Call], work: Array, precise: bool) -> int:
    """It is valid while `work` lives."""
    callback = _BY_WORKSPACE[id(work)] = _Callback(calls, work, precise)
    weakref.finalize(work, _BY_WORKSPACE.pop, id(work))
    return ctypes.cast(callback.pointer, ctypes.c_void_p).value or 0


def raise_failure(tape: Tape) -> None:
    if (callback := _BY_WORKSPACE.get(id(tape.work))) and callback.failure:
        raise callback.failure
