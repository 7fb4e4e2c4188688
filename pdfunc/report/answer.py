"""What a run found, in a few sentences for each method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdfunc.report.overview import Result, place_of, with_error
from pdfunc.report.remarks import poor_fits
from pdfunc.report.rows import read_bands
from pdfunc.run.reader import RunReader

_MOST_NAMED = 6
_TONES = {"ok": "good", "consistent": "good", "inconclusive": "open"}
_ROLES = {"pdf_": "PDFs", "derived_": "derived quantities", "": "observables"}


@dataclass(frozen=True)
class Answer:
    label: str
    verdicts: list[str]
    text: str
    problems: list[str]
    """Why it is unreliable."""

    @staticmethod
    def tone(verdict: str) -> str:
        return _TONES.get(verdict, "bad")


def answers(run: RunReader) -> list[Answer]:
    bands = read_bands(run) if run.kind == "fit" and run.has_table("bands") else None
    found = []
    for label, result in run.summary["methods"].items():
        verdicts = [result["status"]]
        if run.combinations:
            sentences = _of_sweep(run, label)
        elif bands is None:
            sentences = _of_coverage(result)
            verdicts = [result["verdict"], *(verdicts if verdicts != ["ok"] else [])]
            if result.get("ranks", {}).get("verdict") == "not flat":
                verdicts.append("ranks not flat")
        else:
            sentences = _of_fit(result, bands[bands["method"] == label])
        found.append(Answer(label, verdicts, " ".join(sentences), result["problems"]))
    return found


def caveats(run: RunReader) -> Iterator[str]:
    """What weakens every method's answer."""
    if rows := poor_fits(run):
        names = [row["dataset"] for row in rows if row["dataset"] != "(total)"]
        where = "the data as a whole" if len(names) < len(rows) else _listed(names)
        yield (
            f"The fit to {where} is poor (p = {float(rows[-1]['p_value']):.1g}). The bands take "
            "the model and the data's errors as right, and so may be too narrow."
        )
    fit = run.summary.get("measured_fit") or {}
    if fit and (notes := [note for note in run.summary["notes"] if "cannot vouch" in note]):
        yield from notes


def _listed(names: Any) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _of_fit(result: Result, rows: pd.DataFrame) -> Iterator[str]:
    if result.get("chi2") is not None:
        yield f"χ² = {result['chi2']:.1f} for {result['points']} points."
    pdfs = rows[rows["role"] == "pdf"]
    errors = ((pdfs["upper"] - pdfs["lower"]) / 2 / pdfs["median"].abs()).to_numpy()
    if len(errors := errors[np.isfinite(errors) & (errors > 0)]):
        yield f"The PDFs' median error is {float(f'{100 * np.median(errors):.2g}'):g}%."
    if factor := result.get("calibration_factor"):
        yield f"Its bands are calibrated, by a factor of {factor:.3g}."
    if result.get("calibration_along_x"):
        yield "Its bands are calibrated, by a factor for each PDF along x."
    if result.get("failed"):
        yield f"{result['failed']} members failed and are not in the band."
    if comparison := result.get("comparison"):
        yield from _against(comparison)
    is_wrong = rows["is_unreliable"]
    if is_wrong.all() and len(rows):
        yield "Do not use its bands."
    elif is_wrong.any():
        wrong = _listed(rows["quantity"][is_wrong])
        yield f"Do not use its bands of {wrong} where the figures mark them with crosses."


def _against(comparison: Result) -> Iterator[str]:
    reference, verdict = comparison["reference"], comparison["verdict"]
    if verdict == "within noise":
        yield f"It agrees with {reference} within noise."
    elif "shift" in comparison and "width_ratio" in comparison:
        ratio, shift = comparison["width_ratio"], comparison["shift"]
        if ratio is not None and shift is not None:
            widest, furthest = place_of(comparison, "width_ratio"), place_of(comparison, "shift")
            yield (
                f"It differs{' slightly' if verdict == 'slight' else ''} from {reference}: at "
                f"worst it is {ratio:.3g} times as wide ({widest}), and {abs(shift):.2g} standard "
                f"deviations away ({furthest})."
            )


def _of_coverage(result: Result) -> Iterator[str]:
    shares = [
        f"{with_error(result[f'{key}coverage'], result[f'{key}coverage_error'], 100)}% for {name}"
        for key, name in _ROLES.items()
        if result.get(f"{key}coverage") is not None
    ]
    if shares:
        ideal = 100 * result["expected_coverage"]
        yield f"Its coverage is {', '.join(shares)}; the ideal is {ideal:.1f}%."
    if place := result.get("verdict_in"):
        yield f"It is {result['verdict']} for {place}."
    elif result["verdict"] == "inconclusive":
        yield "These trials show no fault, but cannot rule one out."
    along_x = result["calibration"].get("along_x")
    if along_x and along_x["is_needed"]:
        share = with_error(along_x["left_out_coverage"], along_x["left_out_error"], 100)
        like = f", about a tolerance T = {along_x['tolerance']:.2g}" if along_x["tolerance"] else ""
        yield f"With a factor along x{like}, it covers {share}% for truths that were left out."
    yield from (
        f"By its ranks, {each}." for each in result.get("ranks", {}).get("findings", ())[:1]
    )


def _of_sweep(run: RunReader, label: str) -> Iterator[str]:
    results = [each.summary["methods"].get(label) for each in run.combinations]
    words = [
        each["verdict"] if each["status"] == "ok" and "verdict" in each else each["status"]
        for each in results
        if each
    ]
    counts = ", ".join(f"{word} in {words.count(word)}" for word in dict.fromkeys(words))
    yield f"Of {len(words)} combinations, it is {counts}."
