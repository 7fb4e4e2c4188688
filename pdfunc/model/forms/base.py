"""What a form is: a map from parameters to PDFs at any x."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pdfunc.arrays import Array
from pdfunc.error_rules import ErrorRule
from pdfunc.model.scope import Place, numbers
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import Integral


class PublishedMembers(NamedTuple):
    """The members of a published set, which a form mixes."""

    rule: ErrorRule
    each: "Form"
    """Its parameters are the members' shares, so a unit vector gives one member."""
    shares: Node
    """Of each member, as the form's own parameters set them."""
    replicas: Array | None
    """[replica, parameter]: where the members of a replica set lie."""


class Form(ABC):
    """Whatever uses a form asks what it can do, and never what it is."""

    if TYPE_CHECKING:  # a subclass may make these fields or properties

        @property
        def names(self) -> tuple[str, ...]:
            """The PDFs."""

        @property
        def parameters(self) -> Mapping[str, Node]:
            """Every named parameter, free or not: a theory's expressions may use them too."""

    @abstractmethod
    def at(self, name: str, x: Array) -> Node:
        """One PDF, with an entry for each x."""

    def tabulated(self, partons: Array, x: Array, scale: float) -> Node | None:
        """A sum of partons from a grid of its own, if it has one at this Q2. Else it is evolved."""
        return None

    def evolved(self) -> "Form":
        """Without such a grid."""
        return self

    @property
    def published(self) -> PublishedMembers | None:
        return None

    def variables(self, name: str) -> tuple[str, ...]:
        """The kinematic variables of one PDF."""
        return ("x",)

    def on(self, name: str, place: Place) -> Node:
        """One PDF, with an entry for each point of a place that has its `variables`."""
        return self.at(name, numbers(place, "x"))

    @property
    def has_kinks(self) -> bool:
        """Whether the integration rules that were chosen for the fitted form cannot serve it."""
        return False

    @property
    def solved(self) -> dict[str, str]:
        """Each parameter that a constraint fixes -> that constraint's name."""
        return {}

    @property
    def vanishing(self) -> frozenset[str]:
        """The `solved` parameters whose constraint is that something is 0."""
        return frozenset()

    @property
    def expects_power_laws(self) -> bool:
        """Whether its constraints need PDFs that behave as powers of x and 1 - x at their ends."""
        return False

    def integrals(self) -> dict[str, Integral]:
        """Those inside the PDFs, by what a message calls them, to be checked at a result."""
        return {}

    def prepared(self, likely: Array, possible: Array) -> Self:
        """With integration rules that serve these parameters[member, parameter]."""
        return self

    @property
    def definitions(self) -> Mapping[str, Any]:
        """The PDFs that a network can stand in for. Each is as a `Scope` wants it."""
        return {}

    def redefined(
        self, definitions: Mapping[str, Any], parameters: Mapping[str, Node], step: float | None
    ) -> "Form":
        """With other `definitions`, and other values for some parameters.

        Its constraints are solved again on a fixed rule with this `step`; with None, not at all.
        """
        return self
