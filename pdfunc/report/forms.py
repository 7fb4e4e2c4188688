"""The forms that a method averaged: their weights, and their own bands."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pdfunc.report.bands import band_plots
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.rows import FLAG, completed, in_order, which_trial
from pdfunc.report.style import Plot
from pdfunc.run.reader import RunReader


def form_section(runs: Sequence[RunReader]) -> Iterator[Plot | TextTable]:
    run = runs[0]
    if not run.has_table("forms"):
        return
    forms, bands = (run.table(name).astype({"name": str}) for name in ("forms", "form_bands"))
    rows = [
        [row["method"], row["name"], f"{row['weight']:.3f}"]
        + [with_error(row[key], 0) for key in ("log_evidence", "chi2")]
        + [row["status"]]
        for row in forms.to_dict("records")
    ]
    header = ["method", "form", "weight", "ln Z", "chi2", "status"]
    yield TextTable(f"Forms{which_trial(run)}", header, rows)
    for label, own in forms.groupby("method", sort=False):
        yield from _plots(str(label), own, bands[bands["method"] == label], which_trial(run))


def _plots(label: str, forms: pd.DataFrame, bands: pd.DataFrame, which: str) -> Iterator[Plot]:
    statuses = dict(zip(forms["name"], forms["status"], strict=True))
    table = completed(in_order(bands.assign(method=bands["name"]), [*statuses]), statuses)
    names = [name + FLAG * (status != "ok") for name, status in statuses.items()]
    yield from band_plots(f"forms-{label}", f"The forms that {label} averages{which}", table, names)
