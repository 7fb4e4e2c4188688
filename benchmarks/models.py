"""The benchmark models, as configs for pdfunc and as plain functions for its peers."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pdfunc.config.schema import Config, with_defaults
from pdfunc.config.source import Source
from pdfunc.inference.experiment import Experiment
from pdfunc.seeds import Streams

CONFIGS = Path(__file__).parents[1] / "configs"
OUTSIDE = Path(os.environ.get("PDFUNC_OUTSIDE_FILES", CONFIGS.parents[1] / "shared" / "files"))
GLOBAL_TABLES = OUTSIDE / "nnpdf_theory"


@dataclass(frozen=True)
class Case:
    name: str
    config: object
    pdfs: Callable
    """(numpy or jax.numpy, parameters, x) -> the PDFs"""
    predict: Callable
    """(numpy or jax.numpy, parameters, data) -> the predictions"""

    def prepared(self, **methods):
        config = Config.of(with_defaults(Source.of(self.config), {"methods": methods}))
        return config, Experiment.prepare(config.for_fit()[0], Streams(config.seed))


def toy_pdfs(xp, p, x):
    return x ** p[0] * (1 - x) ** p[1], x ** p[2] * (1 - x) ** p[3]


def toy_predict(xp, p, data):
    q1, q2 = toy_pdfs(xp, p, data.kinematics["x"][: len(data) // 2])
    return xp.concatenate([4 * q1 + q2, q1 + 4 * q2])


def bcdms_pdfs(xp, p, x):
    return p[0] * x ** p[1] * (1 - x) ** p[2], p[3] * x ** p[1] * (1 - x) ** p[4]


def bcdms_predict(xp, p, data):
    x, q2 = data.kinematics["x"], data.kinematics["Q2"]
    up, down = bcdms_pdfs(xp, p, x)
    is_proton = data.observables == "F2p"
    charges = np.where(is_proton, 4 / 9, 5 / 18), np.where(is_proton, 1 / 9, 5 / 18)
    return (q2 / 45) ** (p[5] * x) * (charges[0] * up + charges[1] * down)


def talk_pdfs(xp, p, x):
    return (p[0] * x ** p[1] * (1 - x) ** p[2] * (1 + p[3] * np.sqrt(x) + p[4] * x),)


def toy(points):
    return Case(
        f"toy, {points} points", {"data": {"toy": {"points": points}}}, toy_pdfs, toy_predict
    )


BCDMS = Case("BCDMS", CONFIGS / "bcdms.yaml", bcdms_pdfs, bcdms_predict)
TALK = Case(
    "the talk's form, 100 points",
    {
        "model": {
            "pdfs": {"f": "N * x^a * (1 - x)^b * (1 + c*sqrt(x) + d*x)"},
            "parameters": {
                "N": {"range": [0, 10], "truth": 2},
                "a": {"range": [-1, 2], "truth": 0.5},
                "b": {"range": [0, 8], "truth": 3},
                "c": {"range": [-10, 10], "truth": -1.5},
                "d": {"range": [-10, 20], "truth": 4},
            },
        },
        "data": {"toy": {"points": 100, "x": [0.005, 0.9], "error": 0.02}},
    },
    talk_pdfs,
    lambda xp, p, data: talk_pdfs(xp, p, data.kinematics["x"])[0],
)
