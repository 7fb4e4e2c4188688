"""What every `model` block has, whatever its form."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pdfunc.config.model.formulas import Signatures
from pdfunc.config.model.observables import AnyObservable, build_observables
from pdfunc.config.model.parameters import ParametersBlock
from pdfunc.errors import InputError, Key, under
from pdfunc.formats.theory.published_sets import PublishedSet
from pdfunc.model.forms.base import Form
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.model.theories.observables import Observable
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.options import Options


class ModelConfig(Options):
    """A subclass adds the keys that describe its PDFs, and builds its `Form`."""

    observables: dict[str, AnyObservable] = {}
    """Without any, each PDF is observed directly."""
    parameters: ParametersBlock = {}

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

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """All that a formula may use."""
        return tuple(dict.fromkeys([*self.parameters, *self.free_names, *self.solved_names]))

    def signatures(self) -> Signatures:
        """Each PDF's kinematic variables."""
        return dict.fromkeys(self.pdf_names, ("x",))

    def built_observables(self) -> dict[str, Observable]:
        entries = self.observables or {name: name for name in self.pdf_names}
        signatures = self.signatures()
        with under("observables"):
            return build_observables(
                entries, self.parameter_names, signatures, self.free_parameters()
            )

    @property
    def is_constant_in_x(self) -> bool:
        """Whether every PDF is a function of x in name only."""
        return False

    def origin_of(self, variable: str) -> Key | None:
        """The key whose formula brings a kinematic variable into the PDFs, if one does."""
        return None
