"""Fit one generated problem as a user would, and say which of its intervals are wrong."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pdfunc
from audit.problems import generate
from audit.quadrature import exact_intervals

WIDTH_OFF, POSITION_OFF = 0.3, 0.5  # as shares of the exact interval's width
# A tenth of the defaults, at which one hopeless problem takes minutes.
_SHORTER = {"emcee": {"max_draws": 20_000}, "metropolis": {"max_draws": 100_000}}


def score(seed: int, number: int, methods: list[str], guided: bool = False) -> pd.DataFrame:
    """A row for each method and interval."""
    family, problem = generate(seed, number)
    (lower, median, upper), nodes = exact_intervals(problem)
    with tempfile.TemporaryDirectory() as folder:
        options = {method: _SHORTER.get(method, {}) for method in methods}
        for method in {*methods} & {"emcee", "metropolis", "nested"} if guided else ():
            options[method] = options[method] | {"guided": True}
        config = problem.config(Path(folder)) | {"methods": options, "seed": number}
        run = pdfunc.fit(config, out=folder, workers=1)
        bands = run.table("bands").query("role == 'pdf'")
        parameters = run.table("parameters").rename(columns={"parameter": "quantity"})
        results = run.summary["methods"]
    rows = []
    for method in methods:
        own = pd.concat([table[table["method"] == method] for table in (bands, parameters)])
        ratio = (own["upper"] - own["lower"]).to_numpy() / (upper - lower)
        shift = (own["median"].to_numpy() - median) / (upper - lower)
        is_right = (np.abs(ratio - 1) <= WIDTH_OFF) & (np.abs(shift) <= POSITION_OFF)
        rows.append(
            own[["method", "quantity", "x"]].assign(
                problem=number,
                family=family,
                nodes=nodes,
                width_ratio=ratio,
                shift=shift,
                right=is_right,
                ok=own["status"] == "ok",
                method_ok=results[method]["status"] == "ok",
                seconds=results[method]["seconds"],
                problems="; ".join(results[method]["problems"]),
            )
        )
    return pd.concat(rows)


def rates(rows: pd.DataFrame) -> dict[str, str]:
    """Interval by interval, and then for the PDF's band as a whole by the method's status."""

    def share(among: pd.Series) -> str:
        return f"{among.mean():.1%} of {len(among)}" if len(among) else "none"

    whole = rows[rows["x"].notna()].groupby("problem")[["right", "method_ok"]].all()
    return {
        "`ok` intervals that are wrong": share(~rows["right"][rows["ok"]]),
        "Right intervals that are flagged": share(~rows["ok"][rows["right"]]),
        "`ok` bands with a wrong point": share(~whole["right"][whole["method_ok"]]),
        "Right bands that are flagged": share(~whole["method_ok"][whole["right"]]),
    }
