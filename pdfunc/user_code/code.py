"""The code that comes with a config, and the field type that names a function of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from pdfunc.errors import CodeError, InputError, suggest
from pdfunc.user_code.functions import CodeFile, UserFunction, fingerprint

_Piece = str | os.PathLike[str] | Callable[..., Any] | Mapping[str, Callable[..., Any]]
CodeLike = _Piece | Sequence[_Piece]
"""A Python file, a function, functions by name, or a list of these."""


@dataclass
class Code:
    file: CodeFile | None = None
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    used: dict[str, str] = field(default_factory=dict)
    """Each function that the config has asked for -> the digest of its file, or its own."""

    @classmethod
    def of(cls, given: CodeLike | None) -> "Code":
        code = cls()
        pieces = given if isinstance(given, list | tuple) else [] if given is None else [given]
        for piece in pieces:
            if isinstance(piece, str | os.PathLike) and code.file is None:
                code.file = CodeFile.read(Path(piece))
            elif isinstance(piece, Mapping) and all(map(callable, piece.values())):
                code.functions |= piece
            elif callable(piece):
                code.named(piece)
            else:
                raise InputError(f"`code` is one Python file, or functions; got {piece!r:.60}")
        return code

    def with_names(self, content: Any) -> Any:
        """A config with a name in place of each function, which is taken in."""
        if isinstance(content, dict):
            return {key: self.with_names(value) for key, value in content.items()}
        if isinstance(content, list):
            return [self.with_names(value) for value in content]
        return self.named(content) if callable(content) else content

    def named(self, function: Callable[..., Any]) -> str:
        """Its own name, numbered if another function has that already."""
        inner = function.func if isinstance(function, partial) else function
        stem = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if self.functions.setdefault(name, function) == function)

    def function(self, name: str) -> UserFunction:
        """The file is executed only now, when a config needs something of it."""
        if name in self.functions:
            self.used.setdefault(name, fingerprint(self.functions[name]))
            return UserFunction(name, self.functions[name])
        if self.file is None:
            raise InputError(
                f"names the function {name}, but a config alone executes nothing; give its file "
                "with --code FILE.py, or from Python with code="
            )
        try:
            defined = vars(self.file.module)
        except CodeError as error:
            raise InputError(str(error)) from error.__cause__
        if not callable(defined.get(name)):
            own = self.file.module.__name__
            known = [key for key, each in defined.items() if getattr(each, "__module__", 0) == own]
            raise InputError(f"{self.file.path} has no function '{name}'; {suggest(name, known)}")
        self.used[name] = self.file.digest
        return UserFunction(name, self.file)

    @property
    def used_file(self) -> CodeFile | None:
        return self.file if self.used.keys() - self.functions.keys() else None


def _function(given: Any, info: ValidationInfo) -> UserFunction:
    if isinstance(given, UserFunction):
        return given
    if not (isinstance(given, str) and given.isidentifier()):
        raise InputError(
            f"expected the name of a function, whose file is given with --code; got {given!r:.60}"
        )
    code: Code | None = (info.context or {}).get("code")
    return UserFunction(given) if code is None else code.function(given)


Function = Annotated[
    UserFunction,
    PlainValidator(_function, json_schema_input_type=str),
    PlainSerializer(lambda function: function.name, return_type=str),
]
"""An option that names a user's function. In a run that is being read it is only a name."""
