"""A user's fitting function, called with what `pdfunc pseudodata` would write."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

import pandas as pd

from pdfunc.errors import CodeError, InputError
from pdfunc.formats.external.answers import Answer, returned_answer
from pdfunc.formats.external.trial_tables import data_table, priors_table, request_table
from pdfunc.inference.experiment import Experiment
from pdfunc.user_code.functions import UserFunction

_ARGUMENTS: dict[str, Callable[[Experiment], Any]] = {
    "data": lambda each: pd.DataFrame(data_table(each.problem.data, each.reference)),
    "request": lambda each: pd.DataFrame(request_table(each.problem)),
    "priors": lambda each: pd.DataFrame(priors_table(each.problem)),
    "covariance": lambda each: each.problem.data.dense_covariance(each.reference),
    "trial": lambda each: each.streams.trial,
    "rng": lambda each: each.streams.generator("external"),
}


def arguments_of(function: UserFunction) -> dict[Parameter, str]:
    """What each parameter gets. The first two may have names of their own."""
    parameters = signature(function.function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    unclaimed = [name for name in ("data", "request") if name not in {p.name for p in named}]
    found = {}
    for parameter in named:
        if parameter.name in _ARGUMENTS:
            found[parameter] = parameter.name
        elif parameter.default is parameter.empty:
            if not unclaimed:
                raise InputError(
                    f"{function.name} wants '{parameter.name}'; a method's function may take: "
                    + ", ".join(_ARGUMENTS)
                )
            found[parameter] = unclaimed.pop(0)
    return found


def answer_of(function: UserFunction, experiment: Experiment) -> Answer | str:
    """Or what is wrong with the result. An exception stops the run, which can be resumed."""
    given = {p: _ARGUMENTS[name](experiment) for p, name in arguments_of(function).items()}
    in_order = [value for p, value in given.items() if p.kind is p.POSITIONAL_ONLY]
    by_name = {p.name: value for p, value in given.items() if p.kind is not p.POSITIONAL_ONLY}
    try:
        result = function(*in_order, **by_name)
    except CodeError as error:
        raise CodeError(f"{error} (trial {experiment.streams.trial})") from error.__cause__
    problem = experiment.problem
    try:
        return returned_answer(result, request_table(problem), problem.parameters.names)
    except InputError as error:
        return f"the result of {function.name} {error}"
