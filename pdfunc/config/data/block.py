"""The `data` block: simulated points, or measured sets with cuts."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pdfunc.config.data.covariance import Covariance
from pdfunc.config.data.cuts import passes, select
from pdfunc.config.data.measured import measure
from pdfunc.config.data.sets import AnySet, Cuts
from pdfunc.config.data.simulated import EventsConfig, ToyConfig
from pdfunc.errors import InputError, suggest
from pdfunc.model.data.points import Data
from pdfunc.options import ONE_OR_MANY, Options


class DataConfig(Options):
    toy: ToyConfig | None = None
    events: EventsConfig | None = None
    sets: Annotated[list[AnySet], Field(min_length=1), ONE_OR_MANY] | None = None
    cuts: Cuts = []
    shared: Annotated[list[str], ONE_OR_MANY] = []
    """Sources that are one and the same in every file that has them."""
    covariance: Covariance | None = None
    """Over the points of all sets, in their order."""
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
        if self.covariance and not self.sets:
            raise InputError("goes with measured `sets` only", ("covariance",))
        return self

    @property
    def simulation(self) -> ToyConfig | EventsConfig | None:
        return self.toy or self.events

    def load(self, observables: list[str] | None, kinematics: Collection[str]) -> Data:
        """The points that pass the cuts. Simulated ones have no values or errors yet.

        `observables=None` accepts any label.
        """
        if self.simulation is None:
            sets = self.sets or []
            return measure(sets, self.cuts, self.shared, self.covariance, observables, kinematics)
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
        data = self.simulation.layout(measured).numbered()
        return select(data, passes(data, self.cuts))
