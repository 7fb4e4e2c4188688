"""Points from a HEPData table. What the file leaves open, the user must say."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, StrictFloat

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.formats import delimited
from pdfunc.formats.hepdata_files import Variable, listing, read_variables
from pdfunc.formats.reading import Reading, Sizes, as_shares, points
from pdfunc.options import Options

_MISSING = ("", "-")
_TREATMENTS = "uncorrelated, add, mult, add_NAME, mult_NAME or ignore"
_UNIT = re.compile(r" \[([^\]]*)\]")
_UNITS = {"x": ("",), "Q2": ("", "gev2")}


def _is_treatment(text: str) -> str:
    if not re.fullmatch(r"uncorrelated|ignore|(add|mult)(_.+)?", text):
        raise InputError(f"'{text}' is no treatment; write {_TREATMENTS}")
    return text


class HepDataChoices(Options):
    value: str | None = None
    """The dependent variable, by name or by its number from 1."""
    kinematics: dict[str, StrictFloat | str | None] = {}
    """Our name -> a column, a qualifier, a constant, or null for none."""
    errors: dict[str, Annotated[str, AfterValidator(_is_treatment)]] = {}
    """Label, or its beginning -> treatment."""
    asymmetric: Literal["average", "larger"] | None = None
    bins: Literal["centre", "geometric"] | None = None

    def read_hepdata(self, path: Path, wanted: Collection[str]) -> Reading:
        variables = read_variables(path)
        try:
            index = self._choose(variables)
            variable = variables[index]
            values = _numbers(variable.name, variable.values)
            kinematics = self._kinematics(variable, wanted, np.isfinite(values))
            uncorrelated, correlated = self._errors(variable, values)
        except InputError as error:
            raise InputError(f"{path}: {error}. {listing(variables)}", error.key) from None
        name = path.stem if len(variables) == 1 else f"{path.stem}_{index + 1}"
        data = points(values, kinematics, name, "", uncorrelated, correlated)
        return Reading(data, (path.resolve(), index), str(path))

    def _choose(self, variables: list[Variable]) -> int:
        names = [variable.name for variable in variables]
        if self.value is None and len(names) == 1:
            return 0
        if self.value in [str(number + 1) for number in range(len(names))]:
            return int(self.value or "") - 1
        found = _named(self.value, names) if self.value else []
        if len(found) != 1:
            raise InputError("`value` must pick one variable, by name or number", ("value",))
        return names.index(found[0])

    def _kinematics(
        self, variable: Variable, wanted: Collection[str], present: Array
    ) -> dict[str, Array]:
        count = len(present)
        cells = {name: [text] * count for name, text in variable.qualifiers.items()}
        cells |= variable.columns
        edges = [name.removesuffix(" LOW") for name in cells if name.endswith(" LOW")]
        titles = list(dict.fromkeys([*cells, *edges]))
        found = {}
        for name in dict.fromkeys(["x", "Q2", *wanted, *self.kinematics]):
            given = self.kinematics.get(name, name)
            if not isinstance(given, str):
                found[name] = np.full(count, np.nan if given is None else given)
                continue
            matches = _named(given, titles)
            if name in _UNITS and name not in self.kinematics:
                matches = [title for title in matches if _units(title) in _UNITS[name]]
            is_needed = name in ("x", *self.kinematics) or (bool(matches) and name in wanted)
            try:
                if len(matches) != 1:
                    raise InputError(f"say which column is {name}: `kinematics: {{{name}: NAME}}`")
                found[name] = self._positions(matches[0], cells, present)
            except InputError as error:
                if is_needed:
                    raise InputError(str(error), ("kinematics", name)) from None
        return found

    def _positions(self, title: str, cells: dict[str, list[str]], present: Array) -> Array:
        blank = [""] * len(present)
        positions = _numbers(title, cells.get(title, blank))
        if (unplaced := present & np.isnan(positions)).any() and f"{title} LOW" in cells:
            if self.bins is None:
                raise InputError(f"'{title}' has bins only; set `bins` to centre or geometric")
            low, high = (_numbers(title, cells.get(title + e, blank)) for e in (" LOW", " HIGH"))
            with np.errstate(invalid="ignore"):
                middle = (low + high) / 2 if self.bins == "centre" else np.sqrt(low * high)
            positions = np.where(unplaced, middle, positions)
        if (unplaced := present & np.isnan(positions)).any():
            raise InputError(f"'{title}' has no number in row {unplaced.argmax()}")
        return positions

    def _errors(
        self, variable: Variable, values: Array
    ) -> tuple[list[Sizes], dict[str, list[Sizes]]]:
        uncorrelated: list[Sizes] = []
        correlated: dict[str, list[Sizes]] = {}
        with under("errors"):
            keys = self._keys(list(variable.errors))
        for label, key in keys.items():
            kind, _, source = self.errors[key].partition("_")
            if kind == "ignore":
                continue
            plain, share = self._symmetrised(label, *variable.errors[label], values)
            if kind == "uncorrelated":
                uncorrelated.append((plain, share))
                continue
            if kind == "mult":
                plain, more = as_shares(plain, values)
                share = share + more
            name = (source or label).lower()
            if name in correlated:
                raise InputError(f"two errors would be the one source '{name}'", ("errors", key))
            correlated[name] = [(plain, share)]
        return uncorrelated, correlated

    def _keys(self, labels: list[str]) -> dict[str, str]:
        """The key of `errors` for each label: itself, or the beginning of it and of no other."""
        keys: dict[str, str] = {}
        for key in self.errors:
            free = [label for label in labels if label not in self.errors and label not in keys]
            found = [key] if key in labels else [label for label in free if label.startswith(key)]
            if len(found) != 1:
                raise InputError(f"'{key}' must name one error, and fits {len(found)}", (key,))
            keys[found[0]] = key
        if untold := [label for label in labels if label not in keys]:
            listed = ", ".join(repr(label[:40]) for label in untold)
            raise InputError(f"under `errors`, say of each of {listed}: {_TREATMENTS}")
        return keys

    def _symmetrised(self, label: str, plus: list[str], minus: list[str], values: Array) -> Sizes:
        """A shift keeps its sign: that of the response to +1 standard deviation."""
        sides = np.array([_sizes(label, cells) for cells in (plus, minus)])  # [side, kind, point]
        up, down = sides[:, 0] + sides[:, 1] * values
        differs = np.abs(np.abs(up) - np.abs(down)) > 1e-9 * np.abs(up)
        if differs.any() and self.asymmetric is None:
            row = differs.argmax()
            raise InputError(
                f"{label[:40]!r} is asymmetric ({plus[row]}, {minus[row]} in row {row}); "
                "set `asymmetric` to average or larger"
            )
        weight = np.where(np.abs(up) >= np.abs(down), 1, 0) if self.asymmetric == "larger" else 0.5
        direction = np.where(up == down, np.sign(up), np.sign(up - down))
        oriented = [np.sign(size) * direction for size in (up, down)]
        plain, share = weight * oriented[0] * sides[0] + (1 - weight) * oriented[1] * sides[1]
        return plain, share


def _numbers(title: str, cells: list[str]) -> Array:
    """NaN where HEPData marks a cell as missing."""
    values = delimited.numbers(cells)
    _refuse_text(title, cells, values)
    return values


def _sizes(label: str, cells: list[str]) -> Sizes:
    """0 where an error does not apply to a point."""
    plain, share = delimited.numbers_or_percents(cells)
    _refuse_text(label, cells, plain + share)
    return np.nan_to_num(plain), np.nan_to_num(share)


def _refuse_text(title: str, cells: list[str], values: Array) -> None:
    for row, cell in enumerate(cells):
        if "," in cell or (cell not in _MISSING and not np.isfinite(values[row])):
            raise InputError(f"{title!r:.60} is {cell!r:.40} in row {row}, which is not one number")


def _named(given: str, titles: list[str]) -> list[str]:
    """Titles equal to `given`, or else equal but for units, case and typesetting."""
    exact = [title for title in titles if title == given]
    return exact or [title for title in titles if _bare(_UNIT.sub("", title)) == _bare(given)]


def _units(title: str) -> str:
    return _bare("".join(_UNIT.findall(title)))


def _bare(text: str) -> str:
    return re.sub(r"\\(mathrm|text|rm)|[\s$*^{}\\]", "", text).lower()
