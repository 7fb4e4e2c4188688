"""K-factors in NNPDF's format: a header between lines of stars, then a row for each bin."""

from pathlib import Path

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError


def file_name(kind: str, table: str) -> str:
    return f"CF_{kind}_{table}.dat"


def read_k_factors(path: Path, bins: int) -> Array:
    """The first column. The second, its Monte Carlo error, is not used."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    stars = [number for number, line in enumerate(lines, 1) if line.lstrip().startswith("*")]
    first = max(stars, default=0)
    factors = []
    for number, line in enumerate(lines[first:], first + 1):
        for word in line.split()[:1]:
            try:
                factors.append(float(word))
            except ValueError:
                factors.append(np.nan)
            if not np.isfinite(factors[-1]):
                raise InputError(f"{path}:{number}: the K-factor '{word}' is no finite number")
    if len(factors) != bins:
        raise InputError(f"{path} has {len(factors)} K-factors, but its table has {bins} bins")
    return np.array(factors)
