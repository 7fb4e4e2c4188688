"""The base of every validated block of the config, and the field types that blocks share."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)

from pdfunc import limits
from pdfunc.errors import InputError, suggest


class Options(BaseModel):
    """A frozen block of options that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    open_types: ClassVar[tuple[type, ...]] = ()
    """A key that is not declared is unknown, unless its value has one of these types."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        for key in given if isinstance(given, dict) else ():
            is_open = given[key] is not None and isinstance(given[key], cls.open_types)
            if key not in cls.model_fields and not is_open:
                cure = _slip(str(key)) if given[key] is None else None
                raise InputError(f"unknown key; {cure or suggest(key, cls.model_fields)}", (key,))
        return given


class OpenOptions(Options):
    """A block whose further keys are the user's own names. A subclass declares their type."""

    model_config = ConfigDict(extra="allow")
    open_types: ClassVar[tuple[type, ...]] = (object,)


def keys_of(class_name: str, below: type[Options] = Options) -> list[str]:
    """The keys of the block that pydantic names in an error."""
    if below.__name__ == class_name:
        return list(below.model_fields)
    found = (keys_of(class_name, each) for each in below.__subclasses__())
    return next(filter(None, found), [])


def _slip(key: str) -> str | None:
    """Inside { }, YAML reads some slips as a key without a value."""
    if key.count(")") > key.count("("):
        return "write a list in square brackets, and a formula with a comma in quotes"
    if key[:1].isdecimal():
        return "write decimals with a point, and no comma between thousands"
    if ":" in key or "=" in key:
        return "write key: value, with a space after the colon"
    return None


class ShortForm(BeforeValidator):
    """Expands a value written as plain text, and tells the JSON Schema that text will do."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(schema), {"type": ["string", "number"]}]}


ONE_OR_MANY = ShortForm(lambda given: [given] if isinstance(given, str | Path) else given)


def short_for(key: str) -> ShortForm:
    """Text in place of a block stands for `{key: text}`."""
    return ShortForm(lambda given: {key: given} if isinstance(given, str | Path) else given)


Chosen = TypeVar("Chosen")


def choose(table: Mapping[str, Chosen], name: object, what: str) -> Chosen:
    """Look a user's name up in a table, or say what they may have meant."""
    if not isinstance(name, str) or name not in table:
        raise InputError(f"unknown {what} '{name}'; {suggest(name, table)}")
    return table[name]


def _as_number(given: Any) -> Any:
    if isinstance(given, bool):
        raise InputError(f"expected a number, not {str(given).lower()}")
    return given.replace("\N{MINUS SIGN}", "-") if isinstance(given, str) else given


def _ordered(interval: tuple[float, float]) -> tuple[float, float]:
    if not interval[0] < interval[1]:
        raise InputError(f"the range {list(interval)} is empty; write [low, high] with low < high")
    return interval


def located(directory: Path, path: str | Path) -> Path:
    return directory / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on ~typo)


def _resolve(path: Path, info: ValidationInfo) -> Path:
    context = info.context or {}
    directory = Path(context.get("directory", ""))
    resolved = located(directory, path)
    if str(path) in context.get("typed", ()) and not os.path.exists(resolved):  # noqa: PTH110
        resolved = located(Path(), path)  # as a shell completes it
    if context.get("confined") and not resolved.resolve().is_relative_to(directory.resolve()):
        raise InputError(f"{path} lies outside the run directory, so it is not read")
    if not (os.path.isfile(resolved) or os.path.isdir(resolved)):  # noqa: PTH112, PTH113
        hint = "write / between folders" if "\\" in str(path) else "paths start at the config file"
        raise InputError(f"no such file: {resolved} ({hint})")
    return resolved.absolute()


def _store(path: Path, info: SerializationInfo) -> str:
    """A run being created passes `keep`, which copies the file in and returns its new name."""
    return str((info.context or {}).get("keep", str)(path))


_NOT_BOOLEAN = BeforeValidator(_as_number)
Number = Annotated[float, _NOT_BOOLEAN]
Positive = Annotated[float, Field(gt=0), _NOT_BOOLEAN]
Count = Annotated[int, Field(gt=0, le=limits.COUNT), _NOT_BOOLEAN]
Share = Annotated[float, Field(gt=0, le=1), _NOT_BOOLEAN]
Interval = Annotated[tuple[Number, Number], AfterValidator(_ordered)]
Bound = Annotated[float, Field(allow_inf_nan=True), _NOT_BOOLEAN]
Bounds = Annotated[tuple[Bound, Bound], AfterValidator(_ordered)]
InputPath = Annotated[Path, AfterValidator(_resolve), PlainSerializer(_store, return_type=str)]
"""A file or folder that the config reads: relative to the config, and copied into the run."""
