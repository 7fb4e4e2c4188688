"""The user's formulas: parsed against a whitelist, and never executed as Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdfunc import limits
from pdfunc.errors import InputError, suggest
from pdfunc.model.functions import KERNELS, SERIES, Call, Series, x_first
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_ELEMENTARY = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh", "abs")
FUNCTIONS = dict.fromkeys((*_ELEMENTARY, "gamma", "lgamma", "erf"), 1) | {"beta": 2}
"""How many arguments each takes."""
_ARGUMENTS = FUNCTIONS | {name: count for name, (_, count) in KERNELS.items()}
RESERVED = ("x", "pi", *_ELEMENTARY)
"""Not `beta` and `gamma`, which are common parameters: only a bracket makes them functions."""
_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{_NAME})"
    r"|(?P<symbol>\*\*|[<>=!]=|[-+*/^()<>,=])|(?P<other>\S)"
)
_ALLOWED = f"use numbers, names, + - * / ** ^, brackets, pi and {' '.join(FUNCTIONS)}"


def _split_exponential(node: Node) -> tuple[Node, Node]:
    if node.operation == "exp":
        return graph.ONE, node.arguments[0]
    if node.operation == "multiply" and node.arguments[1].operation == "exp":
        return node.arguments[0], node.arguments[1].arguments[0]
    return node, graph.ZERO


def _multiply(left: Node, right: Node) -> Node:
    """Gather exponentials on the right, so that N x^a (1-x)^b costs one `exp`, not two."""
    (a, u), (b, v) = _split_exponential(left), _split_exponential(right)
    return a * b * graph.apply("exp", u + v)


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Node]:
    return lambda *nodes: graph.constant(function(*(node.payload for node in nodes)))


_ARITHMETIC: dict[type, Callable[..., Node]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: graph.constant,
}
_LOGIC: dict[type, Callable[..., Node]] = {
    kind: _on_numbers(function)
    for kind, function in {
        ast.Lt: np.less,
        ast.LtE: np.less_equal,
        ast.Gt: np.greater,
        ast.GtE: np.greater_equal,
        ast.Eq: np.equal,
        ast.NotEq: np.not_equal,
        ast.And: np.logical_and,
        ast.Or: np.logical_or,
        ast.Not: np.logical_not,
    }.items()
}
_OPERATORS = _ARITHMETIC | _LOGIC


@dataclass(frozen=True)
class Expression:
    """A formula in postfix order: numbers, names, calls, and (operation, operands) pairs."""

    text: str
    postfix: tuple[float | str | tuple[type | str, int] | Call | Series, ...]
    variables: tuple[str, ...] = ()
    """The kinematic variables that it depends on, once it is `resolved`."""

    @classmethod
    def parse(cls, text: str, *, condition: bool = False) -> "Expression":
        """With `condition`, a cut such as `Q2 >= 3.5 and x < 0.8`."""
        if len(text) > limits.EXPRESSION_CHARACTERS:
            raise InputError(
                f"expressions are limited to {limits.EXPRESSION_CHARACTERS} characters"
            )
        source, leaves = _disguise(text, keywords=("and", "or", "not") if condition else ())
        try:
            tree = ast.parse(source, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            cure = "check its brackets, and write every product with *"
            if text.count("(") > text.count(")"):
                cure += "; inside { }, a formula with a comma needs quotes"
            raise InputError(f"cannot read '{text}'; {cure}") from None
        postfix: list[Any] = []
        stack = [tree]
        while stack:
            item, operands = _translate(stack.pop(), leaves, condition)
            postfix.append(item)
            stack.extend(operands)
        if condition and not (isinstance(postfix[0], tuple) and postfix[0][0] in _LOGIC):
            raise InputError(f"'{text}' is not a condition; write one such as Q2 >= 3.5")
        return cls(text, tuple(reversed(postfix)))

    @property
    def names(self) -> list[str]:
        """Those that it uses at its own points, with the coefficients of its series."""
        found = (
            item.names if isinstance(item, Series) else [item]
            for item in self.postfix
            if isinstance(item, str | Series)
        )
        return list(dict.fromkeys(name for each in found for name in each))

    @property
    def called(self) -> list[str]:
        """Those that it takes at other arguments, as in q(x/z)."""
        return [item.name for item in self.postfix if isinstance(item, Call)]

    @property
    def uses(self) -> list[str]:
        return [*self.names, *self.called]

    def resolved(
        self, parameters: Collection[str], signatures: Mapping[str, tuple[str, ...]]
    ) -> "Expression":
        """Any name but a parameter's, or one with `signatures`, is a kinematic variable."""
        postfix: list[Any] = []
        variables: list[str] = []
        for item in self.postfix:
            if isinstance(item, Series):
                item = item.resolved(parameters)
            elif isinstance(item, Call):
                if item.name not in signatures:
                    raise _not_a_function(item.name, signatures)
                item = item.resolved(signatures[item.name])
                variables += [each for each in signatures[item.name] if each not in item.variables]
            elif isinstance(item, str) and item not in parameters:
                variables += signatures.get(item, [item])
            elif isinstance(item, tuple) and item[0] in signatures:
                raise InputError(f"{item[0]}(...) is a function too; rename your {item[0]}")
            postfix.append(item)
        return replace(self, postfix=tuple(postfix), variables=x_first(variables))

    def evaluate(self, look_up: Callable[..., Any]) -> Node:
        """The graph of the formula, with each name replaced by a node, a number or an array.

        For a call, `look_up` also gets variable -> argument.
        """
        stack: list[Node] = []
        for item in self.postfix:
            if isinstance(item, Series):
                stack[-1] = item.evaluate(look_up, stack[-1])
            elif isinstance(item, Call):
                count = len(item.variables)
                stack[-count:] = [item.evaluate(look_up, stack[-count:])]
            elif isinstance(item, tuple):
                kind, count = item
                stack[-count:] = [_function(kind)(*stack[-count:])]
            else:
                stack.append(graph.constant(look_up(item) if isinstance(item, str) else item))
        return stack[0]


