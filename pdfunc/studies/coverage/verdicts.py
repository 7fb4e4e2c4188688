"""Whether bands miss the truth anywhere, with allowance for looking in many places.

Each curve is tested as a whole, in halves, in quarters and so on down to single points. A test
is binomial, with Rao and Scott's effective number of trials for correlated points. All tests share
one threshold: what the largest of them exceeds by chance, from a multiplier bootstrap over trials.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, rel_entr

from pdfunc.arrays import Array

VERDICTS = ("consistent", "inconclusive", "too wide", "too narrow")  # from best to worst
FALSE_ALARMS = 0.03  # below the promised 5%, since the tests are approximate
_NEGLIGIBLE = 0.01  # no method is exact for a curved model, and enough trials would show that
_RESOLUTION = 0.188  # the coverage that a band loses when it is a third too narrow
_SUSPICIOUS = 0.12
_DRAWS, _TRIALS_RESAMPLED, _RANGES_AT_ONCE = 1000, 400, 256
_DOUBT = 5  # the weight, in trials, of the assumption that a range's points all move together


def worst(verdicts: Iterable[str]) -> str | None:
    return max(verdicts, key=VERDICTS.index, default=None)


def significance(shares: Array, expected: float, negligible: float = 0.0) -> Array:
    """In standard errors, positive for too many hits, from shares[trial, range] of points hit."""
    trials, found = len(shares), shares.mean(axis=0, dtype=float)
    most = found * (1 - found)
    spread = np.divide(shares.var(axis=0), most, out=np.ones(len(most)), where=most > 0)
    effective = trials * (trials + _DOUBT) / (trials * spread + _DOUBT)
    excess = np.maximum(np.abs(found - expected) - negligible - 0.5 / effective, 0)
    least = expected + np.sign(found - expected) * excess
    divergence = rel_entr(least, expected) + rel_entr(1 - least, 1 - expected)
    return np.asarray(np.sign(found - expected) * np.sqrt(2 * effective * np.abs(divergence)))


@dataclass(frozen=True)
class Hits:
    """Of one quantity."""

    inside: Array
    """[trial, point], with the points in order of x."""
    expected: float
    pool: str = ""
    """Those that share it are also tested together, which finds a small fault common to all."""

    @property
    def excess(self) -> Array:
        return np.asarray(self.inside.mean(axis=0) - self.expected)

    def ranges(self) -> Array:
        """[range, (start, stop)]: the whole, its halves, its quarters, ..."""
        count = self.inside.shape[1]
        levels = range((count - 1).bit_length() + 1)
        edges = [np.unique(np.linspace(0, count, 2**level + 1).round()) for level in levels]
        pairs = np.vstack([np.column_stack([each[:-1], each[1:]]) for each in edges])
        return np.unique(pairs.astype(int), axis=0)

    def shares(self, ranges: Array) -> Array:
        sums = np.pad(self.inside, ((0, 0), (1, 0))).cumsum(axis=1, dtype=np.float32)
        return np.asarray((sums[:, ranges[:, 1]] - sums[:, ranges[:, 0]]) / np.ptp(ranges, axis=1))


@dataclass(frozen=True)
class Finding:
    curve: int
    points: slice
    significance: float

    @property
    def verdict(self) -> str:
        return "too wide" if self.significance > 0 else "too narrow"


@dataclass(frozen=True)
class Judgement:
    verdicts: list[str]
    """For each curve."""
    findings: list[Finding]
    """The worst first; at most one for each curve and direction."""
    trials_needed: int


def judge(curves: Sequence[Hits], false_alarms: float = FALSE_ALARMS) -> Judgement:
    if not curves:
        return Judgement([], [], 0)
    trials = len(curves[0].inside)
    noise = np.random.default_rng(0).standard_normal((_DRAWS, min(trials, _TRIALS_RESAMPLED)))
    largest = np.zeros(_DRAWS)

    def test(shares: Array, expected: float) -> Array:
        centred = shares[:_TRIALS_RESAMPLED] - shares[:_TRIALS_RESAMPLED].mean(axis=0)
        unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
        for chunk in np.array_split(unit, 1 + unit.shape[1] // _RANGES_AT_ONCE, axis=1):
            np.maximum(largest, np.abs(noise @ chunk).max(axis=1), out=largest)
        return significance(shares, expected, _NEGLIGIBLE)

    suspects = []
    for index, curve in enumerate(curves):
        ranges = curve.ranges()
        found = test(curve.shares(ranges), curve.expected)
        suspects += [
            Finding(index, slice(*ranges[k]), found[k]) for k in (found.argmin(), found.argmax())
        ]
    for pool in dict.fromkeys(curve.pool for curve in curves):
        members = [index for index, curve in enumerate(curves) if curve.pool == pool]
        shares = np.hstack([curves[index].inside for index in members]).mean(axis=1, keepdims=True)
        (pooled,) = test(shares, curves[members[0]].expected)
        index = max(members, key=lambda index: pooled * curves[index].excess.mean())
        suspects.append(Finding(index, slice(0, len(curves[index].excess)), pooled))
    threshold = max(np.quantile(largest, 1 - false_alarms), ndtri(1 - false_alarms / 2))
    needed = math.ceil((threshold * 0.465 / _RESOLUTION) ** 2)  # 0.465 is one trial's spread
    threshold *= 1 + 2 / trials  # as for Student's t: few trials know their own spread poorly

    strongest: dict[tuple[int, str], Finding] = {}
    for each in sorted(suspects, key=lambda each: (each.significance > 0, -abs(each.significance))):
        if abs(each.significance) > threshold:
            strongest.setdefault((each.curve, each.verdict), each)
    verdicts = []
    for index, curve in enumerate(curves):
        is_settled = trials >= needed and abs(curve.excess.mean()) < _SUSPICIOUS
        faults = (verdict for verdict in VERDICTS if (index, verdict) in strongest)
        verdicts.append(worst(faults) or ("consistent" if is_settled else "inconclusive"))
    findings = [_delimited(each, curves[each.curve], threshold) for each in strongest.values()]
    return Judgement(verdicts, findings, needed)


def _delimited(finding: Finding, curve: Hits, threshold: float) -> Finding:
    """The unbroken range about its worst point that is half as far off, or significantly so."""
    excess = np.sign(finding.significance) * curve.excess
    peak = finding.points.start + int(excess[finding.points].argmax())
    alone = np.sign(finding.significance) * significance(curve.inside, curve.expected, _NEGLIGIBLE)
    is_off = (excess >= excess[finding.points].mean() / 2) | (alone > threshold)
    breaks = np.flatnonzero(~is_off)
    start, stop = (
        breaks[breaks < peak].max(initial=-1) + 1,
        breaks[breaks > peak].min(initial=len(excess)),
    )
    return Finding(finding.curve, slice(start, stop), finding.significance)
