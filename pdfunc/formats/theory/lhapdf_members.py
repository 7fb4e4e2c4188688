"""The text of one member of an LHAPDF set, in the lhagrid1 format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf_grids import Subgrid
from pdfunc.model.qcd.flavours import GLUON
from pdfunc.numerics.decimals import read_rows

PDG_NUMBERS = [pid or 21 for pid in range(-GLUON, GLUON + 1)]
"""Of PARTONS."""
COLUMNS = [*PDG_NUMBERS, -6, 6, 22]
"""Of a set that was read: PARTONS, then top and the photon. What it lacks is zero."""
_COMMENT = re.compile(rb"#.*")
_END_OF_HEADER = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*---[ \t\r]*$", re.MULTILINE)
_HEAD = re.compile(rb"\s*(\S.*)\n\s*(\S.*)\n\s*(\S.*)\n\s*(?=\S)")


@dataclass(frozen=True)
class Member:
    name: str
    header: dict[str, str]
    subgrids: list[Subgrid]


def read_member(name: str, content: bytes) -> Member:
    content = _COMMENT.sub(b"", content) if b"#" in content else content
    end = _END_OF_HEADER.search(content)
    blocks = content[end.end() :].split(b"---") if end else []
    subgrids: list[Subgrid] = []
    for number, block in enumerate((each for each in blocks if each and not each.isspace()), 1):
        try:
            subgrids.append(_block(block))
        except ValueError as error:
            cause = str(error).partition(";")[0]
            raise InputError(
                f"{name} is not a whole LHAPDF member: in subgrid {number}, {cause}"
            ) from None
    subgrids = list(_smooth_ranges(subgrids))
    if not (end and subgrids):
        raise InputError(f"{name} is not a whole LHAPDF member in the lhagrid1 format")
    if np.any(np.diff([grid.energies[0] for grid in subgrids]) <= 0):
        raise InputError(f"{name} is not a whole LHAPDF member: its subgrids do not rise in Q")
    lines = content[: end.start()].decode("utf-8-sig", "replace").splitlines()
    pairs = (line.partition(":") for line in lines)
    return Member(name, {key.strip(): value.strip(" \t'\"") for key, _, value in pairs}, subgrids)


def _block(content: bytes) -> Subgrid:
    if not (head := _HEAD.match(content)):
        raise ValueError("there are no values")
    x, energies, columns = _knots(*head.groups())
    shape = len(x) * len(energies), len(columns)
    numbers = read_rows(memoryview(content)[head.end() :], *shape)
    if numbers is None:
        numbers = _unusual_rows(content[head.end() :], shape)
    return Subgrid(x, energies, (numbers @ columns).reshape(len(x), len(energies), -1))


@lru_cache(maxsize=8)
def _knots(*lines: bytes) -> tuple[Array, Array, Array]:
    """x, Q, and the matrix from the file's columns to COLUMNS. All members share them."""
    x, energies, pids = (np.array(line.decode(errors="replace").split(), float) for line in lines)
    if not (len(x) > 1 and x[0] > 0 and np.all(np.diff(x) > 0) and np.isfinite(x[-1])):
        raise ValueError("the knots in x are not positive and rising")
    if not (energies[0] > 0 and np.all(np.diff(energies) >= 0) and np.isfinite(energies[-1])):
        raise ValueError("the knots in Q are not positive and rising")
    return x, energies, (np.where(pids == 0, 21, pids)[:, None] == COLUMNS).astype(float)


def _unusual_rows(content: bytes, shape: tuple[int, int]) -> Array:
    """NumPy reads very long numbers too, and says what is wrong with the rest."""
    numbers = np.loadtxt(content.decode(errors="replace").splitlines(), comments=None, ndmin=2)
    if numbers.shape != shape:
        raise ValueError(
            f"there are {len(numbers)} rows of {numbers.shape[1]} values, and the knots need "
            f"{shape[0]} of {shape[1]}"
        )
    if not np.isfinite(numbers).all():
        raise ValueError("a number is not finite")
    return numbers


def _smooth_ranges(blocks: list[Subgrid]) -> Iterator[Subgrid]:
    """For LHAPDF a subgrid ends where a knot in Q repeats, wherever the separators stand."""
    joined: list[Subgrid] = []
    for x, energies, values in blocks:
        if joined and np.array_equal(x, joined[-1].x) and energies[0] > joined[-1].energies[-1]:
            _, lower, before = joined.pop()
            energies, values = np.r_[lower, energies], np.hstack([before, values])
        joined.append(Subgrid(x, energies, values))
    for x, energies, values in joined:
        cuts = np.flatnonzero(np.diff(energies) == 0) + 1
        for knots, part in zip(np.split(energies, cuts), np.split(values, cuts, 1), strict=True):
            if len(knots) > 1:
                yield Subgrid(x, knots, part)
