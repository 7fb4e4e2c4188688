"""Ctrl-C, SIGTERM and a closed terminal all stop a run in the same way."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_received = threading.Event()


def _interrupt(_number: int, _frame: Any) -> None:
    _received.set()
    raise KeyboardInterrupt


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Make the stopping signals raise KeyboardInterrupt, unless the caller handles them.

    Some samplers swallow that exception and return half a chain, and compiled code turns it
    into another. The function yielded raises it again if a signal has come.
    """
    is_main = threading.current_thread() is threading.main_thread()
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    taken = [each for each in _STOPPING if is_main and signal.getsignal(each) in defaults]
    previous = {each: signal.signal(each, _interrupt) for each in taken}
    report = sys.unraisablehook

    def report_others(lost: Any) -> None:
        if lost.exc_type is not KeyboardInterrupt:  # raised in a C callback; `check` repeats it
            report(lost)

    if taken:
        sys.unraisablehook = report_others

    def check() -> None:
        if _received.is_set():
            raise KeyboardInterrupt from None

    try:
        yield check
    except Exception:
        check()
        raise
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
        if taken:
            sys.unraisablehook = report
            _received.clear()


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started inside inherit a blocked SIGINT, and leave it to their parent."""
    resource_tracker.ensure_running()  # starting it later would lift the block
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
