"""The tables and samples of one experiment: a fit's, or the first trial of a coverage run."""

from collections import defaultdict
from collections.abc import Mapping

from pdfunc.arrays import Table
from pdfunc.ensemble import Band, Ensemble
from pdfunc.model.experiment import Experiment
from pdfunc.model.sum_rules import solved_band
from pdfunc.model.truth import Truth
from pdfunc.run.store import Store

Outcome = tuple[Ensemble, Band]


def write_experiment(
    store: Store, experiment: Experiment, truth: Truth | None, outcomes: Mapping[str, Outcome]
) -> None:
    problem, data = experiment.problem, experiment.problem.data
    labels = problem.labels()
    names = problem.parameters.names
    true_parameters = dict(zip(names, truth.parameters, strict=True)) if truth else {}
    tables: dict[str, list[Table]] = defaultdict(list)
    for label, (ensemble, band) in outcomes.items():
        store.write_ensemble(label, ensemble)
        own = {
            "bands": labels | band._asdict() | {"truth": truth.values if truth else None},
            "parameters": {
                "parameter": ensemble.parameter_names,
                **ensemble.parameter_band()._asdict(),
                "truth": [true_parameters.get(name) for name in ensemble.parameter_names],
            },
        }
        for name, table in (own | ensemble.tables).items():
            tables[name].append({"method": label} | table)
        if solved := solved_band(problem.model.form, names, ensemble):
            tables["parameters"].append({"method": label} | solved)
    for name, parts in tables.items():
        store.write_table(name, *parts)
    store.write_table("minima", experiment.minima.table(names))
    points = {name: column[: len(data)] for name, column in labels.items() if name != "role"}
    measured = {
        "value": data.values,
        "error": experiment.covariance.errors,
        "total_error": data.total_errors(experiment.reference),
    }
    store.write_table("data", points | measured)


def status(problems: list[str] | tuple[str, ...]) -> dict[str, object]:
    return {"status": "unreliable" if problems else "ok", "problems": list(problems)}
