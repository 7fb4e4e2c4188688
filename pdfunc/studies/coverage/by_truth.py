"""One method's results for each of the truths that a coverage run took in turn."""

from typing import Any

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.studies.coverage.estimators import Outcomes
from pdfunc.studies.coverage.scorecard import Scorecard

_KEPT = (
    *(f"{role}coverage{end}" for role in ("", "pdf_", "derived_") for end in ("", "_error")),
    "verdict",
    "verdict_in",
)


def by_truth(
    outcomes: Outcomes, names: Array, labels: Table, all_labels: Table
) -> tuple[dict[str, Any], dict[str, Table]]:
    """Name -> its summary, and the tables. `all_labels` has the parameters after `labels`."""
    summaries, pointwise = {}, []
    for name in dict.fromkeys(names.tolist()):
        own = outcomes.of_trials(names == name)
        summary = Scorecard(own, all_labels).summary()
        summaries[name] = {"trials": len(own.mean)} | {key: summary[key] for key in _KEPT}
        pointwise.append({"name": name} | labels | own[: len(labels["quantity"])].pointwise())
    tables = {
        "truths": stack_tables([{"name": name} | each for name, each in summaries.items()]),
        "truth_coverage": stack_tables(pointwise),
    }
    return summaries, tables
