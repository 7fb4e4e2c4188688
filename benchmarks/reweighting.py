"""The coverage table of docs/published.md: python -m benchmarks.reweighting SET [TRIALS]."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import pdfunc

METHODS = {
    "published": {},
    "hessian": {},
    "likelihood": {"method": "reweighting", "replicas": 4000},
    "nnpdf": {"method": "reweighting", "replicas": 4000, "weights": "nnpdf"},
}
EXPERIMENTS = {"2 points at 0.15%": (2, "0.15%"), "20 points at 0.5%": (20, "0.5%")}


def study(folder, path, points, error, trials):
    rows = [f"F2p,{x},20,{error}" for x in np.geomspace(1e-3, 0.3, points)]
    (folder / "planned.csv").write_text("\n".join(["observable,x,Q2,error", *rows]))
    config = {
        "model": {"lhapdf": path},
        "data": {"sets": [str(folder / "planned.csv")]},
        "closure": {"truths": "prior"},
        "bands": {"points": 8},
        "methods": METHODS,
    }
    return pdfunc.coverage(config, trials, out=folder, workers=1).summary["methods"]


def main(path, trials="300"):
    print("| Data | Method | Data points, % | PDFs, % | Width | Flagged, % |\n" + "|---" * 6 + "|")
    for name, experiment in EXPERIMENTS.items():
        with tempfile.TemporaryDirectory() as folder:
            results = study(Path(folder), path, *experiment, int(trials))
        for label, each in results.items():
            shares = [
                f"{100 * each[key]:.0f} ± {100 * each[f'{key}_error']:.0f}"
                for key in ("coverage", "pdf_coverage")
            ]
            rest = f"{each['width_ratio']:.2f}", f"{100 * each['flagged'] / int(trials):.0f}"
            print(f"| {' | '.join([name, label, *shares, *rest])} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
