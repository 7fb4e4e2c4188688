"""Refuse a study that cannot fit in memory, before it starts.

The factors are bytes for each number held, with its working copies, rounded down from
measured peaks: a study that is refused would not have run.
"""

from pdfunc import limits
from pdfunc.config.schema import Config
from pdfunc.errors import InputError, under
from pdfunc.methods.resampling import BLOCK
from pdfunc.model.problem import Problem


def check_before_building(config: Config) -> None:
    """Simulated points are counted before any array of them exists."""
    data, model = config.data, config.model
    if not (simulation := data.simulation):
        return
    each = toy.points ** len(toy.ranges) * len(toy.experiments or [0]) if (toy := data.toy) else 0
    each += data.events.bins if data.events else 0
    points = each * len(simulation.observables or model.observables or model.pdf_names)
    with under("data"):
        if points > limits.POINTS:
            raise InputError(f"has {points} points in all; the limit is {limits.POINTS}")
        limits.require_memory(_derivatives(points, len(model.parameters)), "it", "use fewer points")


def check_study(config: Config, problem: Problem, trials: int) -> None:
    points, parameters = len(problem.data), len(problem.parameters)
    with under("data"):
        shifts = 32 * points * len(problem.data.sources)
        limits.require_memory(_derivatives(points, parameters) + shifts, "it", "use fewer points")
    with under("theory"):  # this process's copy, and the one that all workers map
        tables = 2 * problem.model.theory.table_bytes
        limits.require_memory(tables + shifts, "its tables", "use fewer hadronic points")
    with under("search", "starts"):
        limits.require_memory(24 * problem.starts * parameters, "it", "use fewer")
    for label, method in config.methods.items():
        members = method.members_counted() or 0
        size = 24 * members * parameters + 8 * min(members, BLOCK) * points * method.resamples
        with under("methods", label):
            limits.require_memory(size, "it", "use fewer members or points")
    if trials:
        entries = problem.model.evaluate.size + parameters
        limits.require_memory(48 * trials * entries, f"{trials} trials", "use fewer")


def _derivatives(points: int, parameters: int) -> int:
    return 32 * points * (parameters + 1)
