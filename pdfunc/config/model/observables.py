"""The entries of `model.observables`. A new kind is a class and a line in `OBSERVABLES`."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Union

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config.model.formulas import Formula, Signatures, in_order
from pdfunc.errors import InputError, Key, suggest, under
from pdfunc.formats.data.matrices import read_numbers
from pdfunc.model.expressions import Expression
from pdfunc.model.parameters import Parameters
from pdfunc.model.theories.integrals import IntegralObservable
from pdfunc.model.theories.observables import (
    FormulaObservable,
    MatrixObservable,
    Observable,
)
from pdfunc.model.theories.python.derivatives import AUTODIFF, WithJacobian
from pdfunc.model.theories.python.function import PythonFunction
from pdfunc.model.theories.python.observable import PythonObservable
from pdfunc.options import InputPath, Number, OpenOptions, Options, Positive
from pdfunc.user_code.code import Function

_INFINITY = re.compile(r"\s*([-+]?)\s*\.?inf(inity)?\s*", re.IGNORECASE)
_Row = Annotated[list[Number], Field(min_length=1, max_length=limits.INLINE_NUMBERS)]
Nodes = InputPath | _Row
"""A file of numbers, or a list of them."""


@dataclass(frozen=True)
class Context:
    """What one observable is built with."""

    key: Key
    """Its place in the `model` block."""
    parse: Callable[[str], Expression]
    pdfs: Signatures
    declared: Collection[str]
    """Every parameter, PDF and observable."""
    uses_integrals: bool
    free: Parameters | None = None

    def check_variable(self, variable: str) -> None:
        if variable in self.declared:
            message = "is a parameter, PDF or observable, so it cannot be a variable; rename one"
            raise InputError(message, (variable,))


class ObservableConfig(Options):
    reads_every_column: ClassVar[bool] = False
    """Whether it gets every numeric column of a table, which then needs no x."""
    integrates: ClassVar[bool] = False

    def formulas(self) -> list[str]:
        """Those that may name other observables."""
        return []

    def build(self, context: Context) -> Observable:
        raise NotImplementedError


def _limit(text: str, parse: Callable[[str], Expression] = Expression.parse) -> Expression:
    if infinity := _INFINITY.fullmatch(text):
        return Expression(text, (-math.inf if infinity[1] == "-" else math.inf,))
    return parse(text)


class IntegralConfig(ObservableConfig, OpenOptions):
    """Any other key is a variable with its limits, the outermost first. By default x: [0, 1]."""

    __pydantic_extra__: dict[str, tuple[str, str]]
    integral: Formula

    integrates: ClassVar[bool] = True

    def formulas(self) -> list[str]:
        ends = [end for pair in self.__pydantic_extra__.values() for end in pair]
        return [self.integral, *(end for end in ends if not _INFINITY.fullmatch(end))]

    def build(self, context: Context) -> Observable:
        built: Observable = FormulaObservable(context.parse(self.integral))
        is_nested = context.uses_integrals
        for variable, ends in reversed((self.__pydantic_extra__ or {"x": ("0", "1")}).items()):
            context.check_variable(variable)
            if variable not in built.variables:
                raise InputError(
                    f"the integrand does not depend on {variable}; give the limits of another "
                    f"variable ({suggest(variable, built.variables)})"
                )
            with under(variable):
                low, high = (_limit(end, context.parse) for end in ends)
            built = IntegralObservable(context.key, built, variable, (low, high), is_nested)
            is_nested = True
        return built


def read_nodes(given: Path | list[float]) -> Array:
    nodes = read_numbers(given) if isinstance(given, Path) else np.array(given)
    if nodes.size != max(nodes.shape, default=1):
        raise InputError(f"{given}: has the shape {nodes.shape}; nodes are one row or one column")
    return nodes.ravel()


class MatrixConfig(ObservableConfig, OpenOptions):
    """Any other key is a variable with its value at each node."""

    __pydantic_extra__: dict[str, Nodes]
    matrix: InputPath | Annotated[list[_Row], Field(min_length=1)]
    of: Formula | None = None
    """By default the only PDF."""

    reads_every_column: ClassVar[bool] = True

    def formulas(self) -> list[str]:
        return [self.of] if self.of else []

    def build(self, context: Context) -> Observable:
        if self.of is None and len(context.pdfs) != 1:
            raise InputError("say what the matrix multiplies, as in `of: q`")
        of, nodes = context.parse(self.of or next(iter(context.pdfs))), {}
        for variable in of.variables:
            if variable not in self.__pydantic_extra__:
                raise InputError(
                    f"'{of.text}' depends on '{variable}'; give its nodes, as in `{variable}: "
                    f"nodes.npy`, or if it is a slip, {suggest(variable, context.declared)}"
                )
        if not self.__pydantic_extra__:
            raise InputError("needs nodes, as in `x: nodes.npy`")
        with under("matrix"):
            matrix = self._matrix()
        for variable, given in self.__pydantic_extra__.items():
            context.check_variable(variable)
            with under(variable):
                nodes[variable] = read_nodes(given)
                if (count := len(nodes[variable])) != matrix.shape[1]:
                    cure = "transpose it" if count == len(matrix) else "they must be equal"
                    raise InputError(
                        f"has {count} nodes, and the matrix {matrix.shape[1]} columns; {cure}"
                    )
        return MatrixObservable(context.key, matrix, of, nodes)

    def _matrix(self) -> Array:
        if isinstance(self.matrix, Path):
            return np.atleast_2d(read_numbers(self.matrix))
        if len({*map(len, self.matrix)}) > 1:
            raise InputError("its rows differ in length")
        if len(self.matrix) * len(self.matrix[0]) > limits.INLINE_NUMBERS:
            raise InputError(f"has over {limits.INLINE_NUMBERS:,} entries; save it as a .npy file")
        return np.array(self.matrix)


class PythonConfig(ObservableConfig, OpenOptions):
    """Any other key is a variable with its value at each node. By default, the data's points."""

    __pydantic_extra__: dict[str, Nodes]
    python: Function
    jacobian: Function | None = None
    autodiff: Literal["jax", "torch"] | None = None
    linear: bool = False
    seconds: Positive = 3e-5
    """A rough cost of one call."""

    reads_every_column: ClassVar[bool] = True

    def build(self, context: Context) -> Observable:
        if self.jacobian and self.autodiff:
            raise InputError("give `jacobian` or `autodiff`, not both")
        if self.autodiff and self.python.is_available and not find_spec(self.autodiff):
            raise InputError(f"run `pip install {self.autodiff}`", ("autodiff",))
        nodes = {}
        known = {variable for each in context.pdfs.values() for variable in each}
        for variable, given in self.__pydantic_extra__.items():
            with under(variable):
                if variable not in known:
                    options = [*known, *type(self).model_fields]
                    raise InputError(f"no PDF depends on it; {suggest(variable, options)}")
                nodes[variable] = read_nodes(given)
        if len({*map(len, nodes.values())}) > 1:
            raise InputError(f"{' and '.join(nodes)} need one value each for every node")
        if nodes and not any(nodes.keys() >= {*each} for each in context.pdfs.values()):
            raise InputError(f"needs nodes in {', '.join(sorted(known - nodes.keys()))} too")
        assert context.free is not None
        make = AUTODIFF[self.autodiff] if self.autodiff else PythonFunction
        return PythonObservable(
            str(context.key[-1]),
            self.python,
            partial(WithJacobian, given=self.jacobian) if self.jacobian else make,
            nodes,
            context.free,
            self.linear,
            self.seconds,
        )


