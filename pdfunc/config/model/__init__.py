"""Forms by name. A new one is a file with a `ModelConfig` subclass, and a line here."""

from typing import Annotated, Any, Union

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from pdfunc.config.model.base import ModelConfig
from pdfunc.config.model.expressions import ExpressionModel
from pdfunc.config.model.lhapdf import SetModel
from pdfunc.config.model.processes import ProcessModel

FORMS: dict[str, type[ModelConfig]] = {
    "pdfs": ExpressionModel,
    "processes": ProcessModel,
    "lhapdf": SetModel,
}
"""The key of the `model` block that chooses a form -> its class. Of several, the last wins."""


def _validate(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, ModelConfig):
        return given
    keys = ["pdfs", *(key for key in FORMS if isinstance(given, dict) and key in given)]
    return FORMS[keys[-1]].model_validate(given, context=info.context)


AnyModel = Annotated[
    SerializeAsAny[ModelConfig],
    BeforeValidator(_validate, json_schema_input_type=Union[*FORMS.values()]),
]
