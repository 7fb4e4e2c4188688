"""What a reader should know beyond the tables, in sentences."""

from collections.abc import Iterator
from typing import Any

from pdfunc.report.overview import Result, read_rows
from pdfunc.run.reader import RunReader

_MOST_FINDINGS = 3
_CLEARLY_LOW = 0.05
_POOR_FIT = 1e-3


def remarks(run: RunReader) -> Iterator[str]:
    """What the user should know beyond the tables."""
    summary = run.summary
    parts = [each.summary for each in run.combinations] or [summary]
    yield from dict.fromkeys(note for each in parts for note in _notes(each))
    if len(minima := [chi2 for chi2 in summary.get("minima", ()) if chi2 is not None]) > 1:
        listed = ", ".join(f"{chi2:.2f}" for chi2 in minima)
        yield f"Distinct minima, at chi2 = {listed}: see tables/minima.csv."
    for row in poor_fits(run):
        yield (
            f"Poor fit to {row['dataset']}: chi2 = {float(row['chi2']):.1f} for "
            f"{float(row['degrees_of_freedom']):.0f} degrees of freedom "
            f"(p = {float(row['p_value']):.1g})."
        )
    for label, result in summary["methods"].items():
        if result["failed"]:
            yield f"{label}: {result['failed']} members failed and are not in the band."
        if "coverage" in result:
            yield from _on_coverage(label, result, summary["trials"])
        if result.get("flagged") and not result["problems"]:
            yield f"{label}: {result['flagged']} trials were flagged; they stay in the estimate."
    for problem, labels in _shared(summary, "problems").items():
        yield f"{', '.join(labels)} {'are' if labels[1:] else 'is'} unreliable: {problem}."


def _shared(summary: dict[str, Any], key: str) -> dict[str, list[str]]:
    """Each sentence under this key, with the methods that have it."""
    found: dict[str, list[str]] = {}
    for label, result in summary["methods"].items():
        for sentence in result.get(key, ()):
            found.setdefault(sentence, []).append(label)
    return found


def poor_fits(run: RunReader) -> list[dict[str, str]]:
    """Rows of tables/datasets.csv, for the first method."""
    rows = read_rows(run, "datasets") if run.has_table("datasets") else []
    rows = [row for row in rows if row["method"] == run.labels[0]]
    rows = rows[:1] if len(rows) == 2 else rows  # the total of one part repeats it
    return [row for row in rows if float(row["p_value"] or 1) < _POOR_FIT]


def _notes(summary: dict[str, Any]) -> Iterator[str]:
    yield from summary.get("notes", ())
    yield from (f"{', '.join(each)}: {note}" for note, each in _shared(summary, "notes").items())
    for label, result in summary["methods"].items():
        if names := result.get("unreliable_parameters"):
            yield f"{label}: {unreliable_errors(names)}"


def unreliable_errors(parameters: list[str]) -> str:
    return (
        f"the errors of {', '.join(parameters)} are unreliable: "
        "these parameters are degenerate, or chi2 is far from quadratic in them."
    )


def _on_coverage(label: str, result: Result, trials: int) -> Iterator[str]:
    for verdict in ("too narrow", "too wide"):
        findings: dict[str, Result] = {}
        for each in result.get("findings", ()):
            if each["verdict"] == verdict:
                findings.setdefault(each["quantity"], each)
        for each in list(findings.values())[:_MOST_FINDINGS]:
            yield (
                f"{label} is {verdict} for {each['in']}: its {each['band']} holds the truth in "
                f"{each['coverage']:.0%} of the trials."
            )
    if result.get("findings") and result["interval_verdict"] == "consistent":
        yield f"{label}: its central intervals are consistent; quote those, and not mean ± std."
    if result.get("calibrated_verdict") == "too narrow":
        yield f"{label}: calibration does not mend this; some bands stay too narrow."
    own = [result.get(f"{role}_verdict") for role in ("observable", "pdf", "derived")]
    if result["verdict"] == "inconclusive" and "inconclusive" in own:
        enough = max(2 * result["trials_needed"], 2 * trials, 200)
        yield f"{label}: {trials} trials cannot tell; resume the run with --trials {enough}."
    average_is_low = result["coverage"] < result["expected_coverage"] - _CLEARLY_LOW
    if (worst := result.get("worst_point")) and not average_is_low:
        place = f"a point of {worst.get('dataset') or worst['quantity']}"
        if worst.get("x") is not None:
            place = f"{worst['quantity']}, x = {worst['x']:.3g}"
        yield f"{label} covers only {worst['coverage']:.0%} at {place}, which its average hides."
