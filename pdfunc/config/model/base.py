"""What every `model` block has, whatever its form."""

from collections.abc import Collection
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pdfunc import limits
from pdfunc.config.model.formulas import VALID_NAMES, Formula, parse_definitions
from pdfunc.config.model.parameters import ParameterConfig
from pdfunc.errors import InputError, under
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.options import Options


class ModelConfig(Options):
    """A subclass adds the keys that describe its PDFs, and builds its `Form`."""

    observables: dict[str, Formula] = {}
    """Without any, each PDF is observed directly."""
    parameters: Annotated[
        dict[str, ParameterConfig], VALID_NAMES, Field(max_length=limits.PARAMETERS)
    ] = {}

    @property
    def pdf_names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def form(self, values: Collection[float] | None = None, scheme: Scheme | None = None) -> Form:
        """The PDFs as functions of the free parameters or, given their `values`, as numbers.

        Under a theory with evolution, they stand at the starting scale of its `scheme`.
        """
        raise NotImplementedError

    def true_form(self, pdfs: dict[str, str], values: dict[str, float]) -> Form:
        """Without free parameters, and with other formulas for some PDFs."""
        raise InputError("needs a model whose PDFs are formulas")

    @property
    def defaults(self) -> dict[str, dict[str, Any]]:
        """Another block of the config -> the values that its keys take unless they are given."""
        return {}

    @property
    def published(self) -> PublishedSet | None:
        """The set whose members the form mixes, if it does."""
        return None

    def starting_names(self, scheme: Scheme) -> tuple[str, ...]:
        """The PDFs of its form under this evolution."""
        return self.pdf_names

    def completed(self, problem: Problem) -> Problem:
        """With what the form adds to it, such as notes and flags."""
        return problem

    def check_evolvable(self) -> None:
        """Raise InputError if a theory with evolution needs a key that is missing."""

    def identity(self) -> Any:
        """What tells this form from others with the same parameters, as JSON."""
        return self.model_dump(mode="json", exclude={"observables", "parameters"})

    @property
    def solved_names(self) -> tuple[str, ...]:
        """The parameters that constraints fix, which `parameters` does not list."""
        return ()

    @property
    def free_names(self) -> tuple[str, ...]:
        return tuple(name for name, each in self.parameters.items() if each.fixed is False)

    def free_parameters(self) -> Parameters:
        rows = [
            (
                *(each.range or (-np.inf, np.inf)),
                each.start,
                *(each.prior.normal if each.prior else (None, None)),
            )
            for each in map(self.parameters.__getitem__, self.free_names)
        ]
        return Parameters(self.free_names, *np.array(rows, dtype=float).T.copy())

    def true_parameters(self) -> list[float] | None:
        """The free parameters' `truth`, or None if none has one."""
        truths = {name: self.parameters[name].truth for name in self.free_names}
        missing = [name for name, truth in truths.items() if truth is None]
        if missing and len(missing) < len(truths):
            raise InputError(
                "give every free parameter a `truth`, or none", ("parameters", missing[0])
            )
        return None if missing else [truth for truth in truths.values() if truth is not None]

    def parameter_nodes(self, values: Collection[float] | None) -> dict[str, Node]:
        """Those listed under `parameters`: free, or at `values` if given, then the fixed ones."""
        names = self.free_names
        free = (
            map(graph.parameter, range(len(names)))
            if values is None
            else map(graph.constant, values)
        )
        fixed = {
            name: graph.constant(each.fixed_value)
            for name, each in self.parameters.items()
            if name not in names
        }
        return dict(zip(names, free, strict=True)) | fixed

    def observable_expressions(self) -> dict[str, Expression]:
        with under("observables"):
            return parse_definitions(
                self.observables or {name: name for name in self.pdf_names}, self.pdf_names
            )

    def kinematic_names(self) -> list[str]:
        """The names in the observables that only the data can supply."""
        declared = {*self.parameters, *self.solved_names, *self.pdf_names, *self.observables}
        used = (name for each in self.observable_expressions().values() for name in each.names)
        return [name for name in dict.fromkeys(used) if name not in declared]
