"""Whether a sampler knows its own widths: those of the parameters, PDFs and derived quantities."""

from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.labels import described, extent
from pdfunc.model.model import Model
from pdfunc.numerics.sampling.width_errors import Batches


class WidthError(NamedTuple):
    name: str
    relative: float
    allowed: float
    aim: float
    """Chains grow until the error is below this, if they may."""

    @property
    def shortfall(self) -> float:
        """How many times more samples it takes."""
        return (self.relative / self.aim) ** 2

    @property
    def flags(self) -> list[str]:
        if self.relative <= self.allowed:
            return []
        return [
            f"the width of {self.name} has a Monte Carlo error of {self.relative:.1%}, "
            f"above {self.allowed:.1%}"
        ]


def of_parameters(batches: Batches, names: tuple[str, ...], min_ess: int) -> WidthError:
    """The worst parameter."""
    std, error = batches.widths()
    relative = _ratio(error, std)
    allowed = _allowed(min_ess)
    return WidthError(names[relative.argmax()], relative.max(), allowed, allowed / 2)


def of_curves(batches: Batches, model: Model, min_ess: int) -> WidthError:
    """The worst PDF or derived quantity.

    Where a curve dies away, as (1 - x)^b does, a few samples always set its std. So an error
    counts against the curve's median width where that is larger.
    """
    allowed, size = _allowed(min_ess), len(model.parameters)
    std, error = batches.widths(lambda samples: model.evaluate(samples[:, :size]))
    worst, start = WidthError("", 0, allowed, allowed), model.predictions.size
    if not (error > allowed * std)[start:].any():
        return worst
    for curve in model.quantities.curves(model.theory, model.form):
        rows = slice(start, start := start + curve.node.size)
        relative = _ratio(error[rows], np.maximum(std[rows], np.median(std[rows])))
        if relative.max() > worst.relative:
            place = described(extent(curve.place, [int(relative.argmax())]))
            worst = WidthError(
                curve.name + (place and f" at {place}"), relative.max(), allowed, allowed
            )
    return worst


def _allowed(min_ess: int) -> float:
    """A normal posterior has 1 / sqrt(2 ESS), and one with a heavy tail many times that."""
    return 2 / np.sqrt(min_ess)


def _ratio(error: Array, std: Array) -> Array:
    return np.divide(error, std, out=np.zeros(len(std)), where=std > 0)
