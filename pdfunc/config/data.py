"""The `data` block: simulated points, or measured sets with cuts."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from pdfunc.config.sets import AnySet, Cuts, SetConfig
from pdfunc.config.simulated import EventsConfig, ToyConfig
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.data import Data
from pdfunc.model.expressions import Expression
from pdfunc.options import Options


class DataConfig(Options):
    toy: ToyConfig | None = None
    events: EventsConfig | None = None
    sets: Annotated[
        list[AnySet] | None,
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

    def load(self, observables: list[str] | None, kinematics: Collection[str]) -> Data:
        """The points that pass the cuts. Simulated ones have no values or errors yet.

        `observables=None` accepts any label. Measured points have the columns `row`, their index
        in the source before cuts, and `rows`, the length of that source.
        """
        if self.simulation is None:
            return self._measured(observables, kinematics)
        measured = self.simulation.observables or observables
        if not measured:
            raise InputError(
                "list the `observables` to simulate", ("toy" if self.toy else "events",)
            )
        for name in measured:
            if observables is not None and name not in observables:
                message = f"the model has no observable '{name}'; {suggest(name, observables)}"
                raise InputError(message, ("toy" if self.toy else "events", "observables"))
        if self.events and self.cuts:
            raise InputError("events take no cuts; set their `x` range", ("cuts",))
        return _refuse_empty(_cut(self.simulation.layout(measured), self.cuts))

    def _measured(self, observables: list[str] | None, kinematics: Collection[str]) -> Data:
        parts = []
        entries = self.sets or []
        shared = {name.lower() for name in self.shared}
        for index, entry in enumerate(entries):
            with under("sets", index):
                if entry in entries[:index]:
                    raise InputError("is listed twice, which would count its points twice")
                in_cuts = [name for cut in _parsed(self.cuts + entry.cuts) for name in cut.names]
                part, declared = entry.read([*kinematics, *in_cuts])
                part = _cut(_labelled(part, entry, observables), entry.cuts)
            names = [
                s if s in shared | declared else f"{s} (set {index + 1})" for s in part.sources
            ]
            parts.append(_cut(replace(part, sources=tuple(names)), self.cuts))
        data = Data.join(parts)
        for name in self.shared:
            if name.lower() not in data.sources:
                known = [source.rpartition(" (set")[0] or source for source in data.sources]
                raise InputError(
                    f"no set has a source '{name}'; {suggest(name, known)}", ("shared",)
                )
        return _refuse_empty(data)


def _labelled(data: Data, entry: SetConfig, known: list[str] | None) -> Data:
    count = len(data)
    labels = data.observables if entry.observable is None else np.full(count, entry.observable)
    given, places = np.unique(labels, return_inverse=True)
    return replace(
        data,
        kinematics=data.kinematics
        | {"row": np.arange(count, dtype=float), "rows": np.full(count, float(count))},
        datasets=data.datasets if entry.name is None else np.full(count, entry.name),
        observables=np.array([_observable(label, known) for label in given.tolist()])[places],
    )


def _observable(label: str, known: list[str] | None) -> str:
    if not label and known and len(known) == 1:
        return known[0]
    if not label:
        raise InputError("has no column 'observable'; add one, or give this set an `observable`")
    if known is None or label in known:
        return label
    matches = [name for name in known if name.lower() == label.lower()]
    if len(matches) != 1:
        raise InputError(f"the model has no observable '{label}'; {suggest(label, known)}")
    return matches[0]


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
