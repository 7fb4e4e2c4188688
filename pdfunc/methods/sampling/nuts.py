"""nutpie's and PyMC's No-U-Turn samplers, on pdfunc's compiled density.

Each returns points[chain, draw, coordinate], and diverging[chain, draw].
"""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np

from pdfunc.arrays import Array
from pdfunc.libraries import load
from pdfunc.methods.sampling.nutpie_internals import sample_chain
from pdfunc.numerics.sampling.density import Density


class Settings(NamedTuple):
    draws: int
    tune: int
    target_accept: float
    step_size: float
    adapt_step_size: bool
    max_tree_depth: int


def run_nutpie(
    density: Density, starts: Array, seeds: list[int], settings: Settings
) -> tuple[Array, Array]:
    """One chain a call, since chains in nutpie's threads would share the density's workspace."""
    fixed = {} if settings.adapt_step_size else {"step_size_adapt_method": str(settings.step_size)}
    points, diverging = [], []
    for start, seed in zip(starts, seeds, strict=True):
        chain, diverged = sample_chain(
            density,
            start,
            draws=settings.draws,
            tune=settings.tune,
            seed=seed,
            target_accept=settings.target_accept,
            initial_step=settings.step_size,
            maxdepth=settings.max_tree_depth,
            **fixed,
        )
        points.append(chain[settings.tune :])
        diverging.append(diverged[settings.tune :])
    return np.array(points), np.array(diverging)


def run_pymc(
    density: Density, starts: Array, seeds: list[int], settings: Settings
) -> tuple[Array, Array]:
    pymc, pytensor = load("pymc"), load("pytensor")
    logging.getLogger("pymc").setLevel(logging.ERROR)
    interpreted = {"mode": pytensor.compile.mode.Mode("py", None)}  # nothing is left to compile
    with _pymc_model(density), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=RuntimeWarning)  # overflow in a divergence
        step = pymc.NUTS(
            target_accept=settings.target_accept,
            max_treedepth=settings.max_tree_depth,
            compile_kwargs=interpreted,
            step_scale=settings.step_size * density.size**0.25,  # PyMC divides by this
            adapt_step_size=settings.adapt_step_size,
        )
        trace = pymc.sample(
            draws=settings.draws,
            tune=settings.tune,
            chains=len(starts),
            cores=1,
            step=step,
            initvals=[{"point": start} for start in starts],
            random_seed=seeds[0],
            progressbar=False,
            compute_convergence_checks=False,
            compile_kwargs=interpreted,
        )
    points = trace.posterior["point"].to_numpy()
    if points.shape[:2] != (len(starts), settings.draws):
        raise KeyboardInterrupt  # PyMC swallowed it, and returned what it had
    return points, trace.sample_stats["diverging"].to_numpy()


def _pymc_model(density: Density) -> Any:
    pymc, pytensor, tensor = load("pymc"), load("pytensor"), load("pytensor.tensor")

    class LogDensity(pytensor.graph.Op):  # type: ignore[name-defined]
        """The value, the gradient and the point itself, all constants to PyTensor."""

        itypes, otypes = [tensor.dvector], [tensor.dscalar, tensor.dvector, tensor.dvector]

        def perform(self, _node: Any, inputs: list[Array], outputs: list[list[Array]]) -> None:
            for output, value in zip(
                outputs, (*density.with_gradient(inputs[0]), inputs[0]), strict=True
            ):
                output[0] = np.array(value)

        def connection_pattern(self, _node: Any) -> list[list[bool]]:
            return [[False] * 3]

    with pymc.Model() as model:
        point = pymc.Flat("point", shape=density.size)
        value, gradient, place = LogDensity()(point)
        # The tangent plane has the density's value and gradient, and PyTensor can differentiate it.
        pymc.Potential("density", value + gradient @ (point - place))
    return model


CHAIN_RUNNERS = {"nutpie": run_nutpie, "pymc": run_pymc}
