"""A table's columns, found by header under whatever titles and comments stand above them."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited

_HEADER_WITHIN = 1000  # lines


class Columns:
    def __init__(self, path: Path, text: str, expected: Collection[str]) -> None:
        """The header is the line that has most of the `expected` names."""
        self.path = path
        lines = text.split("\n")
        index, delimiter, self.headers = _find_header(lines, expected)
        if not self.headers:
            raise InputError(f"{path}: is empty")
        self.header_line = index + 1
        self._is_header = any(header.lower() in expected for header in self.headers)
        self._refuse_points_above(lines[:index], delimiter)
        if sum(map(bool, lines)) > limits.POINTS + _HEADER_WITHIN:
            raise InputError(f"{path}: has over {limits.POINTS:,} points, which is the limit")
        self.lines: list[int] = []
        # One flat list: a million small ones would keep the garbage collector busy.
        self._cells: list[str] = []
        if self._is_header:
            self._gather(delimited.rows(path, lines[index + 1 :], delimiter, index + 2))
        self._numeric: list[Sequence[str]] = []

    def _refuse_points_above(self, lines: list[str], delimiter: str) -> None:
        for line, text in enumerate(lines, 1):
            cells = delimited.split(text, delimiter)
            numeric = np.isfinite(delimited.numbers(cells)).sum()
            is_point = len(cells) == len(self.headers) and numeric > max(1, len(cells) / 2)
            if is_point and self._is_header and not text.lstrip().startswith("#"):
                raise InputError(
                    f"{self.path}:{line}: looks like a point, but stands above the header on "
                    f"line {self.header_line}; move it down or start it with #"
                )

    def _gather(self, rows: Iterator[tuple[int, list[str]]]) -> None:
        width, last = len(self.headers), self.headers[-1]
        for line, cells in rows:
            if len(cells) > width and not "".join(cells[width:]).strip():
                del cells[width:]
            if len(cells) != width or not cells[-1] or cells[-1].strip() == last:
                if self._is_prose(cells):
                    continue
                if len(cells) != width:
                    raise InputError(
                        f"{self.path}:{line}: {len(cells)} cells under {width} headers; look for "
                        "a missing cell or a decimal comma, and start a note with #"
                    )
            self.lines.append(line)
            self._cells += cells
        for place, header in enumerate(self.headers[1:], 1):  # the first may number the rows
            if not header and "".join(self._cells[place::width]).strip():
                raise InputError(f"{self.where()}: column {place + 1} has no header; name it")

    def _is_prose(self, cells: list[str]) -> bool:
        """A lone cell without digits, or the header again, as where two files were joined."""
        is_note = not "".join(cells[1:]).strip() and not re.search(r"\d", cells[0])
        return is_note or [cell.strip() for cell in cells] == self.headers

    def where(self, row: int | None = None) -> str:
        return f"{self.path}:{self.header_line if row is None else self.lines[row]}"

    def find(self, name: str, others: Collection[str] = ()) -> str | None:
        """The header for `name`, in any case but that of one of the `others`."""
        found = [header for header in self.headers if header.lower() == name.lower()]
        if len(found) > 1:
            found = [header for header in found if header == name or header not in others]
        if len(found) > 1:
            raise InputError(f"{self.where()}: {len(found)} columns are named '{name}'; keep one")
        return found[0] if found else None

    def require(self, name: str, others: Collection[str] = ()) -> str:
        if (header := self.find(name, others)) is None:
            listed = ", ".join(f"{header!r:.40}" for header in self.headers[:40])
            raise InputError(f"{self.where()}: no column '{name}'; the headers are {listed}")
        return header

    def cells(self, header: str) -> list[str]:
        return self._cells[self.headers.index(header) :: len(self.headers)]

    def refuse(self, header: str, is_bad: Array, complaint: str) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            cell = self.cells(header)[row].strip()
            shown = f"{cell!r:.40}" if cell else "blank"
            raise InputError(f"{self.where(row)}: {header} is {shown}; {complaint}")

    def labels(self, header: str) -> Array:
        labels = np.array([cell.strip() for cell in self.cells(header)])
        self.refuse(header, labels == "", "fill it in")
        return labels

    def numbers(self, header: str) -> Array:
        self._numeric.append(cells := self.cells(header))
        values = delimited.numbers(cells)
        self.refuse(header, ~np.isfinite(values), "write a finite number, or remove the row")
        return values

    def errors(self, header: str, cure: str) -> tuple[Array, Array]:
        """The absolute sizes, and the shares that cells such as `3%` give."""
        self._numeric.append(cells := self.cells(header))
        plain, share = delimited.numbers_or_percents(cells)
        self.refuse(header, ~np.isfinite(plain + share), f"write a finite number, {cure}")
        return plain, share

    def has_numbers(self, header: str) -> bool:
        cells = (cell.strip("% ±") for cell in self.cells(header))
        return any(math.isfinite(delimited.number(cell)) for cell in cells)

    def refuse_unclear_commas(self) -> None:
        """Among the columns that were read as numbers."""
        delimited.refuse_unclear_commas(self.path, self.lines, self._numeric)


def _find_header(lines: list[str], expected: Collection[str]) -> tuple[int, str, list[str]]:
    """Index, delimiter and names. A header may be commented out, as NumPy writes it."""
    best: tuple[tuple[int, ...], int, str, list[str]] = ((), 0, ",", [])
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        is_comment = line.lstrip().startswith("#")
        for delimiter in delimited.DELIMITERS:
            names = delimited.split(line.lstrip("# ") if is_comment else line, delimiter)
            while names and not names[-1]:
                names.pop()
            if not names or (delimiter == "\t" and "" in names[1:] and names[0]):
                continue  # several tabs in a row align columns, as spaces do
            found = len({name.lower() for name in names} & {*expected})
            is_delimited = delimiter != delimited.SPACES and len(names) > 1
            # Of equal comments the last is the header; of other lines, the first.
            rank = (found, not is_comment, is_delimited, index if is_comment else -index)
            best = max(best, (rank, index, delimiter, names), key=lambda each: each[0])
        if best[0][:3] == (len(expected), True, True):
            break
    return best[1:]
