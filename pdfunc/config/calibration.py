"""The `calibration` key: a coverage run, or factors written out for each method."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from pdfunc.errors import InputError
from pdfunc.model.forms.scaled import Factors
from pdfunc.options import InputPath, Number, Options, Positive


class FactorsConfig(Options):
    x: Annotated[list[Number], Field(min_length=1, max_length=1000)]
    pdfs: Annotated[dict[str, list[Positive]], Field(min_length=1)]
    """A PDF at the starting scale -> its factor at each x. Any other keeps its band."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if not all(low < high for low, high in pairwise(self.x)):
            raise InputError("must rise", ("x",))
        for name, values in self.pdfs.items():
            if len(values) != len(self.x):
                raise InputError(f"has {len(values)} factors for {len(self.x)} x", ("pdfs", name))
        return self

    def built(self) -> Factors:
        return Factors(self.x, self.pdfs)


def _file(path: Path) -> Path:
    return path / "calibration.json" if path.is_dir() else path


def _validate_factor(given: Any) -> Any:
    kind: Any = FactorsConfig if isinstance(given, dict | FactorsConfig) else Positive
    return TypeAdapter(kind).validate_python(given)


_Run = Annotated[InputPath, AfterValidator(_file)]
_ByLabel = dict[str, Annotated[float | FactorsConfig, BeforeValidator(_validate_factor)]]


def _validate(given: Any, info: ValidationInfo) -> Any:
    kind: Any = _ByLabel if isinstance(given, dict) else _Run
    return TypeAdapter(kind).validate_python(given, context=info.context)


AnyCalibration = Annotated[_ByLabel | _Run, BeforeValidator(_validate)]
