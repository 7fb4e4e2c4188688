"""YAML as people mean it: `1e5` is a number, `no` a word, `010` ten, a repeated key an error."""

import re
from pathlib import Path
from typing import Any

import yaml

from pdfunc import limits
from pdfunc.errors import InputError, Key

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]{0,300}",
    "float": r"[-+]?([0-9][0-9_]*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)",
    "merge": r"<<",
}
# No-break spaces come with copied text. A tab is a space too, unless it indents.
_ODD_SPACE = re.compile(r"(?P<indent>^ *\t[ \t]*+(?=[^\s#]))|[\t\xa0]", re.MULTILINE)
# What PyYAML says -> what the user should do.
_CURES = {
    "found character '\\t'": "indent with spaces, not tabs",
    "found character '`'": "remove the ``` lines",
    "cannot start any token": "quote this text",
    "node content": "check the brackets and commas",
    "mapping values are not allowed": "check the indentation, and quote text that holds ': '",
    "could not find expected ':'": "write key: value, with a plain space after the colon",
    "unknown escape character": "write / between folders",
    "escape sequence": "write / between folders",
    "undefined alias": "quote text that starts with *",
    "expected <block end>": "check the indentation, the quotes and the brackets",
    "expected ',' or": "check the brackets and commas, and quote text that holds [ ] { } : or ?",
    "end of stream": "close the quote",
    "another document": "remove the second ---",
}


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    """It refuses excess as it reads, before any alias is written out."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self.buffer = _ODD_SPACE.sub(lambda found: found["indent"] or " ", self.buffer)
        self.entries, self.most_entries = 0, max(limits.CONFIG_ENTRIES, len(text))
        self.lines: dict[Key, int] = {}

    def get_token(self) -> Any:
        token = super().get_token()
        if isinstance(token, yaml.TagToken):
            raise _refusal(
                "YAML tags are not read; quote text that starts with !", token.start_mark
            )
        return token

    def fetch_more_tokens(self) -> Any:
        self._require_shallow(self.flow_level + len(self.indents), self.get_mark())
        return super().fetch_more_tokens()

    def _require_shallow(self, depth: int, mark: yaml.Mark) -> None:
        if depth > limits.CONFIG_DEPTH:
            raise _refusal(f"nesting is limited to {limits.CONFIG_DEPTH} levels", mark)

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        return int(node.value.replace("_", ""))

    def survey(self, node: yaml.Node, key: Key) -> None:
        """Record the line of each key, and make every key the text that was typed."""
        self._require_shallow(len(key), node.start_mark)
        self.entries += 1
        if self.entries > self.most_entries:
            problem = f"its aliases expand beyond the limit of {self.most_entries} entries"
            raise _refusal(problem, node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.lines[(*key, index)] = item.start_mark.line + 1
                self.survey(item, (*key, index))
        elif isinstance(node, yaml.MappingNode):
            for name, item in node.value:
                self.survey(item, self._new_key(key, name))

    def _new_key(self, key: Key, name: yaml.Node) -> Key:
        if not isinstance(name, yaml.ScalarNode):
            raise _refusal("a key must be a name; check the brackets", name.start_mark)
        if name.tag != _TAG + "merge":
            name.tag = _TAG + "str"
        below = (*key, name.value)
        if below in self.lines:
            problem = f"'{name.value}' is given twice (first on line {self.lines[below]}); keep one"
            raise _refusal(problem, name.start_mark)
        self.lines[below] = name.start_mark.line + 1
        return below


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Loader.yaml_implicit_resolvers = {}
_Loader.add_constructor(_TAG + "int", _Loader.construct_decimal)
for _name, _pattern in _PLAIN_SCALARS.items():
    for _user in (_Loader, _Dumper):
        _user.add_implicit_resolver(_TAG + _name, re.compile(f"^(?:{_pattern})$"), None)


def load_yaml(text: str | bytes, origin: str = "YAML") -> tuple[Any, dict[Key, int]]:
    """The content, and the line of each key in it. Errors begin with `origin`."""
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None, {}
        loader.survey(root, ())
        return loader.construct_document(root), loader.lines
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{origin}: character {error.position + 1} is not plain text; save the file as UTF-8"
        ) from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_worded(error, origin, with_line=isinstance(text, bytes))) from None


def _worded(error: yaml.MarkedYAMLError, origin: str, *, with_line: bool) -> str:
    """A bracket, quote or key that never ends is at fault where it begins."""
    context, problem = error.context or "", error.problem or ""
    is_unclosed = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = (is_unclosed and error.context_mark) or error.problem_mark
    where = f"{origin}:{mark.line + 1}" if mark and with_line else origin
    cure = next((cure for sign, cure in _CURES.items() if sign in problem), None)
    return f"{where}: not valid YAML ({problem}); {cure}" if cure else f"{where}: {problem}"


def read_yaml(path: Path) -> tuple[Any, dict[Key, int]]:
    try:
        with path.open("rb") as file:
            text = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    if len(text) > limits.CONFIG_BYTES:
        raise InputError(f"{path}: a config is limited to {limits.CONFIG_BYTES} bytes")
    return load_yaml(text, str(path))


def dump_yaml(content: Any) -> str:
    return yaml.dump(
        content,
        Dumper=_Dumper,
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )
