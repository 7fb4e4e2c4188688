"""What the user sees on standard error while a run is under way."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from pdfunc.errors import printable

_LOG_SECONDS = 30


class Progress(event.Listener):
    """A bar on a terminal, a line now and then in a log, or nothing if it is not `shown`."""

    def __init__(self, shown: bool) -> None:
        self._shown, self._has_explained = shown, False

    def say(self, message: str) -> None:
        if self._shown:
            print(printable(message), file=sys.stderr, flush=True)

    def explaining_waits(self) -> Any:
        return event.install_listener("numba:compile", self)

    def on_start(self, compilation: Any) -> None:
        is_ours = str(compilation.data["dispatcher"].py_func.__module__).startswith("pdfunc.")
        if is_ours and not self._has_explained:
            self._has_explained = True
            self.say("Compiling the solvers for this machine. Later runs start at once.")

    def on_end(self, compilation: Any) -> None:
        """numba requires it."""

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[[float], None]]:
        """Yield a function that takes the share of the work that is done."""
        if not (self._shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
            yield self._logger(title)
            return
        from rich import progress
        from rich.console import Console

        columns = progress.BarColumn(), progress.TaskProgressColumn()
        remaining = progress.TimeRemainingColumn(elapsed_when_finished=True)
        with progress.Progress(title, *columns, remaining, console=Console(stderr=True)) as bar:
            line = bar.add_task("", total=1)
            yield lambda share: bar.update(line, completed=share)

    def _logger(self, title: str) -> Callable[[float], None]:
        last = time.monotonic()

        def log(share: float) -> None:
            nonlocal last
            if share == 1 or time.monotonic() - last > _LOG_SECONDS:
                last = time.monotonic()
                self.say(f"{title}: {int(100 * share)}%")

        return log
