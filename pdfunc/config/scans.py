"""The `scans` block: which quantities are profiled, and which views of tension are drawn."""

from collections.abc import Collection
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pdfunc.arrays import Array
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.problem import Problem
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.options import Count, Number, OpenOptions, Options, Positive, short_for


class Scanned(OpenOptions):
    """One number: a named quantity, at the variables that it needs, or a point's prediction."""

    __pydantic_extra__: dict[str, Number]
    open_types: ClassVar[tuple[type, ...]] = (int, float)
    quantity: str | None = None
    x: Number | None = None
    Q2: Positive | None = None
    dataset: str | None = None
    point: Annotated[int, Field(ge=0)] | None = None

    @property
    def label(self) -> str:
        if self.quantity is None:
            return f"{self.dataset}, point {self.point}"
        place = ", ".join(f"{name} = {value:g}" for name, value in self._kinematics.items())
        return f"{self.quantity}({place})" if place else self.quantity

    @property
    def _kinematics(self) -> dict[str, float]:
        given = {"x": self.x, **self.__pydantic_extra__, "Q2": self.Q2}
        return {name: value for name, value in given.items() if value is not None}

    def _place(self, name: str, variables: Collection[str]) -> dict[str, Array]:
        for key in self.__pydantic_extra__.keys() - variables:
            hint = suggest(key, [*variables, *type(self).model_fields])
            raise InputError(f"unknown key; {hint}", (key,))
        if missing := [each for each in variables if each not in self._kinematics]:
            place = ", ".join(f"{each}: 0.3" for each in variables)
            raise InputError(f"{name} depends on {missing[0]}; write {{quantity: {name}, {place}}}")
        return {key: np.array([value]) for key, value in self._kinematics.items()}

    def node(self, problem: Problem) -> Node:
        given = self.model_dump(exclude_none=True).keys()
        if given == {"dataset", "point"}:
            node = self._data_point(problem)
        elif self.quantity is None or given & {"dataset", "point"}:
            raise InputError("give `quantity` (with its x and Q2), or `dataset` and `point`")
        else:
            node = self._named(problem, self.quantity)
        if any(leaf.is_constant and np.isnan(leaf.payload).any() for leaf in graph.walk([node])):
            raise InputError(f"{self.label} is not finite; choose another x")
        if not node.parameters:
            raise InputError(f"{self.label} depends on no free parameter, so it cannot be scanned")
        return node

    def _data_point(self, problem: Problem) -> Node:
        rows = np.flatnonzero(problem.data.datasets == self.dataset)
        if not len(rows):
            hint = suggest(self.dataset, problem.data.dataset_names)
            raise InputError(f"no such data set; {hint}", ("dataset",))
        if self.point not in range(len(rows)):
            raise InputError(f"{self.dataset} has the points 0 to {len(rows) - 1}", ("point",))
        return graph.take(problem.model.predictions, rows[self.point :][:1])

    def _named(self, problem: Problem, name: str) -> Node:
        model = problem.model
        theory, form, quantities = model.theory, model.form, model.quantities
        known = [*form.parameters, *theory.pdf_names(form), *quantities.derived]
        if name not in known:
            observables = list(getattr(theory, "observables", problem.data.observables.tolist()))
            if name not in observables:
                hint = suggest(name, known + observables)
                raise InputError(
                    f"no parameter, PDF, derived quantity or observable '{name}'; {hint}"
                )
            return self._observable(problem, name)
        variables = quantities.variables(theory, form, name)
        if self.Q2 not in quantities.scales and "Q2" not in variables:
            raise InputError("must be one of the scales in bands.Q2", ("Q2",))
        return quantities.on_grid(theory, form, name, self._place(name, variables), self.Q2)

    def _observable(self, problem: Problem, name: str) -> Node:
        model, data = problem.model, problem.data
        is_free = not (model.theory.counts_events or model.theory.evolves)  # of the data's points
        if name in model.theory.observable_names and is_free:
            place = self._place(name, model.theory.columns(name))
            return model.theory.observable(model.form, name, place)
        matches = data.observables == name
        for key, value in self._kinematics.items():
            matches &= np.isclose(data.kinematics.get(key, np.nan), value, rtol=1e-6, atol=0)
        if matches.sum() != 1:
            raise InputError(
                f"{name} is known at the data's points only, and {matches.sum()} of them lie "
                "here; give a `dataset` and `point`"
            )
        return graph.take(model.predictions, np.flatnonzero(matches))


class ScansConfig(Options):
    profiles: list[Annotated[Scanned, short_for("quantity")]] | None = None
    """Every free parameter by default."""
    delta_chi2: Annotated[list[Positive], Field(min_length=1)] = [1.0, 4.0]
    """The levels at which profiles give intervals."""
    reach: Positive = 9.0
    """The rise of chi2 at which scans end."""
    points: Annotated[Count, Field(ge=3, le=1001)] = 21
    eigendirections: bool = True
    sensitivities: bool = True

    def check(self, problem: Problem) -> None:
        """Raise InputError, before anything is computed, if some quantity cannot be scanned."""
        self.quantities(problem)

    def quantities(self, problem: Problem) -> dict[str, Node]:
        """Label -> the number to profile."""
        if self.profiles is None:
            return {name: graph.parameter(i) for i, name in enumerate(problem.parameters.names)}
        nodes = {}
        for index, scanned in enumerate(self.profiles):
            with under("profiles", index):
                nodes[scanned.label] = scanned.node(problem)
        return nodes
