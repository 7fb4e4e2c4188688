"""How a network must behave at the ends of x for the model's integrals to converge."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdfunc.arrays import Array
from pdfunc.methods.networks.form import leaves, network_form
from pdfunc.methods.networks.members import Members
from pdfunc.methods.networks.wiring import Wiring
from pdfunc.model.evaluator import fitted_integrals
from pdfunc.model.qcd.flavours import FLAVOURS, combination
from pdfunc.model.theories.rules import ALPHAS, BETAS, STEEP
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.numerics.integrals import NETWORK_ACCURACY

_VALENCE_FLOOR, _MOMENTUM_FLOOR, _BETA_FLOOR = 0.1, -0.9, 0.5


@dataclass(frozen=True)
class Ends:
    wiring: Wiring

    @cached_property
    def _checks(self) -> dict[str, Node]:
        """Each fitted integral, or NaN where its rule is not good enough."""
        wiring = self.wiring
        found = {} if wiring.is_direct else fitted_integrals(wiring.model.theory, wiring.form)
        return {name: graph.concatenate(each.checked()) for name, each in found.items()}

    def diverging(self, powers: Mapping[str, tuple[float, float]]) -> str | None:
        """An integral that fails if each output is x^alpha (1 - x)^beta, by default a steep one."""
        parameters = self.wiring.model.parameters
        guess = dict(zip(parameters.names, parameters.first_guess(), strict=True))

        def value(name: str, inputs: Array | None) -> Array:
            if inputs is None:
                return np.asarray(guess[name])
            alpha, beta = powers.get(name, STEEP) if self.wiring.has_fractions else (0, 0)
            with np.errstate(all="ignore"):
                return (1 + self.wiring.outputs.index(name) / 7) * (
                    inputs[:, 0] ** alpha * (1 - inputs[:, 0]) ** beta
                )

        for name, node in self._checks.items():
            known = {each: graph.constant(value(*leaf)) for each, leaf in leaves(node).items()}
            if not np.isfinite(graph.substitute(node, known).payload).all():
                return name
        return None

    @cached_property
    def needs_powers(self) -> bool:
        """Whether an integral diverges for a network that stays finite at the ends."""
        bare = dict.fromkeys(self.wiring.outputs, (0.0, 0.0))
        return self.wiring.model.form.expects_power_laws or bool(self.diverging(bare))

    @cached_property
    def floors(self) -> Array:
        """[output, alpha or beta]: the least exponents with which all integrals converge."""
        floors = self._for_sum_rules()
        for place, name in enumerate(self.wiring.outputs if self._checks else ()):
            alphas = (a for a in ALPHAS if not self.diverging({name: (a, STEEP[1])}))
            betas = (b for b in BETAS if not self.diverging({name: (STEEP[0], b)}))
            least = next(alphas, STEEP[0]), next(betas, STEEP[1])
            floors[place] = np.maximum(floors[place], least)
        return floors

    def _for_sum_rules(self) -> Array:
        model, outputs = self.wiring.model, self.wiring.outputs
        floors = np.full((len(outputs), 2), -np.inf)
        if not model.form.expects_power_laws:
            return floors
        floors[:] = _MOMENTUM_FLOOR, _BETA_FLOOR
        unsolved = network_form(model, outputs, (), step=None)
        for valence in FLAVOURS.keys() & {f"x{rule}" for rule in model.form.solved.values()}:
            number = combination(unsolved, FLAVOURS[valence], np.array([0.5]))
            found = leaves(number)
            for place, name in enumerate(outputs):
                alone = {node: graph.constant(leaf.name == name) for node, leaf in found.items()}
                without = dict.fromkeys(found, graph.ZERO)
                change = graph.substitute(number, alone) - graph.substitute(number, without)
                if abs(change.payload[0]) > 1e-9:
                    floors[place, 0] = _VALENCE_FLOOR
        return floors

    def flags(self, members: Members) -> list[str]:
        """The integrals whose rules do not serve the trained networks."""
        return [
            f"{name} misses an accuracy of {NETWORK_ACCURACY:g} for some networks; use tanh, or "
            "fewer epochs, so that they are smoother"
            for name, node in self._checks.items()
            if not np.isfinite(members.values(node)).all()
        ]