def _function(kind: type | str) -> Callable[..., Node]:
    if not isinstance(kind, str):
        return _OPERATORS[kind]
    return KERNELS[kind][0] if kind in KERNELS else partial(graph.apply, kind)


def _not_a_function(name: str, others: Collection[str] = ()) -> InputError:
    hint = suggest(name, [*_ARGUMENTS, *SERIES, *others])
    return InputError(f"'{name}' is not a function (for a product, write *); {hint}")


def check_name(name: str) -> str:
    if name in RESERVED:
        raise InputError(f"'{name}' is reserved; choose another name", (name,))
    if not re.fullmatch(_NAME, name):
        raise InputError("a name is a letter, then letters, digits or _; rename it", (name,))
    return name


def _disguise(text: str, keywords: tuple[str, ...]) -> tuple[str, dict[str, float | str]]:
    """Python source with each name and number replaced by a safe one, so `lambda` is a name."""
    words: list[str] = []
    leaves: dict[str, float | str] = {}
    depth = 0
    for token in _TOKEN.finditer(re.sub("[\N{MINUS SIGN}\N{EN DASH}]", "-", text)):
        word = token.group()
        depth += (word == "(") - (word == ")")
        names_an_argument = depth and not keywords
        if token.lastgroup == "other" or (word == "=" and not names_an_argument):
            raise InputError(f"'{word}' is not allowed in '{text}'; {_ALLOWED}")
        if token.lastgroup == "symbol" or word in keywords:
            words.append("**" if word == "^" else word)
        else:
            words.append(f"_{len(leaves)}")
            is_number = token.lastgroup == "number"
            leaves[words[-1]] = float(word) if is_number else math.pi if word == "pi" else word
    return " ".join(words), leaves


def _translate(
    node: ast.expr, leaves: dict[str, float | str], condition: bool
) -> tuple[Any, list[ast.expr]]:
    """One postfix item and its operands. Syntax that is not listed here is refused."""
    match node:
        case ast.Name(id=key) if leaves[key] in _ELEMENTARY:
            raise InputError(f"{leaves[key]} is a function; write {leaves[key]}(...)")
        case ast.Name(id=key):
            return leaves[key], []
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return (type(op), 2), [left, right]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return (type(op), 1), [operand]
        case ast.Call(func=ast.Name()):
            return _call(node, leaves, condition)
        case ast.Tuple():
            raise InputError("',' is allowed only between arguments; a decimal is written 0.5")
        case ast.Call(func=ast.BinOp() | ast.Call()):
            raise InputError("a * is missing between two brackets")
        case ast.Compare(left, [op], [right]) if condition and type(op) in _LOGIC:
            return (type(op), 2), [left, right]
        case ast.Compare(left, [op, *ops], [middle, *rest]) if condition and ops:
            return (ast.And, 2), [ast.Compare(left, [op], [middle]), ast.Compare(middle, ops, rest)]
        case ast.BoolOp(op, [first, *rest]):
            return (type(op), 2), [first, ast.BoolOp(op, rest) if rest[1:] else rest[0]]
    raise InputError(f"this syntax is not allowed; {_ALLOWED}")


def _call(
    call: ast.Call, leaves: dict[str, float | str], condition: bool
) -> tuple[Any, list[ast.expr]]:
    def name_of(node: ast.expr) -> float | str | None:
        return leaves[node.id] if isinstance(node, ast.Name) else None

    name, arguments = name_of(call.func), call.args
    if name in _ARGUMENTS:
        if call.keywords or len(arguments) != _ARGUMENTS[name]:
            example = ", ".join("ab"[: _ARGUMENTS[name]])
            raise InputError(f"the function is {name}({example}); for a product, write *")
        return (name, len(arguments)), arguments
    named = [leaves.get(each.arg or "") for each in call.keywords]
    if condition or not isinstance(name, str) or not (arguments or named):
        raise _not_a_function(str(name))
    if name in SERIES:
        if named or len(arguments) != 2 or not isinstance(series := name_of(arguments[0]), str):
            raise InputError(f"write {name}(c, y), where c_0, c_1, ... are parameters")
        return Series(name, series), arguments[1:]
    variables = (*[None] * len(arguments), *map(str, named))
    return Call(name, variables), [*arguments, *(each.value for each in call.keywords)]
