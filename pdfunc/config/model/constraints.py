"""The entries of `model.constraints`. Each is listed under the parameter that it fixes."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Discriminator, Tag

from pdfunc.config.model.formulas import Formula, Signatures
from pdfunc.config.model.observables import Context, IntegralConfig, ObservableConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.constraint import Constraint
from pdfunc.model.theories.observables import FormulaObservable, Observable


class IntegralConstraint(IntegralConfig):
    equals: Formula


class ValueConstraint(ObservableConfig):
    value: Formula
    equals: Formula

    def build(self, context: Context) -> Observable:
        return FormulaObservable(context.parse(self.value))


def _kind(given: Any) -> str:
    has_value = "value" in given if isinstance(given, dict) else hasattr(given, "value")
    return "ValueConstraint" if has_value else "IntegralConstraint"


AnyConstraint = Annotated[
    Annotated[IntegralConstraint, Tag("IntegralConstraint")]
    | Annotated[ValueConstraint, Tag("ValueConstraint")],
    Discriminator(_kind),
]


def build_constraint(
    name: str,
    entry: IntegralConstraint | ValueConstraint,
    parameters: Collection[str],
    pdfs: Signatures,
) -> Constraint:
    def parse(text: str) -> Expression:
        return Expression.parse(text).resolved(parameters, pdfs)

    key, declared = ("constraints", name), [*parameters, *pdfs]
    with under(*key):
        left, right = entry.build(Context(key, parse, pdfs, declared, False)), parse(entry.equals)
        for variable in (*left.variables, *right.variables):
            raise InputError(
                f"must be one number, but depends on '{variable}'; integrate over it, give its "
                f"value as in q(1), or if it is a slip, {suggest(variable, declared)}"
            )
    return Constraint(name, left, right)
