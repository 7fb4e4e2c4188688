"""`closure.truths`: `prior`, or a list of LHAPDF sets, member files and formulas."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationInfo

from pdfunc.config.closure.formulas import TrueFormConfig
from pdfunc.config.closure.lhapdf import LhapdfTruthConfig
from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, under
from pdfunc.formats.theory.lhapdf_sets import members_present
from pdfunc.inference.truth import Truths
from pdfunc.inference.truths import Family, ListedTruths, PriorTruths
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.options import InputPath

_Reader = Callable[[Sequence[int]], Sequence[Form]]


def _set_of(path: Path) -> Path:
    return path.parent if path.suffix == ".info" else path


class ListedSet(LhapdfTruthConfig):
    lhapdf: Annotated[InputPath, AfterValidator(_set_of)]
    """A set's folder or archive, with all the members that it holds, or one member's file."""
    name: str | None = None

    @property
    def default_name(self) -> str:
        return re.sub(r"(\.tar\.gz|\.tgz|\.tar|\.dat)$", "", self.lhapdf.resolve().name)

    def form(self, config: ProblemConfig) -> Form:
        if self.lhapdf.is_dir():  # which need not hold member 0
            return self.reader(config)(members_present(self.lhapdf)[:1])[0]
        return super().form(config)

    def members(self, config: ProblemConfig) -> tuple[Sequence[int], _Reader]:
        return members_present(self.lhapdf), self.reader(config)


class ListedFormulas(TrueFormConfig):
    name: str | None = None

    @property
    def default_name(self) -> str:
        return "truth"

    def members(self, config: ProblemConfig) -> tuple[Sequence[int], _Reader]:
        return [0], partial(_only, self.form(config))


def _only(form: Form, members: Sequence[int]) -> list[Form]:
    return [form]


def _validate_entry(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, ListedSet | ListedFormulas):
        return given
    given = {"lhapdf": given} if isinstance(given, str) else given
    kind = ListedSet if isinstance(given, dict) and "lhapdf" in given else ListedFormulas
    return kind.model_validate(given, context=info.context)


_Entry = Annotated[
    ListedSet | ListedFormulas,
    BeforeValidator(_validate_entry, json_schema_input_type=str | ListedSet | ListedFormulas),
]


def _validate(given: Any, info: ValidationInfo) -> Any:
    if given == "prior":
        return given
    if not (isinstance(given, list) and given):
        raise InputError("write `prior`, or a list such as [CT18NNLO, sets/MSHT20.tar.gz]")
    return TypeAdapter(list[_Entry]).validate_python(given, context=info.context)


_Given = Literal["prior"] | list[_Entry]
AnyTruths = Annotated[_Given, BeforeValidator(_validate, json_schema_input_type=_Given)]


def build_truths(given: _Given, config: ProblemConfig, problem: Problem) -> Truths:
    parameters = problem.parameters
    if given == "prior":
        if not parameters.is_proper.all():
            free = parameters.named(~parameters.is_proper)
            raise InputError(f"cannot be drawn until {free} have a finite `range` or a `prior`")
        return PriorTruths()
    names = [entry.name or entry.default_name for entry in given]
    families = []
    for index, (entry, name) in enumerate(zip(given, names, strict=True)):
        with under(index):
            entry.require_effect(config, problem)
            members, read = entry.members(config)
            family = Family(
                f"{name} {index + 1}" if names.count(name) > 1 else name,
                len(members),
                partial(_some, read, members),
                config.with_true_theory(entry.true_parameters(config), entry.form(config)),
            )
            family.read(problem, 1)
        families.append(family)
    return ListedTruths(families)


def _some(read: _Reader, members: Sequence[int], chosen: slice) -> Sequence[Form]:
    return read(members[chosen])
