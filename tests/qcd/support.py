"""Configs and forms that the QCD tests share."""

import numpy as np

from pdfunc.config.model.expressions import ExpressionModel
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from tests.support import CONFIGS, write_table

HERA = CONFIGS / "hera.yaml"
SMALL_MODEL = {
    "pdfs": {
        "xg": "Ag * x^Bg * (1 - x)^5",
        "xuv": "Auv * x^0.8 * (1 - x)^Cuv",
        "xdv": "Adv * x^0.8 * (1 - x)^4",
        "xdbar": "Asea * x^-0.1 * (1 - x)^6",
        "xubar": "(1 - x) * xdbar",
        "xs": "0.2 * (xubar + xdbar)",
    },
    "sum_rules": {"uv": "Auv", "dv": "Adv", "momentum": "Ag"},
    "parameters": {
        "Bg": {"range": [-0.8, 0.8], "truth": -0.1},
        "Cuv": {"range": [1, 8], "truth": 3},
        "Asea": {"range": [0.01, 0.5], "truth": 0.2},
    },
}
"""The Les Houches input, with three free parameters."""


def small_config(folder, **changes):
    """A closure test at LO on twelve points of F2, whose tables are made once."""
    x, scale = np.meshgrid([1e-3, 0.02, 0.2, 0.5], [5.0, 50.0, 500.0])
    columns = {"x": x.ravel(), "Q2": scale.ravel(), "value": 1, "error": "2%", "observable": "F2p"}
    return {
        "theory": {"order": "LO"},
        "model": SMALL_MODEL,
        "data": {"sets": [write_table(folder / "f2.csv", **columns)]},
        "closure": {"level": 0},
        "bands": {"points": 5},
        "search": {"starts": 4},
        "methods": {"hessian": {}},
    } | changes


def problem_of(config, overrides=None):
    return Config.of(Source.of(config).overridden(overrides or {})).for_fit()[0]


def true_form(model=SMALL_MODEL):
    config = ExpressionModel.model_validate(model)
    return config.form(config.true_parameters())
