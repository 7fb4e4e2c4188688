"""Each method against a reference, with Monte Carlo errors that tell noise from disagreement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.problem import Problem
from pdfunc.studies.results.outputs import Outcome, statuses

_MEMBERS_FOR_KURTOSIS = 2000
_NOISE = 4  # standard errors, for the largest of many differences
_CLEARLY = 2  # standard errors above a small difference, since noise inflates the largest
_ROUNDING = 1e-10  # a relative width below this is that of a quantity that the form fixes
_SMALL_SHIFT, _SMALL_WIDTH = 0.2, 0.1


@dataclass(frozen=True)
class _Estimate:
    """Over the rows of a band, then the parameters."""

    mean: Array
    std: Array
    mean_error: Array
    relative_std_error: Array

    @property
    def is_fixed(self) -> Array:
        return np.asarray(self.std <= _ROUNDING * np.abs(self.mean))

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
            unreliable = {
                p for k in (label, reference) for p in outcomes[k][0].unreliable_parameters
            }
            is_unreliable = np.array([name in unreliable for name in labels["quantity"]])
            is_unreliable &= np.array(labels["role"]) == "parameter"
            tables[-1]["status"] = statuses(is_unreliable)
            counts = ~is_unreliable & ~(other.is_fixed & base.is_fixed)
            largest[label] = {"reference": reference} | _largest(labels, differences, counts)
    return stack_tables(tables), largest


def _largest(labels: Table, differences: dict[str, Array], counts: Array) -> dict[str, Any]:
    """Among observables, PDFs, derived quantities and parameters."""
    rows = np.flatnonzero(counts & np.isfinite(sum(differences.values())))
    if not len(rows):
        return {"verdict": "no band"}
    found: dict[str, Any] = {}
    is_noise = is_small = True
    for name, small in (("shift", _SMALL_SHIFT), ("width_ratio", _SMALL_WIDTH)):
        values, errors = differences[name][rows], differences[f"{name}_error"][rows]
        sizes, noise = np.abs(values), errors
        if name == "width_ratio":  # half as wide is as far off as twice as wide
            sizes, noise = np.abs(np.log(values)), np.nan_to_num(errors / values)
        within_noise = sizes <= _NOISE * noise + 1e-6
        worst = sizes.argmax()
        found |= {name: values[worst], f"{name}_error": errors[worst]}
        for key, column in (("in", "quantity"), ("x", "x"), ("Q2", "Q2")):
            found[f"{name}_{key}"] = labels[column][rows[worst]]
        is_noise &= bool(within_noise.all())
        is_small &= bool((within_noise | (sizes < small + _CLEARLY * noise)).all())
    return found | {"verdict": "within noise" if is_noise else "slight" if is_small else "real"}
