"""Another program's answer as an ensemble."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pdfunc.arrays import Table
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.formats.external.answers import Answer, read_answer
from pdfunc.formats.theory.lhapdf import read_forms
from pdfunc.formats.theory.lhapdf_sets import is_archive
from pdfunc.formats.theory.published_sets import read_published
from pdfunc.model.problem import Problem


def read_result(path: Path, problem: Problem, request: Table) -> Answer:
    """A table, or an LHAPDF set. That is taken at the starting scale, as a truth is."""
    if not (path.is_dir() or is_archive(path)):
        return read_answer(path, request, problem.parameters.names)
    model = problem.model
    if (evolution := model.theory.evolves) is None:
        raise InputError(f"{path} is an LHAPDF set, which needs a `theory` with QCD evolution")
    if (rule := read_published(path).rule).members == 1:
        raise InputError(f"{path} has one member, and so no band")
    scheme = evolution.scheme
    forms = read_forms(path, range(rule.members), scheme.start, scheme.starting_flavours)
    values = [model.quantities.node(model.theory, form).payload for form in forms]
    return Answer("set", np.array(values), rule=rule)


def as_ensemble(answer: Answer | str, problem: Problem, keeps_parameters: bool) -> Ensemble:
    """Text says why there is no answer, and gives an ensemble without members."""
    names, model = problem.parameters.names, problem.model
    if isinstance(answer, str):
        if keeps_parameters:
            return Ensemble.of_samples(np.zeros((0, len(names))), names, flags=(answer,))
        nothing = np.zeros((0, model.evaluate.size))
        return Ensemble.of_samples(nothing[:, :0], (), values=nothing, flags=(answer,))
    kind, values, weights, rule = answer
    if kind == "band":
        return Ensemble.of_band(*values)
    if rule:
        ensemble = Ensemble.of_set(rule, values)
    elif kind == "parameters" and keeps_parameters:
        ensemble = Ensemble.of_samples(values, names, weights)
    else:
        values = model.evaluate(values) if kind == "parameters" else values
        ensemble = Ensemble.of_samples(values[:, :0], (), weights, values=values)
    if ensemble.weights is None:
        return ensemble
    effective = round(1 / (ensemble.weights @ ensemble.weights))
    return replace(ensemble, summary={"independent_members": effective})
