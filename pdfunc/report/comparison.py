"""A run beside other runs and published sets."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pdfunc.errors import InputError
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.report.bands import band_plots, derived_numbers
from pdfunc.report.coverage import coverage_pages, coverage_plots
from pdfunc.report.overlays import Overlay, RunOverlay, SetOverlay
from pdfunc.report.overview import TextTable
from pdfunc.report.rows import flagged_labels, in_order
from pdfunc.report.style import Plot
from pdfunc.report.typeset import in_words
from pdfunc.run.reader import RunReader

_MOST_CURVES = 8


@np.errstate(all="ignore")
def compare(
    runs: Sequence[RunReader], sets: Sequence[PublishedSet]
) -> dict[RunReader, list[Plot | TextTable]]:
    """For each run. Only runs of one kind are laid over each other, and sets over any."""
    plain = [run for run in runs if not run.combinations]
    overlays = [*map(RunOverlay, _names(plain), plain)]
    found: dict[RunReader, list[Plot | TextTable]] = {}
    drawn: set[str] = set()
    for own in overlays:
        others = [each for each in overlays if each is not own and each.run.kind == own.run.kind]
        published = [SetOverlay(each.name, each, own.run) for each in sets]
        found[own.run] = []
        if own.run.kind == "coverage" and others:
            found[own.run] += _coverages(own, others)
            others = []
        wanted, present = _common_ground(own, [*others, *published])
        found[own.run] += _bands(own, present, wanted) if present else []
        drawn.update(each.name for each in present if each in published)
    for each in sets:
        if each.name not in drawn:
            raise InputError(
                f"{each.name} has nothing to be laid over: that takes a run, other than a sweep, "
                "with bands of flavours such as xg at x and Q2 within the set's grid"
            )
    return found


def _names(runs: Sequence[RunReader]) -> list[str]:
    """The configs' names, or where they repeat the folders', or else their paths."""
    names = [str(run.manifest["name"]) for run in runs]
    for longer in ([run.path.resolve().name for run in runs], [str(run.path) for run in runs]):
        counts = Counter(names)
        names = [new if counts[old] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def _common_ground(
    own: RunOverlay, others: Sequence[Overlay]
) -> tuple[list[pd.DataFrame], list[Overlay]]:
    """The rows of each curve to draw, and the others that have any of them.

    These are at the run's scales, and at one of its own for each other that reaches none of those.
    """
    table = own.table
    groups = table.groupby(["quantity", "Q2"], sort=False, dropna=False)
    wanted = [rows[rows["order"] == rows["order"].min()] for _, rows in groups]

    def given(other: Overlay, some: list[pd.DataFrame]) -> bool:
        return any(len(other.rows(other.labels[0], each)) for each in some)

    firsts = [each for each in wanted if each["Q2"].iloc[0] == own.own_scale]
    for other in others:
        if (scale := other.own_scale) and not given(other, wanted):
            moved = [each.assign(Q2=scale) for each in firsts]
            wanted += [each for each in moved if given(own, [each]) and given(other, [each])]
    return wanted, [other for other in others if given(other, wanted)]


def _bands(
    own: RunOverlay, present: list[Overlay], wanted: list[pd.DataFrame]
) -> Iterator[Plot | TextTable]:
    entries, remark = _entries([own, *present])
    names = [_entry_name(source, label) for source, label in entries]
    parts = [
        source.rows(label, each).assign(order=order, method=names[order])
        for each in wanted
        for order, (source, label) in enumerate(entries)
    ]
    joined = pd.concat([part for part in parts if len(part)], ignore_index=True)
    # Only this run's truth is drawn.
    joined["truth"] = joined["truth"].where(joined["order"] == 0)
    joined = joined[own.table.columns]
    is_shared = joined["order"] >= sum(source is own for source, _ in entries)
    reached = joined[is_shared]["Q2"]
    if missed := [q for q in joined["Q2"].dropna().unique() if q not in set(reached)]:
        remark += f" Nothing to compare with reaches {in_words({'Q2': missed[0]})}."
    joined = joined[joined["Q2"].isin(reached)]
    yield from band_plots("comparison", "PDFs compared", joined, names, remark)
    yield from derived_numbers(joined, "Derived numbers compared")


def _entries(sources: list[Overlay]) -> tuple[list[tuple[Overlay, str]], str]:
    entries = [(source, label) for source in sources for label in source.labels]
    if len(entries) <= _MOST_CURVES:
        return entries, ""
    remark = " Only the first method of each run is drawn."
    if len(sources) > _MOST_CURVES:
        remark += f" {len(sources) - _MOST_CURVES} further runs or sets are left out."
    return [(source, source.labels[0]) for source in sources[:_MOST_CURVES]], remark


def _entry_name(source: Overlay, label: str) -> str:
    if not isinstance(source, RunOverlay):
        return source.name
    return f"{source.name}: {flagged_labels(source.run)[source.labels.index(label)]}"


def _coverages(own: RunOverlay, others: Sequence[RunOverlay]) -> Iterator[Plot]:
    """The curves that both runs have, each on its own grid."""
    tables = {each.name: each.run.table("coverage") for each in (own, *others)}
    first, key = tables[own.name], ["quantity", "role", "Q2"]
    curves = first[first["role"] != "observable"][key].drop_duplicates()
    tables = {name: table.merge(curves, on=key) for name, table in tables.items()}
    present = [each for each in others if len(tables[each.name])]
    if not present:
        return
    entries, remark = _entries([own, *present])
    names = [_entry_name(source, label) for source, label in entries]
    parts = [
        tables[source.name][tables[source.name]["method"] == label].assign(method=name)
        for (source, label), name in zip(entries, names, strict=True)
    ]
    table = in_order(pd.concat(parts, ignore_index=True)[first.columns], names)
    for plot in coverage_plots("comparison-coverage", "Coverage", coverage_pages(table), names):
        yield Plot(plot.name, plot.caption + remark, plot.draw)
