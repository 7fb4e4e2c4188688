"""Hamiltonian moves in the local shape of a posterior, and jumps between its parts.

A mixture q describes the posterior p. A move picks a component k by its share r_k of q at the
point, and follows a short trajectory of p r_k with that component's shape as the metric. This is a
Gibbs step of the pair (point, k), so it leaves p unchanged however poor the mixture is.

A trajectory whose energy strays is repeated with half the step. It is accepted only if its reverse
would have chosen the same step, as in Biron-Lattes et al., arXiv:2310.16782.
"""

import math
from typing import NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.numerics.compiler.jit import kernel
from pdfunc.numerics.sampling.density import Density, State, with_gradient
from pdfunc.numerics.sampling.mixtures import Mixture

_LEAPS, _STEP = 3, (0.35, 0.7)  # together about a quarter of an orbit
_HALVINGS = 9
_STRAY = 3.0  # the range of the energy along a trajectory
_DRAWS_AT_ONCE = 250  # so that Ctrl-C is felt


class Walk(NamedTuple):
    points: Array
    """[draw, coordinate]"""
    divergences: int
    """Trajectories that no step could follow."""
    jumps: int
    leaps: int


class _Shapes(NamedTuple):
    centres: Array
    roots: Array
    inverses: Array
    log_heights: Array
    freedom: float
    unit: Array
    """[component, axis]: work space for the point in each component's own coordinates."""
    pulls: Array
    """[share of q or slope by the squared distance, component]"""


def walk(
    density: Density,
    mixture: Mixture,
    start: Array,
    draws: int,
    jumps: int,
    generator: np.random.Generator,
) -> Walk:
    """Each draw tries so many independent points from the mixture, and then one trajectory."""
    size, count = mixture.size, len(mixture.shares)
    arrays = mixture.centres, mixture.roots, mixture.inverses, mixture.log_heights
    scratch = np.zeros((count, size)), np.zeros((2, count))
    shapes = _Shapes._make((*map(np.ascontiguousarray, arrays), float(mixture.freedom), *scratch))
    points, tally, work = np.empty((1 + draws, size)), np.zeros(3, int), np.zeros((10, size))
    points[0] = start
    for first in range(0, draws, _DRAWS_AT_ONCE):
        length = min(_DRAWS_AT_ONCE, draws - first)
        offers = generator.permutation(mixture.draw(length * jumps, generator))
        weights = density(offers) - mixture.log_density(offers) if jumps else np.zeros(0)
        momenta = generator.standard_normal((length, size))
        uniforms = generator.random((length, 3 + jumps))
        chain = points[first : first + length + 1]
        _walk(density.state, shapes, offers, weights, momenta, uniforms, work, chain, tally)
        density.raise_failure()
    return Walk(points[1:], *tally.tolist())


@kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _locate(shapes: _Shapes, point: Array) -> float:
    """ln q at the point. It fills `unit` and `pulls`."""
    count, size = shapes.centres.shape
    top, power = -np.inf, (shapes.freedom + size) / 2
    for k in range(count):
        square = 0.0
        for axis in range(size):
            along = 0.0
            for p in range(size):
                along += shapes.inverses[k, axis, p] * (point[p] - shapes.centres[k, p])
            shapes.unit[k, axis] = along
            square += along * along
        shapes.pulls[0, k] = shapes.log_heights[k] - power * math.log1p(square / shapes.freedom)
        shapes.pulls[1, k] = 2 * power / (shapes.freedom + square)
        top = max(top, shapes.pulls[0, k])
    total = 0.0
    for k in range(count):
        shapes.pulls[0, k] = math.exp(shapes.pulls[0, k] - top)
        total += shapes.pulls[0, k]
    for k in range(count):
        shapes.pulls[0, k] /= total
    return top + math.log(total)


@kernel
def _localised(
    shapes: _Shapes, chosen: int, point: Array, gradient: Array, slope: Array, force: Array
) -> float:
    """ln r_k. The `force` of ln(p r_k) along the component's axes follows from p's `gradient`."""
    _locate(shapes, point)
    count, size = shapes.centres.shape
    _copy(gradient, slope)
    for k in range(count):
        pull = (shapes.pulls[0, k] - (k == chosen)) * shapes.pulls[1, k]
        if abs(pull) > 1e-9:
            for axis in range(size):
                for p in range(size):
                    slope[p] += pull * shapes.unit[k, axis] * shapes.inverses[k, axis, p]
    for axis in range(size):
        force[axis] = 0.0
        for p in range(size):
            force[axis] += shapes.roots[chosen, p, axis] * slope[p]
    return math.log(shapes.pulls[0, chosen])


