"""Read an LHAPDF set in the lhagrid1 format: from its folder, its archive, or one member's file."""

import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import yaml

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf_grids import EXTRAPOLATORS, INTERPOLATORS, Grid, Subgrid
from pdfunc.model.qcd.flavours import GLUON

PDG_NUMBERS = [pid or 21 for pid in range(-GLUON, GLUON + 1)]
"""Of PARTONS."""
COLUMNS = [*PDG_NUMBERS, -6, 6, 22]
"""Of a set that was read: PARTONS, then top and the photon. What it lacks is zero."""
_ARCHIVES = (".tar.gz", ".tgz", ".tar")
_DAMAGED = (tarfile.TarError, OSError, EOFError, zlib.error)
_MEMBER = re.compile(r"([^.].*)_(\d{4,})\.dat")
_COMMENT = re.compile(r"#.*")
_SEPARATOR = re.compile(r"\n[ \t]*---[ \t\r]*$", re.MULTILINE)
_FLOORS = {"0": -np.inf, "1": 0.0, "2": 1e-10}  # by ForcePositive


@dataclass(frozen=True)
class PdfSet:
    name: str
    info: Mapping[str, Any]
    """Its entries as text, or lists of text. Those of the first member read take precedence."""
    grid: Grid

    def number(self, key: str) -> float | None:
        try:
            return float(self.info[key]) if key in self.info else None
        except (TypeError, ValueError):
            raise InputError(f"{self.name}: {key} is not a number") from None


def member_name(name: str, member: int) -> str:
    return f"{name}_{member:04d}.dat"


def is_archive(path: Path) -> bool:
    return path.name.endswith(_ARCHIVES)


def member_file(folder: Path, member: int) -> Path:
    """The folder names the set, unless it was renamed and holds one set alone."""
    names = {match[1] for file in folder.iterdir() if (match := _MEMBER.fullmatch(file.name))}
    path = folder / member_name(names.pop() if len(names) == 1 else folder.resolve().name, member)
    if not path.is_file():
        raise InputError(f"{folder} is not a whole LHAPDF set: it has no {path.name}")
    return path


def members_present(path: Path) -> list[int]:
    """Those that a folder or an archive holds, whatever its description declares."""
    if is_archive(path):
        try:
            with tarfile.open(path, "r|*") as archive:
                names = [PurePosixPath(item.name).name for item in archive]
        except _DAMAGED as error:
            raise _not_whole(path, error) from None
    elif path.is_dir():
        names = [file.name for file in path.iterdir()]
    else:
        return [0]
    if not (found := {int(match[2]) for match in map(_MEMBER.fullmatch, names) if match}):
        raise InputError(f"{path} is not an LHAPDF set: it has no member such as NAME_0000.dat")
    return sorted(found)


def _not_whole(archive: Path, error: Exception) -> InputError:
    return InputError(f"{archive.name} is not a whole archive ({error}); fetch it again")


def info_file(member: Path) -> Path:
    """Where the description of a member's set belongs."""
    return member.with_name(f"{member.stem.rpartition('_')[0] or member.stem}.info")


def read_set(path: Path, members: Sequence[int] | None = None, info: Path | None = None) -> PdfSet:
    """These members, or all that the set declares. A member's file is a set of one.

    `info` is the set's description, if it does not lie beside the members.
    """
    if is_archive(path):
        entries, found = _unpacked(path, members)
    else:
        first = member_file(path, members[0] if members else 0) if path.is_dir() else path
        info = info or info_file(first)
        entries = _entries(info.name, _text(info)) if info.is_file() else {}
        files = [first]
        if path.is_dir():
            names = (member_name(info_file(first).stem, k) for k in members or _all(entries, path))
            files = [path / name for name in names]
        for file in (file for file in files if not file.is_file()):
            raise InputError(f"{path} is not a whole LHAPDF set: it has no {file.name}")
        found = [_member(file.name, _text(file)) for file in files]
    entries |= found[0].header
    subgrids = _stacked(found)
    is_present = np.any([grid.values.any(axis=(0, 1, 2)) for grid in subgrids], axis=0)
    grid = Grid(
        subgrids,
        _choice(entries, "Interpolator", INTERPOLATORS, path),
        _choice(entries, "Extrapolator", EXTRAPOLATORS, path),
        np.where(is_present, _FLOORS[_choice(entries, "ForcePositive", tuple(_FLOORS), path)], 0),
    )
    return PdfSet(path.name, entries, grid)


@dataclass(frozen=True)
class _Member:
    name: str
    header: dict[str, str]
    subgrids: list[Subgrid]


def _all(entries: Mapping[str, Any], path: Path) -> range:
    count = str(entries.get("NumMembers", ""))
    if not (count.isdecimal() and 0 < int(count) <= 10_000):
        raise InputError(f"{path} is not a whole LHAPDF set: no .info file gives its NumMembers")
    return range(int(count))


