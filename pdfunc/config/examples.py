"""The example configs that ship with the package."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from pdfunc.errors import InputError, suggest
from pdfunc.files import atomic
from pdfunc.yaml_text import read_yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package; a checkout, beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass(frozen=True)
class Example:
    path: Path
    content: dict[str, Any]

    @property
    def description(self) -> str:
        """The first sentence of its opening comment."""
        lines = self.path.read_text(encoding="utf-8").splitlines()
        comment = takewhile(lambda line: line.startswith("#"), lines)
        sentence = []
        for line in comment:
            sentence.append(line.lstrip("# "))
            if line.endswith("."):
                break
        return " ".join(sentence)

    def files(self) -> list[Path]:
        """The config, then every file that it names, and the code of the same name."""
        shipped = [file for file in FOLDER.rglob("*") if file.is_file()]
        named = {(self.path.parent / text).resolve() for text in _texts(self.content) if text}
        named.add(self.path.with_suffix(".py"))
        needed = (file for file in shipped if named & {file, *file.parents} and file != self.path)
        return [self.path, *sorted(needed)]

    def write(self, to: Path) -> list[Path]:
        """Copy it below `to`, laid out so that its paths hold. Data already there may be shared."""
        copies = {file: to / file.relative_to(FOLDER) for file in self.files()}
        try:
            for file, copy in copies.items():
                is_same = copy.is_file() and copy.read_bytes() == file.read_bytes()
                if (copy.exists() or copy.is_symlink()) and (file == self.path or not is_same):
                    raise InputError(f"{copy} exists already; move it, or use another folder")
            for file, copy in copies.items():
                if not copy.exists():
                    with atomic(copy) as partial:
                        shutil.copyfile(file, partial)
        except OSError as error:
            raise InputError(f"cannot write to {to.absolute()} ({error.strerror})") from None
        return list(copies.values())


def examples() -> dict[str, Example]:
    """By name: the path without `.yaml`. A YAML file without `methods` holds data."""
    found = {}
    for path in sorted(FOLDER.rglob("*.yaml"), key=lambda path: (len(path.parts), path)):
        if "methods" in (content := read_yaml(path)[0]):
            found[path.relative_to(FOLDER).with_suffix("").as_posix()] = Example(path, content)
    return found


def example(name: str) -> Example:
    """The folder may be left out of the name."""
    known, name = examples(), name.removesuffix(".yaml")
    for full_name, each in known.items():
        if name in (full_name, each.path.stem):
            return each
    raise InputError(f"no example '{name}'; {suggest(name, known)}")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
