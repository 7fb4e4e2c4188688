"""The entries of `model.parameters`: one parameter, or the coefficients of a series."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    TypeAdapter,
    model_validator,
)

from pdfunc import limits
from pdfunc.config.model.formulas import VALID_NAMES
from pdfunc.errors import InputError
from pdfunc.model.functions import coefficient
from pdfunc.options import Bounds, Number, Options, Positive


class Prior(Options):
    normal: tuple[Number, Positive]
    """Mean and standard deviation."""


class ParameterConfig(Options):
    range: Bounds | None = None
    start: Number | None = None
    truth: Number | None = None
    fixed: StrictBool | Number = False
    """A value, or true to hold the parameter at `start`, or else at `truth`."""
    prior: Prior | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        low, high = self.range or (-np.inf, np.inf)
        for name in ("start", "truth"):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{value:g} is outside the range [{low:g}, {high:g}]", (name,))
        if self.fixed is True and self.fixed_value is None:
            raise InputError("give the value: fixed: 1.5", ("fixed",))
        can_begin = np.isfinite(high - low) or self.start is not None or self.prior
        if self.fixed is False and not can_begin:
            raise InputError("needs a finite `range`, a `start` or a `prior`")
        return self

    @property
    def fixed_value(self) -> float | None:
        if self.fixed is True:
            return self.truth if self.start is None else self.start
        return None if self.fixed is False else self.fixed


_Order = Annotated[int, Field(ge=0, le=limits.PARAMETERS, strict=True)]


class SeriesConfig(Options):
    """The parameters NAME_k of `chebyshev(NAME, y)` or `bernstein(NAME, y)`."""

    orders: tuple[_Order, _Order]
    """The first and the last k."""
    range: Bounds | None = None
    start: Number | list[Number] | None = None
    truth: Number | list[Number] | None = None
    fixed: StrictBool | Number | list[Number] = False
    prior: Prior | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.orders[0] > self.orders[1]:
            raise InputError("write [first, last] with first <= last", ("orders",))
        count = self.orders[1] - self.orders[0] + 1
        for key, value in self:
            if isinstance(value, list) and len(value) != count:
                raise InputError(f"has {len(value)} values for {count} coefficients", (key,))
        self.coefficients()
        return self

    def coefficients(self) -> dict[int, ParameterConfig]:
        shared = {key: value for key, value in self if key != "orders"}
        if all(shared[key] is None for key in ("start", "range", "prior")) and not self.fixed:
            shared["start"] = 0.0
        return {
            order: ParameterConfig.model_validate(
                {key: v[place] if isinstance(v, list) else v for key, v in shared.items()}
            )
            for place, order in enumerate(range(self.orders[0], self.orders[1] + 1))
        }


def _with_coefficients(given: Any) -> Any:
    """A coefficient that is listed by its own name keeps that entry."""
    if not isinstance(given, dict):
        return given
    expanded = {}
    for name, entry in given.items():
        if not (isinstance(entry, dict) and "orders" in entry):
            expanded[name] = entry
            continue
        series = TypeAdapter(dict[str, SeriesConfig]).validate_python({str(name): entry})[str(name)]
        for order, each in series.coefficients().items():
            expanded[coefficient(name, order)] = given.get(coefficient(name, order), each)
        _not_too_many(expanded)
    return expanded


def _not_too_many(parameters: dict[str, Any]) -> dict[str, Any]:
    if len(parameters) > limits.PARAMETERS:
        raise InputError(f"should have at most {limits.PARAMETERS} items, not {len(parameters)}")
    return parameters


ParametersBlock = Annotated[
    dict[str, ParameterConfig],
    VALID_NAMES,
    AfterValidator(_not_too_many),
    BeforeValidator(
        _with_coefficients, json_schema_input_type=dict[str, ParameterConfig | SeriesConfig]
    ),
]
