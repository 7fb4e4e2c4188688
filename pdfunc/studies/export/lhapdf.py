"""One result as an LHAPDF set, with alpha_s and the right error type."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.schema import Config
from pdfunc.ensemble import ONE_SIGMA, Ensemble
from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf import info_text, member_text
from pdfunc.formats.theory.lhapdf_sets import member_name
from pdfunc.methods import calibrated
from pdfunc.methods.base import Method
from pdfunc.model.forms.base import Form
from pdfunc.model.qcd.evolution import GRID, Z_MASS
from pdfunc.model.qcd.flavours import FLAVOURS, PARTONS
from pdfunc.numerics import graph
from pdfunc.numerics.graph import Node
from pdfunc.run.reader import RunReader
from pdfunc.seeds import Streams
from pdfunc.studies.export.conversion import Conversion, Members
from pdfunc.studies.export.layouts import Evolved, Layout, Mixed

_MOST_SAMPLES = 20_000  # that are evaluated
_MEMBERS = {
    "hessian": "mem=0: centre; then the + and - member of each eigenvector.",
    "symmhessian": "mem=0: centre; then one member for each eigenvector.",
    "replicas": "mem=0: mean of the replicas that follow.",
}


def write_lhapdf_set(
    run: RunReader,
    config: Config,
    label: str,
    to: Path,
    kind: str | None = None,
    count: int | None = None,
) -> None:
    """`to` is the set's folder, and its name is the set's."""
    ensemble = run.ensemble(label)
    if config.scheme is None:
        raise InputError(
            "an LHAPDF set needs flavours that evolve, and this model has no `theory` block; "
            "use --format csv for its bands"
        )
    if to.exists() and (to.is_file() or any(to.iterdir())):
        raise InputError(f"{to} exists already; remove it, or choose another --to")
    if ensemble.values is None and len(ensemble.members) > _MOST_SAMPLES:
        ensemble = ensemble.thinned(_MOST_SAMPLES)
    values, layout = _evaluated(config, config.methods[label], ensemble)
    if len(values) < (1 if ensemble.rule else 2) or not np.isfinite(values).all():
        raise InputError(f"{label} has no finite band to export; see its problems in summary.json")
    conversion = Conversion(replace(ensemble, values=values), layout.probes())
    members = conversion.members(kind, count, Streams(config.seed).generator("export"))
    description = f"pdfunc fit {config.name}, method {label}"
    if published := config.model.published:
        description += f", from the set {published.name}"
    description += f". {_MEMBERS[members.rule.core]}"
    if factors := calibrated.factors_of(ensemble):
        description += f" Errors calibrated for {factors.x[0]:g} <= x <= {factors.x[-1]:g} only."
    to = to.resolve()
    to.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=to.parent) as scratch:
        (folder := Path(scratch, to.name)).mkdir()
        _write(folder, description, members, layout)
        if (
            kind
            or count
            or len(members.values) - len(values) not in (0, 1)
            or _has_weights(ensemble)
        ):
            report = {"members": len(members.values) - 1} | conversion.changes(members)
            (folder / "conversion.json").write_text(json.dumps(report, indent=2) + "\n")
        folder.replace(to)


def _has_weights(ensemble: Ensemble) -> bool:
    return ensemble.weights is not None and bool(np.ptp(ensemble.weights))


def _evaluated(config: Config, method: Method, ensemble: Ensemble) -> tuple[Array, Layout]:
    """Each member's numbers. What they are depends on the form that the method evaluates."""
    model, published, layouts = config.for_fit()[0].model, config.model.published, list[Layout]()

    def build(form: Form) -> Node:
        if published and form.published and form.tabulated(FLAVOURS["xg"], GRID.x, Z_MASS**2):
            layouts.append(Mixed(published))
            return form.published.shares
        evolutions, weights = zip(*model.theory.evolutions(form), strict=True)
        layouts.append(Evolved(evolutions))
        partons = (model.theory.pdf(form, name, GRID.x, None) for name in PARTONS)
        block = graph.concatenate([graph.ONE, *partons])
        return graph.concatenate([weight * block for weight in weights])

    return calibrated.evaluate(method, ensemble, model, build), layouts[-1]


def _write(folder: Path, description: str, members: Members, layout: Layout) -> None:
    rule, is_hessian = members.rule, members.rule.core != "replicas"
    info: dict[str, Any] = {"SetDesc": description, "NumMembers": rule.members}
    info["ErrorType"] = rule.error_type
    if is_hessian:
        info["ErrorConfLevel"] = rule.level or 100 * ONE_SIGMA
    info |= layout.info() | layout.entries(members.values[0])
    (folder / f"{folder.name}.info").write_text(info_text(info), encoding="ascii")
    for index, member in enumerate(members.values):
        kind = ("error" if is_hessian else "replica") if 0 < index <= rule.count else "central"
        own = {key: value for key, value in layout.entries(member).items() if value != info[key]}
        text = info_text(own) if own else ""
        text += member_text(kind, layout.subgrids(member), info["Flavors"])
        (folder / member_name(folder.name, index)).write_text(text, encoding="ascii")
