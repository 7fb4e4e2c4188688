"""Simulation-based calibration: with truths from the priors, their ranks are uniform.

See Talts et al., arXiv:1804.06788. The rank of chi2 is tested too, since a sampler that ignores
the data passes for every parameter (Modrak et al., arXiv:2211.02383).
"""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy.special import ndtr

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.ensemble import Band, Ensemble
from pdfunc.inference.experiment import Experiment

_MEMBERS = 99  # few enough that those of a converged chain are nearly independent
_BINS = 10
_FALSE_ALARMS = 0.01
_FEWEST_TRIALS = 50
_SHAPES = (
    ("too high", "too low"),
    ("too wide", "too narrow"),
    ("skewed", "skewed"),
    ("wrong in its tails", "wrong in its tails"),
)
"""What a negative and a positive mean of each Legendre polynomial say of the posterior."""


def ranks_of(experiment: Experiment, ensemble: Ensemble, band: Band, truth: Array) -> Array:
    """The share of the posterior below the truth, for each entry of `band` and then for chi2.

    `band` and `truth` hold the rows of a band, then the ensemble's parameters. A rank among
    members is spread evenly over its step, so that it is uniform for any number of them.
    """
    if ensemble.weights is None or not len(ensemble.weights):
        with np.errstate(all="ignore"):
            return np.r_[ndtr((truth - band.mean) / band.std), np.nan]
    few = ensemble.thinned(_MEMBERS)
    values = experiment.problem.model.evaluate(few.parameters) if few.values is None else few.values
    values = np.vstack([truth, np.hstack([values, few.parameters])])
    values = np.column_stack([values, [experiment.data_chi2(row) for row in values]])
    step = experiment.streams.generator("ranks").random()
    ranks = ((values[1:] < values[0]).sum(axis=0) + step) / len(values)
    return np.where(np.isnan(values).any(axis=0), np.nan, ranks)


def rank_histograms(ranks: Array, labels: Table, judged: Array) -> tuple[Table, dict[str, Any]]:
    """The rows of tables/ranks.csv, and their summary, from ranks[trial, quantity].

    A curve's points share one histogram. Flatness is Neyman's smooth test, of the first four
    Legendre moments, with Bonferroni's allowance for their number.
    """
    names = [*zip(labels["quantity"], labels["role"], strict=True), ("chi2", "fit")]
    groups = defaultdict(list)
    for column in np.flatnonzero(np.r_[judged, True] & np.isfinite(ranks).any(axis=0)):
        groups[names[column]].append(column)
    edges, parts, faults = np.linspace(0, 1, _BINS + 1), [], []
    for (quantity, role), columns in groups.items():
        moments = _moments(ranks[:, columns])
        order = int(np.abs(moments).argmax())
        p_value = min(2 * ndtr(-abs(moments[order])) * len(_SHAPES), 1)
        counts = np.histogram(ranks[:, columns], edges)[0] / len(columns)
        is_flat = p_value * len(groups) > _FALSE_ALARMS
        parts.append(
            {"quantity": quantity, "role": role, "lower": edges[:-1], "upper": edges[1:]}
            | {"count": counts, "expected": counts.mean(), "p_value": p_value}
            | {"verdict": "flat" if is_flat else "not flat"}
        )
        if not is_flat:
            shape = _SHAPES[order][int(moments[order] > 0)]
            faults.append((-abs(moments[order]), f"the posterior of {quantity} is {shape}"))
    verdict = "flat" if parts and len(ranks) >= _FEWEST_TRIALS else "inconclusive"
    summary = {
        "verdict": "not flat" if faults else verdict,
        "p_value": min([1.0, *(part["p_value"] * len(parts) for part in parts)]),
        "findings": [text for _, text in sorted(faults)],
    }
    return stack_tables(parts), summary


def _moments(ranks: Array) -> Array:
    """In standard errors. A curve's points are correlated, so its trials tell their own spread."""
    orders = np.arange(1, len(_SHAPES) + 1)
    terms = np.polynomial.legendre.legvander(2 * ranks - 1, len(orders))[..., 1:]
    terms = np.nan_to_num(terms * np.sqrt(2 * orders + 1)).mean(axis=1)
    variances = np.square(terms).mean(axis=0) if ranks.shape[1] > 1 else 1.0
    return np.asarray(terms.sum(axis=0) / np.sqrt(len(terms) * variances))
