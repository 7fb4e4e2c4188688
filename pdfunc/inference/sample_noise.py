"""Widen errors that come from few samples by as much as their noise costs this fit."""

from dataclasses import replace

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.objective import Objective
from pdfunc.model.data.sampled import inflation
from pdfunc.model.problem import Problem

_PROBES = 8


def allowing_for_sample_noise(problem: Problem) -> Problem:
    if (sampled := problem.data.sampled) is None:
        return problem
    estimates, notes = [], list(problem.data.notes)
    for each, fitted in zip(sampled.estimates, _parameters_fixed(problem), strict=True):
        points = len(each.rows)
        estimates.append(replace(each, factor=(factor := inflation(each.freedom, points, fitted))))
        expected = each.freedom / (each.freedom - points + fitted - 1) / factor**2
        notes.append(
            f"The covariance of {', '.join(problem.data.select(each.rows).dataset_names)} rests on "
            f"{each.freedom + 1:.0f} independent samples for {points} points, so its errors are "
            f"multiplied by {factor:.3f}. A good fit has a chi2 of {expected:.2f} for each degree "
            "of freedom there."
        )
    data = replace(sampled, estimates=tuple(estimates)).applied(problem.data)
    return replace(problem, data=replace(data.widened(problem.tolerance), notes=tuple(notes)))


def _parameters_fixed(problem: Problem) -> Array:
    """By each estimate's points: their leverage. It varies little, so no fit is needed."""
    data, parameters = problem.data, problem.parameters
    assert data.sampled is not None
    objective = Objective.gaussian(problem, data.covariance(data.values))
    starts = parameters.random_starts(np.random.default_rng(0), _PROBES)
    found = []
    for point in (parameters.first_guess(), *starts):
        slopes = objective.program.with_derivatives(point[None])[0, 1:]
        if not np.isfinite(slopes).all():
            continue
        whitened = objective.whitener.whiten(slopes)
        units = np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-300
        inverse = np.linalg.pinv((whitened / units).T, rtol=1e-9)
        shares = []
        for each in data.sampled.estimates:
            own = np.zeros_like(slopes)
            own[:, each.rows] = slopes[:, each.rows]
            shares.append(np.sum(inverse * objective.whitener.whiten(own / units)))
        found.append(shares)
    sizes = [len(each.rows) for each in data.sampled.estimates]
    return np.clip(np.median(found, axis=0) if found else np.zeros(len(sizes)), 0, sizes)
