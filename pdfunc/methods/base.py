"""What a method is: options, and a function from an experiment to an ensemble."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.judgement import Claim
from pdfunc.likelihoods import AnyLikelihood
from pdfunc.likelihoods.base import Likelihood
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.graph import Node
from pdfunc.options import Options


class Method(Options):
    """A method touches no file and no other method, and draws only from `experiment.streams`.

    `fit` runs its parts side by side and `coverage` one after another, through the same calls.
    """

    method: str
    likelihood: AnyLikelihood = Likelihood()

    resamples: ClassVar[bool] = False
    """Whether it redraws the data, which needs Gaussian residuals."""
    is_exact: ClassVar[bool] = False
    """Whether it takes the whole tables where a fit takes reduced ones."""
    fits_parameters: ClassVar[bool] = True
    """Whether its members are values of the form's parameters."""
    gives_pdfs: ClassVar[bool] = True
    """Whether `evaluate` knows its members' PDFs at every x."""
    revision: ClassVar[int] = 1
    """Raised when the rule for its band changes, which outdates the factors measured for it."""
    effort: ClassVar[frozenset[str]] = frozenset()
    """The options that change only its Monte Carlo noise."""
    other_modes_cure: ClassVar[str] = "use nested, or a `range` that leaves one mode"
    """The advice when its members leave out a minimum that matters."""

    def check(self, problem: Problem) -> None:
        """Raise InputError, before anything is computed, if it cannot serve this problem."""
        if self.resamples and not self.likelihood.is_gaussian:
            raise InputError(
                f"{self.method} redraws the data from a Gaussian, so it cannot serve the "
                f"{self.likelihood.kind} likelihood; use hessian or a sampler",
                ("likelihood",),
            )
        published = problem.model.form.published
        if published and published.rule.members == len(problem.parameters) == 1:
            raise InputError(
                "one member has no errors to update; give the whole set, or use published"
            )
        self.likelihood.check(problem)

    def load(self, trial: Callable[[int], Problem], trials: int | None) -> None:
        """Read whatever files its runs need. A fit has no `trials`, and its problem is trial 0."""

    def rule(self) -> dict[str, Any]:
        """What makes its band. A calibration factor holds only while this stays the same."""
        return self.model_dump(mode="json", exclude=set(self.effort))

    def seconds(self, problem: Problem) -> float:
        """A rough cost of all parts on one core. It sizes tasks and changes no result."""
        raise NotImplementedError

    def parts(self, problem: Problem) -> int:
        """How many independent pieces the work has. It must not depend on the machine."""
        return 1

    def prepare(self, experiment: Experiment) -> Self:
        """These options, with any that all parts take from the data filled in."""
        return self

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        raise NotImplementedError

    def merge(self, experiment: Experiment, parts: list[Ensemble]) -> Ensemble:
        """The result, with its diagnostics, from all parts in order."""
        return parts[0]

    def claim(self, problem: Problem) -> Claim | None:
        """What its band is checked against; None if it is no statement about the posterior."""
        return Claim(1.0, False, self.other_modes_cure)

    def members_counted(self) -> int | None:
        """How many independent members make a band, if few enough to lower its coverage."""
        return None

    def evaluate(self, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]) -> Array:
        """values[member, entry] of any function of the PDFs, for a stored ensemble."""
        program = Program(build(model.form), len(model.parameters), derivatives=False)
        return program(ensemble.parameters)

    def observe(
        self, ensemble: Ensemble, model: Model, name: str, kinematics: dict[str, Array]
    ) -> Array:
        """values[member, point] of one of the theory's `observable_names`, at any kinematics."""
        theory = model.theory
        return self.evaluate(
            ensemble, model, lambda form: theory.observable(form, name, kinematics)
        )
