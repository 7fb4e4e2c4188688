"""Normal priors whose widths are uncertain, such as those of a Gaussian process's coefficients."""

from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array


@dataclass(frozen=True)
class Hyperprior:
    """The widths are one of `amplitudes` times one row of `shapes`, each equally likely."""

    name: str
    columns: Array
    """The parameters concerned. Their priors are centred on 0, and have no range."""
    amplitudes: Array
    shapes: Array
    """[length, column]"""
    lengths: Array

    @property
    def is_open(self) -> bool:
        return len(self.amplitudes) * len(self.shapes) > 1

    @property
    def typical_widths(self) -> Array:
        """Where the first fit begins."""
        return np.exp(np.log(self.amplitudes).mean()) * np.sqrt(np.mean(self.shapes**2, axis=0))

    def widths(self, weights: Array) -> Array:
        """Their root mean square, under weights[length, amplitude] that sum to 1."""
        return np.sqrt(weights @ self.amplitudes**2 @ self.shapes**2)

    def draws(self, generator: np.random.Generator, count: int) -> Array:
        """[draw, column], each with hyperparameters of its own."""
        amplitudes = generator.choice(self.amplitudes, (count, 1))
        return np.asarray(generator.normal(0, amplitudes * generator.choice(self.shapes, count)))
