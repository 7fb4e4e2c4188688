"""The JSON that hepdata.net serves for one table, rearranged as its YAML download is."""

import re
from typing import Any

_WITH_UNITS = re.compile(r"([-+.\d][-+.\deE]*) ([A-Za-z$\\]\S*)")


def as_submitted(table: dict[str, Any]) -> dict[str, Any]:
    """The site lists rows, and merges neighbouring headers and qualifiers that are equal."""
    rows, count = table["values"], int(table["x_count"])
    headers = table["headers"]
    most = len(rows[0]["y"]) if rows else 0
    dependent = [each for each in headers[count:] for _ in range(min(int(each["colspan"]), most))]
    return {
        "independent_variables": [
            {"header": header, "values": [row["x"][place] for row in rows]}
            for place, header in enumerate(headers[:count])
        ],
        "dependent_variables": [
            {
                "header": header,
                "qualifiers": _qualifiers(table.get("qualifiers") or {}, place),
                "values": [_without_placeholders(row["y"][place]) for row in rows],
            }
            for place, header in enumerate(dependent)
        ],
    }


def _qualifiers(given: dict[str, list[dict[str, str]]], place: int) -> list[dict[str, str]]:
    found = []
    for spans in given.values():
        for span in spans:
            if 0 <= place - int(span["group"]) < int(span["colspan"]):
                match = _WITH_UNITS.fullmatch(span["value"])
                value, units = match.groups() if match else (span["value"], "")
                found.append({"name": span["type"], "value": value, "units": units})
    return found


def _without_placeholders(entry: dict[str, Any]) -> dict[str, Any]:
    """A point without errors is served with a hidden one of 0."""
    return entry | {"errors": [each for each in entry.get("errors") or [] if not each.get("hide")]}
