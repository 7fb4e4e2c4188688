"""Points from a HEPData table. What the file leaves open, the user must say."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, StrictFloat

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.formats.data import delimited
from pdfunc.formats.data.hepdata_files import Variable, listing, read_variables
from pdfunc.formats.data.reading import Reading, Sizes, as_shares, points
from pdfunc.formats.data.titles import is_spelling_of, units_of
from pdfunc.model.data.points import EVERY_COLUMN
from pdfunc.options import Options

_MISSING = ("", "-")
_TREATMENTS = "uncorrelated, add, mult, add_NAME, mult_NAME or ignore"
_INFINITY = re.compile(r"^\$?([-+]?)(?:\.inf|\\infty|∞)\$?$", re.IGNORECASE)
_UNITS = {"x": ("",), "Q2": ("", "gev2", "(gev/c)2", "gev2/c2")}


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
    """Label, its beginning, or a pattern with * -> treatment."""
    asymmetric: Literal["average", "larger"] | None = None
    bins: Literal["centre", "geometric"] | None = None

    def read_hepdata(self, path: Path, wanted: Collection[str]) -> Reading:
        variables = read_variables(path)
        try:
            index = self._choose(variables)
            variable = variables[index]
            values = _numbers(variable.name, variable.values)
            kinematics, unplaced = self._kinematics(variable, wanted, np.isfinite(values))
            uncorrelated, correlated = self._errors(variable, values)
        except InputError as error:
            raise InputError(f"{path}: {error}. {listing(variables)}", error.key) from None
        name = path.stem if len(variables) == 1 else f"{path.stem}_{index + 1}"
        data = points(values, kinematics, name, "", list(uncorrelated.values()), correlated)
        origin = (path.resolve(), index)
        return Reading(data, origin, str(path), uncorrelated=uncorrelated, unplaced=unplaced)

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
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each variable's positions, and its rows whose bin has no middle."""
        count = len(present)
        cells = {name: [text] * count for name, text in variable.qualifiers.items()}
        cells |= variable.columns
        edges = [name.removesuffix(" LOW") for name in cells if name.endswith(" LOW")]
        titles = list(dict.fromkeys([*cells, *edges]))
        found, unplaced = {"x": np.full(count, np.nan)}, {}
        has_another = EVERY_COLUMN in wanted
        wanted = [name for name in wanted if name != EVERY_COLUMN]
        has_another |= any(name in self.kinematics or _named(name, titles) for name in wanted)
        for name in dict.fromkeys(["x", "Q2", *wanted, *self.kinematics]):
            given = self.kinematics.get(name, name)
            if not isinstance(given, str):
                found[name] = np.full(count, np.nan if given is None else given)
                continue
            matches = alike = _named(given, titles)
            if name in _UNITS and name not in self.kinematics:
                matches = [title for title in matches if units_of(title) in _UNITS[name]]
            is_needed = name in self.kinematics or (bool(alike) and name in wanted)
            is_needed |= name == "x" and (bool(matches) or not has_another)
            try:
                if alike and not matches:
                    raise InputError(
                        f"'{alike[0]}' may be in other units than {name}; to take its numbers as "
                        f"they are, write `kinematics: {{{name}: '{alike[0]}'}}`"
                    )
                if len(matches) != 1:
                    raise InputError(f"say which column is {name}: `kinematics: {{{name}: NAME}}`")
                found[name], unplaced[name] = self._positions(matches[0], cells, present, variable)
            except InputError as error:
                if is_needed:
                    raise InputError(str(error), ("kinematics", name)) from None
        return found, unplaced

    def _positions(
        self, title: str, cells: dict[str, list[str]], present: Array, variable: Variable
    ) -> tuple[Array, Array]:
        positions, low, high = (
            _numbers(title, cells.get(title + edge, [""] * len(present)), may_be_infinite=True)
            for edge in ("", " LOW", " HIGH")
        )
        with np.errstate(invalid="ignore"):
            centre = np.where(np.isinf(low) & np.isinf(high), np.inf, (low + high) / 2)
            geometric = np.sign(high) * np.sqrt(low * high)
            is_geometric = (low * high > 0) & (self.bins == "geometric")
        is_bin = present & (low < high)
        from_edges = is_bin & ~np.isfinite(positions)
        if self.bins is None and (from_edges & np.isfinite(centre)).any():
            raise InputError(f"'{title}' has bins only; set `bins` to centre or geometric")
        given = is_bin & ~from_edges
        if variable.fills_midpoints and np.allclose(positions[given], centre[given], 1e-6, 0):
            from_edges = is_bin
        from_edges |= present & np.isnan(positions)
        if self.bins is None:
            from_edges &= ~np.isfinite(positions)
        positions = np.where(from_edges, np.where(is_geometric, geometric, centre), positions)
        if (blank := present & np.isnan(positions)).any():
            raise InputError(f"'{title}' has no number in row {blank.argmax()}")
        reaches_zero = from_edges & is_bin & ~is_geometric & (self.bins == "geometric")
        is_edge = title.endswith((" LOW", " HIGH"))
        return positions, reaches_zero | (np.isinf(positions) & (not is_edge))

    def _errors(
        self, variable: Variable, values: Array
    ) -> tuple[dict[str, Sizes], dict[str, list[Sizes]]]:
        uncorrelated: dict[str, Sizes] = {}
        correlated: dict[str, list[Sizes]] = {}
        with under("errors"):
            keys = self._keys(list(variable.errors))
        for label, key in keys.items():
            kind, _, source = self.errors[key].partition("_")
            if kind == "ignore":
                continue
            plain, share = self._symmetrised(label, *variable.errors[label], values)
            if kind == "uncorrelated":
                uncorrelated[label] = plain, share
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
        """The key of `errors` for each label: itself, its unique beginning, or else a pattern."""
        keys: dict[str, str] = {}
        patterns = [key for key in self.errors if "*" in key and not _beginning(key, labels)]
        for key in [key for key in self.errors if key not in patterns]:
            free = [label for label in labels if label not in self.errors and label not in keys]
            found = [key] if key in labels else _beginning(key, free)
            if len(found) != 1:
                cure = f"; for all of them write '{key}*'" if found else ""
                raise InputError(
                    f"'{key}' must name one error, and fits {len(found)}{cure}", (key,)
                )
            keys[found[0]] = key
        for label in [label for label in labels if label not in keys]:
            if best := self._closest([each for each in patterns if _fits(label, each)], label):
                keys[label] = best
        for pattern in patterns:
            if not any(_fits(label, pattern) for label in labels):
                raise InputError(f"'{pattern}' fits no error", (pattern,))
        if untold := [label for label in labels if label not in keys]:
            listed = ", ".join(repr(label[:40]) for label in untold)
            raise InputError(f"under `errors`, say of each of {listed}: {_TREATMENTS}")
        return keys

    def _closest(self, patterns: list[str], label: str) -> str | None:
        """The pattern that spells out most of the label."""
        lengths = {pattern: len(pattern.replace("*", "")) for pattern in patterns}
        best = [pattern for pattern in patterns if lengths[pattern] == max(lengths.values())]
        if len({self.errors[pattern] for pattern in best}) > 1:
            listed = " and ".join(map(repr, best))
            raise InputError(f"{listed} fit {label[:40]!r} equally well; give it a key of its own")
        return best[0] if best else None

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
        direction = np.where(up != 0, np.sign(up), -np.sign(down))
        oriented = [np.sign(size) * direction for size in (up, down)]
        plain, share = weight * oriented[0] * sides[0] + (1 - weight) * oriented[1] * sides[1]
        return plain, share


def _beginning(key: str, labels: list[str]) -> list[str]:
    return [label for label in labels if label.startswith(key)]


def _fits(label: str, pattern: str) -> bool:
    """Only * is special: labels are full of brackets."""
    return fnmatchcase(label, re.sub(r"([?[])", r"[\1]", pattern))


def _numbers(title: str, cells: list[str], may_be_infinite: bool = False) -> Array:
    """NaN where HEPData marks a cell as missing."""
    values = delimited.numbers([_INFINITY.sub(r"\1inf", cell) for cell in cells])
    _refuse_text(title, cells, np.where(np.isinf(values) & may_be_infinite, 0, values))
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
    return exact or [title for title in titles if is_spelling_of(given, title)]
