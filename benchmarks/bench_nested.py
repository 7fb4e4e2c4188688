"""Nested sampling against dynesty's defaults, at equal live points and the same stopping rule.

Speed is worth nothing with a biased ln Z, so that is measured too, against quadrature.
"""

from dataclasses import replace

import dynesty
import numpy as np
from scipy.special import logsumexp

from benchmarks.harness import Ratio
from benchmarks.models import BCDMS, CONFIGS, Case, toy
from benchmarks.posteriors import ours, timed
from pdfunc.seeds import Streams

SEEDS = 20
TOY10 = Case("toy10.csv", {"data": {"sets": [str(CONFIGS / "toy10.csv")]}}, None, None)
TOY10_LOG_EVIDENCE = 20.55497
TWO_MODES = Case(
    "two modes",
    {
        "model": {
            "pdfs": {"f": "2 + a^2 * x + b * (1 - x) + 0.02 * a * b * x^2"},
            "parameters": {
                "a": {"range": [-3, 3], "truth": 2},
                "b": {"range": [-3, 3], "truth": 1},
            },
        },
        "data": {"toy": {"points": 20, "error": 0.02}},
    },
    None,
    None,
)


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
            nlive=method.live_points,
            rstate=np.random.default_rng(1),
        )
        sampler.run_nested(dlogz=method.dlogz, print_progress=False)
        return sampler.results

    ours(config.methods["warm"], experiment)
    (ensemble, seconds), (results, theirs) = ours(method, experiment), timed(plain)
    yield Ratio(f"nested, {case.name}", "dynesty's defaults", seconds, theirs, 2)
    summary = ensemble.summary
    yield (
        f"{case.name}: ln Z = {summary['log_evidence']:.2f} ± {summary['log_evidence_error']:.2f}; "
        f"dynesty's defaults give {results.logz[-1]:.2f} ± {results.logzerr[-1]:.2f}."
    )


def on_a_grid(objective):
    """ln Z of two parameters with flat priors, by the midpoint rule."""
    steps = (np.arange(1000) + 0.5) / 1000
    lower, upper = objective.parameters.lower, objective.parameters.upper
    chi2 = objective.chi2(lower + (upper - lower) * np.stack(np.meshgrid(steps, steps), axis=-1))
    return objective.log_normalisation + logsumexp(-chi2 / 2) - np.log(chi2.size)


def bias(case, exact=None):
    config, experiment = case.prepared(nested={"live_points": 250})
    exact = exact or on_a_grid(experiment.objective)
    runs = [
        ours(config.methods["nested"], replace(experiment, streams=Streams(seed)))[0].summary
        for seed in range(SEEDS)
    ]
    offsets = np.array([run["log_evidence"] for run in runs]) - exact
    scatter = offsets.std(ddof=1)
    return (
        f"{case.name}, {SEEDS} seeds at 250 live points: ln Z is off by {offsets.mean():+.3f} ± "
        f"{scatter / np.sqrt(SEEDS):.3f}; it scatters by {scatter:.3f}, and its stated error is "
        f"{np.mean([run['log_evidence_error'] for run in runs]):.3f}."
    )


def measure():
    for case in (toy(10), BCDMS):
        yield from against_dynesty(case)
    yield bias(TOY10, TOY10_LOG_EVIDENCE)
    yield bias(TWO_MODES)
