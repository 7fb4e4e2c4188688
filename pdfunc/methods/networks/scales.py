"""The sizes of what a network fits, so that its own numbers are near 1 whatever the units.

The parametric best fit lends each PDF a magnitude, and the first ranges of its exponents.
"""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.inference.experiment import Experiment
from pdfunc.methods.networks.form import leaves
from pdfunc.methods.networks.wiring import Wiring
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node

_PROBES = 40
_ERRORS_PER_UNIT = 10  # how far a parameter moves when its weight changes by 1
_FLAT = 1e-7

Curves = dict[str, tuple[Array, Array]]
"""Output -> x, and rough values there."""


def _at(nodes: list[Node], point: Array) -> list[Array]:
    known = {graph.parameter(index): graph.constant(value) for index, value in enumerate(point)}
    values = graph.substitute(graph.concatenate(nodes), known).payload
    return np.split(values, np.cumsum([node.size for node in nodes[:-1]], dtype=int))


def _unit(wiring: Wiring, point: Array) -> float:
    """The factor on all PDFs that gives predictions the size of the data. It is near 1, unless
    the form has no free normalisation and the data are in other units."""
    form, found = wiring.model.form, leaves(wiring.predictions)
    stand_ins = [
        form.parameters[name]
        if inputs is None
        else form.on(name, dict(zip(wiring.columns, inputs.T, strict=True)))
        for name, inputs in found.values()
    ]
    values = dict(zip(found, _at(stand_ins, point), strict=True))

    def size(factor: float) -> float:
        known = {
            node: graph.constant(values[node] * (1 if leaf.inputs is None else factor))
            for node, leaf in found.items()
        }
        return float(np.linalg.norm(graph.substitute(wiring.predictions, known).payload))

    once, twice = np.array([size(1), size(2)])
    with np.errstate(all="ignore"):
        degree = np.log2(twice / once)
        return (
            (np.linalg.norm(wiring.data.values) / once) ** (1 / degree) if abs(degree) > 0.3 else 1
        )


def rough_curves(wiring: Wiring, experiment: Experiment) -> Curves:
    data, best = wiring.data, experiment.minima.best
    if wiring.is_direct:
        sizes = np.copysign(np.hypot(data.values, experiment.covariance.errors), data.values)
        rows = {name: wiring.rows_of(name) for name in wiring.outputs}
        return {n: (data.kinematics[wiring.variables(n)[0]][r], sizes[r]) for n, r in rows.items()}
    shares, curves = np.linspace(0, 1, _PROBES), {}
    grids = {
        n: np.unique(np.quantile(wiring.along(n), shares, method="nearest")) for n in wiring.outputs
    }
    found = _at([wiring.model.form.on(n, wiring.line(n, x)) for n, x in grids.items()], best)
    unit, fallback = _unit(wiring, best), np.abs(data.values).mean() or 1
    for (name, x), values in zip(grids.items(), found, strict=True):
        is_usable = 0 < np.abs(unit * values).sum() < np.inf
        curves[name] = x, unit * values if is_usable else np.full(len(x), fallback)
    return curves


def extra_values(wiring: Wiring, experiment: Experiment) -> list[Node]:
    """Each trained parameter from its weight: 0 is the best fit, and bounds are mirrors."""
    if not wiring.extras:
        return []
    parameters, best = experiment.objective.parameters, experiment.minima.best
    jacobian = np.nan_to_num(experiment.objective.jacobians(best[None])[0])
    norms = np.linalg.norm(jacobian, axis=1)
    norms[norms == 0] = 1
    errors = np.linalg.norm(np.linalg.pinv(jacobian / norms[:, None], _FLAT), axis=0) / norms
    widths = np.minimum(_ERRORS_PER_UNIT * errors, parameters.upper - parameters.lower)
    weights, values = graph.placeholder("extras", len(wiring.extras)), []
    for place, index in enumerate(map(parameters.names.index, wiring.extras)):
        value = best[index] + graph.take(weights, np.array([place])) * widths[index]
        for bound, side in ((parameters.lower[index], 1), (parameters.upper[index], -1)):
            if np.isfinite(bound):  # the tiny shift gives a start on the bound a slope
                value = bound + graph.apply("abs", value - bound + 1e-6 * widths[index]) * side
        values.append(value)
    return values


def inseparable(wiring: Wiring) -> list[str]:
    """The PDFs that can trade a common shape among themselves, leaving every prediction alone.

    Training never moves along such a direction, so the replicas' spread would hide it.
    """
    generator = np.random.default_rng(0)
    sizes = {name: 1 + generator.random() for name in (*wiring.outputs, *wiring.extras)}
    found = leaves(wiring.predictions)

    def predict(moved: str, step: float) -> Array:
        known = {}
        for node, (name, inputs) in found.items():
            x = np.zeros(1) if inputs is None else np.nansum(inputs, axis=1)
            shape = np.abs(x) / (1 + x * x) if inputs is not None else 1
            bend = 2 + np.sin(sizes[name] * 7 * x)
            known[node] = graph.constant(shape * (sizes[name] * bend + step * (name == moved)))
        return graph.substitute(wiring.predictions, known).payload

    slopes = np.array([predict(name, 1e-5) - predict(name, -1e-5) for name in wiring.outputs])
    slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
    slopes /= np.maximum(np.abs(slopes).max(axis=0), 1e-300)
    slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-300)
    squares, directions = np.linalg.eigh(slopes @ slopes.T)
    is_involved = (np.abs(directions[:, squares < 1e-12]) > 1e-3).any(axis=1)
    return [name for name, involved in zip(wiring.outputs, is_involved, strict=True) if involved]
