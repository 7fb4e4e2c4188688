"""A published set as its authors give it: where it lies, its error rule, and its own bands."""

import os
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.error_rules import ErrorRule
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf_sets import PdfSet, read_set
from pdfunc.model.qcd.flavours import FLAVOURS, PARTONS, PROBED_FLAVOURS, PROBED_SCALE, PROBED_X
from pdfunc.options import choose, located

_NAME = re.compile(r"\w[\w.+-]*")
_LOWEST_START = 1.9  # in GeV2: clear of most sets' charm threshold
_ROUNDING = 2e-6  # of a grid's ends


@dataclass(frozen=True)
class PublishedSet:
    name: str
    pdfs: PdfSet
    rule: ErrorRule

    def values(self, partons: Array, x: Array, scale: float) -> Array:
        """[member, x]: the sum of PARTONS with these weights, from the set's own grid."""
        return self.pdfs.grid.sum_at(partons, x, scale)

    @property
    def start(self) -> float:
        """A low Q2 on a knot, where no interpolation enters."""
        scales = np.concatenate([each.energies**2 for each in self.pdfs.grid.subgrids])
        return round(float(scales[np.argmax(scales >= min(_LOWEST_START, scales[-1]))]), 12)

    def probes(self) -> Array:
        """[member, entry]: the PDFs that people use, at a low scale and at a high one."""
        scales = self.start, min(max(self.start, PROBED_SCALE), self.pdfs.grid.scales[1])
        x = PROBED_X[self.covers(PROBED_X, self.start)]
        values = [self.pdfs.grid.at(x, q)[..., : len(PARTONS)] @ PROBED_FLAVOURS.T for q in scales]
        return np.hstack(values).reshape(self.rule.members, -1)

    def covers(self, x: Array, scale: float | Array) -> Array:
        """Where the grid has values, so that nothing is extrapolated."""
        grid = self.pdfs.grid
        (low, high), lowest = grid.scales, max(each.x[0] for each in grid.subgrids)
        is_inside = (scale >= low * (1 - _ROUNDING)) & (scale <= high * (1 + _ROUNDING))
        return is_inside & (x >= lowest * (1 - _ROUNDING)) & (x <= 1)

    def bands(self, flavour: str, x: Array, scale: float) -> Table:
        """mean, std, lower, median and upper of x f, at 68.27%. They are NaN outside the grid."""
        x, partons = np.array(x, float, ndmin=1), choose(FLAVOURS, flavour, "flavour")
        return self.combined(self.known_values(partons, x, scale))

    def known_values(self, partons: Array, x: Array, scale: float) -> Array:
        """As `values`, but NaN outside the grid."""
        values, is_inside = np.full((self.rule.members, len(x)), np.nan), self.covers(x, scale)
        if is_inside.any():
            values[:, is_inside] = self.values(partons, x[is_inside], scale)
        return values

    def combined(self, values: Array) -> Table:
        """The columns of `bands`, for values[member, point] of any quantity."""
        ensemble = Ensemble.of_set(self.rule, values)
        members = ensemble.members
        return ensemble.band(members)._asdict() | ensemble.interval(members)._asdict()


def find_set(given: str | os.PathLike[str], directory: Path = Path()) -> Path:
    """A set's folder, archive or member: at this path, or else by name where LHAPDF looks."""
    places = [located(directory, os.fspath(given))]
    if is_name := _NAME.fullmatch(os.fspath(given)):
        listed = ":".join(os.environ.get(key, "") for key in ("LHAPDF_DATA_PATH", "LHAPATH"))
        folders = [*map(Path, filter(None, listed.split(":"))), Path(sys.prefix, "share", "LHAPDF")]
        places += [Path(folder, given).absolute() for folder in folders]
        places += [place.with_name(f"{place.name}.tar.gz") for place in places]
    for place in filter(os.path.exists, places):
        return place.parent if place.suffix == ".info" else place
    where = f"'{given}' here or on LHAPDF_DATA_PATH" if is_name else f"at {places[0]}"
    raise InputError(
        f"no set {where}. pdfunc downloads nothing: run `lhapdf install NAME`, or fetch "
        "NAME.tar.gz from https://www.lhapdf.org/pdfsets.html and give its path"
    )


def read_published(path: Path, info: Path | None = None) -> PublishedSet:
    """All members of a folder or an archive, or one member's file. `info` is as for `read_set`."""
    files = [*(sorted(path.iterdir()) if path.is_dir() else [path]), *filter(None, [info])]
    states = (file.stat() for file in files if file.exists())
    return _read(path.absolute(), info, tuple((s.st_mtime_ns, s.st_size) for s in states))


@lru_cache(maxsize=2)
def _read(path: Path, info: Path | None, _states: object) -> PublishedSet:
    """Kept until a file changes, since a config is validated several times in one command."""
    pdfs = read_set(path, None, info)
    name = re.sub(r"\.(tar\.gz|tgz|tar|dat)$", "", path.resolve().name)
    members, level = len(pdfs.grid.subgrids[0].values), pdfs.number("ErrorConfLevel")
    try:
        rule = ErrorRule.of(str(pdfs.info.get("ErrorType", "")), members, level)
    except InputError as error:
        raise InputError(f"{name}: {error}; give one member's file to use it alone") from None
    return PublishedSet(name, pdfs, rule)
