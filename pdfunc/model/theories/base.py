"""What a theory is: a map from PDFs to predictions. It need not be linear."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import Evolution
from pdfunc.model.scope import Place, numbers
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import ONE, Node
from pdfunc.numerics.integrals import Integral


class Theory(ABC):
    """Built for one set of points, and applied to any form: fitted, true or a network.

    Whatever uses a theory asks what it can do, and never what it is.
    """

    counts_events: ClassVar[bool] = False
    """Whether its predictions are expected counts, which scatter as Poisson's law says."""
    expects_power_laws: ClassVar[bool] = False
    """Whether its PDFs behave as powers of x and 1 - x at their ends, whatever the data."""

    @abstractmethod
    def predict(self, form: Form) -> Node:
        """One entry for each data point, in the data's order."""

    def predict_members(self, form: Form, members: Array) -> Array:
        """[member, point] for parameters[member, parameter], with nothing approximated."""
        return Program(self.predict(form), members.shape[1], derivatives=False)(members)

    @property
    def can_predict(self) -> bool:
        """False in a stored run whose predictions need its user's code. They are then NaN."""
        return True

    def pdf_names(self, form: Form) -> tuple[str, ...]:
        """Every PDF that `pdf` knows."""
        return form.names

    def banded(self, form: Form, scale: float | None) -> tuple[str, ...]:
        """The PDFs that get bands at one scale."""
        return self.pdf_names(form)

    def pdf(self, form: Form, name: str, x: Array, scale: float | None) -> Node:
        """A PDF at Q2 = `scale`; None stands for the scale at which the form is written."""
        if scale is not None:
            raise InputError("a PDF at another Q2 needs a `theory` with QCD evolution")
        return form.at(name, x)

    def variables(self, pdf: str) -> tuple[str, ...]:
        """Those of one of the `pdf_names`."""
        return ("x",)

    def pdf_at(self, form: Form, name: str, place: Place, scale: float | None) -> Node:
        """As `pdf`, at a place that has the PDF's `variables`."""
        return self.pdf(form, name, numbers(place, "x"), scale)

    @property
    def reach(self) -> Mapping[str, Place]:
        """PDF -> typical points at which the predictions take it. Empty for the data's own x."""
        return {}

    def penalties(self, form: Form) -> list[Node]:
        """Entries whose squares add to chi2 but that are not measurements, such as positivity."""
        return []

    def integrals(self, form: Form) -> dict[str, Integral]:
        """Those inside the predictions, by what a message calls them, to be checked at a result."""
        return {}

    def prepared(self, form: Form, likely: Array, possible: Array) -> Self:
        """With integration rules that serve these parameters[member, parameter]."""
        return self

    def approximated_in(self, form: Form) -> Node | None:
        """Its inputs, if `predict` is accurate only `near` some values of them."""
        return None

    def near(self, form: Form, inputs: Array, data: Data, fineness: float) -> Self:
        """Exact at the first of inputs[member, input]. Each other is a step of one standard
        deviation from it, in an independent direction in which a fit may move.

        Its errors are small beside those of `data`, and fall with `fineness`.
        """
        raise NotImplementedError

    def errors(self, inputs: Array) -> Array:
        """[member, point]: `predict` less the exact prediction."""
        raise NotImplementedError

    @property
    def table_bytes(self) -> int:
        """The memory that its tables take."""
        return 0

    @property
    def observable_names(self) -> tuple[str, ...]:
        """Those that `observable` gives at any kinematics."""
        return ()

    def columns(self, observable: str) -> tuple[str, ...]:
        """The kinematic variables that tell the points of an observable apart."""
        return ("x",)

    def observable(self, form: Form, name: str, kinematics: Mapping[str, Array]) -> Node:
        """Raises KeyError for a column that it needs."""
        raise InputError(f"{name} is known at the data's points only")

    @property
    def pointwise_kinematics(self) -> dict[str, Array] | None:
        """If each prediction takes the PDFs at its own point only: the columns that it reads."""
        return None

    @property
    def evolves(self) -> Evolution | None:
        """How it takes the partons to other scales, if it does."""
        return None

    def evolutions(self, form: Form) -> list[tuple[Evolution, Node]]:
        """Those whose weighted sum evolves this form: several, if that depends on a parameter."""
        return [(self.evolves, ONE)] if self.evolves else []
