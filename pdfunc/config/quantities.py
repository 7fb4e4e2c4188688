"""The `bands` and `derived` blocks: where bands are computed, and of what besides the PDFs."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from pdfunc import limits
from pdfunc.arrays import Array
from pdfunc.config.derived import CorrelationConfig, LuminosityConfig
from pdfunc.config.model.formulas import Formula, Signatures, in_order, refuse_unknown_names
from pdfunc.errors import InputError, suggest, under
from pdfunc.model.data.points import Data
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID
from pdfunc.model.qcd.flavours import FLAVOURS
from pdfunc.model.qcd.luminosity import MASS, Luminosity
from pdfunc.model.quantities import Derived, Quantities
from pdfunc.model.scope import values_of
from pdfunc.model.theories.base import Theory
from pdfunc.numerics.quadrature import Rule
from pdfunc.options import Bounds, Count, Interval, OpenOptions, Options, Positive

_LOGARITHMIC_SPAN = 50
_WITHOUT_DATA = (1e-4, 0.7)
_POINTS, _SLICES, _MASSES = 50, 8, 20
_Points = Annotated[Count, Field(ge=2, le=10_000)]


class BandsConfig(OpenOptions):
    """Any other key is a further variable of the PDFs, with its range."""

    __pydantic_extra__: dict[str, Interval]
    open_types: ClassVar[tuple[type, ...]] = (list, tuple)
    x: Interval | None = None
    """By default the data's range or, if some lack x, that in which they take the PDFs."""
    points: _Points | dict[str, _Points] = _POINTS
    """Along a PDF's first variable, or for each variable."""
    Q2: list[Positive] = []
    """With QCD evolution, further scales for the PDFs' bands."""

    def axes(self, theory: Theory, data: Data, pdfs: Signatures) -> dict[str, Array]:
        variables = dict.fromkeys(["x", *(name for each in pdfs.values() for name in each)])
        firsts = {each[0] for each in pdfs.values()}
        counts = (
            self.points if isinstance(self.points, dict) else dict.fromkeys(firsts, self.points)
        )
        for key in self.__pydantic_extra__.keys() - variables:
            hint = suggest(key, [*type(self).model_fields, *variables])
            raise InputError(f"unknown key; {hint}", (key,))
        for key in counts.keys() - variables:
            raise InputError(
                f"no PDF has this variable; {suggest(key, variables)}", ("points", key)
            )
        places, axes = [*theory.reach.values()] or [data.kinematics], {}
        for name in variables:
            count = counts.get(name, _POINTS if name in firsts else _SLICES)
            own = values_of(name, [data.kinematics])
            taken = own if len(own) == len(data) else values_of(name, places)
            axes[name] = self._axis(name, taken, count)
        for name, each in pdfs.items():
            if (size := np.prod([len(axes[v]) for v in each], dtype=float)) > limits.GRID_POINTS:
                message = f"{name} would have {size:,.0f}; the limit is {limits.GRID_POINTS:,}"
                raise InputError(message, ("points",))
        return axes

    def with_masses(self, luminosities: Collection[Luminosity]) -> Self:
        """Luminosities share one grid in the mass, which is coarse since each is a new scale."""
        if not luminosities:
            return self
        energies = [each.energy for each in luminosities]
        ends = self.__pydantic_extra__.get(MASS, (max(energies) / 1000 + 5, min(energies) / 3))
        for each in luminosities:
            with under(MASS):
                each.check(np.array(ends))
        points = self.points if isinstance(self.points, dict) else {"x": self.points}
        return self.model_copy(update={MASS: ends, "points": {MASS: _MASSES} | points})

    def _axis(self, name: str, taken: Array, count: int) -> Array:
        if name == "Q2" and self.Q2:
            return np.array(self.Q2)
        ends = self.x if name == "x" else self.__pydantic_extra__.get(name)
        if not (ends or len(taken) or name == "x"):
            raise InputError(
                f"a PDF names '{name}', which no data give; if it is a variable and no slip, "
                f"give its range, as in `{name}: [0, 1]`"
            )
        low, high = ends or ((taken.min(), taken.max()) if len(taken) else _WITHOUT_DATA)
        spacing = np.geomspace if low > 0 and high > _LOGARITHMIC_SPAN * low else np.linspace
        return spacing(low, high, count if low < high else 1)


