"""A `model` block whose formulas use Gaussian processes."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config.model.expressions import ExpressionModel
from pdfunc.config.model.formulas import VALID_NAMES, Formula, parse_definitions
from pdfunc.config.model.parameters import ParameterConfig, ParametersBlock, Prior
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.forms.processes import (
    MARGIN,
    Kernel,
    Process,
    WithProcesses,
    highest_frequency,
)
from pdfunc.model.hyperpriors import Hyperprior
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.numerics import graph
from pdfunc.options import Count, Interval, Options, Positive

_LEFT_OUT = 1e-4  # of the variance, at the shortest length
_USUAL_LENGTHS = (0.12, 0.4)  # as shares of the variable's range
_STEP = 0.2  # between the logarithms of a hyperparameter's values
_NARROWEST = 1e-8  # of the widest coefficient's prior, so that no width underflows


def _positive(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] <= 0:
        raise InputError("is weighted evenly in its logarithm, so its range must begin above 0")
    return ends


def _validate(given: Any) -> Any:
    if isinstance(given, str) and given.isidentifier():
        return given
    is_range = isinstance(given, list | tuple)
    kind: Any = Annotated[Interval, AfterValidator(_positive)] if is_range else Positive
    return TypeAdapter(kind).validate_python(given)


Hyperparameter = Annotated[float | tuple[float, float] | str, BeforeValidator(_validate)]
"""A value; a range, over which the evidence weighs it; or the name of a parameter."""


class ProcessConfig(Options):
    kernel: Kernel = "gaussian"
    variable: Formula = "log(x + 1e-4) + 5*x"
    """In which the kernel is stationary. Where it levels off, so does the process."""
    x: Interval = (0.0, 1.0)
    amplitude: Hyperparameter = (0.01, 100.0)
    length: Hyperparameter | None = None
    """In units of `variable`."""
    terms: Annotated[Count, Field(le=limits.PARAMETERS)] | None = None

    def _ends(self) -> tuple[float, float]:
        """Of the variable."""
        variable, x = Expression.parse(self.variable), np.linspace(*self.x, 1001)
        if variable.names != ["x"]:
            raise InputError("must be a formula of x alone", ("variable",))
        u = variable.evaluate(lambda _: x).payload
        if not np.isfinite(u).all():
            message = f"is not finite at x = {x[np.isfinite(u).argmin()]:g}; write log(x + 1e-4)"
            raise InputError(f"{message}, say, in place of log(x)", ("variable",))
        if not u.min() < u.max():
            raise InputError("must change with x", ("variable",))
        return float(u.min()), float(u.max())

    def built(
        self, name: str, parameters: Mapping[str, ParameterConfig], first: int
    ) -> tuple[Process, Hyperprior]:
        """Its coefficients are the free parameters from number `first`."""
        low, high = self._ends()
        length = self.length or (_USUAL_LENGTHS[0] * (high - low), _USUAL_LENGTHS[1] * (high - low))
        named = {
            key: each
            for key, each in {"amplitude": self.amplitude, "length": length}.items()
            if isinstance(each, str)
        }
        for key, each in named.items():
            if each not in parameters:
                raise InputError(f"no parameter '{each}'; {suggest(each, parameters)}", (key,))
        with under("length"):
            lengths = _values(_span(parameters[length]) if isinstance(length, str) else length)
        interval = low - MARGIN * lengths[-1], high + MARGIN * lengths[-1]
        highest = highest_frequency(self.kernel, _LEFT_OUT) / lengths[0]
        terms = self.terms or math.ceil(highest * (interval[1] - interval[0]) / math.pi)
        if terms > limits.PARAMETERS:
            raise InputError(
                f"needs {terms} terms, and the limit is {limits.PARAMETERS} parameters; narrow "
                "`length`, take a smoother `kernel`, or set `terms`"
            )
        variable = Expression.parse(self.variable)
        process = Process(name, self.kernel, variable, self.x, interval, terms, **named)
        if process.length:
            shapes, lengths = np.ones((1, terms)), np.full(1, np.nan)
        else:
            shapes = np.array([process.widths(graph.constant(each)).payload for each in lengths])
        shapes = np.maximum(shapes, _NARROWEST * shapes.max())
        amplitudes = _values(1.0 if isinstance(self.amplitude, str) else self.amplitude)
        return process, Hyperprior(name, first + np.arange(terms), amplitudes, shapes, lengths)


def _span(parameter: ParameterConfig) -> float | tuple[float, float]:
    low, high = parameter.range or (0, np.inf)
    if parameter.fixed_value is not None:
        low = high = parameter.fixed_value
    if not 0 < low <= high < np.inf:
        raise InputError("its parameter needs a finite `range` above 0")
    return low if low == high else (low, high)


def _values(given: float | tuple[float, float]) -> Array:
    if not isinstance(given, tuple):
        return np.array([given])
    return np.geomspace(*given, 1 + math.ceil(math.log(given[1] / given[0]) / _STEP))


class ProcessModel(ExpressionModel):
    processes: Annotated[dict[str, ProcessConfig], VALID_NAMES]
    """Each is a function of x that the PDFs' formulas may name."""
    parameters: ParametersBlock = {}

    @cached_property
    def _built(self) -> dict[str, tuple[Process, Hyperprior]]:
        built, first = {}, len(super().free_names)
        taken = {*self.parameters, *self.solved_names, *self.pdfs, *self.observables}
        used = {name for text in self.pdfs.values() for name in Expression.parse(text).uses}
        for name, entry in self.processes.items():
            with under("processes", name):
                built[name] = process, _ = entry.built(name, self.parameters, first)
                if clash := taken.intersection([name, *process.coefficients]):
                    raise InputError(f"needs the name {min(clash)}, which is taken; rename one")
                if name not in used:
                    raise InputError("is unused: no formula under `pdfs` names it")
                if (first := first + process.terms) > limits.PARAMETERS:
                    raise InputError(
                        f"brings the parameters to {first}, and the limit is {limits.PARAMETERS}; "
                        "narrow `length`, or set `terms`"
                    )
                taken |= {name, *process.coefficients}
        return built

    @property
    def _coefficients(self) -> tuple[str, ...]:
        return tuple(name for each, _ in self._built.values() for name in each.coefficients)

    @property
    def free_names(self) -> tuple[str, ...]:
        return (*super().free_names, *self._coefficients)

    def _expanded(self) -> ExpressionModel:
        """With each coefficient listed as a parameter, whose truth is 0 if others have one."""
        has_truth = any(self.parameters[name].truth is not None for name in super().free_names)
        listed = {
            name: ParameterConfig(prior=Prior(normal=(0, width)), truth=0 if has_truth else None)
            for process, hyperprior in self._built.values()
            for name, width in zip(process.coefficients, hyperprior.typical_widths, strict=True)
        }
        return self._plain(listed)

    def _plain(self, further: dict[str, ParameterConfig]) -> ExpressionModel:
        shared = {key: getattr(self, key) for key in ExpressionModel.model_fields}
        shared["parameters"] = self.parameters | further
        return ExpressionModel.model_construct(**shared)

    def free_parameters(self) -> Parameters:
        return self._expanded().free_parameters()

    def true_parameters(self) -> list[float] | None:
        return self._expanded().true_parameters()

    def definitions(self) -> dict[str, Expression]:
        processes = {name: process for name, (process, _) in self._built.items()}
        with under("pdfs"):
            parsed = parse_definitions(
                self.pdfs | dict.fromkeys(processes, "x"), self.parameter_names
            )
        return {
            name: WithProcesses.of(each, processes)
            for name, each in parsed.items()
            if name not in processes
        }

    def true_form(self, pdfs: dict[str, str], values: dict[str, float]) -> Form:
        """In it, each process is 0."""
        absent = dict.fromkeys(self.processes, ParameterConfig(fixed=0.0))
        return self._plain(absent).true_form(pdfs, values)

    def completed(self, problem: Problem) -> Problem:
        hyperpriors = tuple(each for _, each in self._built.values() if each.is_open)
        problem = replace(problem, model=replace(problem.model, hyperpriors=hyperpriors))
        return replace(problem, starts=1) if problem.model.is_linear else problem

    def identity(self) -> Any:
        return [super().identity(), self.model_dump(mode="json", include={"processes"})]
