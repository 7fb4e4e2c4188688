"""Measured sets read, labelled, cut and joined into one vector of data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config.data.covariance import Applied, CovarianceConfig
from pdfunc.config.data.cuts import CommonCuts, names_in, passes, refuse_empty
from pdfunc.config.data.samples import Samples, sampled_errors
from pdfunc.config.data.sets import SetConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.formats.data.reading import Reading
from pdfunc.model.data.covariance import with_uncorrelated_part
from pdfunc.model.data.points import POSITIONS, Data


@dataclass(frozen=True)
class _Part:
    reading: Reading
    kept: Array
    data: Data
    is_named: bool
    """The user chose its data set names, so they may be another part's too."""
    matrix: Applied | None
    samples: Samples | None


def measure(
    entries: Sequence[SetConfig],
    cuts: list[str],
    shared: list[str],
    covariance: CovarianceConfig | None,
    observables: list[str] | None,
    kinematics: Collection[str],
) -> Data:
    parts: list[_Part] = []
    common_cuts = CommonCuts(cuts)
    for index, entry in enumerate(entries):
        in_cuts = names_in(cuts + entry.cuts)
        with under("sets", index):
            has_covariance = bool(covariance or entry.covariance or entry.samples)
            reading = entry.read([*kinematics, *in_cuts], has_covariance)
            data, samples = _labelled(reading, entry, observables), None
            if entry.samples:
                data, samples = entry.samples.applied(data)
            kept = passes(data, entry.cuts, np.isfinite(data.values))
        kept = common_cuts.passes(data, kept)
        origins = [part.reading.origin for part in parts] + [reading.origin]
        common = reading.shared | {name.lower() for name in shared}
        number = origins.index(reading.origin) + 1  # a source is local to its file
        names = [name if name in common else f"{name} (set {number})" for name in data.sources]
        data = replace(data.select(kept), sources=tuple(names))
        with under("sets", index):
            data, matrix = _placed(data, reading, kept, kinematics), None
            if entry.covariance and len(data):
                place = f"set {index + 1}"
                data, matrix = entry.covariance.applied(data, kept, place, reading.uncorrelated)
            is_named = reading.names_its_sets or entry.name is not None
            part = _Part(reading, kept, data, is_named, matrix, samples and samples.select(kept))
            _refuse_clashes(part, parts)
        parts.append(part)
        _refuse_large([part.data for part in parts])

    data = Data.join([part.data for part in parts])
    data = replace(data, notes=data.notes + common_cuts.notes(), planned=_planned(parts))
    refuse_empty(len(data))
    _refuse_unknown_shared(shared, data)
    matrix = None
    if covariance:
        kept = np.concatenate([part.kept for part in parts])
        data, matrix = covariance.applied(data, kept, "sets", {})
    owners = np.repeat(np.arange(len(parts)), [len(part.data) for part in parts])
    if found := [
        (np.flatnonzero(owners == k), p.samples) for k, p in enumerate(parts) if p.samples
    ]:
        with under("sets"):
            data = sampled_errors(data, found).summed()
    _refuse_points_without_errors(data, parts, owners)
    if matrix:
        matrix.refuse_rounding(data)
    for index, part in enumerate(parts):
        if part.matrix:
            with under("sets", index):
                part.matrix.refuse_rounding(data.select(owners == index))
    with under("sets"):
        return with_uncorrelated_part(data)


def _placed(data: Data, reading: Reading, kept: Array, needed: Collection[str]) -> Data:
    """A bin without a middle can be cut on, but no prediction can be taken there."""
    kinematics = dict(data.kinematics)
    for name, is_open in reading.unplaced.items():
        if (is_open & kept).any() and name in ("x", *needed):
            row = int((is_open & kept).argmax())
            raise InputError(
                f"{reading.where(row)}: the bin in {name} has no middle, for it reaches infinity "
                f"or, with `bins: geometric`, 0; leave it out with `cuts: row != {row}`"
            )
        kinematics[name] = np.where(is_open[kept], np.nan, kinematics[name])
    return replace(data, kinematics=kinematics)


def _labelled(reading: Reading, entry: SetConfig, known: list[str] | None) -> Data:
    data, count = reading.data, len(reading.data)
    given, firsts, places = np.unique(data.observables, return_index=True, return_inverse=True)
    if entry.observable is not None and len(given) > 1:
        message = f"would give one name to {', '.join(given)}; remove it, or split the table"
        raise InputError(message, ("observable",))
    labels = [
        _observable(entry.observable or label, known, reading.where(row))
        for label, row in zip(given.tolist(), firsts, strict=True)
    ]
    for name in data.kinematics.keys() & POSITIONS:
        raise InputError(f"{reading.title}: `{name}` is kept for counting rows; rename that column")
    data = replace(
        data,
        datasets=data.datasets if entry.name is None else np.full(count, entry.name),
        observables=np.array(labels)[places],
    ).numbered()
    return replace(data, kinematics=data.kinematics | dict(reading.place))


def _observable(label: str, known: list[str] | None, where: str) -> str:
    if not label and known and len(known) == 1:
        return known[0]
    if not label:
        raise InputError(
            f"{where}: no column 'observable' says what is measured; add one, or give this set "
            "an `observable`" + (f": {', '.join(known)}" if known else "")
        )
    if known is None or label in known:
        return label
    matches = [name for name in known if name.lower() == label.lower()]
    if len(matches) != 1:
        raise InputError(f"{where}: the model has no observable '{label}'; {suggest(label, known)}")
    return matches[0]


def _refuse_clashes(part: _Part, earlier: list[_Part]) -> None:
    for other in earlier:
        if other.reading.origin == part.reading.origin:
            if len(other.kept) != len(part.kept) or (other.kept & part.kept).any():
                title = part.reading.title
                raise InputError(f"{title} is listed twice, which would count its points twice")
        elif not (part.is_named and other.is_named):
            for name in {*part.data.dataset_names} & {*other.data.dataset_names}:
                raise InputError(
                    f"{other.reading.title} and {part.reading.title} would merge into one data "
                    f"set, '{name}'; give each a `name` (the same one, to merge them)"
                )


def _planned(parts: list[_Part]) -> tuple[str, ...]:
    planned, measured = (
        [name for p in parts if p.reading.is_planned == kind for name in p.data.dataset_names]
        for kind in (True, False)
    )
    for name in set(planned) & set(measured):
        raise InputError(f"'{name}' names both planned and measured points; rename one", ("sets",))
    return tuple(dict.fromkeys(planned))


def _refuse_large(parts: list[Data]) -> None:
    count = sum(map(len, parts))
    sources = len({name for part in parts for name in part.sources})
    for what, size, limit in (
        ("points", count, limits.POINTS),
        ("correlated sources", sources, limits.SOURCES),
        ("points times correlated sources", count * sources, limits.SHIFTS),
    ):
        if size > limit:
            raise InputError(f"{size:,} {what}; the limit is {limit:,}", ("sets",))


def _refuse_unknown_shared(shared: list[str], data: Data) -> None:
    for name in shared:
        if name.lower() not in data.sources:
            known = [source.partition(" (set")[0] for source in data.sources]
            raise InputError(f"no set has a source '{name}'; {suggest(name, known)}", ("shared",))


def _refuse_points_without_errors(data: Data, parts: list[_Part], owners: Array) -> None:
    total = data.total_errors(data.values)
    is_bad = ~np.isfinite(total) | ((total == 0) & (data.prediction_errors == 0))
    if is_bad.any():
        point = is_bad.argmax()
        index = int(owners[point])
        row = int(np.concatenate([np.flatnonzero(part.kept) for part in parts])[point])
        raise InputError(
            f"{parts[index].reading.where(row)}: the point has no usable uncorrelated error; "
            f"give it one, or leave it out with `cuts: row != {row}`",
            ("sets", index),
        )
