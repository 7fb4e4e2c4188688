"""What the user sees on standard error while a run is under way."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pdfunc.errors import printable

_LOG_SECONDS = 30


class Progress:
    """A bar on a terminal, a line now and then in a log, or nothing if it is not `shown`."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._has_begun = self._has_compiled = self._has_explained = False

    def say(self, message: str) -> None:
        if self._shown:
            print(printable(message), file=sys.stderr, flush=True)

    @contextmanager
    def explaining_waits(self) -> Iterator[None]:
        with (
            _intercepted("pdfunc.compiling", self._note_compiling),
            _intercepted("pdfunc.progress", self._pass_on),
        ):
            yield

    def _pass_on(self, record: logging.LogRecord) -> bool:
        self.say(record.getMessage())
        return False

    def _note_compiling(self, _record: logging.LogRecord) -> bool:
        """One sentence stands for all these records, so none is passed on."""
        self._has_compiled = True
        self._explain()
        return False

    def _explain(self) -> None:
        """A log waits until the input is accepted, so that a refusal is its only line."""
        is_due = self._has_compiled and (self._has_begun or sys.stderr.isatty())
        if is_due and not self._has_explained:
            self._has_explained = True
            self.say("Compiling the solvers for this machine. Later runs start at once.")

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[[float], None]]:
        """Yield a function that takes the share of the work that is done."""
        self._has_begun = True
        self._explain()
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


@contextmanager
def _intercepted(name: str, handle: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addFilter(handle)
    try:
        yield
    finally:
        logger.removeFilter(handle)
        logger.setLevel(level)
