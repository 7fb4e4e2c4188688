"""One method's result in the format of another tool."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.schema import Config
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, whole_number
from pdfunc.files import atomic
from pdfunc.options import choose
from pdfunc.run.encoding import file_name
from pdfunc.run.reader import RunReader
from pdfunc.seeds import Streams
from pdfunc.studies.export.conversion import KINDS, MOST_MEMBERS

GAUSSIAN_DRAWS = 10_000
_COLUMNS_OF_FORMATS = ("weight", "chain", "draw")


@dataclass(frozen=True)
class _Samples:
    names: list[str]
    values: Array
    """[sample, name], with the mean and the widths of the run's tables."""
    weights: Array
    chains: int
    ranges: dict[str, tuple[float, float]]
    generator: np.random.Generator

    @classmethod
    def of(cls, run: RunReader, config: Config, label: str) -> "_Samples":
        ensemble, generator = run.ensemble(label), Streams(config.seed).generator("export")
        if len(ensemble.members) < 2 or not np.isfinite(ensemble.members).all():
            raise InputError(f"{label} has no band to export; see its problems in summary.json")
        if not ensemble.has_correlations:
            raise InputError(f"{label} has a mean and a std but no members; see tables/bands.csv")
        if ensemble.values is not None:  # a calibration along x holds for these, and no parameter
            ensemble = replace(ensemble, parameter_names=())
        names = list(ensemble.parameter_names) or _quantity_names(run, label)
        for index, name in enumerate(names):
            while name in _COLUMNS_OF_FORMATS or name in names[:index] + names[index + 1 :]:
                name += "_"
            names[index] = name
        if ensemble.weights is None:
            draws = _gaussian_draws(ensemble, generator)
            return cls(names, draws, np.full(len(draws), 1 / len(draws)), 1, {}, generator)
        ranges = {
            name: bounds
            for name, own in zip(names, ensemble.parameter_names, strict=False)
            if ensemble.widening == 1 and own in config.model.parameters
            if (bounds := config.model.parameters[own].range)
        }
        chain = ensemble.arrays.get("chain")
        chains = 1 if chain is None or "rival" in ensemble.arrays else int(chain.max()) + 1
        values = ensemble.calibrated(ensemble.members)
        return cls(names, values, ensemble.weights, chains, ranges, generator)


def _quantity_names(run: RunReader, label: str) -> list[str]:
    """For members without shared parameters: the quantity, and its row among the label's bands."""
    bands = run.table("bands")
    quantities = bands["quantity"][bands["method"] == label]
    return [re.sub(r"\W", "_", f"{quantity}_{row}") for row, quantity in enumerate(quantities)]


def _gaussian_draws(ensemble: Ensemble, generator: np.random.Generator) -> Array:
    """Eigenvector members are not samples. These have exactly their centre and covariance."""
    deviations = ensemble.deviations(ensemble.members)
    noise = generator.standard_normal((GAUSSIAN_DRAWS, len(deviations)))
    unit = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(GAUSSIAN_DRAWS - 1)
    return ensemble.members[0] + unit @ deviations


def _write_csv(samples: _Samples, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["weight", *samples.names])
        writer.writerows(np.column_stack([samples.weights, samples.values]).tolist())


def _write_arviz(samples: _Samples, path: Path) -> None:
    """ArviZ knows no weights, so weighted samples become as many equal ones as they are worth."""
    import xarray

    values, weights = samples.values, samples.weights
    if np.ptp(weights) > 0:
        weighted = Ensemble.of_samples(values, tuple(samples.names), weights)
        equal = weighted.thinned(int(1 / (weights @ weights))).parameters
        samples = replace(samples, values=samples.generator.permutation(equal), chains=1)
    cube = samples.values.reshape(samples.chains, -1, len(samples.names))
    posterior = xarray.Dataset(
        {name: (("chain", "draw"), cube[..., k]) for k, name in enumerate(samples.names)},
        coords={"chain": range(cube.shape[0]), "draw": range(cube.shape[1])},
        attrs={"inference_library": "pdfunc"},
    )
    posterior.to_netcdf(path, group="posterior", engine="h5netcdf")


def _write_getdist_chain(samples: _Samples, path: Path) -> None:
    """GetDist reads a second column of zeros as "no likelihoods"."""
    weights = samples.weights / samples.weights.max()
    np.savetxt(path, np.column_stack([weights, 0 * weights, samples.values]), "%.17g")


def _write_getdist_names(samples: _Samples, path: Path) -> None:
    lines = (name + "\t" + name.replace("_", r"\_") + "\n" for name in samples.names)  # LaTeX
    path.write_text("".join(lines), encoding="utf-8")


def _write_getdist_ranges(samples: _Samples, path: Path) -> None:
    lines = (
        " ".join([name, *(repr(end) if np.isfinite(end) else "N" for end in bounds)]) + "\n"
        for name, bounds in samples.ranges.items()
    )
    path.write_text("".join(lines), encoding="utf-8")


Writers = dict[str, Callable[[_Samples, Path], None]]
"""File suffix -> what writes that file."""


def _export_samples(writers: Writers, run: RunReader, config: Config, label: str, to: Path) -> Path:
    """One file is written at `to` itself. Several share `to` as their root."""
    samples, suffix = _Samples.of(run, config, label), next(iter(writers))
    if to.is_dir():
        to = to / f"{file_name(label)}{suffix}"
    paths = [to]
    if len(writers) > 1:
        to = to.with_name(to.name.removesuffix(suffix) or to.name)
        paths = [to.with_name(to.name + each) for each in writers]
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already; remove it, or choose another --to")
    for path, write in zip(paths, writers.values(), strict=True):
        with atomic(path) as partial_path:
            write(samples, partial_path)
    return to


def _export_lhapdf(run: RunReader, config: Config, label: str, to: Path, **conversion: Any) -> Path:
    from pdfunc.studies.export.lhapdf import write_lhapdf_set

    write_lhapdf_set(run, config, label, to, **conversion)
    return to


_GETDIST: Writers = {
    ".txt": _write_getdist_chain,
    ".paramnames": _write_getdist_names,
    ".ranges": _write_getdist_ranges,
}
FORMATS: dict[str, Callable[[RunReader, Config, str, Path], Path]] = {
    "lhapdf": _export_lhapdf,
    "arviz": partial(_export_samples, {".nc": _write_arviz}),
    "getdist": partial(_export_samples, _GETDIST),
    "csv": partial(_export_samples, {".csv": _write_csv}),
}


def export(
    run: RunReader,
    config: Config,
    label: str,
    format: str,
    to: Path,
    kind: str | None = None,
    members: int | None = None,
) -> Path:
    """Write the result, replacing no file, and return the path that the other tool reads."""
    write = choose(FORMATS, format, "format")
    if kind is not None or members is not None:
        if format != "lhapdf":
            raise InputError("--as and --members go with --format lhapdf")
        if kind is not None:
            choose(dict.fromkeys(KINDS), kind, "kind of set")
        if members is not None and whole_number("members", members, MOST_MEMBERS) < 2:
            raise InputError("a set with errors needs at least 2 members")
        write = partial(_export_lhapdf, kind=kind, count=members)
    try:
        return write(run, config, label, to)
    except OSError as error:
        raise InputError(f"cannot write {to}: {error.strerror or error}") from None
