"""The costly fits of a search, kept so that a resumed run need not repeat them.

A search is deterministic. Run again, it asks for the same fits, and so goes on where it stopped.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pdfunc.arrays import Array
from pdfunc.inference.objective import Objective
from pdfunc.numerics.fitting.least_squares import Solutions

_WORTH_KEEPING, _WORTH_SAVING = 0.005, 0.2  # in the objective's rough seconds


@dataclass
class Journal:
    arrays: dict[str, Array] = field(default_factory=dict)
    save: Callable[[dict[str, Array]], None] | None = None
    unsaved: float = 0.0

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Inside, `minimised` reads and fills this journal."""
        token = _open.set(self)
        try:
            self._save_if_due()
            yield
        finally:
            _open.reset(token)

    def add(self, key: str, fits: Solutions, seconds: float) -> None:
        self.arrays |= {f"{key} {name}": each.copy() for name, each in fits._asdict().items()}
        self.unsaved += seconds
        self._save_if_due()

    def _save_if_due(self) -> None:
        if self.save and self.unsaved >= _WORTH_SAVING:
            self.save(self.arrays)
            self.unsaved = 0.0


_open: ContextVar[Journal | None] = ContextVar("journal", default=None)


def minimised(objective: Objective, starts: Array, **options: Any) -> Solutions:
    """`objective.minimise`, unless the open journal has its result."""
    if (journal := _open.get()) is None:
        return objective.minimise(starts, **options)
    key = _key(objective, starts, options) if journal.arrays else ""
    if f"{key} chi2" in journal.arrays:
        return Solutions(*(journal.arrays[f"{key} {name}"].copy() for name in Solutions._fields))
    fits = objective.minimise(starts, **options)
    if (seconds := fits.evaluations.sum() * objective.evaluation_seconds) >= _WORTH_KEEPING:
        journal.add(key or _key(objective, starts, options), fits, seconds)
    return fits


def _key(objective: Objective, starts: Array, options: dict[str, Any]) -> str:
    """The residuals at the starts stand for the model, the data and the covariance."""
    digest, parameters = hashlib.sha256(repr(options).encode()), objective.parameters
    residuals = objective.residuals(starts[:8])
    for each in (starts, parameters.lower, parameters.upper, objective.target, residuals):
        digest.update(each.tobytes())
    return digest.hexdigest()[:24]
