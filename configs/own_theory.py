"""The theory of own_theory.yaml."""

from pathlib import Path

import numpy as np

NODES = np.loadtxt(Path(__file__).with_name("own_theory_nodes.txt"))


def predict(parameters, pdfs, data):
    """A detector smears the spectrum, and its dead time then flattens the highest rates."""
    response = np.exp(-0.5 * ((data["x"][:, None] - NODES) / parameters["width"]) ** 2)
    smeared = response @ pdfs["q"] / response.sum(axis=1)
    return smeared / (1 + 0.3 * np.abs(smeared))
