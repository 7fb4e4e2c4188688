"""The `data` block: simulated points, or measured sets with cuts."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pdfunc.config.simulated import EventsConfig, ToyConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.formats.tables import read_table
from pdfunc.model.data import Data
from pdfunc.model.expressions import Expression
from pdfunc.options import InputPath, Options


def _is_condition(text: str) -> str:
    Expression.parse(text, condition=True)
    return text


Cuts = Annotated[
    list[Annotated[str, AfterValidator(_is_condition)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class SetConfig(Options):
    path: InputPath
    name: str | None = None
    """Replaces the data set labels of the file."""
    observable: str | None = None
    """For a table without that column."""
    cuts: Cuts = []

    def read(self, observables: Collection[str], kinematics: Collection[str]) -> Data:
        data = read_table(self.path, observables, kinematics, self.observable)
        return data if self.name is None else replace(data, datasets=np.full(len(data), self.name))


def _as_mapping(given: Any) -> Any:
    return {"path": given} if isinstance(given, str | Path) else given


class DataConfig(Options):
    toy: ToyConfig | None = None
    events: EventsConfig | None = None
    sets: Annotated[
        list[Annotated[SetConfig, BeforeValidator(_as_mapping)]] | None,
        BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given),
        Field(min_length=1),
    ] = None
    cuts: Cuts = []
    shared: list[str] = []
    """Sources that are one and the same in every file that has them."""
    scale_errors_by: Literal["prediction", "data"] = "prediction"
    """What relative errors multiply. `data` biases the fit, and exists to show that."""

    @model_validator(mode="before")
    @classmethod
    def _fill_the_toy(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("sets") is not None:
            return given
        if given.get("toy") is None and given.get("events") is None:
            return given | {"events" if "events" in given else "toy": {}}
        return given

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.toy, self.events, self.sets)) != 1:
            raise InputError("give only one of `toy`, `events` and `sets`")
        return self

    @property
    def simulation(self) -> ToyConfig | EventsConfig | None:
        return self.toy or self.events

    def load(self, observables: list[str], kinematics: Collection[str]) -> Data:
        """The points that pass the cuts. Simulated ones have no values or errors yet."""
        if self.simulation is None:
            return self._measured(observables, kinematics)
        measured = self.simulation.observables or observables
        for name in measured:
            if name not in observables:
                message = f"the model has no observable '{name}'; {suggest(name, observables)}"
                raise InputError(message, ("toy" if self.toy else "events", "observables"))
        if self.events and self.cuts:
            raise InputError("events take no cuts; set their `x` range", ("cuts",))
        return _refuse_empty(_cut(self.simulation.layout(measured), self.cuts))

    def _measured(self, observables: list[str], kinematics: Collection[str]) -> Data:
        parts = []
        entries = self.sets or []
        shared = {name.lower() for name in self.shared}
        for index, entry in enumerate(entries):
            with under("sets", index):
                if entry in entries[:index]:
                    raise InputError("is listed twice, which would count its points twice")
                in_cuts = [name for cut in _parsed(self.cuts + entry.cuts) for name in cut.names]
                part = _cut(entry.read(observables, [*kinematics, *in_cuts]), entry.cuts)
            names = [s if s in shared else f"{s} (set {index + 1})" for s in part.sources]
            parts.append(_cut(replace(part, sources=tuple(names)), self.cuts))
        data = Data.join(parts)
        for name in self.shared:
            if name.lower() not in data.sources:
                known = [source.rpartition(" (set")[0] or source for source in data.sources]
                raise InputError(
                    f"no set has a source '{name}'; {suggest(name, known)}", ("shared",)
                )
        return _refuse_empty(data)


def _parsed(cuts: list[str]) -> list[Expression]:
    return [Expression.parse(text, condition=True) for text in cuts]


def _cut(data: Data, cuts: list[str]) -> Data:
    for cut in _parsed(cuts):
        for name in cut.names:
            if name not in data.kinematics:
                sets = ", ".join(data.dataset_names)
                raise InputError(
                    f"'{cut.text}' needs a column '{name}', which {sets} lacks", ("cuts",)
                )
        passes = cut.evaluate(data.kinematics.__getitem__).payload
        data = data.select(np.broadcast_to(passes, len(data)) != 0)
    return data


def _refuse_empty(data: Data) -> Data:
    if not len(data):
        raise InputError("no point passes the cuts; loosen them", ("cuts",))
    return data
