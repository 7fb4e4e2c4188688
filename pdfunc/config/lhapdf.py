"""An LHAPDF set as the truth of a closure test."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, under
from pdfunc.formats.lhapdf import member_name, read_form
from pdfunc.model.form import Form
from pdfunc.options import InputPath, Options


def _central_member(path: Path) -> Path:
    """Only this one file is copied into the run."""
    member = path / member_name(path.resolve().name, 0) if path.is_dir() else path
    if not member.is_file():
        raise InputError(f"{path} is not an LHAPDF set: it has no {member.name}")
    return member


class LhapdfTruthConfig(Options):
    lhapdf: Annotated[InputPath, AfterValidator(_central_member)]
    """A set's folder, or the .dat file of one member."""

    def form(self, config: ProblemConfig) -> Form:
        """The set at the starting scale. The fit's own theory evolves it."""
        with under("lhapdf"):
            if config.theory is None:
                raise InputError("needs a `theory` with QCD evolution")
            scheme = config.theory.scheme
            return read_form(self.lhapdf, scheme.start, scheme.starting_flavours)
