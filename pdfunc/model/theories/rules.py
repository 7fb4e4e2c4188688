"""The integration rules of a theory's observables, chosen when first needed and then kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.forms.base import Form
from pdfunc.model.scope import Place, numbers
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import (
    NETWORK_ACCURACY,
    NO_PARAMETERS,
    SPARE_PANELS,
    Integral,
    Probed,
)
from pdfunc.numerics.quadrature import Rule

RuleKey = tuple[str | bytes, ...]
"""What a message calls an integral, then digests of its points."""
Build = Callable[[Form, "Rules"], Integral]

ALPHAS, BETAS = (-0.9, 0.1, 1.1), (-0.3, 0.7, 1.7)
"""Powers of x and 1 - x that the rules for unknown shapes serve, where they converge."""
STEEP = (1.1, 3.0)
_SHAPES = np.array(
    [*((a, STEEP[1]) for a in ALPHAS), *((STEEP[0], b) for b in BETAS), (0, 0), (STEEP[0], 10)]
)
_WIGGLE = 12  # radians across a variable's typical range
_NESTED_PROBES = 4
_WIDEST = 1 / 15  # of the range, for a panel of a network's table


@dataclass(frozen=True)
class StandIn(Form):
    """For PDFs of unknown shape: a wave in every variable, times x^p0 (1 - x)^p1 if 0 < x < 1."""

    names: tuple[str, ...]
    parameters: Mapping[str, Node]
    ranges: Mapping[str, tuple[float, float]]

    def at(self, name: str, x: Array) -> Node:
        return self.on(name, {"x": x})

    def on(self, name: str, place: Place) -> Node:
        node = graph.ONE
        for variable in place:
            x, (low, high) = numbers(place, variable), self.ranges.get(variable, (0, 1))
            phase = np.arctan((x - low) / (high - low or 1)) + self.names.index(name)
            node *= 2 + np.sin(_WIGGLE * phase)
            if variable == "x" and low >= 0 and high <= 1:
                logs = (graph.apply("log_of_base", np.abs(each)) for each in (x, 1 - x))
                powers = (graph.parameter(index) * each for index, each in enumerate(logs))
                node *= graph.apply("exp", sum(powers, graph.ZERO))
        return node


@dataclass(frozen=True, eq=False)
class Rules:
    """They are chosen for one form, at its `likely` and `possible` parameters[member, parameter].

    A form without free parameters gets rules of its own. Any other, such as a network, gets
    linear ones that serve the `stand_in`, or without one, a single panel.
    """

    form: Form | None = None
    likely: Array = field(default_factory=NO_PARAMETERS.copy)
    possible: Array = field(default_factory=NO_PARAMETERS.copy)
    stand_in: Callable[[], Form] | None = None
    is_linear: bool = False
    _known: dict[RuleKey, Probed] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _generic(self) -> "Rules":
        assert self.stand_in is not None
        return Rules(self.stand_in(), _SHAPES, _SHAPES[:0], is_linear=True)

    def integral(self, build: Build, form: Form, key: RuleKey, is_strict: bool = False) -> Integral:
        """With `is_strict`, a likely member that no rule serves is an error."""
        integral = build(form, self)
        if form is self.form:
            rule, fault = self._chosen(integral, key, is_strict)
            return replace(integral, rule=rule, fault=fault)
        (sample,) = integral.integrand(integral.rule)
        if not sample.is_constant:
            if self.stand_in is None:
                return integral
            generic = self._generic
            assert generic.form is not None
            rule, _ = generic._chosen(build(generic.form, generic), key)
            return replace(integral, rule=rule, accuracy=NETWORK_ACCURACY)
        if np.isnan(sample.payload).all():  # a PDF that nothing fitted
            return integral
        start = replace(integral, rule=self._known[key].rule) if key in self._known else integral
        rule, fault = start.probed(NO_PARAMETERS)
        if fault:
            raise InputError(f"at the truth, {key[0]!s} {fault}")
        return replace(integral, rule=rule)

    def _chosen(self, integral: Integral, key: RuleKey, is_strict: bool = False) -> Probed:
        if key not in self._known:
            is_linear = self.is_linear or integral.rule.is_linear
            start = replace(integral, rule=replace(integral.rule, is_linear=is_linear))
            rule, fault = start.probed(self.likely, 1 if self.is_linear else None)
            if fault and is_strict:
                raise InputError(f"{key[0]!s} {fault}")
            possible = self.possible[: None if integral.search or is_linear else _NESTED_PROBES]
            spare = SPARE_PANELS * len(rule.limits)
            rule = replace(integral, rule=rule).widened(possible, spare).rule
            fault = fault if rule is start.rule else None
            if self.is_linear and integral.search and (rule.limits == rule.limits[0]).all():
                rule = _without_gaps(rule)
            self._known[key] = Probed(rule, fault)
        return self._known[key]


def _without_gaps(rule: Rule) -> Rule:
    """Where all points share their nodes, a network could learn a step between two of them."""
    while (is_wide := rule.panels["far"] - rule.panels["near"] > _WIDEST).any():
        rule = rule[~is_wide] + rule[is_wide].divided(2)[0]
    return rule
