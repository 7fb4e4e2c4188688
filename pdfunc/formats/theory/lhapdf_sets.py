"""Read an LHAPDF set in the lhagrid1 format: from its folder, its archive, or one member's file."""

import re
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import yaml

from pdfunc import limits
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf_grids import EXTRAPOLATORS, INTERPOLATORS, Grid, Subgrid
from pdfunc.formats.theory.lhapdf_members import Member, read_member

_ARCHIVES = (".tar.gz", ".tgz", ".tar")
_DAMAGED = (tarfile.TarError, OSError, EOFError, zlib.error)
_MEMBER = re.compile(r"([^.].*)_(\d{4,})\.dat")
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
        entries = _entries(info.name, _content(info)) if info.is_file() else {}
        files = [first]
        if path.is_dir():
            names = (member_name(info_file(first).stem, k) for k in members or _all(entries, path))
            files = [path / name for name in names]
        for file in (file for file in files if not file.is_file()):
            raise InputError(
                f"{path} is not a whole LHAPDF set: it has no {file.name}; fetch it again, or give "
                "one member's file"
            )
        found = [read_member(file.name, _content(file)) for file in files]
    entries |= found[0].header
    subgrids = _stacked(found)
    is_present = np.any([grid.values[0].any(axis=(0, 1)) for grid in subgrids], axis=0)
    floor = _FLOORS[_choice(entries, "ForcePositive", tuple(_FLOORS), path)]
    grid = Grid(
        subgrids,
        _choice(entries, "Interpolator", INTERPOLATORS, path),
        _choice(entries, "Extrapolator", EXTRAPOLATORS, path),
        np.where(is_present, floor, min(floor, 0)),
    )
    return PdfSet(path.name, entries, grid)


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


def _unpacked(path: Path, members: Sequence[int] | None) -> tuple[dict[str, Any], list[Member]]:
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
                if match:
                    found[int(match[2])] = read_member(name, file.read())
                else:
                    entries = _entries(name, file.read())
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


def _content(path: Path) -> bytes:
    _refuse_large(path.name, path.stat().st_size)
    return path.read_bytes()


def _entries(name: str, content: bytes) -> dict[str, Any]:
    """All as text, since YAML and LHAPDF disagree on what a number is. LHAPDF stops at ---."""
    text = content.decode("utf-8-sig", "replace")
    try:
        documents = yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return dict(next(documents, None) or {})
    except (yaml.YAMLError, TypeError, ValueError) as error:
        problem = " ".join(str(error).split())
        raise InputError(f"{name} is not the description of an LHAPDF set: {problem}") from None


def _stacked(members: list[Member]) -> list[Subgrid]:
    def knots(member: Member) -> list[tuple[bytes, bytes]]:
        return [(grid.x.tobytes(), grid.energies.tobytes()) for grid in member.subgrids]

    first = members[0]
    for other in (other for other in members if knots(other) != knots(first)):
        raise InputError(f"{other.name} has other knots than {first.name}; read it alone")
    return [
        grid._replace(values=np.stack([member.subgrids[k].values for member in members]))
        for k, grid in enumerate(first.subgrids)
    ]
