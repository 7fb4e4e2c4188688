"""Functions with exact derivatives: from the user's own Jacobian, from JAX or from torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import CodeError, suggest
from pdfunc.model.theories.python.function import PythonFunction, real_array
from pdfunc.user_code.functions import UserFunction


class Exact(PythonFunction):
    source = ""
    """What a message calls the derivatives."""

    def slopes(self, point: Array, values: Array, directions: Array, precise: bool) -> Array:
        try:
            return self._slopes(point, directions)
        except CodeError as error:
            raise self.located(error, point) from error.__cause__

    def _slopes(self, point: Array, directions: Array) -> Array:
        raise NotImplementedError

    def by_input(self, point: Array, values: Array, chosen: Array, scales: Array) -> Array:
        return self.slopes(point, values, np.eye(len(point))[chosen], precise=True)


@dataclass(eq=False, repr=False)
class WithJacobian(Exact):
    given: UserFunction = field(kw_only=True)

    @property
    def source(self) -> str:  # type: ignore[override]
        return self.given.name

    def _slopes(self, point: Array, directions: Array) -> Array:
        who, blocks = self.given.name, self.arguments.blocks
        found = self.given(*self.arguments.unpack(point))
        if not isinstance(found, Mapping):
            raise CodeError(
                f"{who} must return a dict: parameter -> [point], and PDF -> [point, node]"
            )
        slopes = np.zeros((len(directions), self.size))
        for name, entry in found.items():
            if name not in blocks:
                raise CodeError(f"{who} returned the key {name!r}; {suggest(name, blocks)}")
            moves, block = directions[:, blocks[name]], real_array(entry, who)
            if name in self.arguments.parameters and block.ndim < 2:
                block = block[:, None] if block.ndim else np.full((self.size, 1), block)
            if block.shape != (shape := (self.size, moves.shape[1])):
                raise CodeError(f"{who} returned the shape {block.shape} for {name}, not {shape}")
            is_moved = moves.any(axis=0)
            slopes += moves[:, is_moved] @ block[:, is_moved].T
        return slopes


class _Traced(Exact):
    """The function is given the library's own numbers."""

    @cached_property
    def _compiled(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        """point -> values, and (point, directions) -> slopes."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_compiled"}

    def _evaluate(self, point: Array) -> Any:
        return self._run(0, point)

    def _slopes(self, point: Array, directions: Array) -> Array:
        return real_array(self._run(1, point, directions), self.name).reshape(-1, self.size)

    def _run(self, which: int, *arrays: Array) -> Any:
        try:
            return self._compiled[which](*arrays)
        except CodeError:
            raise
        except Exception as error:  # the library refuses what the function returned
            reason = str(error).strip().partition("\n")[0]
            raise CodeError(f"{self.source} cannot differentiate {self.name}: {reason}") from error


class InJax(_Traced):
    source = "JAX"

    @cached_property
    def _compiled(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        import jax

        def values(point: Any) -> Any:
            data = {name: column.copy() for name, column in self.arguments.data.items()}
            return jax.numpy.asarray(self.function(*self.arguments.views(point), data))

        def slopes(point: Any, directions: Any) -> Any:
            return jax.vmap(lambda each: jax.jvp(values, (point,), (each,))[1])(directions)

        in_double = jax.enable_x64(True)
        return in_double(jax.jit(values)), in_double(jax.jit(slopes))


class InTorch(_Traced):
    source = "torch"

    @cached_property
    def _compiled(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        import torch

        def values(point: Any) -> Any:
            data = {name: torch.tensor(column) for name, column in self.arguments.data.items()}
            return self.function(*self.arguments.views(point), data)

        def slopes(point: Array, directions: Array) -> Any:
            """The gradient of a gradient: forward mode serves fewer of torch's operations."""
            start = torch.tensor(point, requires_grad=True)
            found = values(start.clone())
            weights = torch.zeros_like(found, requires_grad=True)
            (pulled,) = torch.autograd.grad(found, start, weights, create_graph=True)
            rows = [
                torch.autograd.grad(pulled, weights, each, retain_graph=True)[0]
                for each in torch.tensor(directions)
            ]
            return torch.stack(rows).detach()

        return torch.no_grad()(lambda point: values(torch.tensor(point))), slopes


AUTODIFF: dict[str, type[PythonFunction]] = {"jax": InJax, "torch": InTorch}
