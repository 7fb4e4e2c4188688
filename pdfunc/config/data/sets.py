"""The entries of `data.sets`: one class for each kind of source."""

from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    Tag,
    ValidationInfo,
    model_serializer,
)

from pdfunc.config.data.covariance import Covariance
from pdfunc.config.data.samples import SamplesConfig
from pdfunc.errors import InputError
from pdfunc.formats.data import nnpdf
from pdfunc.formats.data.hepdata import HepDataChoices
from pdfunc.formats.data.hepdata_files import is_hepdata, listing, read_variables
from pdfunc.formats.data.reading import Reading
from pdfunc.formats.data.tables import read_table
from pdfunc.model.expressions import Expression
from pdfunc.options import ONE_OR_MANY, InputPath, Options, ShortForm


def _is_condition(text: str) -> str:
    Expression.parse(text, condition=True)
    return text


Cuts = Annotated[list[Annotated[str, AfterValidator(_is_condition)]], ONE_OR_MANY]
Word = Annotated[str, Field(pattern=r"^[\w-]+$")]


def _each_once(kinds: list[str]) -> list[str]:
    if len(set(kinds)) < len(kinds):
        raise InputError("a K-factor is listed twice, which would square it")
    return kinds


class SetConfig(Options):
    name: str | None = None
    """Replaces the data set labels of the source."""
    observable: str | None = None
    """Replaces the observable labels of the source."""
    cuts: Cuts = []
    covariance: Covariance | None = None
    samples: SamplesConfig | None = None

    @abstractmethod
    def read(self, kinematics: Collection[str], has_covariance: bool) -> Reading:
        """Every row of the source, with those of the `kinematics` that it has."""


class TableSet(SetConfig):
    path: InputPath
    ignore: Annotated[list[str], ONE_OR_MANY] = []
    """Columns to leave out, though they look like errors."""

    def read(self, kinematics: Collection[str], has_covariance: bool) -> Reading:
        if is_hepdata(self.path):
            raise InputError(
                f"{self.path} is a HEPData table; write {{hepdata: {self.path.name}, errors: "
                f"{{LABEL: uncorrelated, LABEL: mult, ...}}}}. {listing(read_variables(self.path))}"
            )
        return read_table(self.path, kinematics, self.ignore, not has_covariance, not self.samples)


class HepDataSet(SetConfig, HepDataChoices):
    hepdata: InputPath

    def read(self, kinematics: Collection[str], has_covariance: bool) -> Reading:
        return self.read_hepdata(self.hepdata, kinematics)


class NnpdfSet(SetConfig):
    nnpdf: str
    variant: Word | None = None
    factors: Annotated[list[Word], AfterValidator(_each_once), ONE_OR_MANY] = []
    """The kinds of K-factor that multiply its tables, such as QCD and NRM."""
    stored: InputPath | None = None
    """Filled in by a run, which keeps the set's arrays and so does not need the package."""

    def read(self, kinematics: Collection[str], has_covariance: bool) -> Reading:
        return nnpdf.read_arrays(self._arrays(), self.nnpdf)

    def _arrays(self) -> Path:
        if self.stored and self.stored.name == nnpdf.file_name(self.nnpdf, self.variant):
            return self.stored
        return nnpdf.cached_arrays(self.nnpdf, self.variant)

    @model_serializer(mode="wrap")
    def _keep_arrays(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        if "keep" not in (info.context or {}):
            return dump(self)
        return dump(self.model_copy(update={"stored": self._arrays()}))


def _as_mapping(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, str | Path):
        return given
    is_name = isinstance(given, str) and nnpdf.NAME.fullmatch(given)
    if is_name and not Path((info.context or {}).get("directory", ""), given).exists():
        return {"nnpdf": given}
    return {"path": given}


def _kind(given: Any) -> str:
    if isinstance(given, SetConfig):
        return type(given).__name__
    keys = given if isinstance(given, dict) else ()
    return "NnpdfSet" if "nnpdf" in keys else "HepDataSet" if "hepdata" in keys else "TableSet"


AnySet = Annotated[
    Annotated[TableSet, Tag("TableSet")]
    | Annotated[NnpdfSet, Tag("NnpdfSet")]
    | Annotated[HepDataSet, Tag("HepDataSet")],
    Discriminator(_kind),
    ShortForm(_as_mapping),
]
