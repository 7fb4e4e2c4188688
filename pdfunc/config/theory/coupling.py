"""`theory.alpha_s`: a number, or a parameter."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from pdfunc.config.model.parameters import ParameterConfig
from pdfunc.errors import InputError
from pdfunc.options import Interval, Positive

_STRONGEST = 0.6
_Fixed = Annotated[Positive, Field(le=_STRONGEST)]


def _is_perturbative(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0 < ends[0] < ends[1] <= _STRONGEST:
        raise InputError(f"must lie above 0 and up to {_STRONGEST}")
    return ends


class FreeCouplingConfig(ParameterConfig):
    range: Annotated[Interval, AfterValidator(_is_perturbative)]
    """The tables are interpolated over it."""
    fixed: Literal[False] = False
    """To fix it, write the number in place of this block."""

    @property
    def assumed(self) -> float:
        return self.truth or self.start or sum(self.range) / 2


def _validate(given: Any) -> Any:
    is_free = isinstance(given, dict | FreeCouplingConfig)
    return TypeAdapter(FreeCouplingConfig if is_free else _Fixed).validate_python(given)


AnyCoupling = Annotated[_Fixed | FreeCouplingConfig, BeforeValidator(_validate)]
