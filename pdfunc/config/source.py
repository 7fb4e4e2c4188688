"""A config as the user gave it, kept so that errors can name its file and line."""

import copy
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pdfunc import limits
from pdfunc.config.in_memory import as_yaml
from pdfunc.errors import InputError, Key
from pdfunc.options import keys_of
from pdfunc.user_code.code import Code
from pdfunc.yaml_text import load_yaml, read_yaml

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]
_PLAIN_WORDS = {
    r"^input ": "",
    r"(valid )?dictionary( or instance of \w+)?": "mapping (key: value)",
    r"a valid integer.*": "a whole number",
    r"a valid number.*": "a number",
    r"a valid boolean.*": "true or false",
    r"a valid string": "text",
    r"a valid (list|tuple)": "a list in [ ]",
    r"is not a valid path.*": "should be the path of a file",
    r"^\w+ (should have .*) after validation": r"\1",
}
"""Pydantic's wording -> the config's."""


@dataclass(frozen=True)
class Source:
    content: dict[str, Any]
    directory: Path = Path()
    """What relative paths start from."""
    file: Path | None = None
    lines: Mapping[Key, int] = field(default_factory=dict)
    confined: bool = False
    """Whether its paths must stay below `directory`, as those of a stored run must."""
    code: Code | None = None
    """The functions that it may name. None while a run is only read."""
    typed: frozenset[str] = frozenset()
    """Words of the overrides. As paths, they may also start from the working directory."""

    @property
    def context(self) -> dict[str, Any]:
        """What the validators of paths and functions need."""
        return {name: getattr(self, name) for name in ("directory", "confined", "code", "typed")}

    @classmethod
    def of(cls, config: ConfigLike) -> "Source":
        if isinstance(config, Mapping):
            return cls(as_yaml(config))
        if not isinstance(config, str | os.PathLike):
            raise InputError(f"a config is a path or a dict, not {type(config).__name__}")
        path = Path(config)
        if os.path.isfile(path / "config.yaml"):  # noqa: PTH113 (pathlib's can raise)
            raise InputError(f"{path} is a folder; did you mean {path / 'config.yaml'}?")
        content, lines = read_yaml(path)
        if not isinstance(content, dict):
            raise InputError(
                f"{path}: expected keys and values, such as methods: {{hessian: {{}}}}; "
                "`pdfunc init` lists examples"
            )
        return cls({"name": path.stem} | content, path.parent, path, lines)

    @classmethod
    def stored(cls, run: Path) -> "Source":
        """The config of a run directory, which may come from anyone."""
        return replace(cls.of(run / "config.yaml"), confined=True)

    def with_code(self, code: Code) -> "Source":
        """Functions that stand in the config itself join `code`, and leave their names."""
        return replace(self, content=code.with_names(self.content), code=code)

    def overridden(self, changes: Mapping[str, Any]) -> "Source":
        """With each dotted key set to its value. A key that is set is no longer swept."""
        content, lines = self.content, dict(self.lines)
        for dotted, value in as_yaml(changes).items():
            # The keys of `sweep` are dotted themselves.
            parts = dotted.split(".", 1 if dotted.startswith("sweep.") else limits.CONFIG_DEPTH)
            if not all(parts):
                raise InputError(f"cannot set '{dotted}': write a key such as data.toy.points")
            content = _with_value(content, parts, value, dotted)
            if isinstance(sweep := content.get("sweep"), dict) and dotted in sweep:
                content["sweep"] = {key: each for key, each in sweep.items() if key != dotted}
            key = tuple(int(part) if _is_index(part) else part for part in parts)
            lines = {known: n for known, n in lines.items() if known[: len(key)] != key}
            lines = {key[: n + 1]: 0 for n in range(len(key))} | lines
        typed = self.typed | {str(Path(word)) for word in _words(as_yaml(changes))}
        return replace(self, content=content, lines=lines, typed=typed)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give errors raised inside the file, line and key that they are about."""
        try:
            yield
        except ValidationError as error:
            explained = self._explained(error)
            if not explained.key:
                raise InputError(f"{self.file or 'the config'}: {explained}") from None
            raise self._located(explained) from None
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
                found.append((key, 1, _missing(detail["loc"][-1], value)))
            else:
                text = detail["msg"].lower()
                for jargon, words in _PLAIN_WORDS.items():
                    text = re.sub(jargon, words, text)
                if keys := keys_of(detail.get("ctx", {}).get("class_name", "")):
                    text = text.replace("(key: value)", f"(keys: {', '.join(keys[:8])})")
                is_wrong_kind = detail["type"].endswith(("_type", "_parsing", "literal_error"))
                found.append((key, int(not is_wrong_kind), f"{text}; got {_shown(value)}"))
        first = found[0][0]
        candidates = [each for each in found if each[0][: len(first)] == first]
        key, rank, message = max(candidates, key=lambda each: (len(each[0]), each[1]))
        if len(candidates) > 1 and self._existing(first)[1] is None:
            return InputError("has no value; give one, or remove the key", first)
        if rank == 0:
            forms = dict.fromkeys(m.partition("; got")[0] for k, _, m in candidates if k == key)
            text = ", or ".join(forms).replace("or should be", "or")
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


def _missing(part: str | int, value: Any) -> str:
    if isinstance(part, int):
        return f"the list is too short; got {_shown(value)}"
    return f"'{part}' is missing"


def _shown(value: Any) -> str:
    """A wrong value as YAML spells it, with the cure for a number that was typed as text."""
    if value is None or isinstance(value, bool):
        return "nothing" if value is None else str(value).lower()
    is_number = isinstance(value, str) and re.fullmatch(r"[-+\u2013]?[\d\s,']+(\.\d+)? ?%?", value)
    return f"{value!r:.80}" + (" (write numbers like -0.1 or 10000)" if is_number else "")


def _is_index(part: str) -> bool:
    return part.isdecimal() and len(part) < 10


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _words(each)


def _with_value(container: Any, parts: list[str], value: Any, dotted: str) -> Any:
    """A copy along the path only: a YAML alias elsewhere keeps its value."""
    if not parts:
        return value
    head, container = parts[0], {} if container is None else copy.copy(container)
    if isinstance(container, list) and head in container:  # methods: [hessian, replicas]
        container = dict.fromkeys(map(str, container))
    if isinstance(container, dict):
        container[head] = _with_value(container.get(head), parts[1:], value, dotted)
    elif isinstance(container, list) and _is_index(head) and int(head) < len(container):
        container[int(head)] = _with_value(container[int(head)], parts[1:], value, dotted)
    else:
        raise InputError(
            f"cannot set {dotted}: {container!r:.60} has no entry '{head}'; set that value whole"
        )
    return container


def parse_assignments(assignments: tuple[str, ...]) -> dict[str, Any]:
    """`--set dotted.key=value`, each value read as YAML."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals and text):
            raise InputError(f"--set {assignment}: write dotted.key=value")
        changes.pop(key, None)  # they apply in the order given
        changes[key] = load_yaml(text, f"--set {assignment:.80}")[0]
    return changes
