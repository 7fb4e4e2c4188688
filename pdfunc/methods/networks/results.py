"""From trained networks to an ensemble: what is saved and reported."""

import numpy as np

from pdfunc.arrays import Array, Table
from pdfunc.ensemble import Ensemble
from pdfunc.methods.networks import diagnostics
from pdfunc.methods.networks.ends import Ends
from pdfunc.methods.networks.members import LOGARITHMIC_SPAN, Members
from pdfunc.methods.networks.preprocessing import ROUNDS, Rounds, effective_exponents
from pdfunc.methods.networks.scales import Curves
from pdfunc.methods.networks.training import Training
from pdfunc.methods.networks.wiring import Wiring
from pdfunc.numerics import graph
from pdfunc.numerics.networks.perceptron import Batch

_FAILED_SHARE = 0.01
_LATE = 0.75  # the share of the epochs after which the validation loss should have settled
_CURVE_POINTS = 100
_SHARED = (
    "is_direct",
    "layer_sizes",
    "activation",
    "output_names",
    "extra_names",
    "input_names",
    "feature_",
)


def curves(wiring: Wiring, members: Members, points: int) -> Curves:
    """Output -> a grid over its data, and values[member, x] there."""
    grids = []
    for name in wiring.outputs:
        x = wiring.along(name)
        is_wide = 0 < LOGARITHMIC_SPAN * x.min() < x.max()
        grids.append((np.geomspace if is_wide else np.linspace)(x.min(), x.max(), points))
    nodes = [wiring.curve(name, x) for name, x in zip(wiring.outputs, grids, strict=True)]
    values = np.split(members.values(graph.concatenate(nodes)), len(nodes), axis=1)
    return dict(zip(wiring.outputs, zip(grids, values, strict=True), strict=True))


def of_part(
    training: Training, members: Members, batch: Batch, losses: Array, histories: int
) -> Ensemble:
    """Losses are saved per data point. A replica that is not finite is dropped, and counted."""
    wiring, points = training.wiring, len(training.wiring.data)
    both = members.values(graph.concatenate([wiring.predictions, wiring.quantities]))
    fitted, values = np.split(both, [points], axis=1)
    counts = [mask[0, :points].sum() for mask in (batch.training, batch.validation)]
    losses = np.where(np.isnan(losses), np.inf, losses) / np.array(counts, np.float32)[:, None]
    best = losses[:, 1].argmin(axis=1)
    kept = losses[np.arange(len(best)), :, best]
    is_finite = np.isfinite(fitted).all(axis=1) & np.isfinite(losses[:, :, -1]).all(axis=1)
    arrays = members.to_arrays() | {
        "best_epoch": best,
        "training_loss": kept[:, 0],
        "validation_loss": kept[:, 1],
        "lowest_training_loss": losses[:, 0].min(axis=1),
        "early_validation_loss": losses[:, 1, : int(_LATE * losses.shape[2])].min(axis=1),
        "chi2": training.chi2(fitted, batch.targets),
        "fitted": fitted,
        "is_training": batch.training[:, :points],
    }
    arrays = {k: each if k.startswith(_SHARED) else each[is_finite] for k, each in arrays.items()}
    return Ensemble.of_samples(
        np.zeros((is_finite.sum(), 0)),
        (),
        values=values[is_finite],
        failed=int((~is_finite).sum()),
        arrays=arrays | {"loss_history": losses[is_finite][:histories]},
    )


def merged(
    training: Training, parts: list[Ensemble], rounds: Rounds | None, trainer: str
) -> Ensemble:
    wiring = training.wiring
    arrays = {
        name: first if name.startswith(_SHARED) else np.concatenate([p.arrays[name] for p in parts])
        for name, first in parts[0].arrays.items()
    }
    members, failed = Members.from_arrays(arrays), sum(part.failed for part in parts)
    count, fitted = len(members.network_weights), arrays.pop("fitted")
    summary: dict[str, object] = {
        "fit": "observables" if wiring.is_direct else "pdfs",
        "trainer": trainer,
        "partition_fraction": training.partition_fraction,
    }
    flags, notes, tables = [], [], {}
    if wiring.is_direct:
        notes.append("it fitted the observables directly, so it gives no band for any PDF")
    if failed > _FAILED_SHARE * (count + failed):
        flags.append(
            f"{failed} of {count + failed} networks did not stay finite; lower learning_rate"
        )
    if rounds and not rounds.is_stable:
        flags.append(
            f"the preprocessing ranges did not converge in {ROUNDS} rounds; give them in the config"
        )
    if count > 1:
        grid = curves(wiring, members, _CURVE_POINTS)
        arrays["curve_x"] = np.array([x for x, _ in grid.values()])
        arrays["curves"] = np.stack([values for _, values in grid.values()], axis=1)
        flags += diagnostics.flags(training, arrays, fitted) + Ends(wiring).flags(members)
        notes += diagnostics.notes(grid)
        summary |= {
            "kept_untrained": diagnostics.untrained_share(arrays),
            "replica_chi2_per_point": np.median(arrays["chi2"]) / len(wiring.data),
            **{n: np.median(arrays[n]) for n in ("training_loss", "validation_loss", "best_epoch")},
        }
        if wiring.extras:
            moments = {
                "mean": members.extras.mean(axis=0),
                "std": members.extras.std(axis=0, ddof=1),
            }
            tables["parameters"] = {"parameter": wiring.extras, **moments}
        if rounds:
            tables["preprocessing"] = _ranges_table(wiring, rounds)
            tables["effective_exponents"] = _exponents_table(grid)
    return Ensemble.of_samples(
        np.zeros((count, 0)),
        (),
        values=np.concatenate([part.values for part in parts if part.values is not None]),
        failed=failed,
        flags=tuple(flags),
        summary=summary | ({"notes": notes} if notes else {}),
        arrays=arrays,
        tables=tables,
    )


def _ranges_table(wiring: Wiring, rounds: Rounds) -> Table:
    number, output, exponent = np.indices(rounds.ranges.shape[:3]).reshape(3, -1)
    low, high = rounds.ranges.reshape(-1, 2).T
    return {
        "round": number,
        "quantity": np.array(wiring.outputs)[output],
        "exponent": np.array(["alpha", "beta"])[exponent],
        "low": low,
        "high": high,
    }


def _exponents_table(grid: Curves) -> Table:
    exponents = np.concatenate([effective_exponents(*curve) for curve in grid.values()], axis=1)
    quantiles = np.quantile(exponents, [0.16, 0.5, 0.84], axis=0)
    return {
        "quantity": np.repeat([*grid], _CURVE_POINTS),
        "x": np.concatenate([x for x, _ in grid.values()]),
        **{
            f"{exponent}_{which}": quantiles[row, :, column]
            for column, exponent in enumerate(("alpha", "beta"))
            for row, which in enumerate(("low", "median", "high"))
        },
    }
