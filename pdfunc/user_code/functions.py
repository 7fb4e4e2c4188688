"""A user's function, as a method or a theory holds it: callable here and on any worker."""

import hashlib
import inspect
import linecache
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from pdfunc.errors import CodeError, InputError, NotPortable


@dataclass(frozen=True)
class CodeFile:
    """It travels to workers as text, so they need no shared disk."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "CodeFile":
        try:
            return cls(path.absolute(), path.read_bytes())
        except OSError as error:
            raise InputError(f"--code {path}: cannot be read ({error.strerror})") from None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def module(self) -> ModuleType:
        return _executed(self)


@cache
def _executed(file: CodeFile) -> ModuleType:
    """As `python FILE.py` would run it, beside the files that it imports, but not as __main__."""
    module = ModuleType(f"pdfunc_code_{file.digest[:12]}")
    module.__file__ = name = str(file.path)
    sys.modules[module.__name__] = module
    lines = file.content.decode(errors="replace").splitlines(keepends=True)
    linecache.cache[name] = (len(file.content), None, lines, name)
    if str(file.path.parent) not in sys.path:
        sys.path.append(str(file.path.parent))
    try:
        exec(compile(file.content, name, "exec"), vars(module))
    except SyntaxError as error:
        raise CodeError(f"{error.filename or name}:{error.lineno or 1}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        cure = "; put what a script does under `if __name__ == '__main__':`"
        raise CodeError(_explained(error, "running the file") + cure) from error
    return module


def _explained(error: BaseException, who: str) -> str:
    """At the innermost line of the file that pdfunc called into, and not in a library below."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each[0] != __file__]
    what = f"{who} raised {type(error).__name__}" + (f": {error}" if str(error) else "")
    own = [each for each in frames if each.filename == frames[0].filename]
    return f"{own[-1].filename}:{own[-1].lineno}: {what}" if own else what


class UserFunction:
    """Calling it raises CodeError, with the user's file and line, for any exception inside."""

    def __init__(
        self, name: str, origin: CodeFile | Callable[..., Any] | bytes | None = None
    ) -> None:
        """Bytes are a function sent to a worker. They are opened in a task, which can report."""
        self.name, self._origin = name, origin

    def __repr__(self) -> str:
        return f"UserFunction({self.name!r})"

    @property
    def is_available(self) -> bool:
        """False in a run that is only being read."""
        return self._origin is not None

    @property
    def digest(self) -> str:
        """It changes with the code."""
        origin = self._origin
        return origin.digest if isinstance(origin, CodeFile) else fingerprint(self.function)

    @property
    def function(self) -> Callable[..., Any]:
        """The user's own object, with any attributes that it declares."""
        if self._origin is None:
            raise InputError(f"this needs the function {self.name}, which a run never executes")
        if isinstance(self._origin, CodeFile):
            return getattr(self._origin.module, self.name)
        return _unpacked(self._origin) if isinstance(self._origin, bytes) else self._origin

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        function = self.function
        try:
            return function(*arguments, **named)
        except (Exception, SystemExit) as error:
            raise CodeError(_explained(error, self.name)) from error

    def __deepcopy__(self, memo: Any) -> "UserFunction":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self._origin
        return UserFunction, (self.name, _packed(self.name, origin) if callable(origin) else origin)


@cache
def _unpacked(content: bytes) -> Any:
    try:
        return pickle.loads(content)
    except Exception as error:  # unpickling runs the objects' own code
        raise CodeError(f"a worker cannot load the function: {error}") from error


def _packed(name: str, function: Callable[..., Any]) -> bytes:
    """By value if possible: a worker may lack the user's module, or have an older one."""
    import cloudpickle

    module = inspect.getmodule(function.func if isinstance(function, partial) else function)
    if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
        with suppress(Exception):
            cloudpickle.register_pickle_by_value(module)
            try:
                return bytes(cloudpickle.dumps(function))
            finally:
                cloudpickle.unregister_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:  # pickling runs the objects' own code
        raise NotPortable(f"{name} cannot be sent to workers ({error})") from None


def fingerprint(function: Any) -> str:
    """Of its own code, and of the numbers, text and arrays that it has bound."""
    return hashlib.sha256(repr(_described(function)).encode()).hexdigest()


def _described(value: Any, is_bound: bool = False) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _described(value.co_consts, True)
    if isinstance(value, tuple):
        return [_described(each, True) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, partial):
        return _described(value.func), _described((*value.args, *value.keywords.items()))
    if inspect.isfunction(value) and not is_bound:
        cells = inspect.getclosurevars(value).nonlocals.values()
        return _described((value.__code__, *(value.__defaults__ or ()), *cells))
    return type(value).__name__
