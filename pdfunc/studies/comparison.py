"""Each method against a reference, with Monte Carlo errors that tell noise from disagreement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.problem import Problem
from pdfunc.studies.outputs import Outcome

_MEMBERS_FOR_KURTOSIS = 2000
_NOISE = 3.5  # standard errors, for the largest of several differences
_SMALL_SHIFT, _SMALL_WIDTH = 0.2, 0.1


@dataclass(frozen=True)
class _Estimate:
    """Over the rows of a band, then the parameters."""

    mean: Array
    std: Array
    mean_error: Array
    relative_std_error: Array

    @classmethod
    def of(cls, problem: Problem, outcome: Outcome) -> "_Estimate":
        ensemble, band = outcome
        has_parameters = ensemble.values is None
        unknown = np.full((2, len(problem.parameters)), np.nan)
        mean, std = np.hstack([band, ensemble.parameter_band() if has_parameters else unknown])
        if ensemble.weights is None or len(ensemble.weights) < 2:
            return cls(mean, std, np.zeros(len(mean)), np.zeros(len(mean)))
        effective = ensemble.summary.get("ess") or 1 / (ensemble.weights @ ensemble.weights)
        few = ensemble.thinned(_MEMBERS_FOR_KURTOSIS)

        def squares(members: Array) -> Array:
            if has_parameters:
                return np.square(np.hstack([problem.model.evaluate(members), members]) - mean)
            return np.square(np.hstack([members, unknown[[0] * len(members)]]) - mean)

        variance, its_spread = few.band(few.members, squares)
        root = np.sqrt(effective)
        return cls(mean, std, std / root, its_spread / variance / 2 / root)


def compare(
    problem: Problem, outcomes: Mapping[str, Outcome], reference: str
) -> tuple[Table, dict[str, Any]]:
    """The full table, and for each other method its largest differences."""
    parameters = {"quantity": problem.parameters.names, "role": "parameter"}
    labels = stack_tables([problem.labels(), parameters])
    tables, largest = [], {}
    with np.errstate(all="ignore"):
        estimates = {label: _Estimate.of(problem, each) for label, each in outcomes.items()}
        base = estimates.pop(reference)
        for label, other in estimates.items():
            ratio = other.std / base.std
            ratio_error = ratio * np.hypot(other.relative_std_error, base.relative_std_error)
            differences = {
                "shift": (other.mean - base.mean) / base.std,
                "shift_error": np.hypot(other.mean_error, base.mean_error) / base.std,
                "width_ratio": ratio,
                "width_ratio_error": ratio_error,
            }
            tables.append({"method": label, "reference": reference} | labels | differences)
            largest[label] = {"reference": reference} | _largest(labels, differences)
    return stack_tables(tables), largest


def _largest(labels: Table, differences: dict[str, Array]) -> dict[str, Any]:
    """Among the parameters or, for a method without any, among the predictions."""
    roles, is_known = np.array(labels["role"]), np.isfinite(sum(differences.values()))
    rows = np.flatnonzero(is_known & (roles == "parameter"))
    rows = rows if len(rows) else np.flatnonzero(is_known & (roles == "observable"))
    if not len(rows):
        return {"verdict": "no band"}
    found: dict[str, Any] = {}
    is_noise = is_small = True
    for name, ideal, small in (("shift", 0, _SMALL_SHIFT), ("width_ratio", 1, _SMALL_WIDTH)):
        values, errors = differences[name][rows], differences[f"{name}_error"][rows]
        worst = np.abs(values - ideal).argmax()
        found |= {name: values[worst], f"{name}_error": errors[worst]}
        found[f"{name}_in"] = labels["quantity"][rows[worst]]
        within_noise = np.abs(values - ideal) <= _NOISE * errors + 1e-6
        is_noise &= bool(within_noise.all())
        is_small &= bool((within_noise | (np.abs(values - ideal) < small)).all())
    return found | {"verdict": "within noise" if is_noise else "slight" if is_small else "real"}
