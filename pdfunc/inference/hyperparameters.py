"""Prior widths set by the evidence, which has a closed form once the model is linearised.

Each coefficient's prior variance becomes its mean over the hyperparameters, weighted by their
evidence. The evidence's maximum would not do: few data often put it at a small amplitude, and
the band then misses the truth in most trials.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.inference.objective import Objective
from pdfunc.model.hyperpriors import Hyperprior
from pdfunc.model.problem import Problem

_SWEEPS, _LINEARISATIONS = 30, 10
_SETTLED, _STILL_SETTLED = 0.005, 0.05  # changes of ln(width) within a fit, and between fits
_PILED_UP = 0.75  # of the weight, at the end of a range
_RIDGE = 1e-10


@dataclass(frozen=True)
class Weighing:
    hyperpriors: tuple[Hyperprior, ...]
    weights: list[Array]
    """For each hyperprior, [length, amplitude]."""
    log_correction: float
    """From ln(evidence) at the objective's own widths to its integral over the hyperparameters."""
    prior_std: Array
    """Of every parameter."""

    @classmethod
    def at(
        cls, hyperpriors: tuple[Hyperprior, ...], objective: Objective, best: Array
    ) -> "Weighing":
        """Each hyperprior in turn, with the others at their present widths, until none moves."""
        linearised, std = _Linearised(objective, best), objective.parameters.prior_std.copy()
        for _ in range(_SWEEPS):
            before, weights, correction = std.copy(), [], 0.0
            for each in hyperpriors:
                response, target = linearised.marginal(each.columns, std)
                grid = _log_evidence(response, target, each.shapes, each.amplitudes)
                weights.append(np.exp(grid - (total := np.logaddexp.reduce(grid.ravel()))))
                std[each.columns] = each.widths(weights[-1])
                present = objective.parameters.prior_std[None, each.columns]
                chosen = _log_evidence(response, target, present, np.ones(1))
                correction += total - np.log(grid.size) - chosen.item()
            if len(hyperpriors) == 1 or _change(std, before) < _SETTLED:
                break
        return cls(hyperpriors, weights, correction, std)

    def agrees_with(self, problem: Problem) -> bool:
        return _change(self.prior_std, problem.parameters.prior_std) < _STILL_SETTLED

    def table(self) -> Table:
        """The geometric mean of each hyperparameter, and the factor by which it is uncertain."""
        rows = []
        for each, weights in zip(self.hyperpriors, self.weights, strict=True):
            row: Table = {"process": each.name, "terms": len(each.columns)}
            for axis, (name, values) in enumerate(
                {"amplitude": each.amplitudes, "length": each.lengths}.items()
            ):
                shares, logs = weights.sum(axis=axis), np.log(values)
                row[name] = np.exp(shares @ logs)
                row[f"{name}_spread"] = np.exp(np.sqrt(shares @ (logs - shares @ logs) ** 2))
            rows.append(row)
        return stack_tables(rows)

    def flags(self) -> Iterator[str]:
        """Where the data ask for more freedom than the ranges allow."""
        for each, weights in zip(self.hyperpriors, self.weights, strict=True):
            if len(each.amplitudes) > 2 and weights[:, -2:].sum() > _PILED_UP:
                yield f"the data want a larger amplitude of {each.name}; widen its range"
            if len(each.lengths) > 2 and weights[0].sum() > _PILED_UP:
                yield f"the data want a shorter length of {each.name}; widen its range"


def with_settled_widths(problem: Problem, best: Array) -> Problem:
    """Weigh, fit again, and repeat. The fit that it ends with is the new start."""
    parameters, data = problem.parameters, problem.data
    reference = problem.model.program(best[None])[0, : len(data)]
    is_t0 = problem.scale_errors_by == "prediction" and np.all(np.abs(reference) > 0)
    covariance = data.covariance(reference if is_t0 else data.nonzero_values)
    objective = Objective.gaussian(problem, covariance)
    for _ in range(_LINEARISATIONS):
        weighing = Weighing.at(problem.model.hyperpriors, objective, best)
        if weighing.agrees_with(problem):
            break
        problem = replace(problem, parameters=replace(parameters, prior_std=weighing.prior_std))
        if problem.model.is_linear:  # the weighing is the same at any point
            break
        objective = Objective.gaussian(problem, covariance)
        best = objective.minimise(best[None], damping=0, tolerance=1e-3).parameters[0]
    return replace(problem, parameters=replace(problem.parameters, start=best))


class _Linearised:
    """The data and the penalties as |triangle @ (parameters - best, 1)|^2."""

    def __init__(self, objective: Objective, best: Array) -> None:
        parameters = objective.parameters
        rows = np.vstack([objective.jacobians(best[None])[0], objective.residuals(best[None])]).T
        rows = np.delete(rows, slice(objective.points, objective.measurements), axis=0)
        self.triangle = _triangle(np.nan_to_num(rows, posinf=0, neginf=0))
        self.to_centres = np.where(parameters.has_prior, parameters.prior_mean - best, 0)
        sizes = np.linalg.norm(self.triangle[:, :-1], axis=0)
        self.limits = np.sqrt(12) / (parameters.upper - parameters.lower) + _RIDGE * sizes + 1e-100

    def marginal(self, columns: Array, std: Array) -> tuple[Array, Array]:
        """target = response @ (these parameters - their centres) + noise, whatever the rest."""
        others = np.delete(np.arange(len(std)), columns)
        own = np.column_stack([np.diag(np.where(np.isnan(std), self.limits, 1 / std)), 0 * std])
        rows = np.vstack([self.triangle, own[others]])
        rows[: len(self.triangle), -1] += self.triangle[:, :-1] @ self.to_centres
        rest = _triangle(rows[:, np.r_[others, columns, -1]])[len(others) :]
        return rest[: len(columns), len(others) : -1], -rest[: len(columns), -1]


def _triangle(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _log_evidence(response: Array, target: Array, shapes: Array, amplitudes: Array) -> Array:
    """[shape, amplitude]: ln N(target; 0, 1 + response diag(widths^2) response^T) + a constant."""
    axes, gains, _ = np.linalg.svd(response * shapes[:, None], full_matrices=False)
    variances = 1 + np.square(amplitudes[:, None] * gains[:, None])
    return -(np.square(target @ axes)[:, None] / variances + np.log(variances)).sum(axis=2) / 2


def _change(std: Array, before: Array) -> float:
    return float(np.nanmax(np.abs(np.log(std / before))))
