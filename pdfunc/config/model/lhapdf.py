"""A `model` block that names a published set."""

import hashlib
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationInfo, model_validator

from pdfunc import limits
from pdfunc.config.model.base import ModelConfig
from pdfunc.errors import InputError, under
from pdfunc.formats.theory.lhapdf_members import COLUMNS
from pdfunc.formats.theory.lhapdf_sets import info_file, is_archive
from pdfunc.formats.theory.published_sets import PublishedSet, find_set, read_published
from pdfunc.formats.theory.set_directions import Directions
from pdfunc.formats.theory.set_forms import MemberValues, SetForm
from pdfunc.model.forms.base import Form
from pdfunc.model.parameters import Parameters
from pdfunc.model.problem import Problem
from pdfunc.model.qcd.evolution import Scheme
from pdfunc.model.qcd.flavours import PARTONS
from pdfunc.numerics import graph
from pdfunc.options import Count, InputPath, Positive

_ORDERS: dict[float | None, str] = {0: "LO", 1: "NLO", 2: "NNLO"}
_HEAVIEST = 100.0  # bottom quark that the evolution takes; sets without one declare any large mass
_LOSS_NOTED, _LOSS_FLAGGED = 0.01, 0.1


def _found(given: Any, validation: ValidationInfo) -> Any:
    context = validation.context or {}
    if context.get("confined") or not isinstance(given, str | os.PathLike):
        return given
    return find_set(given, Path(context.get("directory", ""))).absolute()


class SetModel(ModelConfig):
    lhapdf: Annotated[InputPath, BeforeValidator(_found)]
    """A set's folder, its .tar.gz, its name on LHAPDF_DATA_PATH, or one member's file."""
    tolerance: Annotated[Positive, Field(ge=1, le=100)] = 1.0
    """T, if the set's 68% errors stand for Delta chi2 = T^2. The data then weigh 1 / T^2."""
    components: Annotated[Count, Field(le=limits.PARAMETERS)] = limits.PARAMETERS
    """The most parameters. With more replicas or eigenvectors, the principal components serve."""
    info: InputPath | None = None
    """Written by a run: its copy of the .info file that goes with one member's file."""

    @model_validator(mode="after")
    def _is_readable(self, validation: ValidationInfo) -> Self:
        if self.parameters:
            message = "a published set brings its own, and its coupling; remove these"
            raise InputError(f"{message}: {', '.join(self.parameters)}", ("parameters",))
        beside, found = info_file(self.lhapdf), None
        if self.lhapdf.is_file() and not is_archive(self.lhapdf):
            found = self.info if self.info and self.info.name == beside.name else None
            if beside.is_file():
                found = TypeAdapter(InputPath).validate_python(beside, context=validation.context)
        object.__setattr__(self, "info", found)  # the block is frozen once this has run
        with under("lhapdf"):
            _ = self.defaults
        return self

    @property
    def published(self) -> PublishedSet:
        return read_published(self.lhapdf, self.info)

    @cached_property
    def _directions(self) -> Directions:
        return Directions.of(self.published, self.components)

    @cached_property
    def _values(self) -> dict[Scheme, MemberValues]:
        return {}

    @property
    def defaults(self) -> dict[str, dict[str, Any]]:
        """The set's own theory. An order that the evolution lacks is left to the user.

        Unit priors on a linear form leave one minimum, so one start finds it.
        """
        number = self.published.pdfs.number
        coupling, bottom = number("AlphaS_MZ"), number("ThresholdBottom") or number("MBottom")
        theory = {
            "order": _ORDERS.get(number("OrderQCD")),
            "Q2_0": self.published.start,
            "mc": number("ThresholdCharm") or number("MCharm"),
            "mb": bottom and min(bottom, _HEAVIEST),
            "alpha_s": coupling and round(coupling, 5),  # 0.1180024 then shares 0.118's tables
            "alpha_s_Q2": coupling and (number("MZ") or 0) ** 2,
        }
        return {
            "theory": {k: value for k, value in theory.items() if value},
            "search": {"starts": 1},
        }

    @property
    def pdf_names(self) -> tuple[str, ...]:
        return PARTONS

    def starting_names(self, scheme: Scheme) -> tuple[str, ...]:
        return self.form(None, scheme).names

    @property
    def free_names(self) -> tuple[str, ...]:
        return tuple(f"e{k}" for k in range(1, len(self._directions.mixing)))

    def free_parameters(self) -> Parameters:
        ones = np.ones(len(self.free_names))
        return Parameters(
            self.free_names, -np.inf * ones, np.inf * ones, np.nan * ones, 0 * ones, ones
        )

    def true_parameters(self) -> None:
        return None

    def form(self, values: Collection[float] | None = None, scheme: Scheme | None = None) -> Form:
        if scheme is None:
            raise InputError("a published set needs a `theory` with QCD evolution", ("lhapdf",))
        if scheme not in self._values:
            members = MemberValues(self.lhapdf, self.info, scheme.start, scheme.starting_flavours)
            with under("lhapdf"):
                _ = members.names, members.scales
            self._values[scheme] = members
        parameters, (mixing, replicas, *_) = self.parameter_nodes(values), self._directions
        coefficients = graph.concatenate([graph.ONE, *parameters.values()])
        rule = self.published.rule
        return SetForm(self._values[scheme], rule, mixing, coefficients, parameters, replicas)

    def identity(self) -> Any:
        lowest = self.published.pdfs.grid.subgrids[0].values[:, :, 0]
        return [hashlib.sha256(lowest.tobytes()).hexdigest(), self.tolerance, self.components]

    def completed(self, problem: Problem) -> Problem:
        data = problem.data.widened(self.tolerance)
        data = replace(data, notes=(*data.notes, *self._notes()))
        return replace(problem, data=data, tolerance=self.tolerance, flags=(*self._flags(),))

    def _notes(self) -> Iterator[str]:
        published = self.published
        name, rule = published.name, published.rule
        if rule.members == 1:
            yield f"{name} is one member, so it has no uncertainty."
        if rule.variations:
            varied = ", ".join(each.lstrip("#$") for part in rule.variations for each in part)
            yield (
                f"{name} also varies {varied}. `published` includes that, under one fixed theory; "
                "the other methods hold it at its central value."
            )
        if published.pdfs.grid.subgrids[-1].values[0, ..., COLUMNS.index(22)].any():
            yield f"{name} has a photon, which the predictions leave out."
        if (pdfs := published.pdfs).number("Particle") not in (None, 2212):
            yield f"{name} is of particle {pdfs.info['Particle']}; the theory takes it as a proton."
        if (narrower := 1 - self._directions.symmetric_share) > _LOSS_FLAGGED:
            yield (
                f"{name} has asymmetric errors. `published` keeps them; the other methods start "
                f"from half the difference of each pair, which is up to {narrower:.0%} less."
            )
        if self.tolerance != 1:
            yield f"With the set's tolerance, the data's chi2 weighs 1/{self.tolerance**2:g}."
        if _LOSS_NOTED < self._directions.width_lost <= _LOSS_FLAGGED:
            yield f"{self._loss}."

    def _flags(self) -> Iterator[str]:
        if self._directions.width_lost > _LOSS_FLAGGED:
            yield f"{self._loss}; raise model.components"

    @property
    def _loss(self) -> str:
        return (
            f"{len(self.free_names)} components of {self.published.name} leave out up to "
            f"{self._directions.width_lost:.0%} of a PDF's error"
        )
