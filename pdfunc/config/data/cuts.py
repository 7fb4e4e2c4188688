"""Which points pass the cuts."""

from collections.abc import Sequence

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression


def names_in(cuts: Sequence[str]) -> list[str]:
    return [name for text in cuts for name in Expression.parse(text, condition=True).names]


def passes(data: Data, cuts: Sequence[str], among: Array | None = None) -> Array:
    """Which points pass every cut."""
    kept = np.ones(len(data), bool) if among is None else among
    for text in cuts:
        cut = Expression.parse(text, condition=True)
        for name in cut.names:
            if name not in data.kinematics or np.isnan(data.kinematics[name][kept]).any():
                sets = ", ".join(data.dataset_names)
                raise InputError(f"'{text}' needs a column '{name}', which {sets} lacks", ("cuts",))
        kept = kept & (cut.evaluate(data.kinematics.__getitem__).payload != 0)
    return kept


def select(data: Data, kept: Array) -> Data:
    refuse_empty(kept.sum())
    return data.select(kept)


def refuse_empty(count: int) -> None:
    if not count:
        raise InputError("no point passes the cuts; loosen them", ("cuts",))


class CommonCuts:
    """The cuts for all sets. Each applies to those that have its columns, and one at least must."""

    def __init__(self, cuts: Sequence[str]) -> None:
        self._left_alone: dict[str, list[tuple[list[str], list[str]]]] = {cut: [] for cut in cuts}
        self._unused = set(cuts)

    def passes(self, data: Data, among: Array) -> Array:
        columns = [name for name, each in data.kinematics.items() if not np.isnan(each).all()]
        # A name that differs only in case is a slip, and must not exempt the set.
        present = {name.lower() for name in columns}
        for cut, left_alone in self._left_alone.items():
            if lacking := [name for name in names_in([cut]) if name.lower() not in present]:
                left_alone.append((data.dataset_names, lacking))
            else:
                self._unused.discard(cut)
                among = passes(data, [cut], among)
        return among

    def notes(self) -> tuple[str, ...]:
        """A sentence for each cut that left some sets alone."""
        notes = []
        for cut, left_alone in self._left_alone.items():
            sets = ", ".join(dict.fromkeys(name for names, _ in left_alone for name in names))
            names = " or ".join(dict.fromkeys(f"'{n}'" for _, each in left_alone for n in each))
            if cut in self._unused:
                message = f"'{cut}' needs a column {names}, which every set lacks: {sets}"
                raise InputError(message, ("cuts",))
            if left_alone:
                notes.append(f"The cut '{cut}' was not applied to {sets}: no column {names}.")
        return tuple(notes)
