"""Problems whose answers are known: measurements of a constant, or of a straight line."""

import numpy as np
from scipy import stats

from tests.support import write_table

RIVALS = {"kind": "disjoint", "rivals": [["A"], ["B"]]}
SCALES = np.geomspace(0.05, 300, 600)


def scale_density(pulls):
    """[..., s]: the density of one set's pulls[..., point] and of ln s, for k = 2."""
    prior = stats.gamma.pdf(SCALES**-2, 2, scale=1 / 2) * 2 / SCALES**2
    chi2 = np.square(pulls).sum(axis=-1)[..., None]
    return prior * np.exp(-chi2 / SCALES**2 / 2) / (np.sqrt(2 * np.pi) * SCALES) ** pulls.shape[-1]


def constant(folder, methods, *, parameter=None, **columns):
    """A config that measures m, with a row for each entry of `columns`."""
    columns = {"dataset": ["A", "B"], "x": 0} | columns
    return {
        "model": {
            "observables": {"y": "m"},
            "parameters": {"m": parameter or {"range": [-200, 200]}},
        },
        "data": {"sets": [write_table(folder / "constant.csv", **columns)]},
        "methods": methods,
    }


class Line:
    """y = a + b x, measured by A, B and C; B lies too high, and one source may move them all."""

    def __init__(self, folder, offset=3.0, shift=0.0):
        self.x = np.tile(np.linspace(0, 1, 6), 3)
        self.sets = np.repeat(["A", "B", "C"], 6)
        self.errors = np.repeat([0.1, 0.15, 0.3], 6)
        self.shift = shift * (1 + self.x) * np.repeat([1, -1, 0.5], 6)
        noise = np.random.default_rng(3).standard_normal(18) + offset * (self.sets == "B")
        self.values = 1 + 2 * self.x + self.errors * noise
        self.design = np.column_stack([np.ones(18), self.x])
        columns = {"dataset": self.sets, "x": self.x, "value": self.values, "error": self.errors}
        self.path = write_table(
            folder / "line.csv", **columns, **({"add_tilt": self.shift} if shift else {})
        )

    def config(self, methods, **rest):
        parameters = {"a": {"range": [-5, 5]}, "b": {"range": [-5, 8]}}
        model = {"pdfs": {"y": "a + b*x"}, "parameters": parameters}
        return {"model": model, "data": {"sets": [self.path]}, "methods": methods} | rest

    def covariance(self, scales=(1, 1, 1)):
        return np.diag((self.errors * np.repeat(scales, 6)) ** 2) + np.outer(self.shift, self.shift)

    def solve(self, sets="ABC", scales=(1, 1, 1)):
        """The mean and covariance of (a, b), by generalised least squares."""
        keep = np.isin(self.sets, list(sets))
        weighted = self.design[keep].T @ np.linalg.inv(self.covariance(scales)[keep][:, keep])
        covariance = np.linalg.inv(weighted @ self.design[keep])
        return covariance @ weighted @ self.values[keep], covariance
