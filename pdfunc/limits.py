"""The largest inputs accepted. Each is far above real use; docs/running.md lists them."""

import os

from pdfunc.errors import InputError

CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 30
CONFIG_ENTRIES = 100_000
"""That aliases may expand to."""
EXPRESSION_CHARACTERS = 10_000
INLINE_NUMBERS = 10_000
"""Of a matrix written in the config."""
PARAMETERS = 200
POINTS = 1_000_000
GRID_POINTS = 100_000
"""Of the band of a PDF of several variables."""
SOURCES = 10_000
DATA_FILE_BYTES = 250_000_000
SHIFTS = 100_000_000
"""Points times correlated sources."""
COVARIANCE_POINTS = 5_000
SWEEP_COMBINATIONS = 1_000
EVENTS = 10_000_000
TRIALS = 1_000_000
COUNT = 10_000_000
"""Any other count in a config: replicas, draws, epochs, starts, live points."""
WORKERS = 1_024


def require_memory(size: float, what: str, cure: str = "") -> None:
    """Refuse work that is estimated to need more bytes than this machine has."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size > memory:
        raise InputError(
            f"{what} would need about {size / 1e9:,.0f} GB of memory, and this machine has "
            f"{memory / 1e9:,.0f} GB{cure and '; '}{cure}"
        )
