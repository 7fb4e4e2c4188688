"""A `model` block whose PDFs are formulas."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from pdfunc import limits
from pdfunc.config.model.base import ModelConfig
from pdfunc.config.model.formulas import (
    VALID_NAMES,
    Formula,
    parse_definitions,
    refuse_unknown_names,
)
from pdfunc.config.model.parameters import ParameterConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.expressions import check_name
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.expressions import ExpressionForm
from pdfunc.model.forms.sum_rules import Rule, SumRuleForm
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
    parameters: Annotated[
        dict[str, ParameterConfig], VALID_NAMES, Field(max_length=limits.PARAMETERS)
    ]
    sum_rules: dict[Rule, Annotated[str, AfterValidator(check_name)]] | None = None
    """Rule -> the parameter that it is solved for, which `parameters` does not list."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.pdfs or self.observables):
            raise InputError("needs `pdfs` or `observables`")
        for name in self.parameters:
            if name in self.pdfs or name in self.observables:
                raise InputError("is also a PDF or an observable; rename one", ("parameters", name))
        for index, (rule, name) in enumerate((self.sum_rules or {}).items()):
            if name in (*self.parameters, *self.pdfs, *self.solved_names[:index]):
                raise InputError(
                    f"{name} is solved for, so it cannot also be listed under `parameters`, be a "
                    "PDF or serve another rule",
                    ("sum_rules", rule),
                )
        self.check_names()
        if not self.free_names:
            raise InputError("at least one parameter must be free", ("parameters",))
        return self

    def check_names(self) -> None:
        known = ["x", *self.parameters, *self.solved_names, *self.pdfs]
        with under("pdfs"):
            refuse_unknown_names(
                parse_definitions(self.pdfs), known, "x, parameters and other PDFs"
            )

    @property
    def pdf_names(self) -> tuple[str, ...]:
        return tuple(self.pdfs)

    @property
    def solved_names(self) -> tuple[str, ...]:
        return tuple((self.sum_rules or {}).values())

    def form(self, values: Collection[float] | None = None, scheme: Scheme | None = None) -> Form:
        pdfs, given = parse_definitions(self.pdfs), self.parameter_nodes(values)
        if not self.sum_rules:
            return ExpressionForm(pdfs, given)
        with under("pdfs"):
            partons_from(flavour_names(pdfs))
        form = SumRuleForm(pdfs, given, self.sum_rules)
        with under("sum_rules"):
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
        true.check_names()
        return true.form(given.values())

    def check_evolvable(self) -> None:
        if self.sum_rules is None:
            raise InputError(
                "`theory` needs `sum_rules`: name the parameter that each one fixes, as in "
                "{uv: Auv, dv: Adv, momentum: Ag}, or write {} to impose none"
            )

    def identity(self) -> Any:
        return {name: "".join(text.split()) for name, text in self.pdfs.items()}
