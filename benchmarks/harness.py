"""What every benchmark shares: a timer, and the ratio that it reports."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """The cost of the same work for pdfunc and for a peer, in the same unit."""

    case: str
    peer: str
    ours: float
    theirs: float
    target: float = 1.0
    unit: str = "s"

    def row(self):
        ratio = self.theirs / self.ours
        verdict = "" if ratio >= self.target else " (missed)"
        costs = f"{self.ours:.3g} {self.unit} | {self.peer} | {self.theirs:.3g} {self.unit}"
        return f"| {self.case} | {costs} | {ratio:.3g}x | {self.target:g}x{verdict} |"


def best_time(function, repeats=3, warm_up=True):
    """The shortest of a few runs, in seconds: other load only ever adds time."""
    if warm_up:
        function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
