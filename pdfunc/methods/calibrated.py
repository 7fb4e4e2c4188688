"""A method's members, moved from their centre by one factor, or by one for each PDF along x."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Band, Ensemble
from pdfunc.methods.base import Method
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.scaled import Factors, ScaledForm
from pdfunc.model.model import Model
from pdfunc.numerics.graph import Node

_KEY = "calibration_along_x"
_MOST_CELLS, _FEWEST_MEMBERS = 2**23, 1000
Factor = float | Factors


def factors_of(ensemble: Ensemble) -> Factors | None:
    return Factors(**ensemble.summary[_KEY]) if _KEY in ensemble.summary else None


def calibrated(
    method: Method, ensemble: Ensemble, band: Band, model: Model, factor: Factor | None
) -> tuple[Ensemble, Band]:
    if factor is None:
        return ensemble, band
    if isinstance(factor, Factors):
        ensemble = _along_x(method, ensemble, model, factor)
        return ensemble, model.band(ensemble)
    return replace(ensemble, calibration_factor=factor), Band(band.mean, factor * band.std)


def _along_x(method: Method, ensemble: Ensemble, model: Model, factors: Factors) -> Ensemble:
    """With `values` for every quantity. The parameters stay as they were fitted."""
    most = max(_MOST_CELLS // model.evaluate.size, _FEWEST_MEMBERS)
    if ensemble.values is None and ensemble.weights is not None and len(ensemble.weights) > most:
        ensemble = replace(ensemble.thinned(most), arrays={})
    note = (
        f"The PDFs' bands are calibrated for {factors.x[0]:.3g} <= x <= {factors.x[-1]:.3g}. "
        "Beyond that nothing was tested, and each factor keeps its last value."
    )
    notes = [*ensemble.summary.get("notes", []), note]
    marked = replace(ensemble, summary=ensemble.summary | {_KEY: asdict(factors), "notes": notes})
    if len(ensemble.members) < 2:
        return marked
    build = partial(model.quantities.node, model.theory)
    return replace(marked, values=evaluate(method, marked, model, build))


def evaluate(
    method: Method, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]
) -> Array:
    """`method.evaluate`, with the factors that the ensemble carries, if any."""
    if (factors := factors_of(ensemble)) is None:
        return method.evaluate(ensemble, model, build)
    known: dict[tuple[str, bytes], Array] = {}

    def centre(name: str, x: Array) -> Array:
        if (key := (name, x.tobytes())) not in known:
            values = method.evaluate(ensemble, model, lambda f: model.theory.pdf(f, name, x, None))
            with np.errstate(invalid="ignore"):
                known[key] = ensemble.centre(values)
        return known[key]

    return method.evaluate(
        ensemble, model, lambda form: build(ScaledForm(form, model.theory, factors, centre))
    )