class Integral(OpenOptions):
    """The other key is the variable with its limits. By default x: [0, 1]."""

    __pydantic_extra__: dict[str, Bounds]
    integral: Formula

    @model_validator(mode="after")
    def _has_one_variable(self) -> Self:
        if len(self.__pydantic_extra__) > 1:
            raise InputError("takes one variable; name the inner integral, and integrate that")
        return self

    @property
    def limits(self) -> tuple[str, tuple[float, float]]:
        return next(iter(self.__pydantic_extra__.items()), ("x", (0.0, 1.0)))


def _validate_derived(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    kind = next((kind for key, kind in _KINDS.items() if key in given), Integral)
    return kind.model_validate(given, context=info.context)


_KINDS: dict[str, type[Options]] = {
    "luminosity": LuminosityConfig,
    "correlation": CorrelationConfig,
}
AnyDerived = Annotated[
    Formula | Integral | LuminosityConfig | CorrelationConfig, BeforeValidator(_validate_derived)
]


def build_quantities(
    bands: BandsConfig,
    derived: Mapping[str, AnyDerived],
    theory: Theory,
    form: Form,
    data: Data,
    start: float | None,
) -> Quantities:
    """`start` is the Q2 at which the form is written, if it evolves."""
    pdfs = {name: theory.variables(name) for name in theory.pdf_names(form)}
    luminosities = {n: d.build() for n, d in derived.items() if isinstance(d, LuminosityConfig)}
    pairs = {n: d.correlation for n, d in derived.items() if isinstance(d, CorrelationConfig)}
    formulas = {n: d for n, d in derived.items() if isinstance(d, str | Integral)}
    if luminosities and start is None:
        raise InputError(
            "needs a `theory` with QCD evolution", ("derived", next(iter(luminosities)))
        )
    signatures = pdfs | dict.fromkeys(luminosities, (MASS,))
    with under("bands"):
        axes = bands.with_masses(luminosities.values()).axes(theory, data, signatures)
        if bands.Q2 and start is None and "Q2" not in axes:
            raise InputError("needs a `theory` with QCD evolution", ("Q2",))
    with under("derived"):
        for name in derived:
            if name in (*pdfs, *form.parameters, *axes) or name in data.observables:
                raise InputError("is already a name in the model; rename it", (name,))
        built = _derived(formulas, signatures, form.parameters, axes)
    scales = (None,) if start is None else tuple(dict.fromkeys([start, *bands.Q2]))
    return Quantities(axes.pop("x"), scales, built, axes, luminosities, pairs)


def _derived(
    entries: Mapping[str, str | Integral],
    pdfs: Signatures,
    parameters: Collection[str],
    variables: Collection[str],
) -> dict[str, Derived]:
    parsed = {
        n: Expression.parse(d if isinstance(d, str) else d.integral) for n, d in entries.items()
    }
    built: dict[str, Derived] = {}
    signatures, evolving = dict(pdfs), set(FLAVOURS)
    starting_only = set(pdfs) - evolving
    for name in in_order({name: each.uses for name, each in parsed.items()}):
        over, ends = ("x", None) if isinstance(entry := entries[name], str) else entry.limits
        with under(name):
            each = parsed[name].resolved(parameters, signatures)
            if over != "x" and over not in each.variables:
                hint = suggest(over, each.variables)
                raise InputError(f"the integrand has no such variable; {hint}", (over,))
        known = [*variables, over, *parameters, *signatures]
        refuse_unknown_names({name: each}, known, f"{', '.join(variables)}, PDFs and parameters")
        if starting_only.intersection(each.uses) or (ends and ends[0] < GRID.lowest):
            starting_only.add(name)
        elif evolving.intersection(each.uses):
            evolving.add(name)
        inner = (built[used] for used in each.uses if used in built)
        is_nested = any(used.is_nested or (used.rule and used.variables) for used in inner)
        rule = Rule.plain(*ends) if ends else None
        built[name] = Derived(each, rule, name in evolving, over, is_nested)
        signatures[name] = built[name].variables
    return built
