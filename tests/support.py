"""Small builders that many tests share."""

import csv
from pathlib import Path

import numpy as np

from pdfunc.config.schema import Config, with_defaults
from pdfunc.config.source import Source
from pdfunc.inference.experiment import Experiment
from pdfunc.seeds import Streams

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / "configs"
CASES = ROOT / "tests" / "cases"
ONE_MEMBER = CASES / "lhapdf_one_subgrid" / "toy"
"""A set that can stand in for those that the manual and the examples name."""
TOY10 = {"data": {"sets": [str(CONFIGS / "toy10.csv")]}}


def write_table(path, **columns):
    """Write a data table, broadcasting single values, and return its path as text."""
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(
            zip(*np.broadcast_arrays(*map(np.atleast_1d, columns.values())), strict=True)
        )
    return str(path)


def parameters_of(run, label):
    """The mean and std of each parameter, as two arrays."""
    table = run.table("parameters")
    return table[table["method"] == label][["mean", "std"]].to_numpy().T


def experiment_of(config, overrides=None):
    """The validated config, and the experiment that `fit` would hand to its methods."""
    config = Config.of(with_defaults(Source.of(config), overrides or {}))
    return config, Experiment.prepare(config.for_fit()[0], Streams(config.seed))
