"""An LHAPDF set as the truth of a closure test."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, TypeAdapter, ValidationInfo, model_validator

from pdfunc.arrays import Array
from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, under
from pdfunc.formats.theory.lhapdf import read_forms
from pdfunc.formats.theory.lhapdf_sets import info_file, member_file
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.options import InputPath, Options


def _central_member(path: Path) -> Path:
    """Of a folder, only this file and the description are copied into the run."""
    if path.suffix == ".info":
        path = path.parent
    return member_file(path, 0) if path.is_dir() else path


class LhapdfTruthConfig(Options):
    lhapdf: Annotated[InputPath, AfterValidator(_central_member)]
    """A set's folder or archive, or the .dat file of one member."""
    info: InputPath | None = None
    """Written by a run: its copy of the set's .info file."""

    @model_validator(mode="after")
    def _find_the_description(self, validation: ValidationInfo) -> Self:
        beside = info_file(self.lhapdf)
        found = self.info if self.info and self.info.name == beside.name else None
        if beside.is_file():
            found = TypeAdapter(InputPath).validate_python(beside, context=validation.context)
        object.__setattr__(self, "info", found)  # the block is frozen once this has run
        return self

    def reader(self, config: ProblemConfig) -> Callable[[Sequence[int]], Sequence[Form]]:
        """From members' numbers to their PDFs at the starting scale, which the theory evolves."""
        if (scheme := config.scheme) is None:
            raise InputError("needs a `theory` with QCD evolution", ("lhapdf",))
        flavours = scheme.starting_flavours
        return partial(
            read_forms, self.lhapdf, scale=scheme.start, flavours=flavours, info=self.info
        )

    def form(self, config: ProblemConfig) -> Form:
        read = self.reader(config)
        with under("lhapdf"):
            return read([0])[0]

    def true_parameters(self, config: ProblemConfig) -> Array:
        return np.full(len(config.model.free_names), np.nan)

    def require_effect(self, config: ProblemConfig, problem: Problem) -> None:
        """Every prediction takes it."""
