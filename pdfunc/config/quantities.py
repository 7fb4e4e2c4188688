"""The `bands` and `derived` blocks: where bands are computed, and of what besides the PDFs."""

from collections.abc import Collection, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from pdfunc.config.model.formulas import Formula, parse_definitions, refuse_unknown_names
from pdfunc.errors import InputError, under
from pdfunc.model.data.points import Data
from pdfunc.model.qcd.evolution import GRID
from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.model.quantities import Derived, Quantities
from pdfunc.numerics.quadrature import Rule
from pdfunc.options import Count, Interval, Options, Positive

_LOGARITHMIC_SPAN = 50
_WITHOUT_DATA = (1e-4, 0.7)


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
    bands: BandsConfig,
    derived: Mapping[str, str | Integral],
    data: Data,
    pdfs: Collection[str],
    parameters: Collection[str],
    start: float | None,
) -> Quantities:
    """`start` is the Q2 at which the form is written, if it evolves."""
    known = [*pdfs, *parameters]
    x = data.kinematics["x"]
    x = x[np.isfinite(x)]  # hadronic data have none
    low, high = bands.x or ((x.min(), x.max()) if len(x) else _WITHOUT_DATA)
    spacing = np.geomspace if low > 0 and high > _LOGARITHMIC_SPAN * low else np.linspace
    grid = spacing(low, high, bands.points if low < high else 1)
    with under("derived"):
        for name in derived:
            if name in known or name in data.observables:
                raise InputError("is already a name in the model; rename it", (name,))
        texts = {name: d.integral if isinstance(d, Integral) else d for name, d in derived.items()}
        expressions = parse_definitions(texts)
        refuse_unknown_names(expressions, ["x", *known, *derived], "x, PDFs and parameters")
    built: dict[str, Derived] = {}
    evolving = set(FLAVOURS)
    starting_only = set(pdfs) - evolving
    for name, each in expressions.items():
        interval = getattr(derived[name], "x", None)
        if starting_only.intersection(each.names) or (interval and interval[0] < GRID.lowest):
            starting_only.add(name)
        elif evolving.intersection(each.names):
            evolving.add(name)
        built[name] = Derived(each, Rule.plain(*interval) if interval else None, name in evolving)
    return Quantities(grid, tuple(dict.fromkeys([start, *bands.Q2])), built)
