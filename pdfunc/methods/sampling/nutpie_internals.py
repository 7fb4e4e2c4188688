"""All that pdfunc takes from nutpie beyond its documented interface.

That is its class for a compiled model, and its raw trace. The documented `from_pyfunc` would
enter Python for every gradient.
"""

import dataclasses
from typing import Any

from pdfunc.arrays import Array
from pdfunc.libraries import load
from pdfunc.numerics.sampling.c_interface import c_functions, user_data
from pdfunc.numerics.sampling.density import Density


def sample_chain(density: Density, start: Array, **options: Any) -> tuple[Array, Array]:
    """points[draw, coordinate] and diverging[draw], with the tuning draws first."""
    running = load("nutpie").sample(
        _compiled_model(density, start),
        chains=1,
        cores=1,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,  # a blocking call would swallow Ctrl-C
        **options,
    )
    try:
        (draws,), (statistics,) = running.wait().get_arrow_trace()
    finally:
        density.raise_failure()
    flat = load("pyarrow").array(draws.column("point")).flatten().to_numpy()
    return flat.reshape(-1, density.size), statistics.column("diverging").to_numpy()


def _compiled_model(density: Density, start: Array) -> Any:
    """nutpie's form of a compiled model: C functions, which it calls without entering Python."""
    model = load("nutpie.compile_pymc").CompiledPyMCModel
    log_density, record = c_functions()
    unused = dict.fromkeys(field.name for field in dataclasses.fields(model))
    used = {
        "compiled_logp_func": log_density,
        "compiled_expand_func": record,
        "user_data": user_data(density),
        "initial_point_func": lambda _seed: start.copy(),
        "_n_dim": density.size,
        "n_expanded": density.size,
        "shape_info": (["point"], None, [(density.size,)]),
    }
    return model(**unused | used)
