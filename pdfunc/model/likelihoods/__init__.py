"""Likelihoods by name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from pdfunc.model.likelihoods.base import Likelihood
from pdfunc.options import choose

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "gaussian": Likelihood,
}


def _validate(given: Any) -> Any:
    given = {"kind": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        return given
    return choose(LIKELIHOODS, given.get("kind", "gaussian"), "likelihood").model_validate(given)


AnyLikelihood = Annotated[SerializeAsAny[Likelihood], BeforeValidator(_validate)]
