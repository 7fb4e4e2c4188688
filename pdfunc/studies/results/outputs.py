"""The tables and samples of one experiment: a fit's, or the first trial of a coverage run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Band, Ensemble
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.truth import Truth
from pdfunc.model.labels import as_columns
from pdfunc.model.model import Model
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.run.writer import RunWriter

Outcome = tuple[Ensemble, Band]


def write_experiment(
    writer: RunWriter, experiment: Experiment, truth: Truth | None, outcomes: Mapping[str, Outcome]
) -> None:
    problem, data = experiment.problem, experiment.problem.data
    labels = problem.labels()
    names = problem.parameters.names
    true_parameters = dict(zip(names, truth.parameters, strict=True)) if truth else {}
    tables: dict[str, list[Table]] = defaultdict(list)
    for label, (ensemble, band) in outcomes.items():
        writer.write_ensemble(label, ensemble)
        spread = band._asdict() | problem.model.interval(ensemble)._asdict()
        spread["truth"] = truth.values if truth else None
        spread["status"] = statuses(ensemble.unreliable_rows(labels["quantity"]))
        own = {
            "bands": labels | spread,
            "parameters": {
                "parameter": ensemble.parameter_names,
                **_spread(ensemble, ensemble.parameters),
                "truth": [true_parameters.get(name) for name in ensemble.parameter_names],
                "status": statuses(
                    name in ensemble.unreliable_parameters for name in ensemble.parameter_names
                ),
            },
        }
        for name, table in (own | ensemble.tables).items():
            tables[name].append({"method": label} | table)
        if solved := _solved(problem.model, ensemble):
            tables["parameters"].append({"method": label} | solved)
    for name, parts in tables.items():
        writer.write_table(name, *parts)
    if experiment.weighing:
        writer.write_table("processes", experiment.weighing.table())
    writer.write_table("minima", experiment.minima.table(names))
    points = {name: column[: len(data)] for name, column in labels.items() if name != "role"}
    points |= as_columns(data.variables)  # those that the theory does not need place them too
    measured = {
        "value": data.values,
        "error": experiment.covariance.errors / problem.tolerance,
        "total_error": data.total_errors(experiment.reference) / problem.tolerance,
    }
    writer.write_table("data", points | measured)


def _spread(
    ensemble: Ensemble, members: Array, function: Callable[[Array], Array] = np.asarray
) -> Table:
    band, interval = ensemble.band(members, function), ensemble.interval(members, function)
    return band._asdict() | interval._asdict()


def _solved(model: Model, ensemble: Ensemble) -> Table | None:
    """The parameters that sum rules fix, if the members are values of the form's own."""
    form, free = model.form, model.parameters.names
    if not form.solved or ensemble.parameter_names[: len(free)] != free:
        return None
    nodes = {name: form.parameters[name] for name in form.solved}
    program = Program(graph.concatenate([*nodes.values()]), len(free), derivatives=False)
    unreliable = {i for i, name in enumerate(free) if name in ensemble.unreliable_parameters}
    return {
        "parameter": list(nodes),
        **_spread(ensemble, ensemble.parameters[:, : len(free)], program),
        "status": statuses(unreliable.intersection(node.parameters) for node in nodes.values()),
    }


def statuses(faults: Iterable[object]) -> list[str]:
    return ["unreliable" if fault else "ok" for fault in faults]


def status(flags: list[str] | tuple[str, ...]) -> dict[str, object]:
    return {"status": "unreliable" if flags else "ok", "problems": list(flags)}
