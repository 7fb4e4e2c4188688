"""Keeping a small workspace between calls, where making it would cost more than using it."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Workspace = TypeVar("Workspace")


class Reused(threading.local, Generic[Workspace]):
    """Each thread has its own. It holds addresses, so a pickled one arrives empty."""

    kept: Workspace | None = None

    def get(self, make: Callable[[], Workspace], keeps: bool) -> Workspace:
        workspace = make() if self.kept is None else self.kept
        self.kept = workspace if keeps else None
        return workspace

    def __reduce__(self) -> tuple[Any, ...]:
        return Reused, ()
