"""Named formulas in a config, parsed and put in order."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import AfterValidator

from pdfunc.errors import InputError, suggest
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


def parse_definitions(
    texts: Mapping[str, str], outer: Collection[str] = ()
) -> dict[str, Expression]:
    """Parse named formulas, ordered so that each uses only earlier ones and `outer` names."""
    parsed = {name: Expression.parse(text) for name, text in texts.items()}
    uses = {
        name: [
            used for used in each.names if used in parsed and not (used == name and used in outer)
        ]
        for name, each in parsed.items()
    }
    try:
        return {name: parsed[name] for name in TopologicalSorter(uses).static_order()}
    except CycleError as error:
        circle = error.args[1]
        raise InputError(f"is defined by itself ({' -> '.join(circle)})", (circle[0],)) from None


def refuse_unknown_names(
    definitions: Mapping[str, Expression], known: Collection[str], allowed: str
) -> None:
    for name, expression in definitions.items():
        for used in expression.names:
            if used not in known:
                message = f"unknown name '{used}' (this may use {allowed}); {suggest(used, known)}"
                raise InputError(message, (name,))
