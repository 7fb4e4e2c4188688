"""YAML as people mean it: `1e5` is a number, `no` a word, `010` ten, a repeated key an error."""

import re
from typing import Any

import yaml

from pdfunc.errors import Key

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*",
    "float": r"[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        return int(node.value.replace("_", ""))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Loader.yaml_implicit_resolvers = {}
_Loader.add_constructor(_TAG + "int", _Loader.construct_decimal)
for _name, _pattern in _PLAIN_SCALARS.items():
    for _user in (_Loader, _Dumper):
        _user.add_implicit_resolver(_TAG + _name, re.compile(f"^(?:{_pattern})$"), None)


def load_yaml(text: str | bytes) -> tuple[Any, dict[Key, int]]:
    """The content, and the line of each key in it."""
    loader = _Loader(text)
    root = loader.get_single_node()
    lines: dict[Key, int] = {}
    if root is None:
        return None, lines
    _record_lines(root, (), lines)
    return loader.construct_document(root), lines


def _record_lines(node: yaml.Node, key: Key, lines: dict[Key, int]) -> None:
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            lines[(*key, index)] = item.start_mark.line + 1
            _record_lines(item, (*key, index), lines)
    elif isinstance(node, yaml.MappingNode):
        for name, item in node.value:
            below = (*key, str(name.value))
            if below in lines:
                problem = f"'{name.value}' is given twice (first on line {lines[below]}); keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
            lines[below] = name.start_mark.line + 1
            _record_lines(item, below, lines)


def dump_yaml(content: Any) -> str:
    return yaml.dump(
        content, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
