"""Theories by name. A new one is a file with a `TheoryConfig` subclass, and a line here."""

from typing import Annotated, Any, Union

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from pdfunc.config.theory.base import TheoryConfig
from pdfunc.config.theory.expressions import ExpressionsConfig
from pdfunc.config.theory.qcd import QcdConfig
from pdfunc.errors import under
from pdfunc.options import choose

THEORIES: dict[str, type[TheoryConfig]] = {
    "qcd": QcdConfig,
    "expressions": ExpressionsConfig,
}
"""By `theory.kind`, which is qcd unless it is given. Without the block, it is expressions."""


def _validate(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, TheoryConfig):
        return given
    kind = given.get("kind", "qcd") if isinstance(given, dict) else "qcd"
    with under("kind"):
        options = choose(THEORIES, kind, "theory")
    given = given | {"kind": kind} if isinstance(given, dict) else given
    return options.model_validate(given, context=info.context)


def free_in(given: Any) -> dict[str, Any]:
    """As `TheoryConfig.free_in`, for a block of any kind."""
    if not isinstance(given, dict) or str(given.get("kind", "qcd")) not in THEORIES:
        return {}
    return THEORIES[given.get("kind", "qcd")].free_in(given)


AnyTheory = Annotated[
    SerializeAsAny[TheoryConfig],
    BeforeValidator(_validate, json_schema_input_type=Union[*THEORIES.values()]),
]
