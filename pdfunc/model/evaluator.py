"""Every quantity that gets a band, at any members, with its integrals refined and checked there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.model.forms.base import Form
from pdfunc.model.quantities import Quantities
from pdfunc.model.theories.base import Theory
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.integrals import ACCURACY, NETWORK_ACCURACY, Integral

_PROBES = 16
_ROUNDS = 8
_MEMBERS_CHECKED = 1000  # for the fitted integrals
_CHECKED_OPERATIONS = 10**7


def fitted_integrals(theory: Theory, form: Form) -> dict[str, Integral]:
    """Those inside the predictions, by what a message calls them."""
    return form.integrals() | theory.integrals(form)


@dataclass(frozen=True)
class _Check:
    """Which members some integrals' rules are not good enough for."""

    program: Program

    @classmethod
    def of(cls, integrals: list[Integral], count: int, seeks_peaks: bool = False) -> "_Check":
        nodes = [n for each in integrals for n in each.checked(each.detail if seeks_peaks else 1)]
        return cls(Program(graph.concatenate(nodes), count, derivatives=False))

    def failing(self, members: Array) -> Array:
        chunks = np.array_split(members, 1 + len(members) * self.program.size // 2**20)
        return np.vstack([each[~np.isfinite(self.program(each)).all(axis=1)] for each in chunks])


class Refined(NamedTuple):
    quantities: Quantities
    """With rules that serve the members."""
    values: Array


class Evaluator:
    """values[member, quantity] for parameters[member, parameter]. It keeps no state."""

    def __init__(self, quantities: Quantities, theory: Theory, form: Form, count: int) -> None:
        self._quantities, self._theory, self._form, self._count = quantities, theory, form, count
        self._program = self._compile(quantities)
        self.size = self._program.size
        self._checks = {
            role: (_Check.of(found, count), _Check.of(found, count, True))
            for role, found in (
                ("derived", [each for _, each in quantities.integrals(theory, form)]),
                ("fitted", [*fitted_integrals(theory, form).values()]),
            )
            if found
        }

    def _compile(self, quantities: Quantities) -> Program:
        return Program(quantities.node(self._theory, self._form), self._count, derivatives=False)

    def _suspects(self, role: str, first: Array, members: Array) -> Array:
        """Narrow peaks are looked for at the `first` member only."""
        if role not in self._checks:
            return members[:0]
        quick, thorough = self._checks[role]
        return np.vstack([thorough.failing(first), quick.failing(members)])

    def __call__(self, members: Array) -> Array:
        return self.refined(members).values

    def refined(self, members: Array) -> Refined:
        values, quantities = self._program(members), self._quantities
        if "derived" not in self._checks:
            return Refined(quantities, values)
        members = np.asarray(members, float)
        suspects = self._suspects("derived", members[:1], members[np.isnan(values).any(axis=1)])
        for _ in range(_ROUNDS):
            finer, _ = quantities.probed(self._theory, self._form, _some(suspects))
            if finer.panels == quantities.panels:
                break
            values, quantities = self._compile(finer)(members), finer
            suspects = members[np.isnan(values).any(axis=1)]
        return Refined(quantities, values)

    def flags(self, ensemble: Ensemble) -> list[str]:
        """The integrals that diverge, or miss their accuracy, at an ensemble's members."""
        if not self._checks:
            return []
        if ensemble.values is not None:
            return self._missing(ensemble.values)
        theory, form, members = self._theory, self._form, ensemble.parameters[:, : self._count]
        suspects = _some(self._suspects("derived", members[:1], members))
        _, faults = self._quantities.probed(theory, form, suspects)
        flags = [f"the integral {name} {fault}" for name, fault in faults.items()]
        members = ensemble.thinned(_MEMBERS_CHECKED).parameters[:, : self._count]
        if "fitted" in self._checks:
            affordable = _CHECKED_OPERATIONS // self._checks["fitted"][0].program.operations
            members = outermost(members, max(affordable, 2 * _PROBES))
        if len(suspects := _some(self._suspects("fitted", members[:1], members))):
            for name, integral in fitted_integrals(theory, form).items():
                if len(_Check.of([integral], self._count, True).failing(suspects)):
                    fault = integral.probed(suspects).fault
                    flags.append(f"{name} {fault or _FAR_FROM_PROBES}")
        return flags

    def _missing(self, values: Array) -> list[str]:
        """For a network's values[member, quantity]. What it does not fit is NaN, and no fault."""
        is_finite, derived = np.isfinite(values), self._quantities.derived
        fixed = [name for name, node in self._form.parameters.items() if node.is_constant]
        known, incomplete, end = {"x", *self._quantities.further_axes, *fixed}, set(), self.size
        for curve in reversed([*self._quantities.curves(self._theory, self._form)]):
            found, end = is_finite[:, end - curve.node.size : end], end - curve.node.size
            known |= {curve.name} if found.any() else set()
            incomplete |= set() if found.all() else {curve.name}
        return [
            f"the integral {name} diverges, or misses an accuracy of {NETWORK_ACCURACY:g}"
            for name, each in derived.items()
            if each.rule is not None and name in incomplete
            if name in known or known.issuperset({*each.expression.uses} - {each.over})
        ]


_FAR_FROM_PROBES = (
    f"misses its accuracy of {ACCURACY:g} at the result; give each parameter a `start` near its "
    "fitted value, and a narrower `range`"
)


def outermost(members: Array, count: int = _PROBES) -> Array:
    """The first member and those farthest out, in Mahalanobis distance: rules fail there first."""
    if len(members) <= count:
        return members
    axes, _ = np.linalg.qr(np.nan_to_num(members - members.mean(axis=0)))
    return members[np.r_[0, np.argsort(-np.square(axes).sum(axis=1))[:count]]]


def _some(members: Array) -> Array:
    return members[:: 1 + len(members) // _PROBES]
