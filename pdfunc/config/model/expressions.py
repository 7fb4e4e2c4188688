"""A `model` block whose PDFs are formulas."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from pdfunc.config.model.base import ModelConfig
from pdfunc.config.model.constraints import AnyConstraint, build_constraint
from pdfunc.config.model.formulas import (
    VALID_NAMES,
    Formula,
    Signatures,
    parse_definitions,
    refuse_unknown_names,
)
from pdfunc.config.model.parameters import ParameterConfig, ParametersBlock
from pdfunc.errors import InputError, Key, suggest, under
from pdfunc.model.expressions import Expression, check_name
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.constrained import Conditions, ConstrainedForm
from pdfunc.model.forms.expressions import ExpressionForm
from pdfunc.model.forms.sum_rules import Rule, SumRules
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.model.qcd.flavours import flavour_names, partons_from

TOY_MODEL = {
    "pdfs": {"q1": "x**a1 * (1 - x)**b1", "q2": "x**a2 * (1 - x)**b2"},
    "observables": {"sigma1": "4*q1 + q2", "sigma2": "q1 + 4*q2"},
    "parameters": {
        "a1": {"range": [-1, 1], "truth": 0.5},
        "b1": {"range": [0, 5], "truth": 2.5},
        "a2": {"range": [-1, 1], "truth": 0.1},
        "b2": {"range": [0, 5], "truth": 3.0},
    },
}


class ExpressionModel(ModelConfig):
    pdfs: Annotated[dict[str, Formula], VALID_NAMES] = {}
    parameters: ParametersBlock
    sum_rules: dict[Rule, Annotated[str, AfterValidator(check_name)]] | None = None
    """Rule -> the parameter that it is solved for, which `parameters` does not list."""
    constraints: Annotated[dict[str, AnyConstraint], VALID_NAMES] = {}
    """A parameter that `parameters` does not list -> the equation that it is solved from."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.pdfs or self.observables):
            raise InputError("needs `pdfs` or `observables`")
        for name in self.parameters:
            if name in self.pdfs or name in self.observables:
                raise InputError("is also a PDF or an observable; rename one", ("parameters", name))
        keys: list[Key] = [("sum_rules", rule) for rule in self.sum_rules or ()]
        keys += [("constraints", name) for name in self.constraints]
        for index, (key, name) in enumerate(zip(keys, self.solved_names, strict=True)):
            if name in (*self.parameters, *self.pdfs, *self.solved_names[:index]):
                raise InputError(
                    f"{name} is solved for, so it cannot also be listed under `parameters`, be a "
                    "PDF or serve another rule",
                    key,
                )
        self.definitions()
        if not self.free_names:
            raise InputError("at least one parameter must be free", ("parameters",))
        return self

    def definitions(self) -> dict[str, Expression]:
        with under("pdfs"):
            return parse_definitions(self.pdfs, self.parameter_names)

    def signatures(self) -> Signatures:
        return {name: each.variables for name, each in self.definitions().items()}

    @property
    def is_constant_in_x(self) -> bool:
        names = {name for each in self.definitions().values() for name in each.names}
        return bool(self.pdfs) and names <= {*self.parameter_names, *self.pdfs}

    def origin_of(self, variable: str) -> Key | None:
        found = (name for name, each in self.definitions().items() if variable in each.names)
        return next((("pdfs", name) for name in found if variable != "x"), None)

    def _allow_only(self, variables: Signatures) -> None:
        for name, each in self.definitions().items():
            known = [*variables.get(name, ("x",)), *self.parameter_names, *self.pdfs]
            allowed = f"{', '.join(variables.get(name, ('x',)))}, parameters and other PDFs"
            with under("pdfs"):
                refuse_unknown_names({name: each}, known, allowed)

    @property
    def pdf_names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    @property
    def solved_names(self) -> tuple[str, ...]:
        return (*(self.sum_rules or {}).values(), *self.constraints)

    def form(self, values: Collection[float] | None = None, scheme: Scheme | None = None) -> Form:
        pdfs, given = self.definitions(), self.parameter_nodes(values)
        conditions: list[Conditions] = []
        if self.sum_rules:
            self._allow_only({})
            with under("pdfs"):
                partons_from(flavour_names(pdfs))
            conditions.append(SumRules(self.sum_rules))
        for name, entry in self.constraints.items():
            conditions.append(
                build_constraint(name, entry, self.parameter_names, self.signatures())
            )
        if not conditions:
            return ExpressionForm(pdfs, given)
        form = ConstrainedForm(pdfs, given, tuple(conditions))
        _ = form.parameters  # solving them checks them
        return form

    def true_form(self, pdfs: dict[str, str], values: dict[str, float]) -> Form:
        for name in pdfs:
            if name not in self.pdfs:
                message = f"the model has no such PDF; {suggest(name, self.pdfs)}"
                raise InputError(message, ("pdfs", name))
        own = {
            name: each.truth if each.fixed is False else each.fixed_value
            for name, each in self.parameters.items()
        }
        given = {name: value for name, value in (own | values).items() if value is not None}
        parameters = {name: ParameterConfig(start=value) for name, value in given.items()}
        true = self.model_copy(update={"pdfs": self.pdfs | pdfs, "parameters": parameters})
        true._allow_only(self.signatures())
        used = {name for each in true.definitions().values() for name in each.names}
        kept = {name: each for name, each in self.constraints.items() if name in used}
        true = true.model_copy(update={"constraints": kept})
        return true.form(given.values())

    def check_evolvable(self) -> None:
        self._allow_only({})
        if self.sum_rules is None:
            raise InputError(
                "`theory` needs `sum_rules`: name the parameter that each one fixes, as in "
                "{uv: Auv, dv: Adv, momentum: Ag}, or write {} to impose none"
            )

    def identity(self) -> Any:
        return {name: "".join(text.split()) for name, text in self.pdfs.items()}
