"""A user's function as a black box of the graph, with derivatives by finite differences."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import CodeError
from pdfunc.model.theories.python.arguments import Arguments, finite
from pdfunc.numerics.graph.black_box import BlackBox
from pdfunc.user_code.functions import UserFunction

EPSILON = float(np.finfo(float).eps)
_QUIET = 1e-13  # with no more noise than this, forward differences can steer a fit
_LONGEST_STEP = 0.05  # of a block's scale
_GROWTH = 100
_TAIL = 1e-4  # of a PDF's largest value
_STALE = 0.02


@dataclass(eq=False, repr=False)
class PythonFunction(BlackBox):
    function: UserFunction
    arguments: Arguments
    size: int
    seconds: float
    identity: str
    floors: Array
    """The least scale of each block, so that a value near 0 still gets a step."""
    is_used: Array
    """Whether each block was seen to matter."""
    noise: float = EPSILON
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.function.name

    def __repr__(self) -> str:
        return self.identity

    @np.errstate(all="ignore")
    def __call__(self, point: Array) -> Array:
        return self._values(point)

    def _values(self, point: Array) -> Array:
        try:
            return self.strictly(point)
        except CodeError:
            if np.isfinite(point).all():
                raise
            return np.full(self.size, np.nan)  # the form failed there, and not the function

    def strictly(self, point: Array) -> Array:
        """Raises CodeError even if the PDFs are not finite."""
        try:
            returned = self._evaluate(point)
        except CodeError as error:
            raise self.located(error, point) from error.__cause__
        values = real_array(returned, self.name)
        if values.shape == (self.size,):
            return values
        if values.size == self.size == max(values.shape, default=1):
            return values.ravel()
        raise CodeError(
            f"{self.name} returned the shape {values.shape} for {self.size} points; it must return "
            "one value for each (data['row'] numbers the points that pass the cuts)"
        )

    def _evaluate(self, point: Array) -> Any:
        return self.function(*self.arguments.unpack(point))

    def located(self, error: CodeError, point: Array) -> CodeError:
        pairs = zip(self.arguments.parameters, point, strict=False)
        place = ", ".join(f"{name} = {value:g}" for name, value in pairs)
        return CodeError(f"{error} (at {place})" if place else str(error))

    @np.errstate(all="ignore")
    def along(self, point: Array, directions: Array, *, precise: bool) -> tuple[Array, Array]:
        values = self._values(point)
        if not np.isfinite(values).any():
            return values, np.full((len(directions), self.size), np.nan)
        is_finite = np.isfinite(point)
        if not is_finite.all():
            directions = np.where(is_finite, directions, 0)
        return values, self.slopes(point, values, directions, precise)

    def slopes(self, point: Array, values: Array, directions: Array, precise: bool) -> Array:
        return self.differences(point, values, directions, precise)

    def scales(self, point: Array) -> Array:
        """A large change of each block."""
        arguments, count = self.arguments, len(self.arguments.parameters)
        scales = arguments.largest(point) + self.floors
        scales[:count] = np.minimum(scales[:count], 5 * (arguments.upper - arguments.lower))
        return scales

    def differences(self, point: Array, values: Array, directions: Array, precise: bool) -> Array:
        """Steps of noise^(1/2) forward, or of noise^(1/3) both ways, make the error least."""
        is_central = precise or self.noise > _QUIET
        share = min(self.noise ** (1 / 3 if is_central else 1 / 2), _LONGEST_STEP)
        moves = np.maximum.reduceat(np.abs(directions), self.arguments.starts, axis=1)
        units = 1 / (moves / self.scales(point)).max(axis=1)
        matters = moves @ self.is_used > 0
        lost = np.sqrt(self.noise * share) * np.abs(values)
        slopes = np.zeros((len(directions), self.size))
        for row, unit in enumerate(units.tolist()):
            if not 0 < unit < np.inf:
                slopes[row] = 0 if unit > 0 else np.nan
                continue
            step = share * unit
            while True:
                change = self._change(point, values, step * directions[row], is_central)
                is_lost = matters[row] and not (np.abs(change) > lost).any()
                if not is_lost or step >= _LONGEST_STEP * unit:
                    break
                step = min(_GROWTH * step, _LONGEST_STEP * unit)
            slopes[row] = change / step
        return slopes

    def _change(self, point: Array, values: Array, step: Array, is_central: bool) -> Array:
        """Jacobian @ step, from a side that is in the ranges and where the function is finite."""
        is_in_range = self.arguments.is_in_range
        sides: dict[int, Array] = {}
        for side in (1, -1):
            if is_in_range(moved := point + side * step) or not is_in_range(point):
                change = self._values(moved) - values
                if np.isfinite(change).all() or (np.isfinite(change) == np.isfinite(values)).all():
                    if not is_central:
                        return side * change
                    sides[side] = change
        if len(sides) == 2:
            return (sides[1] - sides[-1]) / 2
        for side, change in sides.items():
            return side * (4 * (self._values(point + side * step / 2) - values) - change)
        return np.full(self.size, np.nan)

    def jacobian(self, point: Array, values: Array) -> Array:
        """[entry, input]. A PDF's tail gets steps of its own size."""
        arguments = self.arguments
        steps = np.repeat(self.scales(point), arguments.sizes)
        count = len(arguments.parameters)
        steps[count:] = np.abs(point[count:]) + _TAIL * steps[count:]
        chosen = np.flatnonzero(np.repeat(self.is_used, arguments.sizes) & np.isfinite(point))
        jacobian = np.zeros((self.size, len(point)))
        jacobian[:, chosen] = self.by_input(point, values, chosen, steps[chosen]).T
        return jacobian

    def by_input(self, point: Array, values: Array, chosen: Array, scales: Array) -> Array:
        is_central = self.noise > _QUIET
        steps = scales * min(self.noise ** (1 / 3 if is_central else 1 / 2), _LONGEST_STEP)
        changes = [
            self._change(point, values, step * (np.arange(len(point)) == index), is_central) / step
            for index, step in zip(chosen, steps, strict=True)
        ]
        return np.reshape(changes, (len(chosen), self.size))

    def follower(self) -> Callable[[Array], tuple[Array, Array]]:
        return _Follower(self)


@dataclass
class _Follower:
    """Keeps a Jacobian for as long as it predicts how the values change."""

    function: PythonFunction
    anchor: tuple[Array, Array, Array] | None = None

    @np.errstate(all="ignore")
    def __call__(self, point: Array) -> tuple[Array, Array]:
        values = self.function._values(point)
        if self.anchor:
            start, first, jacobian = self.anchor
            weights = finite(1 / (np.abs(values) + np.abs(first)))
            change = values - first
            miss = weights * (change - jacobian @ finite(point - start))
            change *= weights
            noise = len(values) * (3 * self.function.noise) ** 2
            if miss @ miss <= _STALE**2 * (change @ change) + noise:
                return values, jacobian
        if not np.isfinite(values).all():
            return values, np.zeros((len(values), len(point)))
        self.anchor = point, values, self.function.jacobian(point, values)
        return values, self.anchor[2]


def real_array(returned: Any, who: str) -> Array:
    try:
        values = np.asarray(returned)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CodeError(f"{who} returned what is not an array of numbers: {error}") from None
    if values.dtype.kind not in "fiub":
        what = "complex numbers" if values.dtype.kind == "c" else repr(returned)[:60]
        raise CodeError(f"{who} returned {what}; it must return real numbers")
    return values.astype(float)
