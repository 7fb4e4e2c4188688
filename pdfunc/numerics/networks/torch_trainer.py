"""The general trainer: all replicas as one batch in torch, on any device."""

from functools import partial
from typing import Any

import numpy as np
import torch

from pdfunc.numerics.graph.black_box import BlackBox
from pdfunc.numerics.graph.interpreter import Interpreter
from pdfunc.numerics.graph.operations import ELEMENTWISE, Function, Library
from pdfunc.numerics.networks.perceptron import ADAM_DECAYS, ADAM_EPSILON, Batch, Job, Trained


class _Torch(Library):
    is_single = True

    def __init__(self) -> None:
        self.followers: dict[tuple[BlackBox, int], Any] = {}

    def own(self, name: str) -> Function | None:
        function = ELEMENTWISE[name].torch
        return getattr(torch, function) if function else None

    def where(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return torch.where(condition, then, otherwise)

    def call(self, function: BlackBox, points: Any) -> Any:
        keys = [(function, member) for member in range(points.shape[1])]
        self.followers |= {key: function.follower() for key in keys if key not in self.followers}
        return _Call.apply(points, [self.followers[key] for key in keys])


class _Call(torch.autograd.Function):
    """A black box, for each member in turn and in double precision."""

    @staticmethod
    def forward(context: Any, points: Any, followers: list[Any]) -> Any:
        found = [follow(point) for follow, point in zip(followers, _by_member(points), strict=True)]
        values, context.jacobians = zip(*found, strict=True)
        return _tensor(np.column_stack(values), points.device)

    @staticmethod
    def backward(context: Any, weights: Any) -> Any:
        pairs = zip(context.jacobians, _by_member(weights), strict=True)
        pulled = [each @ jacobian for jacobian, each in pairs]
        return _tensor(np.column_stack(pulled), weights.device), None


def _by_member(values: Any) -> Any:
    return values.detach().cpu().numpy().T.astype(float, order="C")


def why_unavailable(device: str) -> str | None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).splitlines()[0].split(". ")[0]
    return None


class _Rows:
    """A sparse matrix, as a gather and a scatter: every device has those."""

    def __init__(self, matrix: Any, device: str) -> None:
        entries = matrix.tocoo()
        self.size, self.values = matrix.shape[0], _tensor(entries.data[:, None], device)
        self.rows, self.columns = (torch.tensor(c, device=device).long() for c in entries.coords)

    def __matmul__(self, values: Any) -> Any:
        terms = self.values * values.index_select(0, self.columns)
        return terms.new_zeros(self.size, terms.shape[1]).index_add(0, self.rows, terms)


def _tensor(values: Any, device: str) -> Any:
    if isinstance(values, np.ndarray):
        return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32, device=device)
    return _Rows(values, device)


class TorchTrainer:
    def __init__(self, job: Job, device: str) -> None:
        self.job, self.tensor = job, partial(_tensor, device=device)
        self.library = _Torch()
        self.rows = Interpreter(job.rows, self.library, self.tensor)

    def __call__(self, batch: Batch) -> Trained:
        architecture, inputs = self.job.architecture, self.tensor(self.job.inputs)
        weights, factors, targets, *masks = map(self.tensor, batch)
        self.library.followers.clear()
        both = torch.stack(masks, dim=1)
        best, lowest = weights.clone(), torch.full_like(weights[:, 0], torch.inf)
        history = weights.new_empty(len(self.job.rates) + 1, len(weights), 2)
        adam = torch.optim.Adam([weights.requires_grad_()], betas=ADAM_DECAYS, eps=ADAM_EPSILON)
        for epoch, rate in enumerate([*self.job.rates.tolist(), 0.0]):
            outputs = architecture.outputs(weights, inputs, torch).flatten(1) * factors
            given = {"outputs": outputs.T, "extras": weights[:, architecture.network_size :].T}
            squares = (self.rows(given.__getitem__, len(weights)).T - targets).square()
            losses = (both * squares[:, None]).sum(dim=2)
            with torch.no_grad():
                history[epoch] = losses
                is_best = losses[:, 1] < lowest
                lowest = torch.where(is_best, losses[:, 1], lowest)
                best = torch.where(is_best[:, None], weights, best)
            adam.zero_grad()
            losses[:, 0].sum().backward()
            adam.param_groups[0]["lr"] = rate
            adam.step()
        return Trained(best.cpu().numpy().astype(float), history.permute(1, 2, 0).cpu().numpy())
