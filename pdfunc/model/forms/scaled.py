"""Another form, whose distance from a centre is scaled by a smooth factor along x."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pdfunc.arrays import Array
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.model.scope import Place, numbers
from pdfunc.model.theories.base import Theory
from pdfunc.numerics.graph import Node

_LOGARITHMIC_SPAN = 50


@dataclass(frozen=True)
class Factors:
    x: Sequence[float]
    """Rising. Nothing was tested beyond them, where each factor keeps its last value."""
    pdfs: Mapping[str, Sequence[float]]
    """A factor at each x."""

    def at(self, name: str, x: Array) -> Array:
        """A monotone cubic between the given values, in ln(factor)."""
        from scipy.interpolate import PchipInterpolator

        if len(self.x) == 1:
            return np.full(len(x), self.pdfs[name][0])
        low, high = self.x[0], self.x[-1]
        place = np.log if low > 0 and high > _LOGARITHMIC_SPAN * low else np.asarray
        curve = PchipInterpolator(place(self.x), np.log(self.pdfs[name]))
        return np.exp(curve(place(np.clip(x, low, high))))


@dataclass(frozen=True)
class ScaledForm(Form):
    """Its PDFs are those that get bands at the starting scale. All else follows from them."""

    form: Form
    theory: Theory
    factors: Factors
    centre: Callable[[str, Array], Array]
    """From a PDF's name and x."""

    @property
    def names(self) -> tuple[str, ...]:
        others = (name for name in self.form.names if name not in FLAVOURS)
        return tuple(dict.fromkeys([*self.theory.banded(self.form, None), *others]))

    @property
    def parameters(self) -> Mapping[str, Node]:
        return self.form.parameters

    @property
    def has_kinks(self) -> bool:
        return True

    def variables(self, name: str) -> tuple[str, ...]:
        return self.theory.variables(name)

    def at(self, name: str, x: Array) -> Node:
        return self.on(name, {"x": x})

    def on(self, name: str, place: Place) -> Node:
        own = self.theory.pdf_at(self.form, name, place, None)
        if name not in self.factors.pdfs:
            return own
        factor = self.factors.at(name, x := numbers(place, "x"))
        return own * factor + (1 - factor) * self.centre(name, x)
