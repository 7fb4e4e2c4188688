"""Any quantity, for each member of a stored result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pdfunc.arrays import Array
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, suggest
from pdfunc.methods import calibrated
from pdfunc.methods.base import Method
from pdfunc.model.evaluator import outermost
from pdfunc.model.labels import as_columns
from pdfunc.model.problem import Problem

Points = ArrayLike | Mapping[str, ArrayLike] | None
"""Values of x, or of each kinematic variable by name."""
_SAME_POINT = 1e-9


@dataclass(frozen=True)
class StoredResult:
    problem: Problem
    method: Method
    ensemble: Ensemble

    def values(self, quantity: str, x: Points, scale: ArrayLike | None) -> Array:
        """[member, point]. Without x, at the quantity's rows of the band."""
        place = _place(x, scale, self._first_variable(quantity))
        if x is None and len(rows := self._rows(quantity, place, each_point=False)):
            return self._tabulated(rows)
        try:
            return self._computed(quantity, place)
        except KeyError as missing:
            cure = "`scale` gives Q2, and x may be a dict such as {'x': ..., 'y': ...}"
            raise InputError(f"{quantity} also needs {missing}; {cure}") from None
        except InputError:  # a theory's table, or another program, still has its own rows
            if not len(rows := self._rows(quantity, place, each_point=True)):
                raise
        return self._tabulated(rows)

    def _first_variable(self, quantity: str) -> str:
        """What a plain list of points stands for: x, or else a quantity's only variable."""
        model = self.problem.model
        theory, form, quantities = model.theory, model.form, model.quantities
        variables: tuple[str, ...] = ()
        if quantity in theory.observable_names or quantity in self.problem.data.observables:
            variables = theory.columns(quantity)
        elif quantity in (*theory.pdf_names(form), *quantities.derived):
            variables = quantities.variables(theory, form, quantity)
        others = [name for name in variables if name != "Q2"]
        return others[0] if len(others) == 1 else "x"

    def _computed(self, quantity: str, place: dict[str, Array]) -> Array:
        model, method, ensemble = self.problem.model, self.method, self.ensemble
        theory, quantities, data = model.theory, model.quantities, self.problem.data
        if quantity in theory.observable_names:
            if ensemble.values is None:  # new points need rules of their own, for these members
                members = outermost(ensemble.parameters[:, : len(model.parameters)])
                theory = theory.prepared(model.form, members[:1], members)
                model = replace(model, theory=theory)
            if not calibrated.factors_of(ensemble):
                return method.observe(ensemble, model, quantity, place)
            observable = partial(theory.observable, name=quantity, kinematics=place)
            return calibrated.evaluate(method, ensemble, model, observable)
        known = [*theory.pdf_names(model.form), *quantities.derived, *model.form.parameters]
        known += quantities.luminosities
        if quantity not in known:
            if quantity in (measured := [*dict.fromkeys(data.observables), *data.dataset_names]):
                raise InputError(f"{quantity} is known at the data's points only; leave out x")
            known += [*theory.observable_names, *measured]
            raise InputError(f"no quantity '{quantity}'; {suggest(quantity, known)}")
        if quantity in quantities.derived and ensemble.values is None:
            quantities = model.evaluate.refined(ensemble.parameters).quantities
        scales = np.unique(place["Q2"]).tolist() if "Q2" in place else [None]
        if len(scales) > 1 and "Q2" not in quantities.further_axes:
            raise InputError(f"{quantity} takes one scale at a time")
        x = place if place.keys() - {"Q2"} else {"x": np.array([0.5])} | place
        build = partial(quantities.on_grid, theory, name=quantity, x=x, scale=scales[0])
        return calibrated.evaluate(method, ensemble, model, build)

    def _rows(self, quantity: str, place: dict[str, Array], each_point: bool) -> Array:
        """Of the band: all at the place's scale, or one for each of its points. Else none."""
        labels, nothing = self.problem.labels(), np.zeros(0, int)
        roles, is_named = np.array(labels["role"]), np.array(labels["quantity"]) == quantity
        if not is_named.any():
            is_named = np.array(labels["dataset"], object) == quantity
        is_curve = is_named & (roles != "observable")
        rows, first_scale = np.flatnonzero(is_named), self.problem.model.quantities.scales[0]
        has_scale = first_scale and any(labels["Q2"][row] for row in rows)
        if is_curve.any() and "Q2" not in place and has_scale:
            place = place | {"Q2": np.array([first_scale])}
        if (place := as_columns(place)).keys() - labels.keys():
            return nothing
        fits = np.ones((1, len(rows)), bool)
        for name, wanted in place.items():
            held = np.array(labels[name], float)[rows]
            fits = fits & np.isclose(held, wanted[:, None], _SAME_POINT, 0)
        if not each_point:
            return rows[fits[0] & is_curve[rows]] if is_curve.any() else rows[fits[0]]
        # Points of the data that share these variables may differ in others.
        is_clear = fits.any(axis=1) if is_curve.any() else fits.sum(axis=1) == 1
        return rows[fits.argmax(axis=1)] if len(rows) and is_clear.all() else nothing

    def _tabulated(self, rows: Array) -> Array:
        ensemble = self.ensemble
        if ensemble.values is not None:
            return ensemble.values[:, rows]
        model = self.problem.model
        if not model.theory.can_predict and rows[0] < len(self.problem.data):
            raise InputError(
                "a stored run executes no code; read its predictions in table('bands')"
            )
        evaluate = model.evaluate
        chunks = np.array_split(
            ensemble.members, 1 + len(ensemble.members) * evaluate.size // 2**22
        )
        return np.vstack([evaluate(each)[:, rows] for each in chunks])


def _place(x: Points, scale: ArrayLike | None, first: str) -> dict[str, Array]:
    given = dict(x) if isinstance(x, Mapping) else {} if x is None else {first: x}
    given |= {} if scale is None else {"Q2": scale}
    try:
        columns = np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in given.values()))
    except (TypeError, ValueError):
        columns = (np.zeros(0),)
    if not all(each.ndim == 1 and each.size and np.isfinite(each).all() for each in columns):
        raise InputError(f"{' and '.join(given)}: give finite numbers, or lists of one length")
    return {name: column.copy() for name, column in zip(given, columns, strict=True)}
