"""The observable: a call in the graph or, if the function is linear, a matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.model.data.points import POSITIONS
from pdfunc.model.forms.base import Form
from pdfunc.model.parameters import Parameters
from pdfunc.model.scope import Place, numbers, size_of
from pdfunc.model.theories.observables import Observable, ObservableScope
from pdfunc.model.theories.python import probing
from pdfunc.model.theories.python.arguments import Arguments
from pdfunc.model.theories.python.derivatives import Exact
from pdfunc.model.theories.python.function import PythonFunction
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.user_code.functions import UserFunction

_PROBES, _CANDIDATES = 6, 200
_PARAMETER_FLOOR, _PDF_FLOOR = 1e-3, 1e-6  # of the size of each at the probes


class _Probed(NamedTuple):
    function: PythonFunction
    points: Array
    matrices: dict[bytes, tuple[Array, Array]]
    """For each value of the fixed parameters."""


@dataclass(frozen=True)
class PythonObservable(Observable):
    name: str
    function: UserFunction
    make: Callable[..., PythonFunction]
    """The class that differentiates it."""
    nodes: Place
    """Empty for the data's own points."""
    free: Parameters
    is_linear: bool
    seconds: float
    _probed: dict[str, _Probed] = field(default_factory=dict, init=False, repr=False)

    @property
    def variables(self) -> tuple[str, ...]:
        return POSITIONS

    @property
    def can_predict(self) -> bool:
        return self.function.is_available

    def sketch(self, scope: ObservableScope) -> Node:
        self._pdfs(scope, scope.form)
        return graph.ONE

    def evaluate(self, scope: ObservableScope) -> Node:
        if not self.can_predict:
            return graph.constant(np.nan)
        if scope.rules.form is None or "row" not in scope.place:
            raise InputError(f"{self.name} is a Python function, so it needs the points of a table")
        with under("model", "observables", self.name):
            probed = self._probe(scope)
            parts = self._parts(scope, probed)
            if self.is_linear:
                return self._product(probed, parts)
        return graph.call(probed.function, graph.concatenate([*parts.values()]))

    def _pdfs(self, scope: ObservableScope, form: Form) -> dict[str, Node]:
        """Those whose variables are all given."""
        place = self.nodes or _columns(scope.place)
        return {
            name: graph.spread(form.on(name, {each: place[each] for each in used}), size_of(place))
            for name, used in scope.pdf_variables.items()
            if all(each in place and not np.isnan(place[each]).any() for each in used)
        }

    def _parts(self, scope: ObservableScope, probed: _Probed) -> dict[str, Node]:
        """What the function ignores is held at its first value where a form has no number for it.

        Otherwise a network would train the parameters of the formulas that it stands in for.
        """
        function, parts = probed.function, {}
        given = {**scope.parameters, **self._pdfs(scope, scope.form)}
        blocks = function.arguments.blocks.items()
        for (name, block), is_used in zip(blocks, function.is_used, strict=True):
            if not is_used and (name not in given or not _is_known(given[name])):
                parts[name] = graph.constant(probed.points[0, block])
            elif name not in given:
                raise InputError(f"{function.name} needs the parameter {name}; give it a `truth`")
            else:
                parts[name] = given[name]
        return parts

    def _product(self, probed: _Probed, parts: dict[str, Node]) -> Node:
        function, points, matrices = probed
        arguments, count = function.arguments, len(function.arguments.parameters)
        moves = (points != points[0])[:, :count].any(axis=0)
        if (is_wrong := moves & function.is_used[:count]).any():
            name = arguments.parameters[is_wrong.argmax()]
            raise InputError(
                f"{function.name} depends on the parameter {name}, so it is no fixed matrix; "
                f"remove `linear`, or apply {name} in a formula such as `G: {name} * {self.name}`"
            )
        values = points[0, :count].copy()
        for place in np.flatnonzero(~moves):
            if (part := parts[arguments.parameters[place]]).is_constant:
                values[place] = part.payload[0]
        if values.tobytes() not in matrices:
            matrices[values.tobytes()] = probing.as_matrix(function, values, points)
        matrix, offset = matrices[values.tobytes()]
        terms = []
        for name in arguments.pdfs:
            block = arguments.blocks[name]
            columns = matrix[:, block.start - count : block.stop - count]
            if len(used := np.flatnonzero(columns.any(axis=0))):
                terms.append((columns[:, used], graph.take(parts[name], used)))
        total = graph.linear(terms) if terms else graph.constant(0 * offset)
        return total + offset if offset.any() else total

    def _probe(self, scope: ObservableScope) -> _Probed:
        """Once for each set of points, with the model's own form."""
        data = _columns(scope.place)
        identity = repr([self.name, *(graph.constant(each).digest for each in data.values())])
        if identity in self._probed:
            return self._probed[identity]
        form = scope.rules.form
        assert form is not None
        pdfs, names = self._pdfs(scope, form), tuple(form.parameters)
        ranges = dict(zip(self.free.names, np.c_[self.free.lower, self.free.upper], strict=True))
        bounds = np.reshape([ranges.get(name, (-np.inf, np.inf)) for name in names], (-1, 2))
        arguments = Arguments(
            names, {name: each.size for name, each in pdfs.items()}, data, *bounds.T
        )
        candidates = self._candidates([*form.parameters.values(), *pdfs.values()])
        sizes = np.median(arguments.largest(candidates), axis=0)
        shares = np.where(np.arange(len(sizes)) < len(names), _PARAMETER_FLOOR, _PDF_FLOOR)
        floors, every = shares * np.where(sizes > 0, sizes, 1), np.ones(len(sizes), bool)
        size = size_of(scope.place)
        function = self.make(self.function, arguments, size, self.seconds, identity, floors, every)
        points = _where_finite(function, candidates)
        function.noise = probing.measured_noise(function, points)
        function.is_used = probing.used_blocks(function, points)
        if isinstance(function, Exact):
            probing.check_derivatives(function, points)
        return self._probed.setdefault(identity, _Probed(function, points, {}))

    def _candidates(self, parts: list[Node]) -> Array:
        """The arguments at the first guess, then at random starts."""
        starts = self.free.random_starts(np.random.default_rng(0), _CANDIDATES)
        members = np.vstack([self.free.first_guess(), starts])
        symbols = {graph.parameter(p): graph.placeholder(p, 1) for p in range(len(self.free))}
        evaluate = Interpreter(graph.substitute(graph.concatenate(parts), symbols))
        with np.errstate(all="ignore"):
            return (evaluate(lambda p: members[None, :, p], len(members)) + 0 * members[:, 0]).T


def _where_finite(function: PythonFunction, candidates: Array) -> Array:
    found = []
    for point in candidates:
        if np.isfinite(function(point)).all():
            found.append(point)
            if len(found) == _PROBES:
                break
    if not found:
        with np.errstate(all="ignore"):
            row = np.isfinite(function.strictly(candidates[0])).argmin()
        blocks = function.arguments.blocks.items()
        bad = [name for name, block in blocks if not np.isfinite(candidates[0, block]).all()]
        raise InputError(
            f"{function.name} is not finite at the start (its entry {row}), nor at random starts"
            + (f"; {bad[0]} is not finite at some node" if bad else "")
        )
    return np.array(found)


def _columns(place: Place) -> dict[str, Array]:
    """The data's columns that have a value, and the number of each row before cuts."""
    columns = {name: np.array(numbers(place, name)) for name in place if name not in POSITIONS}
    columns = {name: each for name, each in columns.items() if not np.isnan(each).all()}
    return columns | {"row": numbers(place, "row").astype(int)}


def _is_known(node: Node) -> bool:
    if node.is_constant:
        return not np.isnan(node.payload).all()
    return all(each.operation != "placeholder" for each in graph.walk([node]))
