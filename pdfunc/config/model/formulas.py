"""Named formulas in a config, parsed and put in order."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import AfterValidator

from pdfunc.errors import InputError, suggest, under
from pdfunc.model.expressions import Expression, check_name


def _parses(text: str) -> str:
    Expression.parse(text)
    return text


def _has_valid_names(named: dict[str, Any]) -> dict[str, Any]:
    for name in named:
        check_name(name)
    return named


Formula = Annotated[str, AfterValidator(_parses)]
VALID_NAMES = AfterValidator(_has_valid_names)
Signatures = Mapping[str, tuple[str, ...]]
"""Name -> its kinematic variables, in the order of its arguments."""


def in_order(uses: Mapping[str, Collection[str]], outer: Collection[str] = ()) -> list[str]:
    """So that each name uses only earlier ones. Its own name may stand for one of `outer`."""
    inner = {
        name: [used for used in each if used in uses and not (used == name and used in outer)]
        for name, each in uses.items()
    }
    try:
        return list(TopologicalSorter(inner).static_order())
    except CycleError as error:
        circle = error.args[1]
        raise InputError(f"is defined by itself ({' -> '.join(circle)})", (circle[0],)) from None


def parse_definitions(
    texts: Mapping[str, str], parameters: Collection[str] = ()
) -> dict[str, Expression]:
    """PDFs, in order. One that names no variable is a function of x."""
    parsed = {name: Expression.parse(text) for name, text in texts.items()}
    signatures: dict[str, tuple[str, ...]] = {}
    resolved = {}
    for name in in_order({name: each.uses for name, each in parsed.items()}):
        with under(name):
            expression = parsed[name].resolved(parameters, signatures)
        signatures[name] = expression.variables or ("x",)
        resolved[name] = replace(expression, variables=signatures[name])
    return resolved


def refuse_unknown_names(
    definitions: Mapping[str, Expression], known: Collection[str], allowed: str
) -> None:
    for name, expression in definitions.items():
        for used in expression.names:
            if used not in known:
                message = f"unknown name '{used}' (this may use {allowed}); {suggest(used, known)}"
                raise InputError(message, (name,))
