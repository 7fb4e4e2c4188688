"""Likelihoods by name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from pdfunc.likelihoods.base import Likelihood
from pdfunc.likelihoods.disjoint import Disjoint
from pdfunc.likelihoods.empirical_bayes import EmpiricalBayes
from pdfunc.likelihoods.hierarchical import Hierarchical
from pdfunc.likelihoods.student_t import StudentT
from pdfunc.likelihoods.subset import Subset
from pdfunc.options import choose

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "gaussian": Likelihood,
    "disjoint": Disjoint,
    "hierarchical": Hierarchical,
    "empirical_bayes": EmpiricalBayes,
    "student_t": StudentT,
    "subset": Subset,
}


def _validate(given: Any) -> Any:
    given = {"kind": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        return given
    return choose(LIKELIHOODS, given.get("kind", "gaussian"), "likelihood").model_validate(given)


AnyLikelihood = Annotated[SerializeAsAny[Likelihood], BeforeValidator(_validate)]
