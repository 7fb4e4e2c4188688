"""Is a band right? One set of checks for every method, quantity by quantity."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.inference.survey import Survey
from pdfunc.model.labels import described, extent, variables_in

_WIDTH_OFF, _POSITION_OFF = 0.27, 0.42  # as shares of the right interval's width
_NOISE = 3.0  # standard errors of a quantile
_SHARE_THAT_MATTERS = 0.01
_MANY_ON_A_BOUND = 0.25
_TIED_TO = 0.3  # the correlation with a parameter from which its bound changes a quantity
_MOST_MEMBERS = 2000
_LEVELS = ndtr(np.array([-1, 0, 1]))


@dataclass(frozen=True)
class Claim:
    """What a method says of its band."""

    inflation: float | None
    """How many times wider than the posterior it is meant to be; None for at least as wide."""
    only_minimises: bool
    """Then it does not feel the prior's volume, and bounds and flat directions mislead it."""
    other_modes_cure: str


class Finding(NamedTuple):
    marks: Array
    """For each row of a band, then each parameter: whether it is concerned."""
    reason: str
    """With {} in place of their names."""

    def described(self, labels: Table, count: int) -> str:
        """Naming those among the first `count` quantities."""
        places: dict[str, list[int]] = {}
        for row in np.flatnonzero(self.marks[:count]):
            places.setdefault(labels["quantity"][row], []).append(int(row))
        variables = {name: each for name, each in variables_in(labels).items() if name != "Q2"}
        ranges = {name: described(extent(variables, rows)) for name, rows in places.items()}
        names = [f"{name} ({each})" if each else name for name, each in ranges.items()]
        more = f" and {len(names) - 4} more" if len(names) > 5 else ""
        return self.reason.replace("{}", ", ".join(names[: 4 if more else 5]) + more, 1)


def findings(survey: Survey, ensemble: Ensemble, claim: Claim) -> list[Finding]:
    """The reasons to distrust some of an ensemble's quantities."""
    if not (len(ensemble.parameters) > 1 and np.isfinite(ensemble.parameters).all()):
        return []
    if survey.shape.flags:
        everything = survey.for_all_rows(np.full(len(survey.centre), claim.only_minimises))
        return [Finding(everything, each) for each in survey.shape.flags if everything.any()]
    with np.errstate(all="ignore"):
        found = list(_Checks(survey, ensemble, claim).run())
    return [Finding(survey.for_all_rows(marks), reason) for marks, reason in found if marks.any()]


