"""HEPData's YAML, JSON and CSV downloads, parsed into one shape. Cells stay text."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import yaml

from pdfunc import limits
from pdfunc.errors import InputError
from pdfunc.formats.data import delimited
from pdfunc.formats.data.hepdata_json import as_submitted

_NESTED = (".yaml", ".yml", ".json")
_METADATA = re.compile(r"#: (table_doi|name|description|data_file|data_license|keyword \w+):")
_AFTER_DESCRIPTION = ("#: data_file:", "#: data_license:", "#: keyword ")
_DATA_FILE = re.compile(r"^data_file: *(.+)", re.MULTILINE)
_Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Variable:
    """One dependent variable, with everything that describes its points."""

    name: str
    values: list[str]
    errors: dict[str, tuple[list[str], list[str]]]
    """Label -> the shifts for plus and for minus one standard deviation."""
    columns: dict[str, list[str]]
    """The independent variables. The edges of bins are `NAME LOW` and `NAME HIGH`."""
    qualifiers: dict[str, str]
    fills_midpoints: bool = False
    """Whether a bin for which the authors gave only edges has its midpoint in the file."""

    def __str__(self) -> str:
        qualifiers = [f"{name} = {value}" for name, value in self.qualifiers.items() if name]
        return (
            f"'{self.name}' (columns: {', '.join(map(repr, self.columns))}"
            f"; qualifiers: {', '.join(qualifiers) or 'none'}"
            f"; errors: {', '.join(map(repr, self.errors)) or 'none'})"
        )


def is_hepdata(path: Path) -> bool:
    if path.suffix.lower() in _NESTED:
        return True
    return path.is_file() and bool(_METADATA.match(delimited.read_text(path)))


def listing(variables: list[Variable]) -> str:
    numbered = (f"value {number}: {each}" for number, each in enumerate(variables, 1))
    return "The table has " + "; ".join(numbered)


def read_variables(path: Path) -> list[Variable]:
    text = delimited.read_text(path)
    variables = (_from_nested if path.suffix.lower() in _NESTED else _from_csv)(path, text)
    if not variables or not all(variable.values for variable in variables):
        raise InputError(f"{path}: holds no points")
    return variables


def _from_nested(path: Path, text: str) -> list[Variable]:
    if files := _DATA_FILE.findall(text):
        raise InputError(
            f"{path}: is the submission.yaml of a HEPData record, which lists its tables and holds "
            f"no points; name one of them: {', '.join(name.strip() for name in files[:5])}"
            + (", ..." if files[5:] else "")
        )
    try:
        content = _load_json(text) if path.suffix.lower() == ".json" else _load_yaml(text)
        columns: dict[str, list[str]] = {}
        independent = content["independent_variables"]
        names = _numbered([_title(each["header"]) for each in independent])
        for name, each in zip(names, independent, strict=True):
            for key, suffix in (("value", ""), ("low", " LOW"), ("high", " HIGH")):
                if any(key in entry for entry in each["values"]):
                    columns[name + suffix] = [_text(entry.get(key)) for entry in each["values"]]
        variables = [_yaml_variable(each, columns) for each in content["dependent_variables"]]
    except (yaml.YAMLError, json.JSONDecodeError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: is not one HEPData table ({cause})") from None
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "its layout differs"
        raise InputError(f"{path}: is not a HEPData table; {cause}") from None
    if len({len(each.values) for each in variables} | set(map(len, columns.values()))) > 1:
        raise InputError(f"{path}: its variables differ in length; download it again")
    return variables


def _load_json(text: str) -> Any:
    content = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    if "data_tables" in content:
        raise json.JSONDecodeError("it lists a record's tables; download one of them", text, 0)
    return as_submitted(content) if "x_count" in content else content


def _load_yaml(text: str) -> Any:
    """Every scalar stays text. Depth is checked first: the fast loader recurses without a limit."""
    loader, depth = getattr(yaml, "CBaseLoader", yaml.BaseLoader), 0
    documents = 0
    for event in yaml.parse(text, loader):
        documents += isinstance(event, yaml.DocumentStartEvent)
        if documents > 1:
            raise yaml.YAMLError("it has several parts, as a whole record does; save one table")
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.CONFIG_DEPTH:
            raise yaml.YAMLError("it is nested too deeply")
    return yaml.load(text, loader)


def _yaml_variable(given: dict[str, Any], columns: dict[str, list[str]]) -> Variable:
    entries = given["values"]
    errors: dict[str, tuple[list[str], list[str]]] = {}
    for row, entry in enumerate(entries):
        listed = entry.get("errors") or []
        labels = _numbered([_text(each.get("label")) or "error" for each in listed])
        for label, each in zip(labels, listed, strict=True):
            if label not in errors:
                errors[label] = [""] * len(entries), [""] * len(entries)
            if "symerror" in each:
                plus = _text(each["symerror"])
                minus = plus[1:] if plus.startswith("-") else "-" + plus.lstrip("+")
            else:
                plus, minus = _text(each["asymerror"]["plus"]), _text(each["asymerror"]["minus"])
            errors[label][0][row], errors[label][1][row] = plus, minus
    qualifiers = [(_title(each), _text(each["value"])) for each in given.get("qualifiers") or []]
    values = [_text(entry["value"]) for entry in entries]
    return Variable(_title(given["header"]), values, errors, columns, _unique(qualifiers))


def _text(cell: str | None) -> str:
    return "" if cell is None or cell in ("null", "~") else cell.strip()


def _title(header: dict[str, Any]) -> str:
    units = _text(header.get("units"))
    return _text(header["name"]) + (f" [{units}]" if units else "")


def _numbered(names: list[str]) -> list[str]:
    """A name that occurs several times becomes NAME_1, NAME_2, ..."""
    total, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}_{seen[name]}" if name and total[name] > 1 else name)
    return numbered


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(zip(_numbered([name for name, _ in pairs]), (v for _, v in pairs), strict=True))


def _from_csv(path: Path, text: str) -> list[Variable]:
    """Each dependent variable is a block: `#:` qualifiers, a header, and rows.

    Blocks repeat their first header, so a blank line or a comment among the rows starts none.
    """
    blocks: list[tuple[list[str], _Rows]] = []
    notes: list[str] = []
    first_header = None
    lines = enumerate(_without_description(text.split("\n")), 1)
    for is_note, group in groupby(lines, lambda each: each[1].lstrip().startswith("#:")):
        numbers, texts = zip(*group, strict=True)
        if is_note:
            notes += [each.lstrip() for each in texts]
            continue
        for line, cells in delimited.rows(path, texts, ",", numbers[0]):
            cells = [cell.strip() for cell in cells]
            if notes or not blocks or cells[0] == first_header:
                blocks.append((notes, []))
                notes, first_header = [], cells[0] or None
            blocks[-1][1].append((line, cells))
    return [_csv_variable(path, rows, _csv_qualifiers(notes)) for notes, rows in blocks]


def _csv_qualifiers(notes: list[str]) -> dict[str, str]:
    rows = [delimited.split(note[2:], ",") for note in notes if not _METADATA.match(note)]
    return _unique([(name, "".join(rest)) for name, *rest in filter(None, rows) if any(rest)])


def _without_description(lines: list[str]) -> list[str]:
    """A description runs on to the next item of metadata, on lines that have no `#`."""
    items = [index for index, line in enumerate(lines) if _METADATA.match(line)]
    for start, end in pairwise(items):
        if lines[start].startswith("#: description:") and lines[end].startswith(_AFTER_DESCRIPTION):
            lines[start:end] = [""] * (end - start)
    return lines


def _csv_variable(path: Path, rows: _Rows, qualifiers: dict[str, str]) -> Variable:
    (first, headers), *body = rows
    while not headers[-1]:  # a spreadsheet pads every row to the longest
        headers = headers[:-1]
    for line, cells in body:
        if len(cells) < len(headers) or any(cells[len(headers) :]):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under {len(headers)} headers; HEPData writes "
                "commas between cells and points in numbers, so download the table again"
            )
    columns = [[cells[place] for _, cells in body] for place in range(len(headers))]
    end = len(headers)
    while end > 2 and headers[end - 1].endswith(" -") and headers[end - 2].endswith(" +"):
        end -= 2
    if end < 2 or any(header.endswith((" +", " -")) for header in headers[: end - 1]):
        raise InputError(
            f"{path}:{first}: expected HEPData's header: variables, one value, then pairs "
            "'LABEL +' and 'LABEL -'; download the table again"
        )
    errors = [(headers[n][:-2], (columns[n], columns[n + 1])) for n in range(end, len(headers), 2)]
    independent = list(zip(headers[: end - 1], columns, strict=False))
    name, values = headers[end - 1], columns[end - 1]
    return Variable(name, values, _unique(errors), _unique(independent), qualifiers, True)