@kernel
def _follow(
    state: State, shapes: _Shapes, chosen: int, step: float, leaps: int, height: float, phase: Array
) -> tuple[float, float, int]:
    """Leapfrog steps of phase[point, gradient, momentum, two rows of work space].

    Returns the fall in energy (NaN if it strays), ln p at the end, and the steps taken.
    """
    point, gradient, momentum, force = phase[0], phase[1], phase[2], phase[4]
    size, first, low, high, energy = len(point), 0.0, np.inf, -np.inf, 0.0
    for leap in range(leaps + 1):
        if leap:
            for axis in range(size):
                momentum[axis] += step / 2 * force[axis]
                for p in range(size):
                    point[p] += step * shapes.roots[chosen, p, axis] * momentum[axis]
            height = with_gradient(state, point, gradient)
        energy = -height - _localised(shapes, chosen, point, gradient, phase[3], force)
        for axis in range(size):
            momentum[axis] += step / 2 * force[axis] if leap else 0.0
            energy += momentum[axis] ** 2 / 2
        first, low, high = first if leap else energy, min(low, energy), max(high, energy)
        if not (abs(energy) < np.inf and high - low < _STRAY):
            return np.nan, height, leap
    return first - energy, height, leaps


@kernel
def _first_steady(
    state: State,
    shapes: _Shapes,
    chosen: int,
    step: float,
    levels: int,
    height: float,
    start: Array,
    phase: Array,
    tally: Array,
) -> tuple[int, float, float]:
    """The fewest halvings below `levels` that keep the energy, or `levels`; then as `_follow`."""
    for level in range(levels):
        for row in range(3):
            _copy(start[row], phase[row])
        leaps = _LEAPS << level
        fall, end, taken = _follow(state, shapes, chosen, step / 2**level, leaps, height, phase)
        tally[2] += taken
        if not math.isnan(fall):
            return level, fall, end
    return levels, np.nan, height


@kernel
def _walk(
    state: State,
    shapes: _Shapes,
    offers: Array,
    weights: Array,
    momenta: Array,
    uniforms: Array,
    work: Array,
    chain: Array,
    tally: Array,
) -> None:
    """Fill chain[1:] from chain[0]. `weights` is ln(p / q) of the `offers`."""
    here, before, phase, jumps = work[:3], work[3:5], work[5:], uniforms.shape[1] - 3
    _copy(chain[0], here[0])
    height = with_gradient(state, here[0], here[1])
    for draw in range(len(momenta)):
        weight, landed = height - _locate(shapes, here[0]), -1
        for offer in range(draw * jumps, (draw + 1) * jumps):
            if math.log(uniforms[draw, 3 + offer % jumps]) < weights[offer] - weight:
                weight, landed = weights[offer], offer
                tally[1] += 1
        if landed >= 0:
            _copy(offers[landed], here[0])
            height = with_gradient(state, here[0], here[1])
            _locate(shapes, here[0])
        chosen, left = np.intp(0), uniforms[draw, 0] - shapes.pulls[0, 0]
        while left > 0 and chosen + 1 < len(shapes.centres):
            chosen += 1
            left -= shapes.pulls[0, chosen]
        step, levels = _STEP[0] + (_STEP[1] - _STEP[0]) * uniforms[draw, 1], np.intp(_HALVINGS + 1)
        _copy(momenta[draw], here[2])
        level, fall, there = _first_steady(
            state, shapes, chosen, step, levels, height, here, phase, tally
        )
        tally[0] += level == levels
        if math.log(uniforms[draw, 2]) < fall:
            for row in range(2):
                _copy(here[row], before[row])
                _copy(phase[row], here[row])
            for axis in range(len(here[2])):
                here[2, axis] = -phase[2, axis]
            back = _first_steady(state, shapes, chosen, step, level, there, here, phase, tally)[0]
            if back == level:
                height = there
            else:
                for row in range(2):
                    _copy(before[row], here[row])
        _copy(here[0], chain[draw + 1])
