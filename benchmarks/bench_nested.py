"""Nested sampling against dynesty's defaults, at equal live points and the same stopping rule."""

import dynesty
import numpy as np

from benchmarks.harness import Ratio
from benchmarks.models import BCDMS, toy
from benchmarks.posteriors import ours, timed


def against_dynesty(case):
    config, experiment = case.prepared(
        nested={}, warm={"method": "nested", "live_points": 30, "dlogz": 10}
    )
    method, data = config.methods["nested"], experiment.problem.data
    lower, upper = experiment.problem.parameters.lower, experiment.problem.parameters.upper
    whitener = experiment.covariance.whiten(np.eye(len(data)))

    def log_likelihood(point):
        residuals = (case.predict(np, point, data) - data.values) @ whitener
        return experiment.covariance.log_normalisation - residuals @ residuals / 2

    def plain():
        sampler = dynesty.NestedSampler(
            log_likelihood,
            lambda cube: lower + (upper - lower) * cube,
            len(lower),
            nlive=method.live_count(len(lower)),
            rstate=np.random.default_rng(1),
        )
        sampler.run_nested(dlogz=method.dlogz, print_progress=False)
        return sampler.results

    ours(config.methods["warm"], experiment)
    (ensemble, seconds), (results, theirs) = ours(method, experiment), timed(plain)
    yield Ratio(f"nested, {case.name}", "dynesty's defaults", seconds, theirs, 2)
    summary = ensemble.summary
    yield (
        f"{case.name}: ln Z = {summary['log_evidence']:.3f} ± {summary['log_evidence_error']:.3f}; "
        f"dynesty's defaults give {results.logz[-1]:.2f} ± {results.logzerr[-1]:.2f}."
    )


def measure():
    for case in (toy(10), BCDMS):
        yield from against_dynesty(case)