OBSERVABLES: dict[str, type[ObservableConfig]] = {
    "integral": IntegralConfig,
    "matrix": MatrixConfig,
    "python": PythonConfig,
}
"""The key that chooses a kind -> its class. Plain text is a formula."""


def _validate(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    kinds = [key for key in OBSERVABLES if key in given]
    if len(kinds) != 1:
        raise InputError(f"write a formula, or give one of the keys {', '.join(OBSERVABLES)}")
    return OBSERVABLES[kinds[0]].model_validate(given, context=info.context)


AnyObservable = Annotated[
    Formula | SerializeAsAny[ObservableConfig],
    BeforeValidator(_validate, json_schema_input_type=Union[str, *OBSERVABLES.values()]),
]


def build_observables(
    entries: Mapping[str, str | ObservableConfig],
    parameters: Collection[str],
    pdfs: Signatures,
    free: Parameters,
) -> dict[str, Observable]:
    """Ordered so that each uses only those before it."""
    uses = {}
    for name, entry in entries.items():
        with under(name):
            texts = [entry] if isinstance(entry, str) else entry.formulas()
            uses[name] = [used for text in texts for used in Expression.parse(text).uses]
    built: dict[str, Observable] = {}
    signatures, integrating = dict(pdfs), set[str]()

    def parse(text: str) -> Expression:
        return Expression.parse(text).resolved(parameters, signatures)

    for name in in_order(uses, pdfs):
        entry, is_nested = entries[name], not integrating.isdisjoint(uses[name])
        declared = {*parameters, *pdfs, *entries}
        context = Context(("observables", name), parse, pdfs, declared, is_nested, free)
        with under(name):
            built[name] = (
                FormulaObservable(parse(entry)) if isinstance(entry, str) else entry.build(context)
            )
        signatures[name] = built[name].variables
        if is_nested or (not isinstance(entry, str) and entry.integrates):
            integrating.add(name)
    return built
