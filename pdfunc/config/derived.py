"""The entries of `derived` besides formulas and their integrals."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.model.qcd.luminosity import CHANNELS, Luminosity
from pdfunc.options import Options, Positive, choose


def _is_flavour(name: str) -> str:
    choose(FLAVOURS, name, "flavour")
    return name


_Flavour = Annotated[str, AfterValidator(_is_flavour)]


class LuminosityConfig(Options):
    luminosity: Literal["gg", "gq", "qq", "qqbar"] | tuple[_Flavour, _Flavour]
    sqrt_s: Annotated[Positive, Field(ge=20, le=200_000)] = 13_000
    """In GeV."""

    def build(self) -> Luminosity:
        given = self.luminosity
        return Luminosity(CHANNELS[given] if isinstance(given, str) else [given], self.sqrt_s)


class CorrelationConfig(Options):
    correlation: tuple[str, str]
    """Each is an observable, a data set, a parameter, or a PDF or derived quantity with a band."""
