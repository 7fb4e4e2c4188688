"""The waits of a first fit, side by side: making its tables, and compiling the solver."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pdfunc.formats.theory.table_store import TableStore, make_ahead
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.least_squares import solve
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener


def make_together(store: TableStore, requests: Mapping[str, dict[str, Any]]) -> None:
    """One table of each kind. Each is made by another process, which leaves this one idle."""
    pending = {kind: store.pending(kind, [(each, each)]) for kind, each in requests.items()}
    if pending := {kind: each for kind, each in pending.items() if each}:
        with ThreadPoolExecutor(len(pending)) as pool:
            made = pool.map(make_ahead, pending, pending.values())
            _compile_solver()
            list(made)


def _compile_solver() -> None:
    program, one = Program(graph.parameter(0), 1), np.ones(1)
    solve(WhitenedTape.of(program, Whitener.of(one)), program(one[None]), one[None], -one, one)
