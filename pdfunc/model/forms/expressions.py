"""PDFs written as formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pdfunc.arrays import Array
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.scope import Place, Scope, size_of
from pdfunc.numerics.graph import Node, spread


@dataclass(frozen=True)
class Formulas(Form):
    """PDFs written as expressions of their variables, the parameters and each other (Eq. 27)."""

    pdfs: Mapping[str, Expression]
    """Ordered so that each uses only those before it."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    def at(self, name: str, x: Array) -> Node:
        return self.on(name, {"x": x})

    def variables(self, name: str) -> tuple[str, ...]:
        return self.pdfs[name].variables

    def on(self, name: str, place: Place) -> Node:
        return spread(Scope(self.pdfs, self.parameters, place)(name), size_of(place))

    @property
    def definitions(self) -> Mapping[str, Any]:
        return self.pdfs


@dataclass(frozen=True)
class ExpressionForm(Formulas):
    """Formulas whose parameters are all given."""

    parameters: Mapping[str, Node]

    def redefined(
        self, definitions: Mapping[str, Any], parameters: Mapping[str, Node], step: float | None
    ) -> Form:
        return ExpressionForm(definitions, {**self.parameters, **parameters})
