"""How often `coverage` blames a method that is exact: python -m benchmarks.false_alarms [TRIALS].

The model is linear with Gaussian errors, so the Hessian and replicas are both exact. One long run
is cut into independent studies, and each is judged as `coverage` judges it. Hessian bands are also
judged a third too narrow, which shows what a study of that size can find.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np

import pdfunc
from pdfunc.studies.estimators import Outcomes
from pdfunc.studies.scorecard import Scorecard

CONFIG = {
    "model": {
        "pdfs": {"u": "x * (1 - x) * (a + b*x + c*x^2)", "d": "x * (1 - x) * (e + f*x + g*x^2)"},
        "observables": {"p": "4*u + d", "n": "u + 4*d"},
        "parameters": {name: {"range": [-100, 100], "truth": 1} for name in "abcefg"},
    },
    "data": {"toy": {"points": 20}},
    "derived": {"difference": "u - d", "momentum": {"integral": "u + d"}},
    "search": {"starts": 1},
    "methods": {"hessian": {}, "replicas": {"replicas": 30}},
}
SIZES = (20, 100, 500)
VERDICTS = ("false alarm", "inconclusive", "consistent")


def verdicts(run, label, size, width=1.0):
    labels = run.problem.labels()
    rows = len(labels["quantity"])
    stored = {key: each[..., :rows] for key, each in run.arrays(f"trials/{label}").items()}
    truth, members = stored["truth"], run.config.methods[label].members_counted()
    inside = (stored["lower"] <= truth) & (truth <= stored["upper"])
    for start in range(0, len(inside) - size + 1, size):
        own = slice(start, start + size)
        outcomes = Outcomes(stored["mean"][own], width * stored["std"][own], truth, members)
        if members:
            outcomes = replace(outcomes, in_interval=inside[own])
        verdict = Scorecard(outcomes, labels).summary()["verdict"]
        yield VERDICTS[0] if verdict.startswith("too") else verdict


def report(run):
    print("| Bands | Trials | Studies | Too narrow or wide | Inconclusive | Consistent |")
    for label, width in (("hessian", 1), ("replicas", 1), ("hessian", 2 / 3)):
        for size in SIZES:
            counts = Counter(verdicts(run, label, size, width))
            shares = np.array([counts[each] for each in VERDICTS]) / counts.total()
            cells = [f"{label} x {width:.2g}", size, counts.total(), *map("{:.1%}".format, shares)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        report(pdfunc.coverage(CONFIG, int(*sys.argv[1:] or [20_000]), out=folder, workers=1))
