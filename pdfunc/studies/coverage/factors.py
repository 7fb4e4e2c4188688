"""Calibration across truths: a smooth factor for each PDF along x, verified on truths left out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.ensemble import ONE_SIGMA
from pdfunc.methods.base import Method
from pdfunc.model.forms.scaled import Factors
from pdfunc.model.problem import Problem
from pdfunc.studies.coverage.calibration import pdfs_along_x
from pdfunc.studies.coverage.estimators import Outcomes
from pdfunc.studies.coverage.scorecard import Scorecard

_KNOTS = 5
_POOLED = 0.25  # the weight of all PDFs and all x, in the quantile at one knot
_MOST_TRIALS = 200  # of each truth, for finding factors
_MOST_FOLDS = 8
_LARGEST = 1e50  # stands for the factor that an empty band would need


class Calibration(NamedTuple):
    summary: dict[str, Any]
    table: Table
    verdict: str
    """On the PDFs at the starting scale, each truth under the factors from the others."""
    coverages: dict[str, tuple[float, float]]
    """Likewise, of each PDF, with its error."""

    def entered_in(self, verdicts: Table) -> Table:
        """tables/verdicts.csv, with these coverages in place of those under a single factor."""
        rows = zip(verdicts["quantity"], verdicts["role"], strict=True)
        found = [self.coverages.get(name) if role == "pdf" else None for name, role in rows]
        coverage, error = zip(*(each or (None, None) for each in found), strict=True)
        return verdicts | {"calibrated_coverage": coverage, "calibrated_error": error}


@dataclass(frozen=True)
class Pulls:
    """|mean - truth| / std of the PDFs at the starting scale."""

    sizes: Array
    """[trial, row]"""
    truths: Array
    """For each trial, the name of its truth."""
    pdfs: Array
    x: Array

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.truths.tolist()))

    def of(self, trials: Array) -> "Pulls":
        return replace(self, sizes=self.sizes[trials], truths=self.truths[trials])

    def factors(self) -> Factors:
        """Widened until truths that did not shape them are covered, too."""
        factors = self._local_quantiles()
        if len(self.names) < 2:
            return factors
        left_out = replace(self, sizes=self.sizes / self.left_out_factors(Pulls._local_quantiles))
        extra = np.clip(left_out.quantile(np.ones(len(self.x))), 1, _LARGEST).item()
        return replace(factors, pdfs={n: [extra * k for k in v] for n, v in factors.pdfs.items()})

    def left_out_factors(self, find: Callable[["Pulls"], Factors]) -> Array:
        """[trial, row]: those that `find` takes from truths other than the trial's."""
        found = np.ones(self.sizes.shape)
        for fold in range(min(len(self.names), _MOST_FOLDS)):
            is_out = np.isin(self.truths, self.names[fold::_MOST_FOLDS])
            factors = find(self.of(~is_out))
            for name in factors.pdfs:
                rows = self.pdfs == name
                found[np.ix_(is_out, rows)] = factors.at(name, self.x[rows])
        return found

    def quantile(self, weights: Array) -> float:
        """The 68.27% quantile, with these weights for the rows. Each truth counts the same."""
        sizes, rows, shares = self._sorted
        total = np.cumsum(shares * weights[rows])
        return float(sizes[np.searchsorted(total, ONE_SIGMA * total[-1])])

    @cached_property
    def _sorted(self) -> tuple[Array, Array, Array]:
        trials = [np.flatnonzero(self.truths == name)[:_MOST_TRIALS] for name in self.names]
        shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in trials])
        sizes = self.sizes[np.concatenate(trials)].ravel()
        trial, row = np.divmod(order := sizes.argsort(), len(self.x))
        return sizes[order], row, shares[trial]

    def _local_quantiles(self) -> Factors:
        grid, places = np.unique(self.x, return_inverse=True)
        knots = np.unique(np.linspace(0, len(grid) - 1, _KNOTS).round().astype(int))
        nearness = [np.interp(places, knots, each) for each in np.eye(len(knots))]
        pdfs = {}
        for name in dict.fromkeys(self.pdfs.tolist()):
            weights = (each * (self.pdfs == name) for each in nearness)
            found = [self.quantile(_pooled(each)) for each in weights]
            pdfs[name] = np.clip(found, 1 / _LARGEST, _LARGEST).tolist()
        return Factors(grid[knots].tolist(), pdfs)


def _pooled(weights: Array) -> Array:
    return (1 - _POOLED) * weights / (weights.sum() or 1) + _POOLED / len(weights)


def across_truths(
    problem: Problem, method: Method, scorecard: Scorecard, truths: Array
) -> Calibration | None:
    """None unless two truths or more test some PDF. `truths` names each trial's."""
    labels, outcomes = scorecard.labels, scorecard.outcomes
    names, first_scale = np.array(labels["quantity"]), problem.model.quantities.scales[0]
    rows = scorecard.can_be_judged & (scorecard.roles == "pdf")
    rows &= np.isin(names, pdfs_along_x(problem)) & (np.array(labels["Q2"], object) == first_scale)
    if not (method.gives_pdfs and rows.any() and len(set(truths.tolist())) > 1):
        return None
    pulls = Pulls(np.abs(outcomes.pulls[:, rows]), truths, names[rows], scorecard.x[rows])
    factors, verifying = pulls.factors(), pulls.left_out_factors(Pulls.factors)
    is_needed = scorecard.summary()["pdf_verdict"] != "consistent"
    own = outcomes[rows]
    with np.errstate(invalid="ignore"):
        scaled = Outcomes(own.mean, own.std * verifying ** int(is_needed), own.truth)
    verified = Scorecard(scaled, {key: list(compress(each, rows)) for key, each in labels.items()})
    left_out = {name: scaled.coverage(trials=truths == name) for name in pulls.names}
    coverages, errors = np.array([*left_out.values()]).T
    claim = method.claim(problem)
    own_tolerance = (claim and claim.inflation) or np.nan
    summary = {
        "is_needed": is_needed,
        "x": factors.x,
        "pdfs": factors.pdfs,
        "tolerance": own_tolerance * pulls.quantile(np.ones(len(pulls.x))),
        "left_out": {name: {"coverage": c, "error": e} for name, (c, e) in left_out.items()},
        "left_out_coverage": coverages.mean(),
        "left_out_error": np.linalg.norm(errors) / len(errors),
    }
    table = [
        {"quantity": name, "role": "pdf", "x": factors.x, "Q2": first_scale, "factor": each}
        | {"tolerance": own_tolerance * np.array(each)}
        for name, each in factors.pdfs.items()
    ]
    by_pdf = {name: scaled[pulls.pdfs == name].coverage() for name in factors.pdfs}
    return Calibration(summary, stack_tables(table), verified.summary()["verdict"], by_pdf)
