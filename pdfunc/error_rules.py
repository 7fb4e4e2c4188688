"""How the members of a published set give its errors, as LHAPDF defines it (arXiv:1412.7420)."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError

_CORES = ("replicas", "hessian", "symmhessian")


@dataclass(frozen=True)
class ErrorRule:
    """Member 0 is central. The core's members follow, and then those of the variations."""

    error_type: str
    """Such as `hessian+as`. Parts joined by + add in quadrature, and by * form an envelope."""
    members: int
    level: float | None = None
    """The confidence level of a Hessian set, in percent, if it is not one standard deviation."""

    @classmethod
    def of(cls, error_type: str, members: int, level: float | None) -> "ErrorRule":
        """Checked. A lone member has no errors, whatever its set declares."""
        if members == 1:
            return cls("symmhessian", 1)
        rule = cls("".join(error_type.lower().split()), members, level)
        if rule.core not in _CORES:
            raise InputError(f"ErrorType is '{error_type}', and not one of {', '.join(_CORES)}")
        least = 1 if rule.core == "symmhessian" else 2
        if rule.count < least or (rule.core == "hessian" and rule.count % 2):
            needs = "pairs of members" if rule.core == "hessian" else "more members"
            raise InputError(f"ErrorType {error_type} needs {needs}, but NumMembers is {members}")
        if rule.core == "replicas":
            return cls(rule.error_type, members)
        if level is not None and not 1 < level < 100:
            raise InputError(f"ErrorConfLevel is {level:g}, and should be a percentage, such as 90")
        return rule

    @property
    def core(self) -> str:
        return self.error_type.partition("+")[0]

    @property
    def variations(self) -> list[list[str]]:
        """[envelope][parameter]. Each has two members, but one after # (one-sided) or $."""
        return [part.split("*") for part in self.error_type.split("+")[1:] if part]

    @property
    def count(self) -> int:
        """Of the core's members."""
        return self.members - 1 - sum(_size(name) for each in self.variations for name in each)

    @property
    def scale(self) -> float:
        """From the set's confidence level to 68.27%."""
        return 1 / NormalDist().inv_cdf(0.5 + self.level / 200) if self.level else 1.0

    def centre(self, values: Array) -> Array:
        """For values[member, ...]."""
        return values[1 : 1 + self.count].mean(axis=0) if self.core == "replicas" else values[0]

    def core_deviations(self, values: Array) -> Array:
        """Rows D such that D.T @ D is the covariance, with each eigenvector pair symmetrised."""
        core = values[1 : 1 + self.count]
        if self.core == "hessian":
            return self.scale * (core[::2] - core[1::2]) / 2
        unit = 1 / np.sqrt(self.count - 1) if self.core == "replicas" else self.scale
        return unit * (core - self.centre(values))

    def deviations(self, values: Array) -> Array:
        """Those of the core, then one for each parameter that is varied."""
        pairs = (pair for envelope in self._varied(values) for pair in envelope)
        varied = [self.scale * (pair[:1] - pair[1:]) / 2 for pair in pairs]
        return np.concatenate([self.core_deviations(values), *varied])

    def sides(self, values: Array) -> Array:
        """[below or above the centre, ...]: Eqs. 2.1 to 2.4 of arXiv:1106.5788."""
        if self.core == "hessian":
            moves = values[1 : 1 + self.count] - values[0]
            squares = _squared_reach(np.stack([moves[::2], moves[1::2]])).sum(axis=1)
            squares *= self.scale**2
        else:
            squares = np.stack([np.square(self.core_deviations(values)).sum(axis=0)] * 2)
        for envelope in self._varied(values):
            squares += self.scale**2 * _squared_reach(np.concatenate(envelope))
        return np.sqrt(squares)

    def _varied(self, values: Array) -> list[list[Array]]:
        """[envelope][parameter][one way or the other, ...]: the moves from the centre."""
        moves = iter(values[1 + self.count :] - self.centre(values))

        def pair(name: str) -> Array:
            first = next(moves)
            second = next(moves) if _size(name) == 2 else -first * name.startswith("$")
            return np.stack([first, second])

        return [[pair(name) for name in envelope] for envelope in self.variations]


def _size(variation: str) -> int:
    return 1 if variation.startswith(("#", "$")) else 2


def _squared_reach(moves: Array) -> Array:
    """How far any of them goes down, and how far up."""
    return np.square([moves.min(axis=0, initial=0), moves.max(axis=0, initial=0)])
