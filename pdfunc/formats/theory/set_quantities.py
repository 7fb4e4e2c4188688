"""A run's derived quantities, for all members of a published set at once and from its own grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.model.qcd.luminosity import MASS
from pdfunc.model.quantities import Quantities


@dataclass(frozen=True)
class SetQuantities:
    published: PublishedSet
    quantities: Quantities

    def values(self, name: str, place: Mapping[str, Array], scale: float) -> Array:
        """[member, point]; NaN beyond the grid.

        Raises KeyError for what a set does not give, such as a parameter or an integral.
        """
        shape = self.published.rule.members, len(next(iter(place.values())))
        if name in place:
            return np.broadcast_to(place[name], shape)
        if name in self.quantities.luminosities:
            return self.quantities.luminosities[name].values(place[MASS], self._flavour)
        if name not in self.quantities.derived:
            return self._flavour(name, place["x"], scale)
        derived = self.quantities.derived[name]

        def look_up(used: str, moved: Any = None) -> Array:
            if moved or derived.rule is not None:
                raise KeyError(name)
            return self.values(used, place, scale).ravel()

        flat = derived.expression.evaluate(look_up).payload
        return np.broadcast_to(flat, shape[0] * shape[1]).reshape(shape)

    def _flavour(self, name: str, x: Array, scale: float) -> Array:
        return self.published.known_values(FLAVOURS[name], x, scale)
