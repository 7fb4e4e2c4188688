"""The `forms` block: other models for the same data, for the method `average`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, WrapSerializer

from pdfunc.config.model import AnyModel
from pdfunc.config.model.base import ModelConfig
from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, under
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem

_MOST_FORMS = 50


def _with_the_models_observables(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    if "observables" in given:
        raise InputError("every form has the same observables as `model`", ("observables",))
    model = (info.data or {}).get("model")
    return given | {"observables": model.observables} if model and model.observables else given


def _without_observables(form: ModelConfig, dump: Callable[[Any], dict[str, Any]]) -> Any:
    return {key: value for key, value in dump(form).items() if key != "observables"}


_Entry = Annotated[
    AnyModel, BeforeValidator(_with_the_models_observables), WrapSerializer(_without_observables)
]
Forms = Annotated[dict[str, _Entry], Field(max_length=_MOST_FORMS)]


def with_forms(
    problem: Problem, config: ProblemConfig, forms: dict[str, ModelConfig], truth: Form | None
) -> Problem:
    models = {}
    for name, form in forms.items():
        with under("forms", name):
            if name == "model":
                raise InputError("is the name of the config's own model; rename it")
            try:
                models[name] = (
                    config.model_copy(update={"model": form, "forms": {}}).build(truth).model
                )
            except InputError as error:
                error.key = error.key[error.key[:1] == ("model",) :]
                raise
    return replace(problem, model=replace(problem.model, alternatives=models)) if forms else problem
