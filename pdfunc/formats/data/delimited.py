"""Delimited text as people and spreadsheets save it: rows of cells, and the numbers in them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.data.foreign import refuse_foreign

SPACES = " "
DELIMITERS = (",", ";", "\t", "|", SPACES)
_AS_PYTHON = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{FULLWIDTH FULL STOP},Dd", "--..ee")
# Spreadsheets write #N/A, #DIV/0! and the like for a number that is missing: no comment.
_COMMENT = re.compile(r"\s*#(?!(N/A|NAME\?|[A-Z]+(/0)?!)(?![^\s,;|]))")
_THOUSANDS = re.compile(r"\s*[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[,.]\d{3}\s*")


def refuse_large(path: Path) -> None:
    if (size := path.stat().st_size) > limits.DATA_FILE_BYTES:
        raise InputError(f"{path}: has {size:,} bytes; the limit is {limits.DATA_FILE_BYTES:,}")


def read_text(path: Path) -> str:
    refuse_large(path)
    try:
        refuse_foreign(path)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from None


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, which may be prose."""
    try:
        return [cell.strip() for cell in next(_reader([line], delimiter, strict=False), [])]
    except csv.Error:
        return []


def rows(
    path: Path, lines: Sequence[str], delimiter: str, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Line number and cells of each row that is neither blank nor a comment."""
    kept = ["" if _COMMENT.match(line) else line for line in lines]
    reader, start = _reader(kept, delimiter, strict=True), first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield start, cells
            start = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}:{start}: {error}; check the quotes in this row") from None


def _reader(lines: Sequence[str], delimiter: str, strict: bool) -> Any:
    if delimiter == SPACES:
        lines = [" ".join(line.partition(" #")[0].split()).replace(" %", "%") for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def number(cell: str) -> float:
    """NaN for what is no number. Takes a decimal comma, a typeset minus and Fortran's 1D-3."""
    try:
        return float(cell.translate(_AS_PYTHON))
    except ValueError:
        return math.nan


def numbers(cells: Sequence[str]) -> Array:
    translated = "\0".join(cells).translate(_AS_PYTHON).split("\0")  # at once, for speed
    try:
        return np.fromiter(map(float, translated), float).reshape(len(cells))
    except ValueError:
        return np.fromiter(map(number, cells), float, len(cells))


def numbers_or_percents(cells: Sequence[str]) -> tuple[Array, Array]:
    """The plain numbers, and the cells such as `3%` as shares; each is 0 where the other is."""
    if "%" not in "".join(cells):
        return numbers(cells), np.zeros(len(cells))
    cells = [cell.strip() for cell in cells]
    is_share = np.array([cell.endswith("%") for cell in cells])
    values = numbers([cell.removesuffix("%") for cell in cells])
    return np.where(is_share, 0, values), np.where(is_share, values / 100, 0)


def refuse_unclear_commas(
    path: Path, lines: Sequence[int], columns: Sequence[Sequence[str]]
) -> None:
    """Where there are commas, 1,234 and 1.234 are clear only if all other marks are commas."""
    text = "\0".join(map("\0".join, columns))
    if "," not in text:
        return
    if "." not in text and any(
        "," in cell and not _THOUSANDS.fullmatch(cell) for cell in chain(*columns)
    ):
        return
    for line, cell in chain.from_iterable(zip(lines, each, strict=True) for each in columns):
        if _THOUSANDS.fullmatch(cell):
            raise InputError(
                f"{path}:{line}: in '{cell.strip()}' the mark may stand for decimals or thousands; "
                "write every number with a decimal point, and no thousands separator"
            )
