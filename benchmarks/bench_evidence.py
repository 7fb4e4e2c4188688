"""ln Z against nautilus and UltraNest, by cost x error^2: the time that a given error takes.

With one seed the errors are those that each program states. To measure them against the exact
values with ten seeds: python -m benchmarks.bench_evidence 10
"""

import logging
import sys
from dataclasses import replace

import nautilus
import numpy as np
import ultranest
from scipy.special import logsumexp
from ultranest.mlfriends import MLFriends, RobustEllipsoidRegion

from benchmarks.harness import Ratio
from benchmarks.models import CONFIGS, Case
from benchmarks.posteriors import ours, timed
from pdfunc.seeds import Streams

SIZE = 15
LIVE = 400  # for every program: UltraNest's default, which keeps the benchmark short


def toy_predict(_, p, data):
    x = data.kinematics["x"][: len(data) // 2]
    q1, q2 = x ** p[0] * (1 - x) ** p[1], x ** p[2] * (1 - x) ** p[3]
    return np.hstack([4 * q1 + q2, q1 + 4 * q2])


def two_modes_predict(_, p, data):
    x, (a, b) = data.kinematics["x"], p
    return 2 + a**2 * x + b * (1 - x) + 0.02 * a * b * x**2


def bumps(data):
    """[parameter, point]. Neighbours overlap, which correlates them by about -0.9."""
    return np.exp(-np.square(11 * (data.kinematics["x"] - np.linspace(0, 1, SIZE)[:, None])))


TOY10 = Case("toy10.csv", {"data": {"sets": [str(CONFIGS / "toy10.csv")]}}, None, toy_predict)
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
    two_modes_predict,
)
TERMS = [f"c{k} * exp(-(11 * (x - {k}/{SIZE - 1}))^2)" for k in range(SIZE)]
CORRELATED = Case(
    f"{SIZE} correlated parameters",
    {
        "model": {
            "pdfs": {"f": " + ".join(TERMS)},
            "parameters": {f"c{k}": {"range": [0.3, 1.7], "truth": 1} for k in range(SIZE)},
        },
        "data": {"toy": {"points": 60, "x": [0, 1], "error": 0.03}},
    },
    None,
    lambda _, p, data: p[..., 0].T @ bumps(data),
)


def on_a_grid(experiment):
    """Two parameters with flat priors, by the midpoint rule."""
    objective, steps = experiment.objective, (np.arange(1000) + 0.5) / 1000
    lower, upper = objective.parameters.lower, objective.parameters.upper
    chi2 = objective.chi2(lower + (upper - lower) * np.stack(np.meshgrid(steps, steps), axis=-1))
    return objective.log_normalisation + logsumexp(-chi2 / 2) - np.log(chi2.size)


def of_linear_model(experiment):
    """In closed form, since the ranges cut off nothing."""
    data, parameters = experiment.problem.data, experiment.problem.parameters
    design = (bumps(data) / data.errors).T
    chi2 = np.linalg.lstsq(design, data.values / data.errors)[1][0]
    volume = -np.linalg.slogdet(design.T @ design / (2 * np.pi))[1] / 2
    prior = np.log(parameters.upper - parameters.lower).sum()
    return experiment.covariance.log_normalisation - chi2 / 2 + volume - prior


def peers(case, experiment):
    """Name -> function of a seed, which gives ln Z and its error. Both get whole arrays."""
    data, parameters = experiment.problem.data, experiment.problem.parameters

    def prior(cube):
        return parameters.lower + (parameters.upper - parameters.lower) * cube

    def likelihood(points):
        pulls = (case.predict(np, points.T[..., None], data) - data.values) / data.errors
        return experiment.covariance.log_normalisation - np.square(pulls).sum(axis=1) / 2

    def with_nautilus(seed):
        options = {"n_live": LIVE, "n_networks": 0, "vectorized": True, "seed": seed}
        sampler = nautilus.Sampler(prior, likelihood, len(parameters), **options)
        sampler.run()
        return sampler.log_z, sampler.n_eff**-0.5

    def with_ultranest(seed):
        np.random.seed(seed)  # noqa: NPY002 (it has no generator of its own)
        names = list(parameters.names)
        sampler = ultranest.ReactiveNestedSampler(names, likelihood, prior, vectorized=True)
        logging.getLogger("ultranest").setLevel(logging.CRITICAL)
        region = RobustEllipsoidRegion if len(names) > 10 else MLFriends
        found = sampler.run(show_status=False, viz_callback=False, region_class=region)
        return found["logz"], found["logzerr_bs"]

    return {"nautilus": with_nautilus, "UltraNest": with_ultranest}


def compare(case, exact, seeds):
    config, experiment = case.prepared(
        nested={"live_points": LIVE}, hmc={}, warm={"method": "nested", "live_points": 64}
    )
    exact = exact(experiment)

    def own(label):
        def run(seed):
            result = ours(config.methods[label], replace(experiment, streams=Streams(seed)))[0]
            return result.summary["log_evidence"], result.summary["log_evidence_error"]

        return run

    ours(config.methods["warm"], experiment), ours(config.methods["hmc"], experiment)
    programs = {label: own(label) for label in ("nested", "hmc")}
    costs = {}
    for name, program in (programs | peers(case, experiment)).items():
        found, seconds = timed(lambda program=program: [*map(program, range(seeds))])
        (offsets, stated), seconds = np.transpose(found) - [[exact], [0]], seconds / seeds
        measured, stated = (np.sqrt(np.square(each).mean()) for each in (offsets, stated))
        costs[name] = seconds * (measured if seeds > 1 else stated) ** 2
        yield (
            f"{case.name}, {name}: {seconds:.2g} s; ln Z is off by {measured:.2g} "
            f"(rms of {seeds}), and its stated error is {stated:.2g}."
        )
    for label in programs:
        for peer in sorted(costs.keys() - programs.keys()):
            yield Ratio(f"ln Z of {label}, {case.name}", peer, costs[label], costs[peer], 2, "s")


CASES = (TOY10, lambda _: 20.55497), (TWO_MODES, on_a_grid), (CORRELATED, of_linear_model)


def measure(seeds=1):
    for case, exact in CASES:
        yield from compare(case, exact, seeds)


if __name__ == "__main__":
    for line in measure(int(sys.argv[1])):
        print(line if isinstance(line, str) else line.row(), flush=True)