def _choice(entries: Mapping[str, Any], key: str, known: Sequence[str], path: Path) -> str:
    """The first is LHAPDF's default."""
    choice = str(entries.get(key, known[0])).lower()
    if choice not in known:
        raise InputError(f"{path.name} has {key}: {choice}, which is none of {', '.join(known)}")
    return choice


def _unpacked(path: Path, members: Sequence[int] | None) -> tuple[dict[str, Any], list[_Member]]:
    """In one pass, and in memory."""
    entries, found = None, {}
    try:
        with tarfile.open(path, "r|*") as archive:
            for item in archive:
                name = PurePosixPath(item.name).name
                match = _MEMBER.fullmatch(name)
                is_info = name.endswith(".info") and not name.startswith(".")
                is_wanted = match and (members is None or int(match[2]) in members)
                if not ((is_info or is_wanted) and item.isfile()):
                    continue
                _refuse_large(name, item.size)
                file = archive.extractfile(item)
                assert file is not None
                text = _decoded(file.read())
                if match:
                    found[int(match[2])] = _member(name, text)
                else:
                    entries = _entries(name, text)
                if entries is not None and members and found.keys() >= set(members):
                    break
    except _DAMAGED as error:
        raise _not_whole(path, error) from None
    members = members or _all(entries or {}, path)
    for member in (member for member in members if member not in found):
        raise InputError(f"{path} is not a whole LHAPDF set: it has no member {member}")
    return entries or {}, [found[member] for member in members]


def _refuse_large(name: str, size: int) -> None:
    if size > limits.DATA_FILE_BYTES:
        raise InputError(f"{name} has {size:,} bytes; the limit is {limits.DATA_FILE_BYTES:,}")


def _text(path: Path) -> str:
    _refuse_large(path.name, path.stat().st_size)
    return _decoded(path.read_bytes())


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace")


def _entries(name: str, text: str) -> dict[str, Any]:
    """All as text, since YAML and LHAPDF disagree on what a number is. LHAPDF stops at ---."""
    try:
        documents = yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return dict(next(documents, None) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        problem = " ".join(str(error).split())
        raise InputError(f"{name} is not the description of an LHAPDF set: {problem}") from None


def _member(name: str, text: str) -> _Member:
    header, *blocks = map(str.strip, _SEPARATOR.split("\n" + _COMMENT.sub("", text)))
    subgrids: list[Subgrid] = []
    for number, block in enumerate(filter(None, blocks), 1):
        try:
            subgrids.append(_block(block))
        except ValueError as error:
            cause = str(error).partition(";")[0]
            raise InputError(
                f"{name} is not a whole LHAPDF member: in subgrid {number}, {cause}"
            ) from None
    subgrids = list(_smooth_ranges(subgrids))
    if not subgrids:
        raise InputError(f"{name} is not a whole LHAPDF member in the lhagrid1 format")
    if np.any(np.diff([grid.energies[0] for grid in subgrids]) <= 0):
        raise InputError(f"{name} is not a whole LHAPDF member: its subgrids do not rise in Q")
    pairs = (line.partition(":") for line in header.splitlines())
    return _Member(name, {key.strip(): value.strip(" \t'\"") for key, _, value in pairs}, subgrids)


def _block(text: str) -> Subgrid:
    lines = iter(text.splitlines())
    head, rows = list(islice(filter(str.strip, lines), 3)), list(lines)
    if not rows:
        raise ValueError("there are no values")
    x, energies, pids = (np.array(line.split(), float) for line in head)
    if not (len(x) > 1 and x[0] > 0 and np.all(np.diff(x) > 0)):
        raise ValueError("the knots in x are not positive and rising")
    if not (energies[0] > 0 and np.all(np.diff(energies) >= 0)):
        raise ValueError("the knots in Q are not positive and rising")
    numbers = np.loadtxt(rows, comments=None, ndmin=2)
    if numbers.shape != (len(x) * len(energies), len(pids)):
        raise ValueError(
            f"there are {len(numbers)} rows of {numbers.shape[1]} values, and the knots need "
            f"{len(x) * len(energies)} of {len(pids)}"
        )
    if not all(np.isfinite(each).all() for each in (numbers, x, energies)):
        raise ValueError("a number is not finite")
    columns: Array = np.where(pids == 0, 21, pids)[:, None] == COLUMNS
    return Subgrid(x, energies, (numbers @ columns).reshape(len(x), len(energies), -1))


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


def _stacked(members: list[_Member]) -> list[Subgrid]:
    def knots(member: _Member) -> list[tuple[bytes, bytes]]:
        return [(grid.x.tobytes(), grid.energies.tobytes()) for grid in member.subgrids]

    first = members[0]
    for other in (other for other in members if knots(other) != knots(first)):
        raise InputError(f"{other.name} has other knots than {first.name}; read it alone")
    return [
        grid._replace(values=np.stack([member.subgrids[k].values for member in members]))
        for k, grid in enumerate(first.subgrids)
    ]
