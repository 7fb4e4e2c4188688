"""The `bands` and `derived` blocks: where bands are computed, and of what besides the PDFs."""

from collections.abc import Collection, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from pdfunc.config.model import Formula, parse_definitions, refuse_unknown_names
from pdfunc.errors import InputError, under
from pdfunc.model.data import Data
from pdfunc.model.quantities import Derived, Quantities
from pdfunc.options import Count, Interval, Options, Positive

_LOGARITHMIC_SPAN = 50


class BandsConfig(Options):
    x: Interval | None = None
    """By default, the range of the data."""
    points: Annotated[Count, Field(ge=2, le=10_000)] = 50
    Q2: list[Positive] = []
    """With QCD evolution, further scales for the PDFs' bands."""


class Integral(Options):
    integral: Formula
    x: Interval = (0.0, 1.0)


def build_quantities(
    bands: BandsConfig, derived: Mapping[str, str | Integral], data: Data, known: Collection[str]
) -> Quantities:
    """`known` holds the PDFs and parameters that derived quantities may use."""
    x = data.kinematics["x"]
    low, high = bands.x or (x.min(), x.max())
    spacing = np.geomspace if low > 0 and high > _LOGARITHMIC_SPAN * low else np.linspace
    grid = spacing(low, high, bands.points if low < high else 1)
    with under("derived"):
        for name in derived:
            if name in known or name in data.observables:
                raise InputError("is already a name in the model; rename it", (name,))
        texts = {name: d.integral if isinstance(d, Integral) else d for name, d in derived.items()}
        expressions = parse_definitions(texts)
        refuse_unknown_names(expressions, ["x", *known, *derived], "x, PDFs and parameters")
    built = {
        name: Derived(each, getattr(derived[name], "x", None)) for name, each in expressions.items()
    }
    return Quantities(grid, (None, *bands.Q2), built)
