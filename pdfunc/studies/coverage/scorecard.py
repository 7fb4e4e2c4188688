"""One method's verdicts, by the names of its quantities: for summary.json and verdicts.csv."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.model.labels import described, extent, variables_in
from pdfunc.studies.coverage.estimators import HELD_OUT, Outcomes, mean_and_error
from pdfunc.studies.coverage.verdicts import FALSE_ALARMS, Finding, Hits, Judgement, judge, worst

_ROLES = ("observable", "pdf", "derived")
_BAND, _INTERVAL = "mean ± std", "central interval"
_MOST_FINDINGS = 20
_EXACT, _ROUNDING = 1e-7, 1e-13


class Scorecard:
    """`labels` describes the columns of `outcomes`: the rows of a band, then the parameters."""

    def __init__(self, outcomes: Outcomes, labels: Table) -> None:
        self.outcomes, self.labels = outcomes, labels
        self.roles, self.x = np.array(labels["role"]), np.array(labels["x"], float)
        self.variables = {name: each for name, each in variables_in(labels).items() if name != "Q2"}
        columns = np.column_stack([*self.variables.values()])
        first = np.isfinite(columns).argmax(axis=1)  # a curve runs along its first variable
        rows = defaultdict(list)
        for row in np.flatnonzero(self.can_be_judged):
            place = labels["dataset"][row]
            if self.roles[row] != "observable":
                place = labels["Q2"][row], columns[row, first[row] + 1 :].tobytes()
            rows[labels["quantity"][row], labels["role"][row], place].append(row)
        positions = columns[np.arange(len(first)), first]
        self.curves = [
            np.array(each)[positions[each].argsort(kind="stable")] for each in rows.values()
        ]
        bands = {_BAND: outcomes.band_hits()}
        if not np.array_equal(outcomes.interval_hits().inside, outcomes.band_hits().inside):
            bands[_INTERVAL] = outcomes.interval_hits()
        self.judged: list[tuple[str, Array, Hits]] = [
            (band, rows, Hits(hits.inside[:, rows], hits.expected, f"{band} {self.roles[rows[0]]}"))
            for band, hits in bands.items()
            for rows in self.curves
            if self.roles[rows[0]] in _ROLES
        ]

    @cached_property
    def can_be_judged(self) -> Array:
        """Not a quantity without a truth or a band, nor one that the form or a sum rule fixes."""
        mean, std, truth = self.outcomes.mean, self.outcomes.std, self.outcomes.truth
        size = np.where(np.isfinite(truth), np.abs(truth), 0)
        rounding = _EXACT * size + _ROUNDING * size[..., self.roles == "pdf"].max(initial=0)
        is_observable = self.roles == "observable"
        rounding[..., is_observable] = 0
        with np.errstate(invalid="ignore"):
            is_fixed = ((std <= rounding) & (np.abs(mean - truth) <= rounding)).all(axis=0)
        has_band = is_observable | ~np.isnan(mean).all(axis=0)
        return np.asarray(self.outcomes.has_truth & has_band & ~is_fixed)

    @cached_property
    def judgement(self) -> Judgement:
        return judge([hits for _, _, hits in self.judged])

    def _verdict(self, rows: Collection[int] | None = None, band: str | None = None) -> str | None:
        return worst(
            verdict
            for (kind, own, _), verdict in zip(self.judged, self.judgement.verdicts, strict=True)
            if (rows is None or own[0] in rows) and band in (None, kind)
        )

    def summary(self) -> dict[str, Any]:
        found: dict[tuple[int, str], dict[str, Any]] = {}
        for each in self.judgement.findings:
            found.setdefault((self.judged[each.curve][1][0], each.verdict), self._described(each))
        findings = list(found.values())
        summary = {
            "verdict": self._verdict() or "inconclusive",
            "verdict_in": _place(findings[0]) if findings else None,
            "findings": [each | {"in": _place(each)} for each in findings[:_MOST_FINDINGS]],
            "trials_needed": self.judgement.trials_needed,
            "interval_verdict": self._verdict(band=_INTERVAL) or self._verdict(),
        }
        for role in _ROLES:
            rows = [row for each in self.curves for row in each if self.roles[row] == role]
            prefix = "" if role == "observable" else f"{role}_"
            summary[f"{role}_verdict"] = self._verdict(set(rows))
            chosen = self.outcomes[self.roles == role if role == "observable" else rows]
            for name, hits in (("", chosen.band_hits()), ("interval_", chosen.interval_hits())):
                key = f"{prefix}{name}coverage"
                summary[key], summary[f"{key}_error"] = _average(hits.inside)
        return summary

    def calibrated_verdict(self, factor: float) -> str | None:
        """On mean ± factor x std. The factor is made for the observables, and may suit no more."""
        if factor == 1:
            return self._verdict(band=_BAND)
        outcomes = self.outcomes
        scaled = Outcomes(outcomes.mean, factor * outcomes.std, outcomes.truth)
        return Scorecard(scaled, self.labels)._verdict()

    def _described(self, finding: Finding) -> dict[str, Any]:
        band, rows, hits = self.judged[finding.curve]
        first, ranges = rows[0], extent(self.variables, rows[finding.points])
        is_observable = self.roles[first] == "observable"
        coverage, error = _average(hits.inside[:, finding.points])
        return {
            "verdict": finding.verdict,
            "quantity": self.labels["quantity"][first],
            "role": self.labels["role"][first],
            "dataset": self.labels["dataset"][first],
            "Q2": None if is_observable else self.labels["Q2"][first],
            "x": ranges.pop("x", None),
            "other_variables": ranges,
            "band": band,
            "coverage": coverage,
            "coverage_error": error,
        }

    def table(self, factor: float, unreliable_parameters: Collection[str]) -> Table:
        """A row for each observable, PDF, derived quantity and parameter that can be judged."""
        groups: dict[tuple[str, str], list[int]] = defaultdict(list)
        for rows in self.curves:
            groups[self.labels["quantity"][rows[0]], self.labels["role"][rows[0]]].extend(rows)
        table = []
        for (quantity, role), members in groups.items():
            chosen = self.outcomes[members]
            if role != "parameter":
                verdict = self._verdict(set(members))
            elif quantity in unreliable_parameters:
                verdict = "unreliable"
            else:
                verdict = chosen.verdict(FALSE_ALARMS / np.sum(self.roles == "parameter"))
            row: Table = {"quantity": quantity, "role": role}
            row["coverage"], row["error"] = chosen.coverage()
            row["verdict"] = verdict
            row["calibrated_coverage"], row["calibrated_error"] = chosen.coverage(factor, HELD_OUT)
            row["interval_coverage"], row["interval_error"] = _average(
                chosen.interval_hits().inside
            )
            table.append(row)
        return stack_tables(table)


def _average(inside: Array) -> tuple[Any, Any]:
    return mean_and_error(inside.mean(axis=1)) if inside.size else (None, None)


def _place(finding: dict[str, Any]) -> str:
    """Such as: xg, x = 0.001 to 0.02, Q2 = 10."""
    place = str(finding["quantity"])
    if finding["dataset"] not in (None, finding["quantity"]):
        place += f" ({finding['dataset']})"
    if ranges := ({"x": finding["x"]} if finding["x"] else {}) | finding["other_variables"]:
        place += f", {described(ranges)}"
    return place + (f", Q2 = {finding['Q2']:g}" if finding["Q2"] else "")
