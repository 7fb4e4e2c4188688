"""Do the data sets agree? Their chi2 and pulls in every fit, and scans on request.

All of it is in terms of the joint Gaussian chi2, whatever likelihood the methods use.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.config.scans import ScansConfig
from pdfunc.inference.breakdown import CONSTRAINTS, Breakdown
from pdfunc.inference.curvature import curvature
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.profiles import Profile, profiles
from pdfunc.studies.results.outputs import Outcome

TOTAL = "(total)"
_DERIVATIVE_STEP = 1e-3  # in standard deviations
_NO_FREEDOM = 1e-6


def goodness_tables(experiment: Experiment, outcomes: Mapping[str, Outcome]) -> dict[str, Table]:
    """Name -> the content of tables/<name>.csv."""
    return _stacked(_goodness(Breakdown(experiment), outcomes))


def scan_tables(
    scans: ScansConfig | None, experiment: Experiment
) -> tuple[dict[str, Table], list[Array]]:
    """The tables, and any points at which a scan got below the best fit."""
    if scans is None:
        return {}, []
    breakdown, quantities = Breakdown(experiment), scans.quantities(experiment.problem)
    settings = scans.delta_chi2, scans.points, scans.reach
    found = [*profiles(experiment, [*quantities.values()], *settings)]
    tables = _profiles(dict(zip(quantities, found, strict=True)), breakdown)
    shape = curvature(experiment.objective, experiment.minima.best, exact=True)
    if shape.flags:  # on a bound, the exact curvature need not be positive
        shape = experiment.survey.shape
    if scans.eigendirections:
        tables["eigenscans"] = [_eigenscans(scans, breakdown, shape.steps)]
    if scans.sensitivities:
        tables["sensitivities"] = _sensitivities(breakdown, shape.steps)
    return _stacked(tables), [each.lower for each in found if each.lower is not None]


def _stacked(tables: dict[str, list[Table]]) -> dict[str, Table]:
    return {name: stack_tables(parts) for name, parts in tables.items() if parts}


def _goodness(breakdown: Breakdown, outcomes: Mapping[str, Outcome]) -> dict[str, list[Table]]:
    """At each method's central prediction. A term's degrees of freedom are 1 less its leverage."""
    experiment, data = breakdown.experiment, breakdown.experiment.problem.data
    leverages = breakdown.leverages(experiment.minima.best)
    # A matrix does not say which of its errors are uncorrelated, so there a pull gets its own unit.
    of_matrix = np.array([name.startswith("covariance (") for name in data.sources], bool)
    under_matrix = data.additive[:, of_matrix].any(axis=1)
    pull_units = np.where(under_matrix, np.sqrt(breakdown.variances[: len(data)]), 1)
    names = [name for name in breakdown.parts if name != CONSTRAINTS]

    def by_part(terms: Array) -> Array:
        totals = breakdown.totals(terms)[: len(names)]
        return np.r_[totals, totals.sum()]

    points = by_part(np.ones(len(data)))
    form_freedom = np.maximum(by_part(1 - leverages), 0)
    labels = experiment.problem.labels()
    place = {name: column[: len(data)] for name, column in labels.items() if name != "role"}
    tables: dict[str, list[Table]] = {"datasets": [], "pulls": [], "shifts": []}
    for label, (ensemble, band) in outcomes.items():
        # Nobody knows how many degrees of freedom a network takes.
        freedom = form_freedom if ensemble.values is None else form_freedom * np.nan
        own = (
            Breakdown(experiment.at(ensemble.arrays["t0"]))
            if "t0" in ensemble.arrays
            else breakdown
        )
        pulls, shifts = own.pulls_and_shifts(band.mean[: len(data)])
        with np.errstate(all="ignore"):
            moves = own.sources @ shifts * own.experiment.covariance.errors
            pulls, shifts = (experiment.problem.tolerance * each for each in (pulls, shifts))
            chi2 = by_part(np.square(np.r_[pulls, shifts]))
            pulls = pulls / pull_units
            tables["datasets"].append(
                {
                    "method": label,
                    "dataset": [*names, TOTAL],
                    "points": points.astype(int),
                    "chi2": chi2,
                    "degrees_of_freedom": freedom,
                    "p_value": [
                        chdtrc(count, value) if count > _NO_FREEDOM else np.nan
                        for value, count in zip(chi2.tolist(), freedom.tolist(), strict=True)
                    ],
                    "mean_pull": by_part(pulls) / points,
                    "rms_pull": np.sqrt(by_part(np.square(pulls)) / points),
                }
            )
        moves[under_matrix] = np.nan
        tables["pulls"].append({"method": label} | place | {"pull": pulls, "shift": moves})
        if data.sources:
            errors = np.sqrt(leverages[len(data) :])
            tables["shifts"].append(
                {"method": label, "source": data.sources, "shift": shifts, "error": errors}
            )
    return tables


def _rises(breakdown: Breakdown, members: Array, **columns: Array) -> Table:
    """A row for each member and each part of chi2, the total first."""
    rises = breakdown.chi2(members) - breakdown.chi2(breakdown.experiment.minima.best)
    names = [TOTAL, *breakdown.parts]
    return {name: column.repeat(len(names)) for name, column in columns.items()} | {
        "dataset": names * len(members),
        "delta_chi2": np.column_stack([rises.sum(axis=1), rises]).ravel(),
    }


def _profiles(found: Mapping[str, Profile], breakdown: Breakdown) -> dict[str, list[Table]]:
    tables: dict[str, list[Table]] = {"profiles": [], "intervals": []}
    for label, profile in found.items():
        rows = _rises(breakdown, profile.parameters, value=profile.values)
        tables["profiles"].append({"quantity": label} | rows)
        for level, (lower, upper), is_open in profile.intervals:
            sides = [side for side, flag in zip(("lower", "upper"), is_open, strict=True) if flag]
            remarks = [f"chi2 stays below the level to the {side} end" for side in sides]
            tables["intervals"].append(
                {"quantity": label, "delta_chi2": level, "best": profile.best}
                | {
                    "lower": lower,
                    "upper": upper,
                    "problems": "; ".join([*remarks, *profile.flags]),
                }
            )
    return tables


def _eigenscans(scans: ScansConfig, breakdown: Breakdown, steps: Array) -> Table:
    """Along Eq. 18, in standard deviations, as far as the parameters' ranges allow."""
    best, parameters = breakdown.experiment.minima.best, breakdown.experiment.objective.parameters
    if np.isnan(steps).any():
        return {"direction": [], "step": [], "dataset": [], "delta_chi2": []}
    low, high = np.minimum(parameters.room(best, np.stack([-steps, steps])), np.sqrt(scans.reach))
    half = np.linspace(0, 1, scans.points // 2 + 1)
    lengths = np.hstack([-low[:, None] * half[:0:-1], high[:, None] * half])
    members = (best + lengths[..., None] * steps[:, None]).reshape(-1, len(best))
    direction = np.arange(1, len(steps) + 1).repeat(lengths.shape[1])
    return _rises(breakdown, members, direction=direction, step=lengths.ravel())


def _sensitivities(breakdown: Breakdown, steps: Array) -> list[Table]:
    """L2: the change in a set's chi2 when a quantity rises by one standard deviation."""
    problem, best = breakdown.experiment.problem, breakdown.experiment.minima.best
    above, below = best + _DERIVATIVE_STEP * steps, best - _DERIVATIVE_STEP * steps
    first = len(problem.data)
    with np.errstate(all="ignore"):
        slopes = (breakdown.chi2(above) - breakdown.chi2(below)) / (2 * _DERIVATIVE_STEP)
        changes = (problem.model.evaluate(above) - problem.model.evaluate(below))[:, first:]
        sensitivities = slopes.T @ (changes / np.linalg.norm(changes, axis=0))
    labels = problem.labels()
    place = {k: column[first:] for k, column in labels.items() if k not in ("dataset", "point")}
    return [
        place | {"dataset": name, "sensitivity": row}
        for name, row in zip(breakdown.parts, sensitivities, strict=True)
    ]
