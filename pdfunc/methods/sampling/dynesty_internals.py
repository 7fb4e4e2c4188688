"""All that pdfunc takes from dynesty beyond its documented interface.

That is the sampler's arrays of live points, and the keys that make up a `Results`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from dynesty.utils import Results

from pdfunc.arrays import Array

_RECORD = ("samples_id", "samples_it", "logl", "logvol", "logwt", "logz", "logzerr", "ncall")


def proposing_with(walk: Callable[[Array, Array, float], tuple[Array, float, int]]) -> Any:
    """dynesty's `sample` argument. dynesty copies it, so the walk is kept outside the instance."""

    class Proposer(InternalSampler):
        def prepare_sampler(self, *, nested_sampler: Any, **given: Any) -> list[Any]:
            return [(nested_sampler, given["loglstar"], given["points"][0])]

        @staticmethod
        def sample(arguments: Any) -> Any:
            sampler, floor, cube = arguments
            found = walk(sampler.live_v, sampler.live_logl, floor)
            return SamplerReturn(cube, *found, [], None, None)

    return Proposer()


def record_of(results: Any) -> dict[str, Array]:
    """What `results_of` needs besides the samples, as arrays that can be saved."""
    return {key: results[key] for key in (*_RECORD, "logvol_init")}


def results_of(samples: Array, record: dict[str, Array], live: int) -> Any:
    count = len(samples)
    return Results(
        {key: record[key] for key in _RECORD}
        | {
            "logvol_init": float(record["logvol_init"]),
            "nlive": live,
            "niter": count - live,
            "samples": samples,
            "samples_u": samples,
            "blob": np.zeros(count),
            "proposal_stats": np.zeros(count),
        }
    )
