"""The entries of `data.sets`: one class for each kind of source."""

from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    Tag,
    ValidationInfo,
    model_serializer,
)

from pdfunc.formats import nnpdf
from pdfunc.formats.tables import read_table
from pdfunc.model.data import Data
from pdfunc.model.expressions import Expression
from pdfunc.options import InputPath, Options


def _is_condition(text: str) -> str:
    Expression.parse(text, condition=True)
    return text


Cuts = Annotated[
    list[Annotated[str, AfterValidator(_is_condition)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class SetConfig(Options):
    name: str | None = None
    """Replaces the data set labels of the source."""
    observable: str | None = None
    """Replaces the observable labels of the source."""
    cuts: Cuts = []

    @abstractmethod
    def read(self, kinematics: Collection[str]) -> tuple[Data, set[str]]:
        """Every point, and the sources that the format itself declares as shared."""


class TableSet(SetConfig):
    path: InputPath

    def read(self, kinematics: Collection[str]) -> tuple[Data, set[str]]:
        return read_table(self.path, kinematics), set()


class NnpdfSet(SetConfig):
    nnpdf: str
    variant: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    stored: InputPath | None = None
    """Filled in by a run, which keeps the set's arrays and so does not need the package."""

    def read(self, kinematics: Collection[str]) -> tuple[Data, set[str]]:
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
    return "NnpdfSet" if isinstance(given, dict) and "nnpdf" in given else "TableSet"


AnySet = Annotated[
    Annotated[TableSet, Tag("TableSet")] | Annotated[NnpdfSet, Tag("NnpdfSet")],
    Discriminator(_kind),
    BeforeValidator(_as_mapping),
]
