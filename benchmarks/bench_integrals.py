"""Replicas of the lattice example, as an integral and as a matrix, against the same peers.

They use one fixed Gauss rule, with its cosines computed beforehand, and check no accuracy.
"""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import roots_sh_legendre

from benchmarks.bench_replicas import ratios
from benchmarks.models import CONFIGS, Case
from pdfunc.yaml_text import read_yaml

_T, _WEIGHTS = roots_sh_legendre(64)
X, WEIGHTS = _T**4, 4 * _T**3 * _WEIGHTS  # x = t^4 tames the power at 0
NU = np.genfromtxt(CONFIGS / "lattice.csv", delimiter=",", skip_header=2, names=True)["nu"]
MATRIX = np.cos(np.outer(NU, X)) * WEIGHTS


def shape(xp, p, x):
    return xp.exp(p[0] * np.log(x) + p[1] * np.log1p(-x))


def pdfs(xp, p, x):
    return (shape(xp, p, x) / (WEIGHTS @ shape(xp, p, X)),)


def predict(xp, p, data):
    q = shape(xp, p, X)
    return MATRIX @ q / (WEIGHTS @ q)


def lattice(name, **observables):
    config = read_yaml(CONFIGS / "lattice.yaml")[0] | {"derived": {}}
    config["model"]["observables"] |= observables
    (entry,) = config["data"]["sets"]
    entry |= {key: CONFIGS / name for key, name in entry.items()}
    return Case(f"lattice, {name}", config, pdfs, predict)


def measure():
    yield from ratios(lattice("an integral"))
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "matrix.npy"), MATRIX)
        yield from ratios(lattice("a matrix", M={"matrix": path, "x": X.tolist()}))