class _Checks:
    def __init__(self, survey: Survey, ensemble: Ensemble, claim: Claim) -> None:
        self.survey, self.ensemble, self.claim = survey, ensemble, claim

    def run(self) -> Iterator[tuple[Array, str]]:
        survey, is_hessian = self.survey, self.ensemble.kind == "eigenvectors"
        if self.claim.only_minimises:
            if survey.shape.flat:
                yield survey.undetermined, "chi2 is flat: the data do not determine {}"
            yield from self._bounds()
        if survey.is_gaussian and not is_hessian:
            return
        few = self.ensemble.thinned(_MOST_MEMBERS)
        values = survey.values(few.parameters)
        mean, std = few.band(values)
        ends = np.array(few.interval(values))
        yield from self._other_minima(mean, std)
        if (posterior := survey.posterior) is not None:
            yield self._beside_posterior(ends, posterior)
        elif is_hessian:
            own = std / (self.claim.inflation or 1) + survey.rounding
            is_unlike = np.abs(own / (survey.widths + survey.rounding) - 1) > _WIDTH_OFF
            lower, upper = survey.profile(is_unlike & (self.claim.inflation is not None))
            exact = np.array([lower, survey.centre, upper])
            yield self._compared(ends, "the profile of chi2", exact, exact, exact)

    def _bounds(self) -> Iterator[tuple[Array, str]]:
        survey, weights = self.survey, self.ensemble.weights
        parameters, steps = survey.objective.parameters, survey.shape.steps
        at_best = parameters.on_bound(survey.best)
        shares = (
            0 * at_best
            if weights is None
            else weights @ parameters.on_bound(self.ensemble.parameters)
        )
        for pinned, what in (
            (at_best, "the best fit is"),
            ((shares > _MANY_ON_A_BOUND) & ~at_best, f"{shares.max():.0%} of the members are"),
        ):
            if pinned.any():
                directions = steps[:, pinned] / np.linalg.norm(steps[:, pinned], axis=0)
                tied = np.abs(directions.T @ survey.slopes).max(axis=0)
                is_free = (tied <= _TIED_TO * survey.widths) | (survey.widths < survey.rounding)
                yield ~is_free, f"{what} on a bound of {parameters.named(pinned)}, which cuts {{}}"

    def _other_minima(self, mean: Array, std: Array) -> Iterator[tuple[Array, str]]:
        """Mark the quantities whose spread, with each minimum at its mass, exceeds the band."""
        survey = self.survey
        if len(survey.minima.chi2) < 2:
            return
        modes, shares = survey.modes
        shares = shares * self.ensemble.summary.get("mass_at_minima", 1)
        shares = np.where(shares > _SHARE_THAT_MATTERS, shares, 0)
        if not shares[1:].any():
            return
        centres = survey.values(np.array([mode.centre for mode in modes]))
        parts = shares[:, None] * np.nan_to_num(np.square(centres - mean))
        std = std / min(self.claim.inflation or 1, 1) + survey.rounding
        spread = np.sqrt(parts.sum(axis=0) + np.fmin(survey.widths, std) ** 2)
        marks = spread > (1 + _WIDTH_OFF + _NOISE / np.sqrt(2 * self._members)) * std
        if (posterior := survey.posterior) is not None:  # it weighs a curved mode far better
            few = posterior.thinned(_MOST_MEMBERS)
            marks &= few.band(survey.values(few.parameters)).std > (1 + _WIDTH_OFF / 2) * std
        worst = int((parts / std**2)[:, marks].sum(axis=1).argmax())
        yield (
            marks,
            f"the band of {{}} misses a mode: minimum {worst} in tables/minima.csv holds about "
            f"{100 * shares[worst]:.2g}% of the posterior; {self.claim.other_modes_cure}",
        )

    @property
    def _members(self) -> float:
        """How many independent samples the band is worth."""
        if (weights := self.ensemble.weights) is None:
            return np.inf
        return float(
            min(self.ensemble.summary.get("ess") or 1 / (weights @ weights), _MOST_MEMBERS)
        )

    def _beside_posterior(self, ends: Array, posterior: Ensemble) -> tuple[Array, str]:
        """A difference counts only if the noise of the two samples' quantiles cannot give it."""
        shares = 1 / self._members + 1 / min(posterior.summary["ess"], _MOST_MEMBERS)
        noise = _NOISE * np.sqrt(_LEVELS * (1 - _LEVELS) * shares)
        ordered = np.sort(self.survey.values(posterior.thinned(_MOST_MEMBERS).parameters).T)
        levels = np.clip(_LEVELS + np.outer([-1, 0, 1], noise), 0, 1)
        low, exact, high = ordered.T[(levels * (ordered.shape[1] - 1)).round().astype(int)]
        return self._compared(ends, "the posterior", exact, low, high)

    def _compared(
        self, ends: Array, name: str, exact: Array, low: Array, high: Array
    ) -> tuple[Array, str]:
        """Each array is [lower, median or upper, quantity]; noise spans `low` to `high`."""
        inflation, rounding = self.claim.inflation, self.survey.rounding
        width = (ends[2] - ends[0]) / (inflation or 1) + rounding
        right = exact[2] - exact[0] + rounding
        is_narrow = width < np.minimum((1 - _WIDTH_OFF) * right, low[2] - high[0])
        is_wide = width > np.maximum((1 + _WIDTH_OFF) * right, high[2] - low[0])
        is_wide &= inflation is not None
        reach = _POSITION_OFF * np.maximum(right, (inflation != 1) * (ends[2] - ends[0]))
        is_off = (np.abs(ends[1] - exact[1]) > reach) & ((ends[1] < low[1]) | (ends[1] > high[1]))
        marks = is_narrow | is_wide | is_off
        shown = is_narrow | is_wide
        shown[len(self.survey.rows) :] &= not shown[: len(self.survey.rows)].any()
        ratios = (width / right)[shown]
        how = "lies away from"
        if len(ratios):
            how = f"is {ratios[np.abs(np.log(ratios)).argmax()].round(4):.2g} times as wide as"
        cure = "; use a sampler" if self.claim.only_minimises else ""
        return marks, f"the interval of {{}} {how} that of {name}{cure}"
