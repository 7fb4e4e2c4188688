"""A config as the user gave it, kept so that errors can name its file and line."""

import copy
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pdfunc.errors import InputError, Key
from pdfunc.yaml_text import load_yaml

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Source:
    content: dict[str, Any]
    directory: Path = Path()
    """What relative paths start from."""
    file: Path | None = None
    lines: Mapping[Key, int] = field(default_factory=dict)
    confined: bool = False
    """Whether its paths must stay below `directory`, as those of a stored run must."""

    @property
    def context(self) -> dict[str, Any]:
        """What the validators of paths need."""
        return {"directory": self.directory, "confined": self.confined}

    @classmethod
    def of(cls, config: ConfigLike) -> "Source":
        if isinstance(config, Mapping):
            return cls(copy.deepcopy(dict(config)))
        path = Path(config)
        try:
            content, lines = load_yaml(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror})") from None
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{path}:{mark.line + 1}" if mark else path
            raise InputError(f"{where}: {getattr(error, 'problem', None) or error}") from None
        if not isinstance(content, dict):
            raise InputError(
                f"{path}: expected keys and values, such as methods: {{hessian: {{}}}}"
            )
        return cls({"name": path.stem} | content, path.parent, path, lines)

    def overridden(self, changes: Mapping[str, Any]) -> "Source":
        """With each dotted key set to its value."""
        content, lines = self.content, dict(self.lines)
        for dotted, value in changes.items():
            key = tuple(int(part) if part.isdecimal() else part for part in dotted.split("."))
            content = _with_value(content, key, value, dotted)
            lines = {known: n for known, n in lines.items() if known[: len(key)] != key} | {key: 0}
        return replace(self, content=content, lines=lines)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give errors raised inside the file, line and key that they are about."""
        try:
            yield
        except ValidationError as error:
            raise self._located(self._explained(error)) from None
        except InputError as error:
            raise self._located(error) from None

    def _located(self, error: InputError) -> InputError:
        key = error.key
        if not key:
            return error
        line = next(
            (self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), 0
        )
        where = f"{self.file}:{line}: " if self.file and line else ""
        return InputError(f"{where}{'.'.join(map(str, key))}: {error}")

    def _explained(self, error: ValidationError) -> InputError:
        """One message. A union fails once for each of its forms; the deepest failure is meant."""
        found = []
        for detail in error.errors():
            key, value = self._existing(detail["loc"])
            cause = detail.get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                found.append((key + cause.key, 2, str(cause)))
            elif detail["type"] == "missing":
                found.append((key, 1, f"'{detail['loc'][-1]}' is missing"))
            else:
                text = re.sub(r"dictionary( or instance of \w+)?", "mapping", detail["msg"])
                is_wrong_kind = detail["type"].endswith(("_type", "_parsing", "literal_error"))
                found.append((key, int(not is_wrong_kind), f"{text.lower()}; got {value!r:.80}"))
        first = found[0][0]
        rivals = [each for each in found if each[0][: len(first)] == first]
        key, rank, message = max(rivals, key=lambda each: (len(each[0]), each[1]))
        if rank == 0:
            forms = dict.fromkeys(m.partition("; got")[0] for k, _, m in rivals if k == key)
            text = ", or ".join(forms).replace("or input should be", "or")
            message = f"{text}; got{message.partition('; got')[2]}"
        return InputError(message, key)

    def _existing(self, location: Key) -> tuple[Key, Any]:
        """Pydantic's location without the names of types that it puts in, and the value there."""
        key: Key = ()
        value: Any = self.content
        for part in location:
            is_index = isinstance(value, list) and isinstance(part, int) and part < len(value)
            if is_index or (isinstance(value, dict) and part in value):
                key, value = (*key, part), value[part]
        return key, value


def _with_value(container: Any, key: Key, value: Any, dotted: str) -> Any:
    """A copy along the path only: a YAML alias elsewhere keeps its value."""
    if not key:
        return value
    head, container = key[0], {} if container is None else copy.copy(container)
    if isinstance(container, dict):
        container[str(head)] = _with_value(container.get(str(head)), key[1:], value, dotted)
    elif isinstance(container, list) and isinstance(head, int) and head < len(container):
        container[head] = _with_value(container[head], key[1:], value, dotted)
    else:
        raise InputError(f"cannot set {dotted}: {container!r:.60} has no entry '{head}'")
    return container


def parse_assignments(assignments: tuple[str, ...]) -> dict[str, Any]:
    """`--set dotted.key=value`, each value read as YAML."""
    changes = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write dotted.key=value")
        try:
            changes[key.strip()] = load_yaml(text)[0]
        except yaml.YAMLError:
            raise InputError(f"--set {assignment}: the value is not valid YAML") from None
    return changes
