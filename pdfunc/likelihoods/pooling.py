"""The mixture, with equal mass, of several results of one method."""

from itertools import combinations

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble


def pool(results: list[Ensemble]) -> Ensemble:
    """Members only: the caller adds problems, summary and tables."""
    return _pool_samples(results) if results[0].kind == "samples" else _pool_eigenvectors(results)


def _pool_samples(results: list[Ensemble]) -> Ensemble:
    def joined(field: str) -> Array:
        return np.concatenate([getattr(result, field) for result in results])

    first = results[0]
    by_member = [
        name
        for name in first.arrays
        if all(each.arrays[name].shape[:1] == each.parameters.shape[:1] for each in results)
    ]
    arrays = {
        name: array
        for name, array in first.arrays.items()
        if all(np.array_equal(array, each.arrays[name]) for each in results)
    }
    arrays |= {name: np.concatenate([each.arrays[name] for each in results]) for name in by_member}
    rival = np.arange(len(results)).repeat([len(result.parameters) for result in results])
    return Ensemble.of_samples(
        joined("parameters"),
        first.parameter_names,
        joined("weights"),
        values=None if first.values is None else joined("values"),
        arrays=arrays | {"rival": rival},
    )


def _pool_eigenvectors(results: list[Ensemble]) -> Ensemble:
    """Every result's own pairs, then a pair made of each two centres.

    The variance of R results is the mean of theirs plus sum((v_i - v_j)^2) / R^2 over i < j, so
    Eq. 23 gives it exactly for any quantity. The centre is the mean of the parameters.
    """
    count = len(results)
    centres = np.array([result.parameters[0] for result in results])
    between = np.array([*combinations(range(count), 2)])
    own_pairs = [result.parameters[1:] for result in results]
    own_scales = [np.asarray(result.scale) / np.sqrt(count) for result in results]
    return Ensemble(
        "eigenvectors",
        np.vstack([centres.mean(axis=0), *own_pairs, centres[between.ravel()]]),
        results[0].parameter_names,
        scale=np.concatenate([*own_scales, np.full(len(between), 2 / count)]),
    )
