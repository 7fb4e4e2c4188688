"""How often `coverage` blames a method that is exact: python -m benchmarks.false_alarms

The model is linear with Gaussian errors, so each trial's best fit and replicas are drawn directly
from the covariance of one fit. Studies of such trials are judged as `coverage` judges them.
"""

import tempfile
from collections import Counter

import numpy as np

import pdfunc
from pdfunc.ensemble import Ensemble
from pdfunc.studies.coverage.estimators import Outcomes
from pdfunc.studies.coverage.scorecard import Scorecard

CONFIG = {
    "model": {
        "pdfs": {"u": "x * (1 - x) * (a + b*x + c*x^2)", "d": "x * (1 - x) * (e + f*x + g*x^2)"},
        "observables": {"p": "4*u + d", "n": "u + 4*d"},
        "parameters": {name: {"range": [-100, 100], "truth": 1} for name in "abcefg"},
    },
    "data": {"toy": {"points": 20}},
    "derived": {"difference": "u - d", "momentum": {"integral": "u + d"}},
    "methods": {"hessian": {}},
}
STUDIES = {20: 1000, 50: 300, 100: 300, 500: 60}  # by their trials
BANDS = {"Hessian": (None, 1), "30 replicas": (30, 1), "Hessian, a third too narrow": (None, 2 / 3)}


def study(deviations, trials, members, width, random):
    """The truth is 0. Each row of `deviations` is one independent direction of the fit."""
    best = random.normal(size=(trials, len(deviations))) @ deviations
    truth = np.zeros(deviations.shape[1])
    if members is None:
        return Outcomes(best, width * np.linalg.norm(deviations, axis=0) + 0 * best, truth)
    values = best + random.normal(size=(members, trials, len(deviations))) @ (width * deviations)
    replicas = Ensemble.of_samples(values.reshape(members, -1), ())
    lower, _, upper = np.reshape(replicas.parameter_interval(), (3, trials, -1))
    inside = (lower <= truth) & (truth <= upper)
    return Outcomes(values.mean(axis=0), values.std(axis=0, ddof=1), truth, members, inside)


def main():
    with tempfile.TemporaryDirectory() as folder:
        run = pdfunc.fit(CONFIG, out=folder, workers=1)
        problem, hessian = run.problem, run.ensemble("hessian")
    deviations = hessian.deviations(problem.model.evaluate(hessian.parameters))
    labels, random = problem.labels(), np.random.default_rng(1)
    print("| Band | Trials | Studies | Too narrow or wide | Inconclusive | Consistent |")
    for name, (members, width) in BANDS.items():
        for trials, count in STUDIES.items():
            studies = count if width == 1 else min(count, 100)
            drawn = (study(deviations, trials, members, width, random) for _ in range(studies))
            found = Counter(Scorecard(each, labels).summary()["verdict"] for each in drawn)
            blamed = found["too narrow"] + found["too wide"]
            counts = (blamed, found["inconclusive"], found["consistent"])
            shares = " | ".join(f"{each / studies:.1%}" for each in counts)
            print(f"| {name} | {trials} | {studies} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
